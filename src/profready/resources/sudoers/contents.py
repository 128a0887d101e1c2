"""All the entries of a host's sudoers, in the order that sudo reads them. Equal files are put together once."""

from functools import cached_property, lru_cache
from typing import NamedTuple

from profready.resources.sudoers.people import ALL
from profready.resources.sudoers.syntax import Alias, BadLine, Default, Grant, Include, Member, parse


class Span(NamedTuple):
    """The entries of a file that lie between two of its includes."""

    path: str
    text: str
    start: int
    stop: int | None


class Contents:
    def __init__(self, spans: tuple[Span, ...]) -> None:
        self.defaults: list[tuple[str, Default]] = []
        self.grants: list[tuple[str, Grant]] = []
        self.aliases: dict[tuple[str, str], tuple[Member, ...]] = {}
        self.errors: list[str] = []
        for path, text, start, stop in spans:
            for entry in parse(text)[start:stop]:
                match entry:
                    case Default():
                        self.defaults.append((path, entry))
                    case Grant():
                        self.grants.append((path, entry))
                    case Alias(line, kind, name) if (kind, name) in self.aliases:
                        self.errors.append(f"{path}:{line}: the alias {name} is already defined")
                    case Alias(_, kind, name, members):
                        self.aliases[kind, name] = members
                    case BadLine(line, why):
                        self.errors.append(f"{path}:{line}: {why}")
        # Settings for a command are applied after all others.
        self.defaults.sort(key=lambda setting: setting[1].scope.startswith("!"))

    @cached_property
    def names_hosts(self) -> bool:
        """Whether the host's name can make a difference."""
        is_scoped = any(default.scope.startswith("@") for _, default in self.defaults)
        return is_scoped or any(host != Member(ALL) for _, grant in self.grants for host in grant.hosts)


contents_of = lru_cache(maxsize=16)(Contents)


@lru_cache(maxsize=256)
def includes_in(text: str) -> list[tuple[int, Include]]:
    """Each with its place among the file's entries."""
    return [(place, entry) for place, entry in enumerate(parse(text)) if isinstance(entry, Include)]
