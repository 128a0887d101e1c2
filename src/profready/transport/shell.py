"""One root shell on a host, which runs script after script: one SSH command, however many there are."""

import re
import secrets
import shlex
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto

from profready.model.script import call
from profready.model.text import decode, encode
from profready.transport.connection import Connection, Pipe
from profready.transport.errors import HostError, TimedOut
from profready.transport.passwords import Passwords
from profready.transport.patience import within

MAX_OUTPUT = 16 << 20
NOEXEC = "sudo's `noexec` lets a root shell start no program; add `Defaults:USER !noexec`, or connect as root"
_NEEDS_PASSWORD = re.compile("password is required|authentication is required")
_NOT_LINUX = "profready-needs-linux"
_NOT_ROOT = "profready-needs-root"
_START = f"exec 2>&1; [ -d /proc/sys/kernel ] || exec echo {_NOT_LINUX}; export LC_ALL=C"


class Sudo(Enum):
    """How a user other than root comes by a root shell."""

    REQUIRED = auto()
    IF_FREE = auto()  # where sudo would need a password, the user's own shell will do
    FORBIDDEN = auto()


class _Ended(HostError):
    """The command ended before the output that we were waiting for."""


class Shell:
    """It connects with the first script, and again with the first after `close`."""

    def __init__(
        self,
        connect: Callable[[], Connection],
        passwords: Passwords,
        password: str | None = None,
        sudo: Sudo = Sudo.REQUIRED,
        environment: Mapping[str, str] = {},
    ) -> None:
        self._exports = "".join(call("export", f"{name}={value}") for name, value in environment.items())
        self._connect, self._passwords, self._password, self._sudo = connect, passwords, password, sudo
        self._connection: Connection | None = None
        self._pipe: Pipe | None = None
        self._buffer = bytearray()
        self._is_started = False
        # Neither a login shell's chatter nor a file's content can hold these by chance.
        self._ready, self._prompt, self._end = (f"profready-{secrets.token_hex(8)}" for _ in range(3))

    def run(self, script: str, seconds: float) -> bytes:
        """The script's output. The shell reads all of a script before it starts, so half of one does nothing."""
        request = encode(f"(\n{self._exports}{script}\n) </dev/null 2>/dev/null; echo {self._end}\n")
        if not self._is_started:
            request = self._start(request, seconds)
            self._is_started = True
        try:
            return self._exchange(request, seconds, f"{self._end}\n")[1]
        except _Ended:
            raise HostError("the connection was lost") from None

    def feed(self, script: str, pieces: Iterable[bytes], seconds: float) -> bytes:
        """Like `run`, with the pieces on standard input and `seconds` for each.

        The script takes the shell's place, so no shell is left that could take a byte of them for a command.
        """
        self.run(":", seconds)
        program = shlex.quote(f"echo {self._ready}; (\n{script}\n) 2>/dev/null; echo {self._end}")
        try:
            self._exchange(encode(f"exec /bin/sh -c {program}\n"), seconds, f"{self._ready}\n")
            for piece in pieces:
                self._exchange(piece, seconds)
            return self._exchange(b"", seconds, f"{self._end}\n")[1]
        except _Ended:
            raise HostError("the connection was lost during an upload") from None
        finally:
            self._end_command()

    def close(self) -> None:
        self._end_command()
        if self._connection:
            self._connection.close()
        self._connection = None

    def _end_command(self) -> None:
        if self._pipe:
            self._pipe.close()
        self._pipe, self._is_started, self._buffer = None, False, bytearray()

    def _start(self, request: bytes, seconds: float) -> bytes:
        """Reads up to where the first answer begins, and gives what is still to be sent of the request."""
        password = self._password or self._passwords.typed
        try:
            if self._sudo is Sudo.FORBIDDEN:
                return self._start_at_once(f"[ -O /etc/passwd ] || exec echo {_NOT_ROOT}", request, seconds)
            if not password:
                return self._start_at_once("[ -O /etc/passwd ] || exec sudo -n /bin/sh", request, seconds)
            self._start_with(password, seconds)
            return request
        except _Ended as ended:
            if self._sudo is Sudo.IF_FREE and _NOT_LINUX not in str(ended):
                return self._start_at_once(":", request, seconds)
            if not password and _NEEDS_PASSWORD.search(str(ended)):
                self._password = self._passwords.ask()
                return self._start(request, seconds)
            raise HostError(_why_not(str(ended))) from None

    def _start_at_once(self, become_root: str, request: bytes, seconds: float) -> bytes:
        self._open(f"{_START}; {become_root}; exec sh")
        self._exchange(encode(f"echo {self._ready}\n") + request, seconds, f"{self._ready}\n")
        return b""

    def _start_with(self, password: str, seconds: float) -> None:
        """The password goes out only in answer to sudo's prompt, so no shell can ever take it for a command."""
        shell = f'/bin/sh -c "echo {self._ready}; exec /bin/sh"'

        def gets_in(answer: str = "") -> bool:
            return self._exchange(encode(answer), seconds, f"{self._ready}\n", self._prompt)[0] != self._prompt

        self._open(f"{_START}; [ -O /etc/passwd ] || exec sudo -S -p {self._prompt} {shell}; exec {shell}")
        if not gets_in():
            if "\n" in password:
                raise HostError("the sudo password holds a line break")
            self._passwords.offer(password, lambda: gets_in(f"{password}\n"))

    def _open(self, script: str) -> None:
        self._end_command()
        self._connection = self._connection or self._connect()
        self._pipe = self._connection.start(["sh", "-c", script])

    def _exchange(self, data: bytes, seconds: float, *markers: str) -> tuple[str, bytes]:
        """Sends the data, and waits for one of the markers, if any. Gives the one that came, and all before it."""
        assert self._pipe
        pipe, buffer, was_started = self._pipe, self._buffer, self._is_started

        def send_and_read() -> tuple[str, bytes]:
            pipe.send(data)
            return _read_until(pipe, buffer, markers) if markers else ("", b"")

        try:
            return within(seconds, send_and_read, abort=self.close)
        except TimeoutError:
            raise TimedOut(seconds, bytes(buffer) if was_started else b"") from None
        except OSError as error:
            self.close()
            raise HostError(f"the connection was lost: {error}") from None


def _read_until(pipe: Pipe, buffer: bytearray, markers: Iterable[str]) -> tuple[str, bytes]:
    searched = 0
    while True:
        for marker in markers:
            if (at := buffer.find(marker.encode(), max(0, searched - len(marker)))) >= 0:
                before = bytes(buffer[:at])
                del buffer[: at + len(marker)]
                return marker, before
        searched = len(buffer)
        if searched > MAX_OUTPUT:
            raise HostError(f"the host sent more than {MAX_OUTPUT >> 20} MB; does a login script never stop?")
        if not (chunk := pipe.receive()):
            raise _Ended(decode(bytes(buffer[-2000:]) or pipe.errors()[-2000:]))
        buffer += chunk


def _why_not(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    last = lines[-1][:300] if lines else "it said nothing"
    if _NOT_LINUX in output:
        return "this host is not Linux"
    if _NOT_ROOT in output:
        return "profready needs root, and _sudo=False forbids sudo; connect as root, or leave that out"
    if "is not recognized as" in output:
        return "this host runs Windows; for its WSL2, run profready there. `profready explain` works on Windows"
    if re.search("sudo: .*not found", last):
        return "sudo is not installed; install it, or connect as root"
    if re.search("exec: .*Permission denied", last):
        return NOEXEC
    if "tty" in last:
        return "sudo insists on a terminal; add `Defaults !requiretty` for this user"
    return f"could not start a root shell: {last}"
