"""What a check is. The engine knows checks only through this."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from profready.checks.shared.machine import Machine
from profready.checks.shared.restrictions import Restriction
from profready.model.evidence import Evidence
from profready.model.finding import Finding
from profready.model.step import Fix, State, Step
from profready.model.target import System, Target, View


class DriverOption(Struct, frozen=True):
    """A setting that counts from the driver's next load, which `activate` brings about."""

    wants_open: Callable[[Machine], bool]
    is_open: Callable[[Machine], bool | None]  # None where the driver is not loaded


class Check(Struct, frozen=True):
    id: str
    order: int  # of reports and of fixes
    holds: str  # completes "It holds when ..."
    rationale: str
    evidence: Evidence
    judge: Callable[[Machine], Finding]
    systems: tuple[System, ...] = ("linux",)
    views: tuple[View, ...] = ("host",)

    restriction: Restriction | None = None  # the policy keys that a host remembers

    # For `apply`. Some fixes cannot be worked out until another has installed a profiler.
    announce: Callable[[Machine, Fix, Sequence[Fix]], Fix] | None = None  # adds what may follow to the plan
    follows: Callable[[Fix, set[str]], bool] | None = None  # whether those checks' installs call for all of this fix

    # For `rollback`.
    after_rollback: str | None = None  # what an undo cannot do by itself
    undo_more: Callable[[Machine, Fix], Fix] | None = None  # adds what the journal cannot know
    owned: Callable[[Machine], Sequence[State]] | None = None  # all that it may write, as gone: for a lost journal
    leftovers: Callable[[Machine], tuple[Step, ...]] | None = None  # clears up after a run that was cut off

    # For `activate`, `verify` and new nodes.
    driver_option: DriverOption | None = None
    bears_on: tuple[str, ...] = ()  # the capabilities that can fail for want of it
    before_driver: bool = False  # it is fixed before the driver is installed

    def applies_to(self, target: Target) -> bool:
        return target.system in self.systems and target.view in self.views
