"""Time limits that count only the time spent waiting for a host."""

import time
from collections.abc import Callable
from typing import TypeVar

import gevent

Result = TypeVar("Result")


def within(seconds: float, wait: Callable[[], Result], abort: Callable[[], None]) -> Result:
    """Raises TimeoutError when the time is up. While the controller is at work on other hosts, the clock stands.

    `abort` must make `wait` end, by closing what it waits on: paramiko's locks do not survive a gevent.Timeout.
    """

    def attempt() -> tuple[Result] | Exception:
        try:
            return (wait(),)
        except Exception as error:  # gevent would print it
            return error

    start, waiter = _idle_time(), gevent.spawn(attempt)
    try:
        while not waiter.ready():
            if (left := seconds - (_idle_time() - start)) <= 0:
                raise TimeoutError
            waiter.join(max(left, 0.05))
    except BaseException:
        abort()
        raise
    outcome: tuple[Result] | Exception = waiter.get()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome[0]


def _idle_time() -> float:
    return time.monotonic() - time.thread_time()
