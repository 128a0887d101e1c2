"""The task that fixes drift."""

from msgspec.structs import replace

from profready.checks import CHECKS, Assessment
from profready.checks.shared.machine import Machine
from profready.engine.change import Plan, Task
from profready.model.files import Unread
from profready.model.finding import Finding, Status
from profready.model.policy import PREFIX
from profready.model.step import Fix
from profready.transport.errors import HostError


def _fixes(assessment: Assessment) -> Plan:
    plan = [fix for finding in assessment.report.findings if (fix := _fix(assessment.machine, finding))]
    hooks = ((fix, CHECKS[fix.check].announce) for fix in plan)
    return tuple(announce(assessment.machine, fix, plan) if announce else fix for fix, announce in hooks)


def _fix(machine: Machine, finding: Finding) -> Fix | None:
    """A stated restriction is recorded even on a host that is right already."""
    fix = Fix(finding.check, finding.steps, finding.remark) if finding.status is Status.DRIFT else None
    restriction = CHECKS[finding.check].restriction
    if not restriction or finding.status in (Status.SKIPPED, Status.UNKNOWN) or not machine.snapshot.is_root:
        return fix
    if not (records := restriction.steps(machine.snapshot, machine.policy)):
        return fix
    fix, key = fix or Fix(finding.check, ()), PREFIX + restriction.keys[0]
    if restriction.is_narrow(machine.policy):
        remark = f"The host will remember {key}, so that a run without a policy keeps to it."
    else:
        remark = f"The host will forget its earlier {key}."
    return replace(fix, steps=(*records, *fix.steps), remark=" ".join(filter(None, [fix.remark, remark])))


def _journal_first(machine: Machine, plan: Plan) -> Plan:
    try:
        return tuple(replace(fix, steps=(machine.journal.record(fix.check, fix.steps), *fix.steps)) for fix in plan)
    except Unread as gap:
        raise HostError(f"nothing was changed: {gap}") from None


def _still_wrong(fix: Fix, after: Assessment) -> str | None:
    finding = next(finding for finding in after.report.findings if finding.check == fix.check)
    return f"afterwards, {finding.summary}" if finding.status in (Status.DRIFT, Status.UNKNOWN) else None


APPLY = Task(_fixes, _journal_first, _still_wrong)
