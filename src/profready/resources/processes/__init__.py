"""The processes that have the GPU open."""

from typing import NamedTuple

from profready.model.evidence import Evidence, Section
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.resources import PROBING

EVIDENCE = Evidence(sections=(Section("holders", Script.beside(__file__, "read.sh", PROBING), "read_holders"),))


class Holder(NamedTuple):
    pid: str
    user: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} (pid {self.pid}, {self.user})"


def holders(snapshot: Snapshot) -> list[Holder]:
    snapshot.require("holders", "looking for the GPU's users")
    return [Holder(pid, *output.text.split("\n", 1)) for pid, output in snapshot.outputs("holder").items()]
