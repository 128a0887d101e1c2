"""One pass over a text of any length, which keeps only what bears on profiling."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from profready.explain.commands import command_lines
from profready.explain.patterns import Haystack, tidy
from profready.explain.signatures import signatures
from profready.explain.versions import Version, mentioned_version

_OVERLAP = 2048  # more than any pattern spans
_MAX_COMMANDS = 20
_MAX_QUOTE = 300
_REJECTED = re.compile(r"unrecogni[sz]ed\s+option\s+\W{0,2}(--[\w-]{1,60})")


@dataclass
class Scan:
    seen: dict[str, str] = field(default_factory=dict)
    """The name of each list of patterns that the text has, and a line that has it."""
    commands: list[str] = field(default_factory=list)
    rejected_options: set[str] = field(default_factory=set)
    nsys_version: Version | None = None
    only_commands: bool = True
    """Nothing but command lines was pasted."""


def scan(blocks: Iterable[str]) -> Scan:
    evidence = Scan()
    overlap = ""
    for block in blocks:
        haystack = _without_boilerplate(Haystack(tidy(overlap + block)))
        _note_patterns(evidence, haystack)
        if "nsys" in haystack.lowered or "nsight" in haystack.lowered:
            _note_nsys(evidence, haystack.text)
        elif haystack.text.strip():
            evidence.only_commands = False
        overlap = (overlap + block)[-_OVERLAP:]
    return evidence


def _without_boilerplate(haystack: Haystack) -> Haystack:
    for pattern in signatures().boilerplate:
        haystack = pattern.cut_from(haystack)
    return haystack


def _note_patterns(evidence: Scan, haystack: Haystack) -> None:
    for name, patterns in signatures().lists.items():
        lines = filter(None, (pattern.find(haystack) for pattern in patterns))
        if name not in evidence.seen and (line := next(lines, None)):
            evidence.seen[name] = _quote(line)


def _note_nsys(evidence: Scan, text: str) -> None:
    commands, has_other_lines = command_lines(text)
    found = list(dict.fromkeys(evidence.commands + commands))[:_MAX_COMMANDS]
    # The edge of a block leaves parts of a command, beside the whole.
    evidence.commands = [part for part in found if not any(part != whole and part in whole for whole in found)]
    evidence.only_commands &= not has_other_lines
    evidence.nsys_version = evidence.nsys_version or mentioned_version(text)
    evidence.rejected_options |= {
        option for option in _REJECTED.findall(text) if any(option in command for command in evidence.commands)
    }


def _quote(lines: str) -> str:
    """The lines as one line, cut short where they are long."""
    quote = " ".join(lines.split())
    return quote if len(quote) <= _MAX_QUOTE else quote[: _MAX_QUOTE - 3] + "..."
