"""Where a path really leads, and whether anyone but root could make it lead elsewhere."""

import functools
import posixpath
import re
from typing import NamedTuple

_HOP = re.compile(r"([-dlcbps])([-rwxsStT]{9}) (\S+) +(\S+)")


class Hop(NamedTuple):
    path: str
    owner: str
    group: str
    permissions: str  # as ls writes them, without the type

    @property
    def writer(self) -> str | None:
        """Who, besides root, can write here."""
        if self.owner != "root":
            return self.owner
        if self.permissions[7] == "w":
            return "anyone"
        return f"the group {self.group}" if self.permissions[4] == "w" else None


class Chain(NamedTuple):
    """Every folder and file on the way to a path, through all links, as far as they exist."""

    hops: tuple[Hop, ...]
    is_whole: bool = True  # the path exists

    @property
    def end(self) -> str:
        return self.hops[-1].path


def chains(namei: str) -> dict[str, Chain]:
    """Reads the output of `namei -l`. A path with two different chains is left out: a link's text forged one."""
    found: dict[str, Chain | None] = {}
    for block in ("\n" + namei).split("\nf: ")[1:]:
        path, _, hops = block.partition("\n")
        chain = _chain(hops)
        found[path] = chain if found.get(path, chain) == chain else None
    return {path: chain for path, chain in found.items() if chain and chain.hops}


@functools.lru_cache(maxsize=1024)
def _chain(block: str) -> Chain:
    lines, hops, here = block.split("\n"), [], "/"
    names_start = len(lines[0]) - 1  # the first line ends with the name "/"
    for line in lines:
        # A link's owner cannot change it: that takes the right to write its folder.
        if (hop := _HOP.match(line)) and hop[1] != "l":
            here = posixpath.normpath(posixpath.join(here, line[names_start:].lstrip()))
            hops.append(Hop(here, hop[3], hop[4], hop[2]))
    return Chain(tuple(hops), is_whole=bool(_HOP.match(block.rstrip("\n").rpartition("\n")[2])))
