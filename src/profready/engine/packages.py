"""Asks a host's package manager, outside any transaction."""

from collections.abc import Sequence

from profready.model.records import Output, outputs
from profready.model.script import call, compact
from profready.resources import packages
from profready.transport.errors import HostError
from profready.transport.shell import Shell

_ASKING_SECONDS = 120
_INSTALL_SECONDS = 3600


def installed(shell: Shell) -> list[str]:
    return _run(shell, ["installed"], _ASKING_SECONDS, "list the packages").split()


def missing(shell: Shell, names: Sequence[str]) -> list[str]:
    return _run(shell, ["missing", *names], _ASKING_SECONDS, f"look for {' '.join(names)}").split()


def install(shell: Shell, names: Sequence[str]) -> None:
    _run(shell, ["add_named", *names], _INSTALL_SECONDS, f"install {' '.join(names)}")


def _run(shell: Shell, command: Sequence[str], seconds: int, purpose: str) -> str:
    script = compact(packages.SCRIPT) + call("ask_manager", *command)
    status, text = outputs(shell.run(script, seconds), "packages").get("", Output(1, "it was cut off"))
    if status:
        raise HostError(f"cannot {purpose}: {' '.join(text.split())[-600:]}")
    return text
