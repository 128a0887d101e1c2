"""All that one probe saw of one host."""

import copy
import fnmatch
import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection

from profready.model.files import Node, Unread
from profready.model.records import Output, output, records
from profready.model.text import encode, listed

FORMAT = 2
HIDDEN = "HIDDEN"  # in a saved snapshot, in place of a secret
MAX_FILE_BYTES = 4 << 20
_MAX_LINKS = 40
_ON_EVERY_HOST = "/proc/sys/kernel/osrelease"
_NOTHING = Output(0, "")


class BadSnapshot(ValueError):
    """The bytes are not a probe's output."""


class Snapshot:
    """Knows what the probe looked for as well as what it found, so "absent" is never confused with "not seen"."""

    def __init__(self, stream: bytes) -> None:
        self.stream = stream
        self._nodes: dict[str, Node] = {}
        self._pieces: dict[str, list[str]] = {}
        self._outputs: dict[str, dict[str, Output]] = defaultdict(dict)
        self._removed: frozenset[str] = frozenset()
        try:
            self._parse(stream)
        except (ValueError, TypeError, KeyError) as error:
            raise BadSnapshot(f"the evidence is damaged: {error}") from error
        version = self.value("profready", "format")
        if not version:
            raise BadSnapshot("this is not a profready snapshot")
        if version != str(FORMAT):
            raise BadSnapshot(f"the snapshot has format {version}; upgrade profready to read it")
        if refusal := self.value("profready", "refused"):
            raise BadSnapshot(refusal)
        self.is_root = self.value("profready", "user") == "root"
        self._areas_listing = _areas(tuple(self.outputs("listed").items()) + tuple(self.outputs("read").items()))
        self._areas_reading = _areas(tuple(self.outputs("read").items()))
        self._complete = {name for name, ended in self.outputs("ended").items() if not ended.status}
        # BusyBox's find and grep lack options that the probe uses, and then every file would seem to be absent.
        if "files system" in self._complete and not (_ON_EVERY_HOST in self._nodes and _ON_EVERY_HOST in self._pieces):
            raise BadSnapshot("this host's find or grep is BusyBox's or the like; profready needs GNU's")

    def _parse(self, stream: bytes) -> None:
        for key, value in records(stream):
            if key.startswith("/"):
                number, _, piece = value.partition(":")
                if number == "1":  # two globs can match one file
                    self._pieces[key] = []
                self._pieces[key].append(piece)
            elif key.startswith("node "):
                self._nodes[key.removeprefix("node ")] = _node(value)
            elif key.startswith("output "):
                name, subject, result = output(key, value)
                self._outputs[name].setdefault(subject, result)

    def outputs(self, name: str) -> dict[str, Output]:
        """What the probe recorded under `name`, by subject."""
        return self._outputs.get(name, {})

    def value(self, name: str, subject: str = "") -> str:
        return self.outputs(name).get(subject, _NOTHING).text

    def lines(self, name: str, subject: str = "") -> list[str]:
        return [line for line in self.value(name, subject).split("\n") if line]

    def require(self, section: str, what: str) -> None:
        """Raises Unread unless that section of the probe ran to its end."""
        ended = self.outputs("ended").get(section)
        if ended is None and section not in self.outputs("began") and "probe" in self.outputs("ended"):
            raise Unread(f"the snapshot was taken without {what}")
        if ended is None:
            raise self.timed_out(what)
        if ended.status:
            raise Unread(f"{what} failed with exit status {ended.status}")

    def unfinished(self, kind: str) -> list[str]:
        """The subjects of the sections "KIND SUBJECT" that began and did not end."""
        hung = self.outputs("began").keys() - self.outputs("ended").keys()
        return sorted(name.removeprefix(f"{kind} ") for name in hung if name.startswith(f"{kind} "))

    def timed_out(self, what: str) -> Unread:
        if mounts := self.unfinished("mount"):
            return Unread(f"time ran out {what}: the mount {listed(mounts)} does not answer")
        return Unread(f"time ran out {what}; if the host is only slow, give a longer --timeout")

    def node(self, path: str) -> Node | None:
        if path in self._removed:
            return None
        if node := self._nodes.get(path):
            return node
        if path in self._pieces:
            return Node("f")
        self._require_listed(path)
        return None

    def text(self, path: str) -> str | None:
        node = self.node(path)
        if node is None or node.leads_to not in "fc":
            return None
        areas = self._areas_reading(path)
        self._require_areas(areas, path)
        if pieces := self._pieces.get(path):
            text = "\0".join(pieces)
            # grep does not tell whether the last piece ended with a NUL.
            lacks_nul = node.kind == "f" and node.size == len(encode(text)) + 1 and HIDDEN not in text
            return f"{text}\0" if lacks_nul else text
        if not areas:
            raise Unread(f"the snapshot lacks the content of {path}")
        if node.size > MAX_FILE_BYTES or path in self.outputs("large"):
            raise Unread(f"{path} is too large to read: over {MAX_FILE_BYTES >> 20} MB")
        if not node.readable or (node.kind == "f" and node.size and not path.startswith("/sys/")):
            raise self._unreadable(path)
        return ""

    def paths(self) -> list[str]:
        """All that the probe found."""
        return sorted(self._nodes.keys() | self._pieces.keys())

    def listdir(self, path: str) -> list[str]:
        self._require_listed(path + "/")
        names = self._children.get(path, ())
        return sorted(
            (name for name in names if name[:1] not in "." and f"{path}/{name}" not in self._removed), key=encode
        )

    def glob(self, pattern: str) -> list[str]:
        """The paths that match one of the probe's patterns."""
        folder = pattern.partition("*")[0].rpartition("/")[0] + "/"
        self._require_listed(folder)
        paths = [""]
        for part in pattern.split("/")[1:]:
            paths = [f"{path}/{name}" for path in paths for name in _fitting(part, self._children.get(path, ()))]
        return sorted(path for path in paths if path in self._nodes and path not in self._removed)

    def follow(self, path: str) -> str | None:
        """Where a chain of links to a file ends, or None where it dangles."""
        for _ in range(_MAX_LINKS):
            node = self._nodes.get(path)
            if node is None or node.kind != "l":
                return path
            if node.leads_to in "NL":
                break
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), node.target))
        return None

    def excerpts(self) -> list[tuple[str, str]]:
        """Paths and lines, from files that are too large or too private to collect whole."""
        self.require("excerpts", "reading the system's settings")
        return re.findall(r"^(/.*?):\d+:(.*)", self.value("excerpts"), re.MULTILINE)

    def with_file(self, path: str, text: str | None) -> "Snapshot":
        """The host as it would be with this file, or without it."""
        changed = copy.copy(self)
        changed._children = self._children
        if text is None:
            changed._removed = self._removed | {path}
            return changed
        folder, _, name = path.rpartition("/")
        changed._children = self._children | {folder: {*self._children.get(folder, ()), name}}
        changed._removed = self._removed - {path}
        changed._nodes = self._nodes | {path: Node("f", size=len(encode(text)))}
        changed._pieces = self._pieces | {path: [text]}
        return changed

    @functools.cached_property
    def _children(self) -> dict[str, set[str]]:
        children: dict[str, set[str]] = defaultdict(set)
        for path in (*self._nodes, *self._pieces):
            while path:
                path, _, name = path.rpartition("/")
                if name in children[path]:
                    break
                children[path].add(name)
        return children

    def _require_listed(self, path: str) -> None:
        areas = self._areas_listing(path)
        if not areas:
            self.require("probe", f"reading {path}")
            raise Unread(f"the snapshot lacks {path}")
        self._require_areas(areas, path)
        while not self.is_root and (path := path.rpartition("/")[0]):
            if (folder := self._nodes.get(path)) and folder.kind == "d" and not folder.readable:
                raise self._unreadable(path)

    def _require_areas(self, areas: tuple[str, ...], path: str) -> None:
        for section in areas:
            if section not in self._complete:
                self.require(section, f"reading {path}")

    def _unreadable(self, path: str) -> Unread:
        return Unread(f"cannot read {path}" + ("" if self.is_root else " without sudo"))


def _fitting(glob: str, names: Collection[str]) -> list[str]:
    return fnmatch.filter(names, glob) if "*" in glob or "?" in glob or "[" in glob else [glob]


def _node(record: str) -> Node:
    kind, leads_to, mode, uid, gid, size, mtime, readable, target = record.split(" ", 8)
    return Node(kind, int(mode, 8), int(uid), int(gid), int(size), float(mtime), leads_to, target, readable == "r")


@functools.lru_cache(maxsize=64)
def _areas(globs: tuple[tuple[str, Output], ...]) -> Callable[[str], tuple[str, ...]]:
    """Files are read in areas, so that a dead mount costs only its own. This gives the sections that cover a path."""
    matchers = [(f"files {area}", matcher(lines.text)) for area, lines in globs]

    @functools.lru_cache(maxsize=1024)
    def covering(path: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(area for area, matches in matchers if matches(path)))

    return covering


@functools.lru_cache(maxsize=256)
def matcher(patterns: str) -> Callable[[str], bool]:
    """Whether a path fits one of these globs, a line each, or is a folder above one and ends with a slash."""
    globs = set(patterns.split("\n"))
    globs |= {glob[: slash.end()] for glob in globs for slash in re.finditer("/", glob)}
    # Compiling a glob costs far more than finding that it cannot match.
    wild = [(glob[: first.start()], glob) for glob in globs if (first := re.search(r"[*?[]", glob))]

    @functools.lru_cache(maxsize=1024)
    def matches(path: str) -> bool:
        return path in globs or any(path.startswith(start) and _fits(path, glob) for start, glob in wild)

    return matches


def _fits(path: str, glob: str) -> bool:
    return path.count("/") == glob.count("/") and fnmatch.fnmatchcase(path, glob)
