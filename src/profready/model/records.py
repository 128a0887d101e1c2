"""What hosts send back: records of the form KEY NUL VALUE NUL.

`grep -zHZ` and `find -printf` write these by themselves, and since neither part can hold a NUL, no file name or
content can pass for another record. There are three kinds:

    /PATH                N:TEXT, where N counts the pieces between the file's own NULs
    node /PATH           what lstat says of it
    output NAME SUBJECT  an exit status, a newline, and a program's output
"""

from collections.abc import Iterable
from typing import NamedTuple

from profready.model.text import decode, encode

KILLED = 137  # the status of a program that ran out of its time


class Output(NamedTuple):
    """What a program on the host printed, and how it ended."""

    status: int
    text: str


def records(stream: bytes) -> list[tuple[str, str]]:
    """A last record that was cut off is left out."""
    *parts, _ = decode(stream).split("\0")
    return list(zip(parts[::2], parts[1::2], strict=False))


def as_stream(pairs: Iterable[tuple[str, str]]) -> bytes:
    return encode("".join(f"{key}\0{value}\0" for key, value in pairs))


def output(key: str, value: str) -> tuple[str, str, Output]:
    """The name, subject and Output in an `output` record."""
    _, name, subject = key.split(" ", 2)
    status, _, text = value.partition("\n")
    return name, subject, Output(int(status), text)


def outputs(stream: bytes, name: str) -> dict[str, Output]:
    """Those of one name, by subject."""
    found = (output(key, value) for key, value in records(stream) if key.startswith(f"output {name} "))
    return {subject: result for _, subject, result in found}
