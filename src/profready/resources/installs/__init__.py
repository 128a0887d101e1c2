"""Profilers that profready puts on a host, each in a folder of its own."""

from msgspec import Struct
from msgspec.structs import replace

from profready.model.evidence import Evidence
from profready.model.files import Files
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, Fix, State
from profready.resources import COMMON, journal
from profready.resources.files import OUR_FOLDER, parents

TOOLS_FOLDER = f"{OUR_FOLDER}/tools"
_ARCHIVES = f"{journal.FOLDER}/.*.tar.gz*"  # with the parts of an upload that a crash cut off
_CHANGE = Script.beside(__file__, "change.sh", COMMON)
UPLOAD = Script.beside(__file__, "upload.sh", _CHANGE)
EVIDENCE = Evidence(stat=(f"{TOOLS_FOLDER}/*", *parents(f"{TOOLS_FOLDER}/*"), _ARCHIVES))


def stray_archives(snapshot: Snapshot, tool: str) -> list[State]:
    """The states in which the uploads of this tool that were never unpacked are gone."""
    return [Archive(path, False) for path in snapshot.glob(_ARCHIVES) if path.startswith(f"{journal.FOLDER}/.{tool}-")]


class Archive(State, frozen=True):
    """An upload arrives before its transaction, so no journal tells of it."""

    script = _CHANGE
    journalled = False
    path: str
    present: bool

    @property
    def key(self) -> str:
        return f"the upload {self.path}"

    def observe(self, snapshot: Files) -> State:
        return Archive(self.path, snapshot.node(self.path) is not None)

    def command(self) -> Command:
        return (":",) if self.present else ("rm", "-f", self.path)

    def describe(self) -> str:
        return f"remove {self.key}, which was never unpacked"


class Install(State, frozen=True):
    """A profiler that is there or not. The fields that subclasses add say how it gets there."""

    seconds = 1800
    name: str
    present: bool

    @property
    def path(self) -> str:
        """What exists for as long as it is installed."""
        return f"{TOOLS_FOLDER}/{self.name}"

    @property
    def key(self) -> str:
        return self.path

    def observe(self, snapshot: Files) -> State:
        return replace(self, present=snapshot.node(self.path) is not None)

    def command(self) -> Command:
        return "remove_tool", self.path

    def describe(self) -> str:
        return f"remove {self.path}/"


def gone(snapshot: Snapshot, tool: str) -> list[State]:
    """The states in which this tool's folders are gone."""
    names = [name for name in snapshot.listdir(TOOLS_FOLDER) if name.startswith(f"{tool}-")]
    return [Uploaded(name, False, (), "") for name in names]


def added_by(fix: Fix) -> list[Install]:
    return [step.after for step in fix.steps if isinstance(step.after, Install) and step.after.present]


class Part(Struct, frozen=True):
    source: str  # a package or a folder on the controller
    folder: str  # in it
    place: str  # in the tool's folder on the host


class Uploaded(Install, frozen=True):
    """Its parts reach the host as one archive, before the transaction that unpacks it."""

    script = _CHANGE
    parts: tuple[Part, ...]  # the program's own comes first
    origin: str

    @property
    def archive(self) -> str:
        return f"{journal.FOLDER}/.{self.name}.tar.gz"  # hidden, as it is no journal

    @property
    def program(self) -> str:
        return f"{self.path}/ncu" if self.name.startswith("ncu") else f"{self.path}/{self.parts[0].place}/nsys"

    def command(self) -> Command:
        return ("unpack_tool", self.path, self.archive, self.program) if self.present else super().command()

    def describe(self) -> str:
        return f"upload {self.origin} to {self.path}/" if self.present else super().describe()


class Joined(Install, frozen=True):
    """A copy of an nsys and of its importer, side by side, which is the only place where nsys looks."""

    script = _CHANGE
    target: str
    host: str

    @property
    def program(self) -> str:
        return f"{self.path}/{self.target.rpartition('/')[2]}/nsys"

    def command(self) -> Command:
        return ("join_tool", self.path, self.program, self.target, self.host) if self.present else super().command()

    def describe(self) -> str:
        return f"copy {self.target} and {self.host} into {self.path}/" if self.present else super().describe()
