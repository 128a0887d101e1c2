from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import click

from profready.cli.shared.changing import confirm, dry_option, refuse_bad_policy, yes_option
from profready.cli.shared.output import finish, format_option
from profready.cli.shared.targets import inventories_argument, inventory_options, load_fleet, on_each_host
from profready.model.finding import HostReport
from profready.model.text import counted, printable
from profready.reports.invocation import Invocation
from profready.reports.names import fold

if TYPE_CHECKING:
    from profready.engine.activate import Way
    from profready.engine.fleet import Fleet


@click.command()
@inventories_argument
@click.option("--when-idle", is_flag=True, help="Leave a timer that reloads the driver at the first idle moment.")
@click.option("--reboot", is_flag=True, help="Reboot the hosts on which nothing runs, wait, and check.")
@click.option(
    "--batch", type=click.IntRange(1), metavar="N", default=1, show_default=True, help="Hosts to take down at a time."
)
@click.option(
    "--boot-timeout", type=click.IntRange(1), metavar="SECONDS", default=900, show_default=True, help="For a reboot."
)
@yes_option
@dry_option
@format_option
@inventory_options
def activate(
    inventories: tuple[str, ...],
    when_idle: bool,
    reboot: bool,
    batch: int,
    boot_timeout: int,
    yes: bool,
    dry: bool,
    format_: str,
    **options: Any,
) -> None:
    """Make a pending driver option live, and harm no job.

    It reloads the driver where nothing uses the GPU. Busy hosts are passed over, and a failure stops the rollout.
    """
    if when_idle and reboot:
        raise click.UsageError("Give --when-idle or --reboot, not both.")
    fleet = load_fleet(inventories, **options)
    from profready.engine.activate import CHECK, Way

    fleet.narrow_to(CHECK)
    refuse_bad_policy(fleet)
    way = Way.REBOOT if reboot else Way.WHEN_IDLE if when_idle else Way.NOW
    reports, plans = _survey(fleet, way)
    click.echo(_render(plans), nl=False, err=format_ != "text")
    question = f"{'Reboot' if reboot else 'Change'} {counted(len(plans), 'host')}?"
    if plans and not (dry or fleet.interrupted) and (yes or confirm(question)):
        _roll_out(fleet, way, list(plans), len(plans) if when_idle else batch, boot_timeout, reports)
    finish(list(reports.values()), format_, Invocation.of(inventories, {**options, "checks": [CHECK]}))


def _survey(fleet: Fleet, way: Way) -> tuple[dict[str, HostReport], dict[str, tuple[str, ...]]]:
    from profready.engine.activate import Prospect, survey

    found = on_each_host(fleet, "planning", lambda shell, job: survey(shell, job, way))
    prospects = {name: Prospect(each) if isinstance(each, HostReport) else each for name, each in found.items()}
    reports = {name: prospect.report for name, prospect in prospects.items()}
    return reports, {name: prospect.plan for name, prospect in prospects.items() if prospect.plan}


def _render(plans: dict[str, tuple[str, ...]]) -> str:
    hosts = defaultdict(list)
    for name, plan in plans.items():
        hosts[plan].append(name)
    return "".join(
        f"On {click.style(printable(fold(names)), bold=True)}\n"
        + "".join(f"  {printable(line)}\n" for line in plan)
        + "\n"
        for plan, names in hosts.items()
    )


def _roll_out(
    fleet: Fleet, way: Way, names: list[str], size: int, boot_seconds: int, reports: dict[str, HostReport]
) -> None:
    from profready.engine import activate as activation

    for start in range(0, len(names), size):
        batch, rest = names[start : start + size], names[start + size :]
        click.echo(printable(f"Activating {fold(batch)} ({start + len(batch)} of {len(names)})"), err=True)
        reports |= on_each_host(
            fleet,
            "activating",
            lambda shell, job: activation.activate(shell, job, way, boot_seconds),
            batch,
        )
        if failed := [name for name in batch if reports[name].has_failed]:
            reports |= {name: activation.halted(reports[name], fold(failed)) for name in rest}
            return
