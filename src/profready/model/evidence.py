"""What a check asks the probe to collect."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from profready.model.policy import Policy
from profready.model.script import Script


class Section(Struct, frozen=True):
    """A shell function that records what is not in a file. Sections run side by side, and share nothing."""

    name: str
    script: Script
    function: str
    arguments: Callable[[Policy], Sequence[str]] = lambda policy: ()
    is_instant: bool = False  # it reads only what cannot keep it waiting, so it needs no process of its own


class Evidence(Struct, frozen=True):
    """Paths are shell globs made of `*`, `?` and `[0-9]`."""

    read: tuple[str, ...] = ()
    stat: tuple[str, ...] = ()
    links: tuple[str, ...] = ()  # like `stat`, for links that may lead into any mount
    excerpts: tuple[tuple[str, str], ...] = ()  # a glob, and an extended regular expression for its lines
    sections: tuple[Section, ...] = ()

    def __or__(self, other: "Evidence") -> "Evidence":
        return Evidence(*(tuple(dict.fromkeys(getattr(self, f) + getattr(other, f))) for f in self.__struct_fields__))
