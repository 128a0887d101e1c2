"""Who can change a program: on the way to it, and anywhere in its install."""

import functools
import posixpath
from collections.abc import Iterator

from profready.model.files import Unread
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.text import listed
from profready.resources import PROBING
from profready.resources.files.acls import has_acl, path_in
from profready.resources.ownership import mentions
from profready.resources.ownership.chains import Chain, Hop, chains

READ = Script.beside(__file__, "read.sh", PROBING)
MENTIONS = Script.beside(__file__, "mentions.sh", PROBING)

# Red Hat's accounts whose own group is root's. No one can log in as them.
_STOCK_ACCOUNTS = {"sync", "shutdown", "halt", "operator"}


class Ownership:
    """Knows the paths and the installs ("trees") that the probe was led to."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._chains = {
            path.rstrip("/") or "/": chain
            for output in snapshot.outputs("chains").values()
            for path, chain in chains(output.text).items()
        }
        self._trees = [name.removeprefix("tree ") for name in snapshot.outputs("began") if name.startswith("tree ")]
        self._mentions = mentions.by_file("\n".join(output.text for output in snapshot.outputs("mentions").values()))
        self._weaknesses: dict[str, str | None] = {}

    def knows(self, path: str) -> bool:
        return path in self._chains

    def real(self, path: str) -> str:
        return self._chain(path).end

    def barrier(self, path: str) -> str | None:
        """The first place on the way to this path that ordinary users cannot enter or run."""
        return next((hop.path for hop in self._chain(path).hops if hop.permissions[8] not in "xt"), None)

    def weakness(self, path: str) -> str | None:
        """How someone other than root could change what is, or will be, at this path; None if no one can."""
        if path not in self._weaknesses:
            self._weaknesses[path] = next(self._weak_spots(path, "", set()), None)
        return self._weaknesses[path]

    def _weak_spots(self, path: str, via: str, visited: set[str]) -> Iterator[str]:
        hops = self._chain(path).hops
        for hop in hops:
            if writer := self._writer(hop):
                yield f"{writer} can write {hop.path}{via}"
        for tree in self._trees:
            if tree not in visited and any(hop.path == tree for hop in hops):
                visited.add(tree)
                yield from self._weak_spots_in(tree, visited)
        for file, named in self._mentions.items():
            if file not in visited and (file == hops[-1].path or any(_is_within(file, tree) for tree in visited)):
                visited.add(file)
                yield from (spot for each in named for spot in self._weak_spots_named(file, each, visited))

    def _weak_spots_named(self, file: str, path: str, visited: set[str]) -> Iterator[str]:
        """All that an install's script leads to must be shown to be root's: the system's own, or walked."""
        path = path.rstrip("/") or "/"
        if self.knows(path):
            yield from self._weak_spots(path, f", and {file} names {path}", visited)
            chain = self._chain(path)
            # If it does not exist, only root can make it.
            if not chain.is_whole or mentions.is_the_systems(chain.end) or self._is_walked(chain.end):
                return
        elif self._is_walked(path):
            return
        elif self._snapshot.unfinished("mentions") and self._is_walked(file):
            raise self._snapshot.timed_out(f"looking at {path}, which {file} names")
        # A wrapper outside any install, such as a CUDA toolkit's, is never linked. Of that, only what is sure is told.
        if self._is_walked(file):
            yield f"{file} names {path}, which is not known to be root's alone"

    def _is_walked(self, path: str) -> bool:
        """A conda's envs and pkgs are its users' own."""
        inside = (path.removeprefix(tree) for tree in self._trees if _is_within(path, tree))
        return any(not f"{rest}/".startswith(("/envs/", "/pkgs/")) and "/../" not in rest for rest in inside)

    def _weak_spots_in(self, tree: str, visited: set[str]) -> Iterator[str]:
        self._snapshot.require(f"tree {tree}", f"looking at who can write in {tree}")
        for line in self._snapshot.lines("tree", tree):
            # "link", "loose" or what ls says of it, then the path from the tree's top.
            kind, _, name = line.partition(" .")
            path = tree + name
            if kind == "link":
                yield from self._weak_spots(path, f", where {path} leads", visited)
            elif kind == "loose" or has_acl(line):
                yield f"someone other than root can write {path}"
            elif self._root_group:
                yield f"{self._root_group} can write {path}"

    def _writer(self, hop: Hop) -> str | None:
        if hop.path == "/dev/null":
            return None
        if hop.writer == "the group root" and hop.path in self._without_acl:
            return self._root_group
        return hop.writer

    @functools.cached_property
    def _without_acl(self) -> set[str]:
        """With an ACL, the group's bits are its mask, and may stand for anyone."""
        lines = (line for output in self._snapshot.outputs("modes").values() for line in output.text.split("\n"))
        return {path_in(line) for line in lines if not has_acl(line)}

    @functools.cached_property
    def _root_group(self) -> str | None:
        """Names the group with id 0, if others than root are in it."""
        if "accounts" not in self._snapshot.outputs("root-group"):
            raise Unread("cannot tell who is in the group root")
        rows = (line.split(":") for line in self._snapshot.lines("root-group", "accounts"))
        own = [name for name, uid, *_ in rows if uid != "0" and name not in _STOCK_ACCOUNTS]
        members = self._snapshot.value("root-group", "members").split(",")
        others = [name for name in dict.fromkeys([*members, *own]) if name not in ("", "root")]
        return f"the group root ({listed(others)})" if others else None

    def _chain(self, path: str) -> Chain:
        if chain := self._chains.get(path.rstrip("/") or "/") or self._by_end.get(path):
            return chain
        if self._snapshot.unfinished("place"):
            raise self._snapshot.timed_out(f"looking at who may write {path}")
        raise Unread(f"cannot tell who may write {path}")

    @functools.cached_property
    def _by_end(self) -> dict[str, Chain]:
        """The way to a real path is the part of any way to it that runs through its own parents."""
        return {
            chain.end: Chain(tuple(hop for hop in chain.hops if _is_within(chain.end, hop.path)))
            for chain in self._chains.values()
        }


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(posixpath.join(folder, ""))
