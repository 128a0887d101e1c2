"""Show the plan, ask, carry it out: the conversation that apply, rollback and doctor --fix share."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from profready.cli.shared.targets import Trouble, on_each_host
from profready.model.finding import HostReport
from profready.model.text import counted, printable
from profready.reports import plan as plan_report
from profready.reports.names import fold

if TYPE_CHECKING:
    from profready.checks import Job
    from profready.engine.change import Plan, Task
    from profready.engine.fleet import Fleet
    from profready.reports.invocation import Invocation
    from profready.transport.shell import Shell

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
dry_option = click.option("--dry", is_flag=True, help="Show the plan, and change nothing.")


def refuse_bad_policy(fleet: Fleet) -> None:
    if fleet.refused:
        first = fleet.refused[0].error
        hosts = fold(report.name for report in fleet.refused if report.error == first)
        raise Trouble(printable(f"no host was changed. {hosts}: {first}"))


def confirm(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise Trouble("no host was changed, as there is no one to ask; give --yes or --dry") from None


def change_fleet(
    fleet: Fleet, task: Task, invocation: Invocation, yes: bool, dry: bool, to_stderr: bool
) -> tuple[list[HostReport], dict[str, Plan]]:
    """Each host's last report, and the plans."""
    from profready.engine.audit import audit
    from profready.engine.change import change

    refuse_bad_policy(fleet)
    at_once = yes and not dry
    plans: dict[str, Plan] = {}

    def plan_host(shell: Shell, job: Job) -> HostReport:
        assessment = audit(shell, job)
        if plan := task.plan(assessment):
            plans[job.name] = plan
        return change(shell, job, task, assessment=assessment) if at_once else assessment.report

    reports = on_each_host(fleet, "changing" if at_once else "planning", plan_host)
    plans = {name: plans[name] for name in reports if name in plans}
    click.echo(plan_report.render(plans, invocation), nl=False, err=to_stderr)
    if plans and not at_once:
        if not (dry or fleet.interrupted) and confirm(f"Change {counted(len(plans), 'host')}?"):
            reports |= on_each_host(
                fleet, "changing", lambda shell, job: change(shell, job, task, plans[job.name]), plans
            )
        else:
            click.echo("That was only the plan. Nothing was changed.\n", err=to_stderr)
    return list(reports.values()), plans
