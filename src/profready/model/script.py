"""The shell that is sent to hosts. Each file defines functions, and lies beside the module that gives it meaning."""

import functools
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct


class Script(Struct, frozen=True, cache_hash=True):
    path: Path
    needs: tuple["Script", ...] = ()  # those whose functions it calls

    @classmethod
    def beside(cls, module_file: str, name: str, *needs: "Script") -> "Script":
        return cls(Path(module_file).with_name(name), needs)


@functools.cache
def source(*scripts: Script) -> str:
    """The scripts and all that they need, each once, as a person would read them."""
    return "\n".join(script.path.read_text("utf-8") for script in dict.fromkeys(_with_needs(scripts)))


@functools.cache
def compact(*scripts: Script) -> str:
    """The same without comments and indentation, which are half of what would be sent."""
    lines = (line.lstrip() for line in source(*scripts).splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


def call(function: str, *arguments: object) -> str:
    """A line of shell in which each argument stays text."""
    return shlex.join([function, *map(str, arguments)]) + "\n"


def _with_needs(scripts: Iterable[Script]) -> Iterator[Script]:
    for script in scripts:
        yield from _with_needs(script.needs)
        yield script
