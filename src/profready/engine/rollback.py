"""The task that undoes what profready changed."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from profready.checks import CHECKS, Assessment
from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.engine.change import Plan, Task
from profready.model.files import Unread
from profready.model.step import Fix, State, Step
from profready.resources import journal
from profready.resources.files import Folder, PathState, bears_our_mark
from profready.transport.errors import HostError

_NO_JOURNAL = (
    "Its journal is lost, so only what bears profready's name is removed. Live values stay until the next boot."
)
_NO_SUCH_CHECK = "this release of profready has no such check; undo it with the one that made the change"


def _undos(assessment: Assessment) -> Plan:
    machine = assessment.machine
    try:
        order = [finding.check for finding in reversed(assessment.report.findings)]
        undos = {undo.check: undo for undo in machine.journal.undo(order)}
        orphans = {check: _orphans(machine, CHECKS[check], order) for check in order}
        if all(isinstance(step.before, Folder) for steps in orphans.values() for step in steps):
            orphans.clear()  # folders alone do not show that profready was here
        plan = (_completed(machine, CHECKS[check], undos.get(check), orphans.get(check, ())) for check in order)
        strangers = sorted(machine.journal.entries.keys() - order) if len(order) == len(CHECKS) else ()
        return (*filter(None, plan), *(Fix(check, (), f"{_NO_SUCH_CHECK.capitalize()}.") for check in strangers))
    except Unread as gap:
        raise HostError(f"nothing was changed: {gap}") from None


def _completed(machine: Machine, check: Check, journalled: Fix | None, orphans: tuple[Step, ...]) -> Fix | None:
    """What the journal tells of, and what it does not. The journal itself goes last."""
    leftovers = check.leftovers(machine) if check.leftovers else ()
    if not (journalled or orphans):
        return Fix(check.id, leftovers) if leftovers else None
    undo = journalled or Fix(check.id, ())
    steps, forget = undo.steps[:-1], undo.steps[-1:]
    undo = replace(undo, steps=(*leftovers, *steps, *orphans))
    if check.undo_more:
        undo = check.undo_more(machine, undo)
    remark = " ".join(filter(None, [_NO_JOURNAL if orphans and not steps else None, undo.remark, check.after_rollback]))
    return replace(undo, steps=(*undo.steps, *forget), remark=remark or None)


def _orphans(machine: Machine, check: Check, order: list[str]) -> tuple[Step, ...]:
    """Removes what is ours by name and header, and in no journal. What checks share goes with the last of them."""
    known = {key for entries in machine.journal.entries.values() for key in entries}
    later = [each for each in CHECKS.values() if each.id not in order[: order.index(check.id) + 1]]
    wanted = [
        *(check.owned(machine) if check.owned else ()),
        *(check.restriction.forgotten() if check.restriction else ()),
    ]
    steps = []
    for step in machine.steps(*(state for state in wanted if state.key not in known)):
        is_shared = any(step.after in _owned(machine, each) for each in later)
        is_ours = (
            not isinstance(step.before, PathState)
            or bears_our_mark(step.before)
            or step.after.key.startswith(journal.FOLDER)
        )
        if step.changes and is_ours and not is_shared:
            steps.append(step)
    return tuple(steps)


def _owned(machine: Machine, check: Check) -> Sequence[State]:
    with suppress(Unread):  # a check that is not being undone was not probed for
        return check.owned(machine) if check.owned else ()
    return ()


def _not_undone(fix: Fix, after: Assessment) -> str | None:
    if fix.check not in CHECKS:
        return _NO_SUCH_CHECK
    for step in fix.steps:
        try:
            now = step.after.observe(after.machine.snapshot)
        except Unread as gap:
            return f"afterwards, {gap}"
        if not step.after.is_restored_by(now):
            return f"afterwards, {step.after.key} is not as it was"
    return None


ROLLBACK = Task(_undos, lambda _, plan: plan, _not_undone)
