"""The sudo password: asked for once, and not tried on a whole fleet if it is wrong."""

import getpass
import sys
from collections import Counter
from collections.abc import Callable

import gevent
from gevent.lock import Semaphore

from profready.transport.errors import HostError

# Directory services lock an account after a few failures.
_MOST_REJECTIONS = 2


class Passwords:
    def __init__(self, may_ask: bool = True) -> None:
        self.typed: str | None = None
        self._may_ask = may_ask
        self._asking, self._trying = Semaphore(), Semaphore()
        self._accepted: set[str] = set()
        self._rejections: Counter[str] = Counter()

    def ask(self) -> str:
        with self._asking:
            if self.typed is None and self._may_ask and sys.stdin.isatty():
                self._may_ask = False
                # In a thread, so that the other hosts go on meanwhile.
                self.typed = gevent.get_hub().threadpool.apply(_prompt)
        if not self.typed:
            raise HostError(
                "sudo wants a password, or this user may not use it. "
                "Run this in a terminal, or set _sudo_password in the inventory"
            )
        return self.typed

    def offer(self, password: str, is_accepted: Callable[[], bool]) -> None:
        """Until some host has accepted a password, hosts try it one at a time."""
        if password not in self._accepted:
            with self._trying:
                if password not in self._accepted:
                    return self._try(password, is_accepted)
        return self._try(password, is_accepted)

    def _try(self, password: str, is_accepted: Callable[[], bool]) -> None:
        if password not in self._accepted and self._rejections[password] >= _MOST_REJECTIONS:
            raise HostError("other hosts rejected the sudo password, so it was not tried here")
        if not is_accepted():
            self._rejections[password] += 1
            raise HostError("sudo rejected the password")
        self._accepted.add(password)


def _prompt() -> str | None:
    try:
        return getpass.getpass("sudo password on the hosts: ")
    except EOFError:
        return None
