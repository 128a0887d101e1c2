"""The programs that update-alternatives chooses among."""

from profready.model.evidence import Evidence
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import COMMON

_CHANGE = Script.beside(__file__, "change.sh", COMMON)
_ALTERNATIVES = ("/var/lib/dpkg/alternatives", "/var/lib/alternatives", "/var/lib/rpm/alternatives")


def alternatives_evidence(name: str) -> Evidence:
    return Evidence(read=tuple(f"{folder}/{name}" for folder in _ALTERNATIVES), links=(f"/etc/alternatives/{name}",))


def alternatives_record(snapshot: Snapshot, name: str) -> list[str]:
    """The lines that update-alternatives keeps on a name: its mode, its link, then its candidates."""
    return next(filter(None, (snapshot.text(f"{folder}/{name}") for folder in _ALTERNATIVES)), "").splitlines()


class Leftover(State, frozen=True):
    """An alternative whose chosen program is gone. update-alternatives drops it when it next runs, for good."""

    script = _CHANGE
    name: str
    link: str
    program: str = ""  # none, where there is no such alternative
    record: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"the broken alternative {self.name}"

    def observe(self, snapshot: Snapshot) -> State:
        choice = snapshot.node(f"/etc/alternatives/{self.name}")
        if choice is None or choice.leads_to != "N":
            return Leftover(self.name, self.link)
        return Leftover(self.name, self.link, choice.target, tuple(alternatives_record(snapshot, self.name)))

    def command(self) -> Command:
        return ("restore_alternative", self.name, self.link, self.program, *self.record) if self.program else (":",)

    def describe(self) -> str:
        return f"{'bring back' if self.program else 'drop'} {self.key}"


class Candidate(State, frozen=True):
    """A program that update-alternatives may choose."""

    script = _CHANGE
    name: str
    link: str
    program: str
    present: bool

    @property
    def key(self) -> str:
        return f"the alternative {self.program}"

    def observe(self, snapshot: Snapshot) -> State:
        return Candidate(self.name, self.link, self.program, self.program in alternatives_record(snapshot, self.name))

    def command(self) -> Command:
        if self.present:
            return "alternatives", "--install", self.link, self.name, self.program, "0"
        return "alternatives", "--remove", self.name, self.program

    def describe(self) -> str:
        return "update-" + " ".join(self.command())


class Selection(State, frozen=True):
    """The program that update-alternatives is told to choose; None leaves the choice to it."""

    script = _CHANGE
    name: str
    program: str | None

    @property
    def key(self) -> str:
        return f"the choice of {self.name}"

    def observe(self, snapshot: Snapshot) -> State:
        link = snapshot.node(f"/etc/alternatives/{self.name}")
        chosen = link and alternatives_record(snapshot, self.name)[:1] == ["manual"]
        return Selection(self.name, link.target if link and chosen else None)

    def command(self) -> Command:
        return "choose_alternative", self.name, self.program or ""

    def is_restored_by(self, found: State) -> bool:
        return found in (self, Selection(self.name, None))  # the program may be gone

    def describe(self) -> str:
        return (
            f"update-alternatives --set {self.name} {self.program}"
            if self.program
            else f"update-alternatives --auto {self.name}"
        )
