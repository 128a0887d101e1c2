"""The grammar of sudoers(5): one file's text in, its entries out."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple


class Member(NamedTuple):
    """One item in a list of users, hosts or commands."""

    name: str
    negated: bool = False
    is_word: bool = False  # quoted or escaped, so neither ALL nor an alias
    arguments: str = ""
    has_digest: bool = False


class Include(NamedTuple):
    line: int
    path: str
    is_folder: bool


class Default(NamedTuple):
    scope: str  # as written after `Defaults`
    members: tuple[Member, ...]
    name: str
    operator: str  # "=", "+=", "-=", "!" or, for a flag that is switched on, ""
    value: str


class Alias(NamedTuple):
    line: int
    kind: str  # User, Runas, Host or Cmnd
    name: str
    members: tuple[Member, ...]


class Command(NamedTuple):
    member: Member
    run_as: tuple[Member, ...] | None  # None: as the default user
    needs_password: bool | None  # None: no tag says
    is_timed: bool  # NOTBEFORE or NOTAFTER
    is_tagged: bool  # it has any option, or a tag other than for the password


class Grant(NamedTuple):
    users: tuple[Member, ...]
    hosts: tuple[Member, ...]
    commands: tuple[Command, ...]


class BadLine(NamedTuple):
    line: int
    why: str


Entry = Include | Default | Alias | Grant | BadLine

_CONTINUATION = r"\\[ \t]*\r?\n"
_WORD = r'(?:[^#>!=:,() \t\r\n\\"]|\\[^\t\r\n])+'
_PATH = r"/(?:\\[,:= \t#]|[^,:=\\ \t\r\n#])+"
_REGEX = r"\^(?:\\[#$]|[^#\r\n$])*\$"
_IPV6 = r"(?:[0-9A-Fa-f]{0,4}:){2,7}[0-9A-Fa-f.]*(?:/[0-9A-Fa-f:.]+)?"
_TAGS = "PASSWD|EXEC|INTERCEPT|SETENV|LOG_OUTPUT|LOG_INPUT|MAIL|FOLLOW"
_OPTIONS = "TIMEOUT|NOTBEFORE|NOTAFTER|CWD|CHROOT|ROLE|TYPE|APPARMOR_PROFILE|PRIVS|LIMITPRIVS"
_SPACE = re.compile(rf"(?:[ \t]|{_CONTINUATION})*")
_MAX_STRING_BYTES = 1024  # sudo-rs's limit


@lru_cache(maxsize=1024)
def parse(text: str) -> tuple[Entry, ...]:
    """Like sudo since 1.9.3, this skips a line with an error and goes on."""
    return tuple(_Parser(text).entries())


def quote(text: str) -> str:
    """A string in double quotes that both sudo and sudo-rs read back as `text`."""
    if not text:
        raise ValueError("sudoers cannot hold an empty string")
    # sudo keeps both of two backslashes, and sudo-rs only one.
    if found := re.search("[\\\\\0-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise ValueError(f"sudoers cannot hold the character {found[0]!a} in {text!a}")
    if len(text.encode()) > _MAX_STRING_BYTES:
        raise ValueError(f"sudoers cannot hold a string of more than {_MAX_STRING_BYTES} bytes")
    return '"' + text.replace('"', '\\"') + '"'


def _unescape(word: str) -> str:
    return re.sub(r"\\(?:x([0-9a-fA-F]{2})|(.))", lambda found: found[2] or chr(int(found[1], 16)), word)


class _Unexpected(Exception):
    pass


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def entries(self) -> Iterator[Entry]:
        line = 1
        while (start := self._at) < len(self._text):
            entries = []
            try:
                for entry in self._statement(line):
                    entries.append(entry)
                self._need(r"(?:#(?!-?[0-9]).*)?(?:\r?\n|\Z)", "the end of the line")
                yield from entries
            except _Unexpected as error:
                # sudo has acted on these by the time that it meets the error.
                yield from (entry for entry in entries if isinstance(entry, Alias | Include))
                yield BadLine(line + self._text.count("\n", start, self._at), str(error))
                self._take(rf"(?:{_CONTINUATION}|[^\n#])*.*\n?")
            line += self._text.count("\n", start, self._at)

    def _adjacent(self, pattern: str) -> str | None:
        found = re.compile(pattern).match(self._text, self._at)
        if found:
            self._at = found.end()
        return found[0] if found else None

    def _take(self, pattern: str) -> str | None:
        """The next token, if it has this form."""
        self._adjacent(_SPACE.pattern)
        return self._adjacent(pattern)

    def _need(self, pattern: str, what: str) -> str:
        token = self._take(pattern)
        if token is None:
            raise _Unexpected(f"expected {what}")
        return token

    def _statement(self, line: int) -> Iterable[Entry]:
        if keyword := self._adjacent(r"#include(dir)?(?=[ \t])") or self._take(r'@include(dir)?(?=[ \t"])'):
            path = self._string() or _unescape(self._need(r"(?:\\[ \t]|\S)+", "a path"))
            return [Include(line, path, keyword.endswith("dir"))]
        if self._take(r"(?=#(?!-?[0-9])|\r?\n|\Z)") is not None:
            return []
        if self._take(r"Defaults(?=[:@>! \t\\])"):
            return self._defaults()
        if keyword := self._take(r"(Host|Cmnd|Cmd|User|Runas)_Alias\b"):
            return self._aliases(line, keyword.removesuffix("_Alias").replace("Cmd", "Cmnd"))
        return self._grants()

    def _defaults(self) -> Iterator[Default]:
        start = self._at
        members: tuple[Member, ...] = ()
        if kind := self._adjacent("[:@>!]"):
            members = self._list({"!": self._program, "@": self._host}.get(kind, self._name))
        scope = re.sub(rf"({_CONTINUATION})|\\.", lambda m: " " if m[1] else m[0], self._text[start : self._at])
        while True:
            negated = self._negation()
            name = self._need("[a-z_]+", "a setting's name")
            operator = "!" if negated else self._take("[-+]?=") or ""
            value = ""
            if operator.endswith("="):
                value = self._string() or _unescape(self._need(r'(?!!)(?:[^#=, \t\r\n\\"]|\\[^\r\n])+', "a value"))
            yield Default(scope, members, name, operator, value)
            if not self._take(","):
                return

    def _aliases(self, line: int, kind: str) -> Iterator[Alias]:
        while True:
            name = self._need(r"(?!ALL\b)[A-Z][A-Z0-9_]*", "an alias's name in capitals")
            self._need("=", "`=`")
            yield Alias(line, kind, name, self._list({"Cmnd": self._command, "Host": self._host}.get(kind, self._name)))
            if not self._take(":"):
                return

    def _grants(self) -> Iterator[Grant]:
        users = self._list(self._name)
        while True:
            hosts = self._list(self._host)
            self._need("=", "`=`")
            yield Grant(users, hosts, tuple(self._commands()))
            if not self._take(":"):
                return

    def _commands(self) -> Iterator[Command]:
        """Run-as lists, options and tags hold for the commands after them too."""
        run_as, needs_password, is_timed, is_tagged = None, None, False, False
        while True:
            if self._take(r"\("):
                run_as = () if self._take("(?=[:)])") is not None else self._list(self._name)
                if self._take(":") and self._take(r"(?=\))") is None:
                    self._list(self._name)
                self._need(r"\)", "`)`")
            while option := self._take(rf"({_OPTIONS})[ \t]*="):
                is_tagged = True
                is_timed |= option.startswith("NOT")
                if not self._string():
                    self._need(f"{_PATH}|{_WORD}", "a value")
            while tag := self._take(rf"(NO)?({_TAGS})[ \t]*:"):
                if "PASSWD" in tag:
                    needs_password = not tag.startswith("NO")
                else:
                    is_tagged = True
            yield Command(self._command(), run_as, needs_password, is_timed, is_tagged)
            if not self._take(","):
                return

    def _list(self, item: Callable[[], Member]) -> tuple[Member, ...]:
        members = [item()]
        while self._adjacent(_SPACE.pattern + ","):
            members.append(item())
        return tuple(members)

    def _negation(self) -> bool:
        return len(self._take("!*") or "") % 2 == 1

    def _string(self) -> str | None:
        if not self._take('"'):
            return None
        body = self._adjacent(rf'(?:{_CONTINUATION}|\\"|[^"\r\n])*')
        if not self._adjacent('"'):
            raise _Unexpected("a quote is left open")
        if not body:
            raise _Unexpected("a string is empty")
        return re.sub(rf"{_CONTINUATION}[ \t]*", "", body).replace('\\"', '"')

    def _name(self) -> Member:
        negated = self._negation()
        if text := self._string():
            return Member(text, negated, is_word=True)
        word = self._need(rf"(?:%:?)?#-?[0-9]+|%:{_WORD}|(?![%+](?!{_WORD})){_WORD}", "a name")
        return Member(_unescape(word), negated, is_word="\\" in word)

    def _host(self) -> Member:
        if address := self._take(rf"!*[ \t]*{_IPV6}"):
            return Member(address.lstrip("! \t"), address.count("!") % 2 == 1)
        return self._name()

    def _program(self) -> Member:
        negated = self._negation()
        name = self._need(rf"{_PATH}|{_REGEX}|(?:[A-Z][A-Z0-9_]*|sudoedit|list)(?!{_WORD})", "a command's full path")
        return Member(re.sub(r"\\([,:= \t#])", r"\1", name), negated)

    def _command(self) -> Member:
        digest = r"sha(?:224|256|384|512)[ \t]*:[ \t]*[A-Za-z0-9+/=]+"
        has_digest = False
        while self._take(rf"{digest}(?:{_SPACE.pattern},(?={_SPACE.pattern}sha))?"):
            has_digest = True
        program = self._program()
        words = []
        if program.name == "sudoedit" or (program.name[0] in "/^" and not program.name.endswith("/")):
            if regex := self._take(_REGEX):
                words.append(regex)
            else:
                while word := self._take(r"(?!=(?![^#\\:, \t\r\n]))(?:[^#\\:, \t\r\n]|\\[*?\[\]!^:\\,= \t#])+"):
                    words.append(word)
        return program._replace(arguments=" ".join(words), has_digest=has_digest)
