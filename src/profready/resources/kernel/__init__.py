"""How the kernel reads arguments and numbers. Text here holds one character per byte: see `as_bytes`."""

import re
from collections.abc import Iterator

from profready.model.evidence import Evidence, Section
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.resources import PROBING

CMDLINE = "/proc/cmdline"  # a snapshot has only the words that we judge
_READ = Script.beside(__file__, "read.sh", PROBING)
EVIDENCE = Evidence(sections=(Section("kernel", _READ, "read_kernel", is_instant=True),))
PERF_OPTIONS = Evidence(
    excerpts=(("/boot/config-*", "^CONFIG_(SECURITY_)?PERF_EVENTS(_RESTRICT)?="),),
    sections=(Section("kernel-config", _READ, "read_kernel_config"),),
)

# The kernel's isspace() takes byte 0xA0 too, which is the second half of a no-break space.
_ARGUMENT = re.compile(r'(?:[^ \t\n\v\f\r\xa0"]+|"[^"]*"?)+')
_INTEGER = re.compile(r"([-+]?)(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([1-9][0-9]{0,9}))\n?")


def perf_options(snapshot: Snapshot, release: str) -> list[str]:
    """That kernel's build options for perf events; none where they are not to be had."""
    in_boot = [line for path, line in snapshot.excerpts() if path == f"/boot/config-{release}"]
    return in_boot or snapshot.lines("kernel-config")


def as_bytes(text: str) -> str:
    """The bytes that a C program sees, one character each."""
    return text.encode(errors="surrogateescape").decode("latin-1")


def arguments(line: str) -> Iterator[tuple[str, str | None]]:
    """The names and values on the kernel's or a module's command line, as parse_args() splits them."""
    for found in _ARGUMENT.finditer(line):
        word = found[0].removeprefix('"')
        equals = word.find("=", 1)
        if found[0].startswith('"') or (equals > 0 and word.startswith('"', equals + 1)):
            word = word.removesuffix('"')
        if word == "--":
            return
        yield (word, None) if equals < 0 else (word[:equals], word[equals + 1 :].removeprefix('"'))


def integer(text: str) -> int | None:
    """What kstrtoint() makes of the text; None where it fails."""
    found = _INTEGER.fullmatch(text)
    if not found:
        return None
    sign, hexadecimal, octal, decimal = found.groups()
    value = int(sign + (hexadecimal or octal or decimal), 16 if hexadecimal else 8 if octal else 10)
    return value if -(2**31) <= value < 2**31 else None
