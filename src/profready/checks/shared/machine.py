"""One host as the checks see it."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar, TypeVarTuple

from profready.checks.shared import restrictions, templates
from profready.model.policy import Policy
from profready.model.snapshot import Snapshot
from profready.model.step import State, Step
from profready.nvidia import platform, releases, smi, tools
from profready.resources import files, journal, kernel, login, processes, sudoers

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

# Every check gets these.
EVIDENCE = (
    journal.EVIDENCE | restrictions.EVIDENCE | kernel.EVIDENCE | platform.EVIDENCE | tools.EVIDENCE | smi.CUDA_VERSION
)


class Machine:
    """A snapshot and a policy, with what follows from them. Each property raises Unread without its evidence."""

    def __init__(self, snapshot: Snapshot, policy: Policy) -> None:
        self.snapshot = snapshot
        self.policy = policy
        self.releases = releases.load(policy.releases)
        self.remembered: dict[tuple[object, ...], Any] = {}

    @cached_property
    def platform(self) -> platform.Platform:
        return platform.detect(self.snapshot, self.releases)

    @cached_property
    def journal(self) -> journal.Journal:
        return journal.Journal(self.snapshot)

    @cached_property
    def tools(self) -> tools.Tools:
        return tools.Tools(self.snapshot)

    @cached_property
    def sudoers(self) -> sudoers.Sudoers:
        return sudoers.load(self.snapshot)

    @cached_property
    def login(self) -> login.Login:
        return login.of(self.snapshot)

    @cached_property
    def holders(self) -> list[processes.Holder]:
        return processes.holders(self.snapshot)

    @cached_property
    def cuda(self) -> str | None:
        """The newest CUDA version that the driver runs."""
        if self.platform.driver and (known := self.releases.cuda_of(self.platform.driver)):
            return known
        return smi.cuda_version(self.snapshot)

    def render(self, template: str, **values: str | int | bool | tuple[object, ...] | None) -> str:
        return templates.render(template, self.platform, self.policy.templates, **values)

    def advice(self, check: str) -> str:
        """What this kind of host is told, from its own template, as one line."""
        return " ".join(self.render(f"{check}-advice.txt").split())

    def steps(self, *wanted: State) -> tuple[Step, ...]:
        return files.steps_to(self.snapshot, wanted)

    def is_our_link(self, path: str) -> bool:
        node = self.snapshot.node(path)
        if node is None or node.kind != "l":
            return False
        link = files.Link(path, node.target)
        return files.bears_our_mark(link) or self.journal.is_ours(link)


def remembered(work_out: Callable[[Machine, *Arguments], Result]) -> Callable[[Machine, *Arguments], Result]:
    """For what several checks ask of one machine."""

    @wraps(work_out)
    def recall(machine: Machine, /, *arguments: *Arguments) -> Result:
        key = work_out, *arguments
        if key not in machine.remembered:
            machine.remembered[key] = work_out(machine, *arguments)
        result: Result = machine.remembered[key]
        return result

    return recall
