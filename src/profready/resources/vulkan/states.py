"""Hiding a manifest, also from its package's next upgrade."""

from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import COMMON

DIVERSIONS = "/var/lib/dpkg/diversions"
HIDDEN = ".hidden-by-profready"
_CHANGE = Script.beside(__file__, "change.sh", COMMON)


class Diversion(State, frozen=True):
    """Makes dpkg put its later versions of a file where it is hidden."""

    script = _CHANGE
    path: str
    present: bool

    @property
    def key(self) -> str:
        return f"the diversion of {self.path}"

    def observe(self, snapshot: Snapshot) -> State:
        return Diversion(self.path, f"{self.path}\n{self.path}{HIDDEN}\n" in (snapshot.text(DIVERSIONS) or ""))

    def command(self) -> Command:
        return "divert", "--add" if self.present else "--remove", self.path, self.path + HIDDEN

    def describe(self) -> str:
        return f"{'add' if self.present else 'remove'} a dpkg diversion of {self.path}"


class Hidden(State, frozen=True):
    """Someone else's file, renamed so that nothing loads it."""

    script = _CHANGE
    path: str
    hidden: bool
    returned: bool = False  # an upgrade has put a new one beside the hidden one

    @property
    def key(self) -> str:
        return f"the name of {self.path}"

    def observe(self, snapshot: Snapshot) -> State:
        hidden = snapshot.node(self.path + HIDDEN) is not None
        return Hidden(self.path, hidden, hidden and snapshot.node(self.path) is not None)

    def is_one_of(self, states: tuple[State, ...]) -> bool:
        return Hidden(self.path, self.hidden) in states

    def command(self) -> Command:
        return "hide" if self.hidden else "unhide", self.path, self.path + HIDDEN

    def describe(self) -> str:
        return f"rename {self.path} to *{HIDDEN}" if self.hidden else f"bring back {self.path}"
