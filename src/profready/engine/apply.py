"""The task that fixes drift."""

from msgspec.structs import replace

from profready.checks import CHECKS, Assessment
from profready.checks.shared.machine import Machine
from profready.engine.change import Plan, Task
from profready.model.files import Unread
from profready.model.finding import Status
from profready.model.step import Fix
from profready.transport.errors import HostError


def _fixes(assessment: Assessment) -> Plan:
    drifted = (finding for finding in assessment.report.findings if finding.status is Status.DRIFT)
    plan = [Fix(finding.check, finding.steps, finding.remark) for finding in drifted]
    hooks = ((fix, CHECKS[fix.check].announce) for fix in plan)
    return tuple(announce(assessment.machine, fix, plan) if announce else fix for fix, announce in hooks)


def _journal_first(machine: Machine, plan: Plan) -> Plan:
    try:
        return tuple(replace(fix, steps=(machine.journal.record(fix.check, fix.steps), *fix.steps)) for fix in plan)
    except Unread as gap:
        raise HostError(f"nothing was changed: {gap}") from None


def _still_wrong(fix: Fix, after: Assessment) -> str | None:
    finding = next(finding for finding in after.report.findings if finding.check == fix.check)
    return f"afterwards, {finding.summary}" if finding.status in (Status.DRIFT, Status.UNKNOWN) else None


APPLY = Task(_fixes, _journal_first, _still_wrong)
