from typing import Any

import click

from profready.cli.shared.changing import change_fleet, dry_option, yes_option
from profready.cli.shared.options import check_option
from profready.cli.shared.output import finish, format_option
from profready.cli.shared.targets import inventories_argument, inventory_options, load_fleet
from profready.reports.invocation import Invocation


@click.command()
@inventories_argument
@yes_option
@dry_option
@check_option
@format_option
@inventory_options
def apply(inventories: tuple[str, ...], yes: bool, dry: bool, format_: str, **options: Any) -> None:
    """Show the diff, ask, fix each host, and check again."""
    fleet = load_fleet(inventories, **options)
    from profready.engine.apply import APPLY

    invocation = Invocation.of(inventories, options)
    reports, _ = change_fleet(fleet, APPLY, invocation, yes, dry, to_stderr=format_ != "text")
    finish(reports, format_, invocation)
