"""The task that undoes what profready changed."""

from msgspec.structs import replace

from profready.checks import CHECKS, Assessment
from profready.checks.shared.machine import Machine
from profready.engine.change import Plan, Task
from profready.model.files import Unread
from profready.model.step import Fix
from profready.resources.files import Absent, Folder
from profready.transport.errors import HostError

_NO_SUCH_CHECK = "this release of profready has no such check; undo it with the one that made the change"


def _undos(assessment: Assessment) -> Plan:
    try:
        order = [finding.check for finding in reversed(assessment.report.findings)]
        undos = {undo.check: _completed(undo, assessment.machine) for undo in assessment.machine.journal.undo(order)}
        for check in order:
            if (find := CHECKS[check].leftovers) and (leftovers := find(assessment.machine)):
                undo = undos.get(check, Fix(check, ()))
                undos[check] = replace(undo, steps=(*leftovers, *undo.steps))
        strangers = sorted(assessment.machine.journal.entries.keys() - order) if len(order) == len(CHECKS) else ()
        plan = (undos[check] for check in order if check in undos)
        return (*plan, *(Fix(check, (), f"{_NO_SUCH_CHECK.capitalize()}.") for check in strangers))
    except Unread as gap:
        raise HostError(f"nothing was changed: {gap}") from None


def _completed(undo: Fix, machine: Machine) -> Fix:
    check = CHECKS[undo.check]
    *steps, forget = undo.steps
    undo = replace(undo, steps=tuple(steps))
    if check.undo_more:
        undo = check.undo_more(machine, undo)
    remark = " ".join(filter(None, [undo.remark, check.after_rollback]))
    return replace(undo, steps=(*undo.steps, forget), remark=remark or None)


def _not_undone(fix: Fix, after: Assessment) -> str | None:
    if fix.check not in CHECKS:
        return _NO_SUCH_CHECK
    for step in fix.steps:
        try:
            now = step.after.observe(after.machine.snapshot)
        except Unread as gap:
            return f"afterwards, {gap}"
        is_shared_folder = isinstance(now, Folder) and isinstance(step.after, Absent)
        if not (now.is_one_of((step.after,)) or is_shared_folder):
            return f"afterwards, {step.after.key} is not as it was"
    return None


ROLLBACK = Task(_undos, lambda _, plan: plan, _not_undone)
