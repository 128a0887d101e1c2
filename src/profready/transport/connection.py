"""What every way into a host offers: commands, with their input and output as streams of bytes."""

from collections.abc import Sequence
from typing import Protocol

CHUNK = 1 << 16


class Pipe(Protocol):
    def send(self, data: bytes) -> None:
        """Raises nothing if the command has ended: its output tells why."""

    def receive(self) -> bytes:
        """Waits for some output; empty at its end."""

    def errors(self) -> bytes:
        """What came on standard error, once the output has ended."""

    def close(self) -> None:
        """Also ends a `send` or a `receive` that is waiting."""


class Connection(Protocol):
    def start(self, command: Sequence[str]) -> Pipe:
        """Its words may pass through any login shell, so they hold no single quote, backslash or newline."""

    def close(self) -> None: ...
