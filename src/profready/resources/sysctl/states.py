"""A sysctl's value in the running kernel."""

from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import COMMON


class LiveValue(State, frozen=True):
    script = Script.beside(__file__, "change.sh", COMMON)
    is_live = True
    path: str
    value: str

    @property
    def key(self) -> str:
        return self.path

    def observe(self, snapshot: Snapshot) -> State:
        return LiveValue(self.path, (snapshot.text(self.path) or "").partition("\n")[0])

    def command(self) -> Command:
        return "set_value", self.path, self.value

    def describe(self) -> str:
        return f"set {self.path} to {self.value}"
