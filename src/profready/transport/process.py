"""The ways in that are a program on the controller: this machine itself, a chroot, and a container."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from profready.transport.connection import CHUNK
from profready.transport.errors import HostError


class Prefixed:
    """Runs each command behind these words, such as `chroot FOLDER`."""

    def __init__(self, *prefix: str) -> None:
        self._prefix = prefix

    def start(self, command: Sequence[str]) -> "Process":
        return Process([*self._prefix, *command], cwd=os.sep)

    def close(self) -> None:
        pass


class Process:
    def __init__(self, command: Sequence[str], **options: Any) -> None:
        # Unlike a pipe, a socket can be closed under a greenlet that waits on it.
        self._socket, far_end = socket.socketpair()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 # it lasts until `close`
        far_end.setblocking(True)
        try:
            with far_end:
                both = far_end.fileno()
                self.process = subprocess.Popen(command, stdin=both, stdout=both, stderr=self._errors, **options)
        except OSError as error:
            self._socket.close()
            self._errors.close()
            raise HostError(f"cannot run {command[0]}: {error.strerror}") from None

    def send(self, data: bytes) -> None:
        with suppress(OSError):
            self._socket.sendall(data)

    def receive(self) -> bytes:
        with suppress(ConnectionResetError):  # it ended with input unread
            return bytes(self._socket.recv(CHUNK))
        return b""

    def errors(self) -> bytes:
        size = os.fstat(self._errors.fileno()).st_size
        return os.pread(self._errors.fileno(), CHUNK, max(0, size - CHUNK))

    def close(self) -> None:
        self._socket.close()
        self._errors.close()
