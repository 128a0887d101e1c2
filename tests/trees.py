"""A made-up part of a file system, which the readers can read and a lab host can be given."""

import io
import posixpath
import tarfile
from typing import NamedTuple

from profready.model.files import Node, Unread
from profready.resources.files.patterns import glob_matches
from profready.resources.kernel import CMDLINE


class Link(NamedTuple):
    target: str


class Owned(NamedTuple):
    """A file, or with no text a folder, that is not plainly root's."""

    text: str | None
    mode: int = 0o440
    uid: int = 0
    gid: int = 0


class Tree:
    """Implements Files. Given a reader's PATHS, it refuses what a probe would not have collected."""

    def __init__(self, entries, collected=None):
        self.entries = {
            path: Owned(entry, 0o644) if isinstance(entry, str) else entry for path, entry in entries.items()
        }
        self.collected = collected and (*collected, CMDLINE)  # which every probe has

    def _entry(self, path):
        if self.collected and not any(glob_matches(pattern, path) for pattern in self.collected):
            raise Unread(path)
        return self.entries.get(path)

    def _follow(self, entry):
        while isinstance(entry, Link):
            entry = Owned("") if entry.target == "/dev/null" else self.entries.get(entry.target)
        return entry

    def node(self, path):
        entry = self._entry(path)
        end = self._follow(entry)
        kind = "N" if end is None else "d" if end.text is None else "f"
        if isinstance(entry, Link):
            return Node("l", 0o777, leads_to=kind, target=entry.target)
        return entry and Node(kind, entry.mode, entry.uid, entry.gid, leads_to=kind)

    def text(self, path):
        end = self._follow(self._entry(path))
        return end and end.text

    def listdir(self, path):
        if self.collected and path not in map(posixpath.dirname, self.collected):
            raise Unread(path)
        names = (posixpath.basename(each) for each in self.entries if posixpath.dirname(each) == path)
        return sorted((name for name in names if name[0] != "."), key=raw)

    def tar(self):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path, entry in self.entries.items():
                info, content = tarfile.TarInfo(path.lstrip("/")), b""
                if isinstance(entry, Link):
                    info.type, info.linkname = tarfile.SYMTYPE, entry.target
                else:
                    content = raw(entry.text or "")
                    info.type = tarfile.DIRTYPE if entry.text is None else tarfile.REGTYPE
                    info.size, info.mode, info.uid, info.gid = len(content), entry.mode, entry.uid, entry.gid
                tar.addfile(info, io.BytesIO(content))
        return archive.getvalue()


FOLDER = Owned(None, 0o755)


def raw(text):
    return text.encode(errors="surrogateescape")


def saved_as(text, encoding):
    return text.encode(encoding).decode(errors="surrogateescape")
