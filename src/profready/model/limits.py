"""Which hosts --limit means. It takes Ansible's patterns, and Slurm's ranges."""

import fnmatch
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from profready.model.hostnames import expand

_BY_COMMAS = re.compile(r"(?:\[[^\[\]]*\]|\{[^{}]*\}|[^,;\s])+")
_BY_COLONS = re.compile(r"(?:\[[^\[\]]*\]|[^:])+")
_SUBSCRIPT = re.compile(r"(.+)\[(?:(-?\d+)|(\d*):(\d*))\]")


def chosen(patterns: Iterable[str], names: Iterable[str], groups: Mapping[str, Sequence[str]]) -> set[str]:
    """As in Ansible, `&` and `!` count last, wherever they stand. Each part must match something."""
    hosts = _Hosts(names, groups)
    terms = [term for pattern in patterns for term in hosts.terms(pattern)]
    added = [term for term in terms if not term.startswith(("!", "&"))] or ["all"]
    result = {name for term in added for name in hosts.matching(term)}
    for term in terms:
        if term.startswith("&"):
            result.intersection_update(hosts.matching(term[1:]))
        elif term.startswith("!"):
            result.difference_update(hosts.matching(term[1:]))
    if not result:
        raise LookupError("--limit leaves no host")
    return result


class _Hosts:
    def __init__(self, names: Iterable[str], groups: Mapping[str, Sequence[str]]) -> None:
        self._named: dict[str, Sequence[str]] = {name: [name] for name in names}
        self._named |= {"all": list(self._named), **groups}

    def terms(self, pattern: str) -> Iterator[str]:
        items = [pattern] if pattern in self._named else _BY_COMMAS.findall(pattern)
        if not items:
            raise LookupError("--limit is empty")
        for item in items:
            if item.lstrip("!&") in self._named:  # it may be an IPv6 address, or @local
                yield item
            elif item.startswith("@"):
                yield from _lines_of(item[1:])
            else:
                yield from _BY_COLONS.findall(item) or [item]

    def matching(self, term: str) -> list[str]:
        if term in self._named:
            return list(self._named[term])
        if term.startswith("~"):
            return self._by_regex(term)
        with suppress(ValueError):
            ranged = {item: self._by_glob(item) for item in expand(term)}
            if any(ranged.values()):
                return [name for item, found in ranged.items() for name in _required(item, found)]
        return _required(term, self._by_subscript(term) or self._by_glob(term))

    def _by_glob(self, glob: str) -> list[str]:
        keys = fnmatch.filter(self._named, glob) if re.search(r"[*?\[]", glob) else [glob]
        return [name for key in keys if key != "all" for name in self._named.get(key, ())]

    def _by_regex(self, term: str) -> list[str]:
        try:
            keys = list(filter(re.compile(term[1:]).match, self._named))
        except re.error as error:
            raise LookupError(f"--limit {term} is no regular expression: {error}") from None
        return _required(term, [name for key in keys if key != "all" for name in self._named[key]])

    def _by_subscript(self, term: str) -> Sequence[str]:
        """GROUP[0], GROUP[-1] or GROUP[2:5], which includes its end."""
        if not (parts := _SUBSCRIPT.fullmatch(term)):
            return ()
        members, (index, first, last) = self._named.get(parts[1], ()), parts.groups()[1:]
        if index:
            return [members[int(index)]] if -len(members) <= int(index) < len(members) else ()
        return members[int(first or 0) : int(last) + 1 if last else None]


def _required(term: str, found: Sequence[str]) -> list[str]:
    if not found:
        raise LookupError(f"--limit {term} matches no host or group")
    return list(found)


def _lines_of(path: str) -> list[str]:
    try:
        lines = Path(path).read_text("utf-8-sig", "replace").split()
    except OSError as error:
        raise LookupError(f"--limit @{path} matches no host or group, and is no file: {error.strerror}") from None
    return _required(f"@{path}", lines)
