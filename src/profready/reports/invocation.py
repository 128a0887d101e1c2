"""How the user called us, so that a command which we suggest reaches the same hosts, with the same policy."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

LOCAL, PLACEHOLDER = "@local", "INVENTORY"
_VALUED = {
    "limit": "--limit",
    "data": "--data",
    "group_data": "--group-data",
    "ssh_user": "--user",
    "ssh_port": "--port",
    "ssh_key": "--key",
}
# Reports are passed around, so other data stays out: it may be a secret, and decides nothing.
_REPEATABLE_DATA = re.compile(r"(profready_|ssh_)(?!\w*(password|kwargs))\w+=")
_SECRET = re.compile("(?i)pass|secret|token|vault")
# "On the host" is a container's host, which this run does not reach.
_SUGGESTION = re.compile(
    rf"`profready (doctor --fix|doctor|audit|apply|activate|verify|rollback)(?: {PLACEHOLDER})?( [^`]+)?`"
    r"(?! on the host)"
)
_FLEET_VERBS = {"doctor": "audit", "doctor --fix": "apply"}
_LOCAL_VERBS = {fleet: local for local, fleet in _FLEET_VERBS.items()}


class Invocation(NamedTuple):
    inventories: tuple[str, ...] = (PLACEHOLDER,)
    options: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()

    @classmethod
    def of(cls, inventories: str | Sequence[str] | None, given: Mapping[str, Any]) -> "Invocation":
        """`given` has a command's parsed options, which we and pyinfra name alike."""
        options: list[str] = []
        for name, flag in _VALUED.items():
            values = given.get(name) or ()
            for value in values if isinstance(values, tuple | list) else [values]:
                if name != "data" or _REPEATABLE_DATA.match(value):
                    options += flag, str(value)
        if given.get("ssh_password_prompt"):
            options.append("--ssh-password-prompt")
        for variables in given.get("extra_vars") or ():
            options += "-e", "VARS" if _SECRET.search(variables) and not variables.startswith("@") else variables
        sources = [inventories] if isinstance(inventories, str) else inventories or [PLACEHOLDER]
        # A pipe cannot be read twice.
        names = tuple(PLACEHOLDER if source.startswith(("/dev/", "/proc/")) else source for source in sources)
        return cls(names, tuple(options), tuple(given.get("checks", ())))

    @property
    def is_local(self) -> bool:
        return self.inventories == (LOCAL,)

    def command(self, verb: str) -> str:
        if self.is_local and verb in _LOCAL_VERBS and set(self.options[::2]) <= {"--data"}:
            return shlex.join(["profready", *_LOCAL_VERBS[verb].split(), *self.options])
        return self._in_full(verb)

    @property
    def fix(self) -> str:
        """It goes no further than the checks that were asked for."""
        return self.command("apply") + "".join(f" --check {shlex.quote(check)}" for check in self.checks)

    def spelled_out(self, advice: str) -> str:
        """The advice, with each command in it ready to paste."""

        def command(found: re.Match[str]) -> str:
            verb = _FLEET_VERBS.get(found[1], found[1])
            return f"`{self._in_full(verb)}{found[2]}`" if found[2] else f"`{self.command(verb)}`"

        return _SUGGESTION.sub(command, advice)

    def _in_full(self, verb: str) -> str:
        return shlex.join(["profready", verb, *self.inventories, *self.options])
