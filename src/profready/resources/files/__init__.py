"""Files, links and folders."""

import functools
import posixpath
from collections.abc import Iterable

from profready.model.evidence import Evidence
from profready.model.files import Unread
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State, Step
from profready.resources import COMMON, PROBING

OUR_FOLDER = "/usr/local/lib/profready"
_OUR_UNITS = "/etc/systemd/system/profready-"
READ = Script.beside(__file__, "read.sh", PROBING)
CHANGE = Script.beside(__file__, "change.sh", COMMON)


class PathState(State, frozen=True):
    script = CHANGE
    path: str

    @property
    def key(self) -> str:
        return self.path

    def observe(self, snapshot: Snapshot) -> State:
        node = snapshot.node(self.path)
        if node is None:
            return Absent(self.path)
        if node.kind == "l":
            return Link(self.path, node.target)
        if node.kind == "d":
            return Folder(self.path)
        if node.kind == "f":
            return File(self.path, snapshot.text(self.path) or "", node.mode, node.uid, node.gid)
        raise Unread(f"{self.path} is not a file, a link or a folder")


class Absent(PathState, frozen=True):
    def command(self) -> Command:
        return "remove", self.path

    def is_restored_by(self, found: State) -> bool:
        return isinstance(found, Absent | Folder)  # a folder that holds someone else's files stays

    def describe(self) -> str:
        return f"remove {self.path}"


class File(PathState, frozen=True):
    text: str
    mode: int = 0o644
    uid: int = 0
    gid: int = 0

    def command(self) -> Command:
        as_format = self.text.replace("\\", "\\\\").replace("%", "%%").replace("\0", "\\000")
        return "put_file", self.path, f"{self.mode:o}", f"{self.uid}:{self.gid}", as_format

    def revert(self) -> Command:
        return "put_back", self.path

    def describe(self) -> str:
        return f"write {self.path} (mode {self.mode:o})"

    def content(self) -> str:
        return self.text


class Link(PathState, frozen=True):
    target: str

    def command(self) -> Command:
        return "put_link", self.path, self.target

    def describe(self) -> str:
        return f"link {self.path} -> {self.target}"


class Folder(PathState, frozen=True):
    def command(self) -> Command:
        return "put_folder", self.path

    def describe(self) -> str:
        return f"create {self.path}/"


def steps_to(snapshot: Snapshot, wanted: Iterable[State]) -> tuple[Step, ...]:
    """The steps from the host as it is to these states, with the folders that they need."""
    steps: dict[str, Step] = {}
    for state in wanted:
        if isinstance(state, PathState) and not isinstance(state, Absent):
            for folder in parents(state.path):
                node = snapshot.node(folder)
                if node is None or node.kind != "l":
                    steps.setdefault(folder, Step(Folder(folder).observe(snapshot), Folder(folder)))
        steps[state.key] = Step(state.observe(snapshot), state)
    return tuple(steps.values())


def has_our_header(text: str) -> bool:
    return "# Written by profready" in text[:100]


def bears_our_mark(state: State) -> bool:
    """Whether it is ours by its name and its header, whatever a journal says."""
    match state:
        case File(path, text):
            return "profready" in path and has_our_header(text)
        case Link(path, target):
            return path.startswith(f"{OUR_FOLDER}/") or target.startswith((f"{OUR_FOLDER}/", _OUR_UNITS))
        case Folder(path):
            return f"{path}/".startswith(f"{OUR_FOLDER}/")
    return False


def writes(*paths: str) -> Evidence:
    """What it takes to plan, and to undo, changes to these paths."""
    return Evidence(read=paths, stat=tuple(folder for path in paths for folder in parents(path)))


@functools.lru_cache(maxsize=1024)
def parents(path: str) -> tuple[str, ...]:
    """The folders above a path, from the top down, without the root."""
    folder = posixpath.dirname(path)
    return () if folder == "/" else (*parents(folder), folder)
