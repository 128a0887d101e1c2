"""Host names with ranges, as Slurm and the text report write them: gpu[01-48],login1."""

import itertools
import math
import re
from collections.abc import Iterator

MAX_HOSTS = 100_000
MAX_NAME = 255

_ITEM = re.compile(r"(?:\[[^\[\]\n]*+\]|[^,;\s])++")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"([0-9]{1,12})(?:\s*-\s*([0-9]{1,12}))?")


def expand(text: str, room: int = MAX_HOSTS) -> Iterator[str]:
    """Counts before it expands, so that a slip such as gpu[1-9999999999] is refused at once."""
    for item in _ITEM.findall(text):
        pieces = _BRACKETS.split(item)
        literal = "".join(pieces[::2])
        if "[" in literal or "]" in literal:
            raise ValueError(f"the brackets in {item[:MAX_NAME]!r} do not match")
        ranges = [[_range(part.strip()) for part in piece.split(",")] for piece in pieces[1::2]]
        if len(literal) + sum(max(len(str(r[-1]).zfill(w)) for r, w in each) for each in ranges) > MAX_NAME:
            raise ValueError(f"{item[:40]!r}... is longer than {MAX_NAME} characters")
        room -= math.prod(sum(len(numbers) for numbers, _ in each) for each in ranges)
        if room < 0:
            raise ValueError(f"more than {MAX_HOSTS:,} hosts, which is the limit, at {item[:MAX_NAME]!r}")
        choices = [[piece] for piece in pieces]
        choices[1::2] = [[str(n).zfill(width) for numbers, width in each for n in numbers] for each in ranges]
        yield from map("".join, itertools.product(*choices))


def _range(text: str) -> tuple[range, int]:
    """The numbers, and the width that they are padded to."""
    if not (match := _RANGE.fullmatch(text)):
        raise ValueError(f"{text[:40]!r} is no number or range; write a range as gpu[01-48]")
    first, last = match[1], match[2] or match[1]
    if int(last) < int(first):
        raise ValueError(f"the range {text} runs backwards")
    if str(int(last)).zfill(len(first)) != last:
        raise ValueError(f"the ends of the range {text} are padded differently")
    return range(int(first), int(last) + 1), len(first)
