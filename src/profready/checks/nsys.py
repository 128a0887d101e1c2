"""nsys: the Nsight Systems that users and sudo get runs, is complete, and suits the host."""

from collections.abc import Sequence

from msgspec.structs import replace

from profready.checks.shared import on_path
from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.checks.shared.profilers import in_use
from profready.model.finding import Finding, Status
from profready.model.step import Fix
from profready.resources import installs, journal
from profready.resources.packages import Packaged

_JOINS = "If the package keeps nsys and its importer apart, both are copied into one folder under /usr/local."
_SHOWS = "lavapipe comes back, if profready hid it and this nsys has no need of that."


def judge(machine: Machine) -> Finding:
    finding = on_path.judge(machine, "nsys")
    if finding.status is Status.OK and machine.platform.kind == "wsl2":
        summary = f"{finding.summary}; under WSL2 it can drop every kernel when it converts their timestamps"
        advice = machine.advice("nsys")
        return replace(finding, status=Status.NOTE, summary=summary, advice=advice, cause="wsl-timestamp")
    if finding.status is Status.OK and (nsys := in_use(machine, "nsys")) and nsys.is_install and not nsys.has_importer:
        return replace(finding, summary=f"{finding.summary}; open its .qdstrm files in the same version on a PC")
    return finding


def announce(machine: Machine, fix: Fix, plan: Sequence[Fix]) -> Fix:
    """Adds what a new nsys may bring besides what its own finding says."""
    added, remarks = installs.added_by(fix), [fix.remark]
    if any(isinstance(tool, Packaged) for tool in added):
        remarks.append(_JOINS)
    hides = any(each.check == "vulkan" for each in plan) or machine.snapshot.node(f"{journal.FOLDER}/vulkan.json")
    if added and hides and machine.policy.lavapipe == "auto":
        remarks.append(_SHOWS)
    return replace(fix, remark=" ".join(filter(None, remarks)) or None)


CHECK = Check(
    id="nsys",
    order=40,
    holds="the nsys on a user's PATH and under sudo runs, is complete, and suits the platform, driver and GPU",
    rationale="The wrong nsys exits 0 and writes a report with no kernels in it.",
    evidence=on_path.evidence("nsys"),
    judge=judge,
    announce=announce,
    follows=on_path.follows,
    owned=lambda machine: on_path.owned(machine, "nsys"),
    leftovers=lambda machine: on_path.leftovers(machine, "nsys"),
    bears_on=("cpu-samples", "cuda-kernel"),
)
