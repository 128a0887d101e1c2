"""Finds a message in a log, whatever the terminal and the logger did to it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby, product

Families = Mapping[str, Sequence[str]]
"""The phrases that each <name> stands for."""

_SYNTAX = re.compile(r"(\{[^{}]*\}|<[a-z-]+>\*?|\^|\$)")
_NOT_PLAIN = re.compile(r"\{[^{}]*\}|<[a-z-]+>|\.\.\.")
_TELLING = 12  # a shorter text is slow to look for, and often there
_GAP = r"[\s\S]{0,160}?"
_PUNCTUATION = r"[\W_]{0,40}"
_LINE_REACH = 300
_BETWEEN_LINES = "\n0\n"  # no pattern runs on across a digit
_QUOTED_BEFORE = 100
_SHORT_WORD = 4
_WORTH_INDEXING = 20_000
_NOT_ALPHANUMERIC = bytes(byte for byte in range(128) if not chr(byte).isalnum())

_ESCAPES = (r"\x1b", r"\\u001b", r"\\x1b", r"\\033", r"\^\[", "␛")
# Each alternative starts with a plain character, which lets the search skip ahead.
_COLOUR = re.compile("".join(rf"{escape}\[[0-9;?]{{0,40}}[A-Za-z]|" for escape in _ESCAPES) + r"\[[0-9;]{1,20}m")
_ESCAPED_NEWLINE = re.compile(r"\\n(?![a-z])")  # in JSON or a repr, and not in C:\nsys
_PREFIX = re.compile(
    r"""\n[ \t]*+(?:(?:
        (?!\[(?i:cupti|err_|ncu|nsight|nsys|nvprof|quadd))     # a profiler's own tag is part of its message
        \[[^]\n]{0,60}\](?:<std(?:out|err)>)?:?               # [rank0]:  [1,0]<stderr>:  [12.345]
      | \([^()\n]{0,60}pid=[^()\n]{0,40}\)                    # Ray and vLLM workers
      | \d{4}[-/]\d\d[-/]\d\d[T ][\d:.,+-]{5,30}Z?(?:\ std(?:out|err)\ [FP])?
      | (?:\d\d-\d\d\ )?\d\d:\d\d:\d\d[\d.,]{0,10}
      | [A-Z][a-z]{2}\ [ \d]\d\ [\d:]{8}\ \S{1,64}\ \S{1,64}:  # syslog
      | (?:[A-Za-z][\w.-]{0,40}\d|\d{1,6}):(?=\ )             # pdsh, srun --label
      | [\w.-]{1,40}\ {1,20}\|(?=\ )                          # docker compose
      | (?:DEBUG|INFO|WARNING|ERROR)(?=\ )
      | \#\d{1,4}\ \d+\.\d+(?=\ )                             # docker build
      | [>|│](?=\ )
    )[ \t]*+){0,8}""",
    re.VERBOSE,
)


def tidy(text: str) -> str:
    """The text without colours, and its lines without indentation, timestamps and rank prefixes."""
    plain = _COLOUR.sub("", text.replace("\0", "")).replace("\r\n", "\n").replace("\r", "\n")
    return _PREFIX.sub("\n", "\n" + _ESCAPED_NEWLINE.sub("\n", plain))[1:]


class Haystack:
    """A text, made ready for hundreds of searches."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lowered = text.replace("İ", "I").lower()  # the one letter that lower() makes two of
        self.excerpts: dict[str, Haystack] = {}
        """The lines that have a clause. Many patterns start with the same one."""
        self._skeleton = _skeleton(text)
        self._quads = _quads(self._skeleton) if len(text) > _WORTH_INDEXING else None
        self._has: dict[str, bool] = {}

    def has(self, phrase: str) -> bool:
        """Whether the phrase's letters and digits follow one another, whatever stands between them."""
        if phrase not in self._has:
            self._has[phrase] = self._look_for(phrase)
        return self._has[phrase]

    def _look_for(self, phrase: str) -> bool:
        if not phrase.isascii() and max(phrase) not in self.lowered:
            return False
        if self._quads is None:
            return _needle(phrase) in self._skeleton
        if not any(map(self._quads.issuperset, _quads_at_each_offset(phrase))) or _needle(phrase) not in self._skeleton:
            return False
        # Any long text has the letters of a short word somewhere.
        return not _is_short(phrase) or re.search(_phrase(phrase), self.lowered) is not None


class MessagePattern:
    """One pattern, in the notation that signatures.toml describes."""

    def __init__(self, text: str, families: Families) -> None:
        self.text = text
        self._clauses = [_Clause(clause, families) for clause in text.split(" & ")]

    def find(self, haystack: Haystack) -> str | None:
        """The first line that has it."""
        if not all(clause.may_be_in(haystack) for clause in self._clauses):
            return None
        for clause in self._clauses[:-1]:
            haystack = clause.excerpt(haystack)
        return next(self._clauses[-1].lines(haystack, _QUOTED_BEFORE), None)

    def cut_from(self, haystack: Haystack) -> Haystack:
        (clause,) = self._clauses
        cuts = [edge for span in clause.spans(haystack) for edge in span]
        kept = zip([0, *cuts[1::2]], [*cuts[::2], None], strict=True)
        return Haystack("".join(haystack.text[start:end] for start, end in kept)) if cuts else haystack


class _Clause:
    """What stands between two &s: runs of parts, with a gap after each run but the last."""

    def __init__(self, text: str, families: Families) -> None:
        self._text = text
        self._families = families
        self._plain_text: str = max(_NOT_PLAIN.split(text), key=len)

    def may_be_in(self, haystack: Haystack) -> bool:
        """Spares most patterns from being compiled, and most text from being searched."""
        if len(self._plain_text) >= _TELLING and not haystack.has(self._plain_text):
            return False
        return all(any(map(haystack.has, needles)) for needles in self._needles)

    def spans(self, haystack: Haystack) -> Iterator[tuple[int, int]]:
        if not self.may_be_in(haystack):
            return
        pattern, position = self._pattern(haystack), 0
        while match := pattern.search(haystack.lowered, position):
            if _is_inside_word(haystack.text, match.start()):
                position = match.start() + 1
            else:
                position = match.end()
                yield match.span()

    def lines(self, haystack: Haystack, reach_back: int = _LINE_REACH) -> Iterator[str]:
        """Each line with a match, once. Of a long line, only what is near a match."""
        text, given = haystack.text, 0
        for start, end in self.spans(haystack):
            if start >= given:
                before = text[max(start - reach_back, given) : start].rpartition("\n")[2]
                given = end + len(text[end : end + _LINE_REACH].partition("\n")[0])
                yield before + text[start:given]

    def excerpt(self, haystack: Haystack) -> Haystack:
        if self._text not in haystack.excerpts:
            haystack.excerpts[self._text] = Haystack(_BETWEEN_LINES.join(dict.fromkeys(self.lines(haystack))))
        return haystack.excerpts[self._text]

    @cached_property
    def _runs(self) -> list[list[str]]:
        return [[part for part in _SYNTAX.split(run) if part.strip(" :/_\\")] for run in self._text.split("...")]

    @cached_property
    def _needles(self) -> list[list[str]]:
        """Lists of texts, of which a match has one each. Those that are quickest to rule out come first."""
        shared: list[list[str]] = []
        own: list[list[str]] = []
        for run in self._runs:
            for has_family, parts in groupby(run, lambda part: "<" in part):
                if has_family:
                    shared += [self._choices(part) for part in parts if not part.endswith("*")]
                else:
                    own.append(["".join(texts) for texts in product(*map(self._choices, parts))])
        return shared + sorted(own, key=_effort)

    def _choices(self, part: str) -> list[str]:
        choices = part.strip("{}*").split("|")
        if "<" not in part:
            return choices
        return [phrase for choice in choices for phrase in self._families.get(choice, [choice])]

    def _pattern(self, haystack: Haystack) -> re.Pattern[str]:
        """Has only the choices that the text may have, so it is quick to compile and to run."""
        runs = [_PUNCTUATION.join(self._part(part, haystack) for part in run) for run in self._runs]
        return re.compile(_GAP.join(runs), re.MULTILINE)

    def _part(self, part: str, haystack: Haystack) -> str:
        if part in ("^", "$"):
            return part
        choices = "|".join(map(_phrase, filter(haystack.has, self._choices(part))))
        return f"(?:(?:{choices}){_PUNCTUATION}+){{0,6}}" if part.endswith("*") else f"(?:{choices})"


def _effort(texts: list[str]) -> float:
    """Roughly what it takes to rule out all of them: the fewer and the longer, the less."""
    return len(texts) / (1 + min(map(len, texts))) ** 2


def _is_inside_word(text: str, start: int) -> bool:
    """As tegra is in integration, and not as cupti is in libcupti or getCuptiStatus."""
    pair = text[max(start - 1, 0) : start + 1]
    if not (start and pair.isascii() and pair.isalpha()):
        return False
    return not (pair[0].islower() and pair[1].isupper()) and not text.endswith("lib", 0, start)


def _skeleton(text: str) -> bytes:
    """Only the ASCII letters and digits, which no wrapping or quoting changes."""
    return text.encode("ascii", "ignore").translate(None, _NOT_ALPHANUMERIC).lower()


def _quads(data: bytes) -> frozenset[int]:
    """The data cut into pieces of four bytes. Whatever it holds has its own pieces among them, at some offset."""
    return frozenset(memoryview(data[: len(data) // 4 * 4]).cast("I"))


_needle = cache(_skeleton)


@cache
def _quads_at_each_offset(phrase: str) -> list[frozenset[int]]:
    return [_quads(_needle(phrase)[offset:]) for offset in range(4)]


@cache
def _phrase(text: str) -> str:
    words: list[str] = re.findall(r"[^\W_]+|[=@]+|--", text.lower())
    # A terminal breaks lines anywhere, even inside a word.
    pattern = _PUNCTUATION.join(r"\n?".join(word) for word in words)
    # Looking behind from the second letter lets the search skip from one first letter to the next.
    start = "(?<![a-z0-9].)" if _is_short(words[0]) else ""
    end = "(?![a-z0-9])" if _is_short(words[-1]) else ""
    return pattern[0] + start + pattern[1:] + end


def _is_short(word: str) -> bool:
    """Short words such as ncu turn up inside others, so they must stand whole."""
    return word.isalnum() and len(word) <= _SHORT_WORD
