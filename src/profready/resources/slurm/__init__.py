"""The drain that keeps Slurm's jobs off a node while its driver is reloaded."""

from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import COMMON, journal

SCRIPT = Script.beside(__file__, "slurm.sh", COMMON)
DRAIN_NOTE = f"{journal.FOLDER}/.drained"


class Drain(State, frozen=True):
    """An activation drains a Slurm node, and notes that on the host until it has resumed it."""

    script = SCRIPT
    is_live = True
    seconds = 180
    journalled = False
    noted: bool

    @property
    def key(self) -> str:
        return "profready's Slurm drain"

    def observe(self, snapshot: Snapshot) -> State:
        return Drain(snapshot.node(DRAIN_NOTE) is not None)

    def command(self) -> Command:
        return (":" if self.noted else "lift_drain",)

    def describe(self) -> str:
        return f"lift {self.key}, if the node still has it"
