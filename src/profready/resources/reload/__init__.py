"""Reloading the driver: now, by a reboot, or by a systemd timer at the first idle moment."""

import re

from profready.model.evidence import Evidence
from profready.model.script import Script, source
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import slurm
from profready.resources.files import OUR_FOLDER, Absent, writes
from profready.resources.slurm import DRAIN_NOTE

RELOAD = Script.beside(__file__, "reload.sh", slurm.SCRIPT)
REBOOT = Script.beside(__file__, "reboot.sh", RELOAD)
WHEN_IDLE = Script.beside(__file__, "when_idle.sh", RELOAD)

NAME = "profready-activate"
PROGRAM = f"{OUR_FOLDER}/activate"
SERVICE = f"/etc/systemd/system/{NAME}.service"
TIMER = f"/etc/systemd/system/{NAME}.timer"
_ENABLED = f"/etc/systemd/system/timers.target.wants/{NAME}.timer"
EVIDENCE = writes(PROGRAM, SERVICE, TIMER) | Evidence(stat=(_ENABLED, DRAIN_NOTE))


class IdleTimer(State, frozen=True):
    """While it is armed, a Slurm node is drained."""

    script = Script.beside(__file__, "change.sh", slurm.SCRIPT)
    seconds = 180
    armed: bool

    @property
    def key(self) -> str:
        return f"the timer {NAME}"

    def observe(self, snapshot: Snapshot) -> State:
        return IdleTimer(snapshot.node(_ENABLED) is not None)

    def command(self) -> Command:
        return ("arm_timer" if self.armed else "disarm_timer",)

    def describe(self) -> str:
        return f"start {self.key}" if self.armed else f"stop {self.key}, and lift its Slurm drain if there is one"


def timer_program() -> str:
    return source(WHEN_IDLE) + '\nwhen_idle "$@"\n'


def has_stray_drain(snapshot: Snapshot) -> bool:
    """Whether a drain of ours is noted, and no timer is there to lift it."""
    return bool(snapshot.node(DRAIN_NOTE)) and not snapshot.node(_ENABLED)


GONE = (IdleTimer(False), Absent(TIMER), Absent(SERVICE), Absent(PROGRAM))


def waits_to_open(snapshot: Snapshot) -> bool | None:
    """Whether the timer's reload is to open the counters or to close them; None where it is not armed."""
    goal = snapshot.node(_ENABLED) and re.search(rf"{PROGRAM} (open|closed)\b", snapshot.text(SERVICE) or "")
    return goal[1] == "open" if goal else None
