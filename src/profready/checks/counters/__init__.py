"""counters: the users that the policy names can read GPU performance counters, now and after a boot.

There are two ways in. The driver's option opens them to everyone, from the next load. From R610, a device
node opens them to its readers, at once.
"""

import re

from msgspec.structs import replace

from profready.checks.counters import boot_images, grants, option, unmanaged
from profready.checks.counters.setting import DROP_IN, OPTION
from profready.checks.shared.check import Check, DriverOption
from profready.checks.shared.machine import Machine
from profready.checks.shared.restrictions import Restriction
from profready.model.finding import Finding, Status
from profready.model.snapshot import Snapshot
from profready.model.step import Step
from profready.resources import capabilities, reload, slurm
from profready.resources.files import OUR_FOLDER, Absent, has_our_header

# What can be done now comes first: a reload must not hide behind something that takes a person.
_URGENCY = (Status.DRIFT, Status.UNKNOWN, Status.PENDING, Status.MANUAL, Status.OK)
_DRAINED = "an activation has drained the Slurm node, and not resumed it"


def judge(machine: Machine) -> Finding:
    if not (machine.platform.has_gpu or machine.policy.new_node):
        return Finding(Status.SKIPPED, "no NVIDIA GPU")
    if finding := unmanaged.judge(machine):
        return finding
    parts = _for_everyone(machine) if option.wants_open(machine) else _for_few(machine)
    findings = [part for part in (*parts, _outdated_timer(machine), _stray_drain(machine)) if part]
    first = min(findings, key=lambda finding: _URGENCY.index(finding.status))
    steps = (step for finding in findings for step in finding.steps)
    remark = next(filter(None, (finding.remark for finding in findings)), None)
    if reload.has_stray_drain(machine.snapshot) and first.source != slurm.DRAIN_NOTE:
        first = replace(first, summary=f"{first.summary}; {_DRAINED}")
    return replace(first, steps=tuple(dict.fromkeys(steps)), remark=remark)


def _for_few(machine: Machine) -> list[Finding | None]:
    """The option must be closed, and the nodes no wider than the policy."""
    by_option, by_nodes = option.judge(machine), grants.judge(machine)
    return [by_nodes, by_option] if by_option.status is Status.OK else [by_option, by_nodes]


def _for_everyone(machine: Machine) -> list[Finding | None]:
    """Either way in will do, or one for now and the other after a boot."""
    by_option = option.judge(machine)
    if option.stops_the_driver(machine) or not capabilities.offered(machine.snapshot):
        return [by_option, grants.outdated(machine)]
    by_nodes = grants.judge(machine)
    if option.is_restricted_on_purpose(machine):
        if ours := grants.withdrawn(machine, option.ON_PURPOSE):
            return [by_option, ours]
        return [by_nodes if by_nodes and by_nodes.status is Status.OK else by_option]
    if by_nodes and by_nodes.status is Status.OK:
        return [by_option if by_option.status is Status.OK else by_nodes]
    if not grants.outdated(machine):
        if by_option.status is Status.OK:
            return [by_option]
        if by_option.status is Status.PENDING and grants.is_open_now(machine):
            return [Finding(Status.OK, "everyone can read the counters", by_option.source)]
    if by_nodes and by_nodes.status is Status.DRIFT and by_option.status is Status.DRIFT:
        # The option is for containers, which lack the nodes. It is not worth a new initramfs.
        by_option = replace(by_option, steps=boot_images.without_rebuilds(by_option.steps))
        return [by_option, by_nodes] if by_nodes.summary == option.CLOSED else [by_nodes, by_option]
    return [by_nodes]


def _outdated_timer(machine: Machine) -> Finding | None:
    if reload.waits_to_open(machine.snapshot) in (None, option.wants_open(machine)):
        return None
    summary = "a timer waits to reload the driver for an earlier policy"
    return Finding(Status.DRIFT, summary, reload.SERVICE, steps=machine.steps(*reload.GONE))


def _stray_drain(machine: Machine) -> Finding | None:
    """It is lifted just when the activation would have: once the driver is up with the right option."""
    if reload.has_stray_drain(machine.snapshot) and option.live_open(machine.snapshot) == option.wants_open(machine):
        return Finding(Status.DRIFT, _DRAINED, slurm.DRAIN_NOTE, steps=machine.steps(slurm.Drain(False)))
    return None


def _in_our_files(snapshot: Snapshot) -> dict[str, str]:
    if group := re.search(r' 440 root:([^"]+)"', snapshot.text(grants.RULES) or ""):
        return {"counters": "group", "group": group[1]}
    drop_in = snapshot.text(DROP_IN) or ""
    return {"counters": "admin"} if has_our_header(drop_in) and f"{OPTION}=1" in drop_in else {}


def leftovers(machine: Machine) -> tuple[Step, ...]:
    if reload.has_stray_drain(machine.snapshot) and option.live_open(machine.snapshot) is not None:
        return machine.steps(slurm.Drain(False))
    return ()


CHECK = Check(
    id="counters",
    order=20,
    holds="the users that the policy names can read GPU performance counters, now and after a boot",
    rationale="The driver keeps its counters for root, so ncu and nsys's GPU metrics fail with ERR_NVGPUCTRPERM.",
    evidence=option.EVIDENCE | grants.EVIDENCE | unmanaged.EVIDENCE | reload.EVIDENCE | boot_images.EVIDENCE,
    judge=judge,
    after_rollback=(
        "A driver that was loaded with the option keeps it until the host reboots, "
        "or until `profready activate INVENTORY --data profready_counters=admin`."
    ),
    undo_more=boot_images.undo,
    restriction=Restriction(("counters", "group"), lambda policy: policy.counters != "everyone", _in_our_files),
    owned=lambda _: [*reload.GONE, *map(Absent, (*grants.OURS, DROP_IN, boot_images.DRACUT_DROP_IN, OUR_FOLDER))],
    leftovers=leftovers,
    driver_option=DriverOption(option.wants_open, lambda machine: option.live_open(machine.snapshot)),
    bears_on=("gpu-counter",),
    before_driver=True,
)
