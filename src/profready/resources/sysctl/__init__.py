"""The value that an integer sysctl gets at boot (systemd-sysctl) and from `sysctl --system` (procps)."""

import re
from collections.abc import Iterable
from functools import lru_cache
from string import whitespace
from typing import NamedTuple

from profready.model.files import Files
from profready.resources import kernel
from profready.resources.files import dropins
from profready.resources.files.patterns import glob_matches

_FOLDERS = dropins.folders("sysctl.d")
_SYSCTL_CONF = "/etc/sysctl.conf"
PATHS = (*(f"{folder}/*.conf" for folder in _FOLDERS), _SYSCTL_CONF)

# The kernel takes the first number and ignores what follows a space, such as a comment.
_NUMBER = re.compile(r"[ \t]*(-?[0-9]\w{0,19})(?:[ \t\n]|\Z)", re.ASCII)
_SWAP_SEPARATORS = str.maketrans("./", "/.")


class Assignment(NamedTuple):
    value: int
    source: str


class _Line(NamedTuple):
    pattern: str  # a path below /proc/sys, perhaps with wildcards
    value: str | None  # None for `-key`
    keeps_wildcards_off: bool = True


def at_boot(files: Files, key: str) -> Assignment | None:
    """What the kernel's command line and then systemd-sysctl leave; None where it is the kernel's default."""
    path = _path(key)
    # systemd writes only the last line for each key, even if the kernel then rejects it.
    last: dict[str, tuple[_Line, str]] = {}
    for source in dropins.in_order(files, _FOLDERS):
        for line in _systemd_lines(files.text(source) or "", path):
            if line.pattern in last and last[line.pattern][0] != line:
                del last[line.pattern]
            last[line.pattern] = line, source
    return _last_written(list(last.values()), path) or _from_cmdline(files, path)


def on_reload(files: Files, key: str) -> Assignment | None:
    """What `sysctl --system` writes last; None where it leaves the value alone."""
    path = _path(key)
    sources = [*dropins.in_order(files, _FOLDERS), _SYSCTL_CONF]
    lines = [(line, source) for source in sources for line in _procps_lines(files.text(source) or "", path)]
    return _last_written(lines, path)


def _last_written(lines: list[tuple[_Line, str]], path: str) -> Assignment | None:
    if any(line.keeps_wildcards_off for line, _ in lines):
        lines = [(line, source) for line, source in lines if line.pattern == path]
    for line, source in reversed(lines):
        if (value := _number(line.value)) is not None:
            return Assignment(value, source)
    return None


def _from_cmdline(files: Files, path: str) -> Assignment | None:
    lines = [
        (_Line(path, value), kernel.CMDLINE)
        for name, value in kernel.arguments(kernel.as_bytes(files.text(kernel.CMDLINE) or ""))
        if name.replace(".", "/") == f"sysctl/{path}"
    ]
    return _last_written(lines, path)


def _number(value: str | None) -> int | None:
    found = _NUMBER.match(value or "")
    return kernel.integer(found[1]) if found else None


def _path(key: str) -> str:
    """Dots separate the parts, unless a slash comes first."""
    return key.translate(_SWAP_SEPARATORS) if "." in key.partition("/")[0] else key


def _simplify(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", "."))


@lru_cache(maxsize=1024)
def _systemd_lines(text: str, path: str) -> tuple[_Line, ...]:
    lines = (re.sub(r"^-[ \t]+", "-", line.strip(" \t")) for line in re.split(r"[\n\r\0]", text))
    # Unlike procps, systemd knows the key by name even with a slash too many.
    return tuple(line._replace(keeps_wildcards_off=line.pattern == path) for line in _lines_for(lines, path))


@lru_cache(maxsize=1024)
def _procps_lines(text: str, path: str) -> tuple[_Line, ...]:
    return _lines_for((line.partition("\0")[0].strip(whitespace) for line in text.split("\n")), path)


def _lines_for(lines: Iterable[str], path: str) -> tuple[_Line, ...]:
    result = []
    for line in lines:
        key, equals, value = line.partition("=")
        if key.startswith(("#", ";")) or not (equals or key.startswith("-")):
            continue
        pattern = _path(key.removeprefix("-").rstrip(" \t"))
        if glob_matches(simple := _simplify(pattern), path):
            result.append(_Line(simple, value.lstrip(" \t") if equals else None, pattern == path))
    return tuple(result)
