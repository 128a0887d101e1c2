import re
from pathlib import Path
from typing import Any

import click

from profready.cli.shared.options import SNAPSHOTS, check_option
from profready.cli.shared.output import finish_audit, format_option
from profready.cli.shared.targets import inventory_options, load_fleet
from profready.reports.invocation import Invocation

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def _age(text: str) -> float:
    if text == "never":
        return float("inf")
    if given := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhdw])", text):
        return float(given[1]) * _SECONDS[given[2]]
    raise ValueError(f"{text!r} is not an age such as 90m, 12h or 7d, or `never`")


@click.command()
@click.argument("inventories", nargs=-1, metavar="[INVENTORY]...")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Keep each host's snapshot here.")
@click.option("--from", "source", type=SNAPSHOTS, help="Judge these snapshots, and connect to no host.")
@click.option("--max-age", type=_age, metavar="AGE", help="With --from: older snapshots are stale. 12h, 7d or never.")
@check_option
@format_option
@inventory_options
def audit(
    inventories: tuple[str, ...],
    save: Path | None,
    source: Path | None,
    max_age: float | None,
    format_: str,
    **options: Any,
) -> None:
    """Say what is wrong on each host, and change nothing.

    With --from, INVENTORY is optional. It says which hosts to expect, and its policy replaces the snapshots' own.
    """
    if source and save:
        raise click.UsageError("Give --save or --from, not both.")
    if not source and not inventories:
        raise click.UsageError("Give an INVENTORY, or --from DIR. For this machine, run `profready doctor`.")
    if not source and max_age is not None:
        raise click.UsageError("--max-age goes with --from.")
    if not inventories and (options["data"] or options["group_data"] or options["extra_vars"]):
        raise click.UsageError("With --from, --data, -e and --group-data need an INVENTORY.")
    fleet = load_fleet(inventories, **options) if inventories else None
    from profready.cli.shared import auditing

    invocation = Invocation.of(inventories, options)
    if source:
        finish_audit(auditing.from_files(source, fleet, max_age, options, invocation), format_)
    assert fleet
    finish_audit(auditing.from_hosts(fleet, save, invocation), format_)
