import sys
from typing import Any

import click

from profready.cli.shared.options import text_or_json_option
from profready.cli.shared.targets import inventories_argument, inventory_options, load_fleet, on_each_host
from profready.model.finding import Exit
from profready.model.proof import Verification
from profready.reports import verify as report
from profready.reports.invocation import Invocation


def _user(name: str) -> str:
    if not name or name.startswith("-") or not name.isprintable():
        raise ValueError(f"{name!r} is not a user's name")
    return name


@click.command()
@inventories_argument
@click.option(
    "--as",
    "as_user",
    type=_user,
    metavar="USER",
    help="Who profiles.  [default: the SSH user; for root, the user `nobody`]",
)
@text_or_json_option
@click.option(
    "--time-limit", type=click.IntRange(1), metavar="SECONDS", default=60, show_default=True, help="For each profile."
)
@inventory_options
def verify(inventories: tuple[str, ...], as_user: str | None, format_: str, time_limit: int, **options: Any) -> None:
    """Really profile on each host, as an ordinary user.

    It runs that user's nsys and ncu on a tiny built-in workload, and checks that CPU samples, a CUDA kernel and a
    counter's value come back.
    """
    fleet = load_fleet(inventories, root=as_user is not None, **options)
    from profready.engine.verify import verify as verify_host

    results = on_each_host(fleet, "verifying", lambda shell, job: verify_host(shell, job, as_user, time_limit))
    invocation = Invocation.of(inventories, options)
    hosts = [
        report.addressed(result, invocation)
        if isinstance(result, Verification)
        else Verification(result.name, result.error)
        for result in (*results.values(), *fleet.refused)
    ]
    click.echo(report.as_text(hosts, invocation) if format_ == "text" else report.as_json(hosts))
    sys.exit(max((host.exit for host in hosts), default=Exit.TROUBLE))
