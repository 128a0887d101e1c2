"""The system's ssh, for every host that is not plain: jump hosts, certificates, shared connections, new keys."""

import os
import shlex
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from profready.model.target import Ssh
from profready.model.text import decode
from profready.transport.errors import HostError
from profready.transport.process import Process
from profready.transport.ssh_config import Settings, arguments_of

SSH_FAILED = 255
_ASKPASS = Path(__file__).with_name("askpass.sh")
# A command of ours needs no terminal and no forwarding. A shared connection is used, but none is left behind.
_OPTIONS = ("RequestTTY=no", "RemoteCommand=none", "ClearAllForwardings=yes", "ControlMaster=no", "ForwardX11=no")


class OpenSsh:
    def __init__(self, route: Ssh, settings: Settings, *options: str) -> None:
        self._route, self._settings, self._options = route, settings, options

    def command(self, *words: str) -> list[str]:
        """An option's first value wins, so ours come first."""
        has_secret = self._route.password or self._route.key_password
        options = [*self._options, *_OPTIONS, "NumberOfPasswordPrompts=1" if has_secret else "BatchMode=yes"]
        if self._settings.one("stricthostkeychecking") == "ask":
            options.append("StrictHostKeyChecking=accept-new")  # there is no one to ask
        ours = [f"-o{option}" for option in options]
        return [
            self._route.program,
            *ours,
            *arguments_of(self._route),
            "--",
            self._route.destination,
            f"exec {shlex.join(words)}",
        ]

    def environment(self) -> dict[str, str]:
        """Only its owner can read a process's environment, unlike its arguments."""
        if not (self._route.password or self._route.key_password):
            return dict(os.environ)
        return {
            "DISPLAY": "none",  # older versions ask no program without one
            **os.environ,
            "SSH_ASKPASS": str(_ASKPASS),
            "SSH_ASKPASS_REQUIRE": "force",
            "PROFREADY_HOST": self._settings.one("hostkeyalias") or self._settings.one("hostname"),
            "PROFREADY_PASSWORD": self._route.password or "",
            "PROFREADY_KEY_PASSWORD": self._route.key_password or "",
        }

    def start(self, command: Sequence[str]) -> Process:
        # In a session of its own, neither it nor a jump host's ssh can prompt on the terminal.
        return _Session(self.command(*command), env=self.environment(), start_new_session=True)

    def close(self) -> None:
        pass


class _Session(Process):
    _is_connected = False

    def receive(self) -> bytes:
        output = super().receive()
        if not (output or self._is_connected) and self.process.wait() == SSH_FAILED:
            raise HostError(f"cannot connect: {reason(decode(self.errors()))}")
        self._is_connected = True
        return output

    def close(self) -> None:
        super().close()
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGTERM)


def reason(errors: str) -> str:
    """Why ssh gave up, in a line."""
    lines = [line.strip().removeprefix("ssh: ") for line in errors.splitlines()]
    noise = ("@@@", "debug", "kex_exchange_identification", "Connection closed by UNKNOWN", "Warning: Permanently")
    telling = [line for line in lines if line and not line.startswith(noise)]
    return " ".join(telling[-2:])[-400:] or "the connection was closed"
