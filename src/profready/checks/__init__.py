"""One module per check. A module that defines CHECK is found by itself."""

import datetime
import importlib
import pkgutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from profready.checks.shared import machine as basics
from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.checks.shared.profilers import in_use
from profready.model.evidence import Evidence
from profready.model.files import Unread
from profready.model.finding import Finding, HostReport, Status
from profready.model.policy import PREFIX, Policy
from profready.model.snapshot import Snapshot
from profready.model.target import Target
from profready.nvidia.releases import Tool
from profready.resources import journal

_modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
_found: list[Check] = [module.CHECK for module in _modules if hasattr(module, "CHECK")]
CHECKS = {check.id: check for check in sorted(_found, key=lambda check: check.order)}
assert len(CHECKS) == len(_found), "two checks have one id"


class Job(Struct, frozen=True):
    """What is asked of one host."""

    target: Target
    policy: Policy
    checks: tuple[str, ...] = tuple(CHECKS)

    @property
    def name(self) -> str:
        return self.target.name

    def failed(self, error: object) -> HostReport:
        return HostReport(self.name, str(error), groups=self.target.groups)


class Assessment(NamedTuple):
    machine: Machine
    report: HostReport


def judge(job: Job, snapshot: Snapshot) -> Assessment:
    policy, gaps = job.policy, {}
    for check in CHECKS.values():
        try:
            if check.restriction and check.id in job.checks:
                policy = check.restriction.recalled(snapshot, policy)
        except Unread as gap:
            gaps[check.id] = Finding(Status.UNKNOWN, str(gap))
    machine = Machine(snapshot, policy)
    findings = tuple(
        replace(gaps.get(check) or _finding(machine, job.target, CHECKS[check]), check=check) for check in job.checks
    )
    return Assessment(machine, HostReport(job.name, None, findings, facts(machine), job.target.groups))


def chosen(names: Iterable[str]) -> tuple[str, ...]:
    """These checks, in their own order; all where none is named."""
    names = list(names)
    for name in names:
        if name not in CHECKS:
            raise ValueError(f"there is no check {name}; the checks are {', '.join(CHECKS)}")
    return tuple(check for check in CHECKS if check in names or not names)


def evidence_for(checks: Iterable[str]) -> Evidence:
    evidence = basics.EVIDENCE
    for check in checks:
        evidence |= CHECKS[check].evidence
    return evidence


def facts(machine: Machine) -> dict[str, str]:
    """What hosts are compared by. One that is not known is left out."""
    readers: dict[str, Callable[[], str | None]] = {
        "platform": lambda: machine.platform.title,
        "kernel": lambda: machine.platform.kernel,
        "driver": lambda: machine.platform.driver,
        "cuda": lambda: machine.cuda,
        "nsys": lambda: _version_in_use(machine, "nsys"),
        "ncu": lambda: _version_in_use(machine, "ncu"),
    }
    known = {}
    for name, read in readers.items():
        with suppress(Unread):
            if value := read():
                known[name] = value
    return known


def _version_in_use(machine: Machine, tool: Tool) -> str | None:
    profiler = in_use(machine, tool)
    return profiler.version if profiler else None


def _finding(machine: Machine, target: Target, check: Check) -> Finding:
    if not check.applies_to(target):
        return Finding(Status.SKIPPED, "it does not apply to this kind of target")
    waiver = machine.policy.skip.get(check.id)
    if waiver and waiver.holds(datetime.date.today()):
        until = f" until {waiver.expires}" if waiver.expires else ""
        return Finding(Status.SKIPPED, f"waived{until}: {waiver.reason}", waived=True)
    finding = _judge(machine, check)
    if waiver:
        expired = f"its waiver in {PREFIX}skip expired on {waiver.expires}: {waiver.reason}"
        return replace(finding, summary=f"{finding.summary} ({expired})")
    return finding


def _judge(machine: Machine, check: Check) -> Finding:
    try:
        journal.require_sound(machine.snapshot, check.id)
        # What we have put there is judged even when its reason is gone.
        is_needed = machine.platform.has_gpu or machine.policy.new_node or journal.exists(machine.snapshot, check.id)
        if not (is_needed or _has_profiler(machine)):
            return Finding(Status.SKIPPED, "no NVIDIA GPU and no profiler")
        finding = check.judge(machine)
    except Unread as gap:
        advice = None if machine.snapshot.is_root else "Run `sudo -v` first, and profready will read it through sudo."
        return Finding(Status.UNKNOWN, str(gap), advice=advice)
    except Exception as error:  # one check's bug must not hide the other checks
        advice = "Please report it, with the host's file from `profready audit --save DIR`."
        return Finding(Status.UNKNOWN, f"a bug in profready: {error!r}", advice=advice)
    if check.restriction and (key := check.restriction.keys[0]) in machine.policy.recalled:
        earlier = f"the host remembers {PREFIX}{key}={getattr(machine.policy, key)}; state that key to change it"
        finding = replace(finding, summary=f"{finding.summary} ({earlier})")
    return replace(finding, since=_changed_at(machine, finding.source))


def _has_profiler(machine: Machine) -> bool:
    if any(profiler.version or not profiler.ran for profiler in machine.tools.profilers.values()):
        return True
    machine.tools.require_whole_search()
    return False


def _changed_at(machine: Machine, path: str | None) -> float | None:
    with suppress(Unread):
        if path and not path.startswith(("/proc/", "/sys/")) and (node := machine.snapshot.node(path)):
            return node.mtime
    return None
