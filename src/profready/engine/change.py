"""Changes one host: plans, carries the plan out, and audits again. The CLI and the deploys both come here."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from profready.checks import CHECKS, Assessment, Job
from profready.checks.shared.machine import Machine
from profready.engine import packages, transaction
from profready.engine.audit import audit
from profready.model.files import Unread
from profready.model.finding import HostReport, Outcome
from profready.model.step import Fix
from profready.model.text import listed
from profready.resources import installs
from profready.resources.installs import Uploaded
from profready.resources.packages import Packaged
from profready.transport.errors import HostError, StalePlan
from profready.transport.shell import Shell

_ATTEMPTS = 3

Plan = tuple[Fix, ...]
Results = dict[str, tuple[Fix, Outcome]]  # by check


class Task(NamedTuple):
    """A way to change hosts."""

    plan: Callable[[Assessment], Plan]
    journalled: Callable[[Machine, Plan], Plan]  # the plan with its bookkeeping
    shortfall: Callable[[Fix, Assessment], str | None]  # what a fresh audit says is still wrong


def change(
    shell: Shell, job: Job, task: Task, approved: Plan | None = None, assessment: Assessment | None = None
) -> HostReport:
    """Carries out the task's plan, but if one was approved, only while it is still that one."""
    for _ in range(_ATTEMPTS):
        before, assessment = assessment or audit(shell, job), None
        plan = task.plan(before)
        if not plan:
            return before.report
        if approved is not None and plan != approved:
            break
        try:
            results = _take(shell, task, before.machine, plan)
        except StalePlan:  # another run came between
            continue
        after = audit(shell, job)
        for _ in range(_ATTEMPTS):
            if not (plan := _follow_up(task, plan, results, after)):
                break
            with suppress(StalePlan):  # the audit below then tells what is still wrong
                results |= _take(shell, task, after.machine, plan)
            after = audit(shell, job)
        confirmed = (
            _confirmed(outcome, task.shortfall(fix, after), _packages_left(shell, fix, before))
            for fix, outcome in results.values()
            if not (outcome.done and _found_no_package(task, fix, after))  # its finding says so, and nothing was fixed
        )
        return replace(after.report, outcomes=tuple(confirmed))
    raise StalePlan


def _take(shell: Shell, task: Task, machine: Machine, plan: Plan) -> Results:
    """A fix whose upload fails is left out, and the others go ahead."""
    outcomes = {fix.check: Outcome(fix.check, False, why) for fix in plan if (why := _upload(shell, fix))}
    if ready := tuple(fix for fix in plan if fix.check not in outcomes):
        outcomes |= {each.check: each for each in _carry_out(shell, machine, task.journalled(machine, ready))}
    return {fix.check: (fix, outcomes[fix.check]) for fix in plan}


def _found_no_package(task: Task, fix: Fix, after: Assessment) -> bool:
    with suppress(Unread):
        asked = (tool for tool in installs.added_by(fix) if isinstance(tool, Packaged))
        return any(tool.was_not_on_offer(after.machine.snapshot) for tool in asked) and not task.shortfall(fix, after)
    return False


def _packages_left(shell: Shell, fix: Fix, before: Assessment) -> str:
    removed = [step.after for step in fix.steps if isinstance(step.after, Packaged) and not step.after.present]
    ours = {name for package in removed for name in package.added(before.machine.snapshot)}
    if ours and (left := sorted(ours.intersection(packages.installed(shell)))):
        return f"{listed(left)}, which other packages have come to need"
    return ""


def _upload(shell: Shell, fix: Fix) -> str | None:
    for tool in installs.added_by(fix):
        if isinstance(tool, Uploaded):
            from profready.engine import upload  # an audit has no use for its decompressors

            return upload.send(shell, tool)
    return None


def _follow_up(task: Task, last: Plan, results: Results, after: Assessment) -> Plan:
    """The fixes that the plan announced, but that could not be worked out until the new profiler was there."""
    failed = {check for check, (_, outcome) in results.items() if not outcome.done}
    installed = {fix.check for fix in last if installs.added_by(fix)} - failed
    due = task.plan(after) if installed else ()
    hooks = ((fix, CHECKS[fix.check].follows) for fix in due if fix.check not in failed)
    return tuple(fix for fix, follows in hooks if follows and follows(fix, installed))


def _carry_out(shell: Shell, machine: Machine, fixes: Sequence[Fix]) -> list[Outcome]:
    try:
        stream = shell.run(transaction.script(machine.snapshot, fixes), transaction.seconds(fixes))
    except HostError as error:
        raise HostError(f"{error} while changing the host, which finishes or undoes each fix by itself") from None
    return transaction.outcomes(stream, fixes)


def _confirmed(outcome: Outcome, shortfall: str | None, kept: str) -> Outcome:
    return Outcome(outcome.check, not shortfall, shortfall or kept) if outcome.done else outcome
