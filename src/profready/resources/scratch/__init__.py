"""The folders and lock files in /tmp that all users of the profilers share."""

from typing import NamedTuple

from profready.model.evidence import Evidence, Section
from profready.model.files import Unread
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import COMMON, PROBING
from profready.resources.files.acls import has_acl, path_in

TOP = "/tmp/nvidia"
NSYS_FOLDER = f"{TOP}/nsight_systems"
NCU_FOLDER = f"{TOP}/nsight_compute"
OLD_NCU_LOCK = "/tmp/nsight-compute-lock"
# In a sticky folder, fs.protected_regular would keep each new lock of ncu's for the user who made it.
FOLDER_MODES = {TOP: 0o1777, NSYS_FOLDER: 0o1777, NCU_FOLDER: 0o777}
LOCK_MODE = 0o666
_MOST_ENTRIES = 1000  # where the probe stops
_READ = Script.beside(__file__, "read.sh", PROBING)
EVIDENCE = Evidence(
    sections=(
        Section("scratch", _READ, "read_scratch", lambda _: [str(_MOST_ENTRIES)]),
        Section("tmp-mount", _READ, "read_tmp_mount"),
    )
)


class ScratchPath(NamedTuple):
    kind: str  # as find's %y
    mode: int
    uid: int
    links: int
    size: int
    owner: str


def entries(snapshot: Snapshot) -> dict[str, ScratchPath]:
    """Those that exist, by path, each folder before what it holds."""
    snapshot.require("tmp-mount", "looking at /tmp")
    snapshot.require("scratch", f"looking at {TOP}")
    lines = snapshot.value("scratch").splitlines()
    if len(lines) >= _MOST_ENTRIES:
        raise Unread(f"/tmp holds {_MOST_ENTRIES:,} or more files that are named like the profilers' locks")
    return {
        path: ScratchPath(kind, int(mode, 8), int(uid), int(links), int(size), owner)
        for path, kind, mode, uid, links, size, owner in sorted(line.split(" ", 6) for line in lines)
    }


def has_no_inodes(snapshot: Snapshot) -> bool:
    """Some file systems have no fixed number, and give 0 for all."""
    total, _, free = snapshot.value("tmp-inodes").partition(" ")
    return free == "0" and total != "0"


def with_acl(snapshot: Snapshot) -> list[str]:
    """The shared folders whose mode does not say it all."""
    return [path_in(line) for line in snapshot.lines("scratch-modes") if has_acl(line)]


class Shared(State, frozen=True):
    """A path that root owns and every user can write. It is never closed again, since a profile may be using it."""

    script = Script.beside(__file__, "change.sh", COMMON)
    is_live = True
    path: str
    shared: bool = True

    @property
    def key(self) -> str:
        return f"access to {self.path}"

    @property
    def mode(self) -> int:
        return FOLDER_MODES.get(self.path, LOCK_MODE)

    def observe(self, snapshot: Snapshot) -> State:
        entry = entries(snapshot).get(self.path)
        return Shared(self.path, entry is not None and (entry.uid, entry.mode) == (0, self.mode))

    def is_one_of(self, states: tuple[State, ...]) -> bool:
        return True

    def command(self) -> Command:
        if not self.shared:
            return (":",)
        return "share_folder" if self.path in FOLDER_MODES else "share_lock", self.path, f"{self.mode:04o}"

    def describe(self) -> str:
        if not self.shared:
            return f"leave {self.path} open to every user"
        return f"give {self.path} to root, open to every user (mode {self.mode:o})"
