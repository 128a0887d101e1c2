import sys
from typing import Any

import click

from profready.cli.shared.changing import change_fleet, dry_option, yes_option
from profready.cli.shared.options import check_option
from profready.cli.shared.targets import inventories_argument, inventory_options, load_fleet
from profready.model.finding import Exit
from profready.model.text import printable
from profready.reports import text
from profready.reports.invocation import Invocation
from profready.reports.names import fold


@click.command()
@inventories_argument
@yes_option
@dry_option
@check_option
@inventory_options
def rollback(inventories: tuple[str, ...], yes: bool, dry: bool, **options: Any) -> None:
    """Undo all that profready changed, or one check's part of it.

    Exits 1 if something is left: it was not asked to go ahead, or someone has edited a file or needs a package.
    """
    fleet = load_fleet(inventories, **options)
    from profready.engine.rollback import ROLLBACK

    reports, plans = change_fleet(fleet, ROLLBACK, Invocation.of(inventories, options), yes, dry, to_stderr=False)
    for block in text.outcomes(reports, "undone"):
        click.echo(block)
    if any(report.has_failed for report in reports):
        sys.exit(Exit.TROUBLE)
    if not plans:
        click.echo("There is nothing to undo.")
    elif not any(report.outcomes for report in reports):
        sys.exit(Exit.NOT_READY)
    elif edited := [name for name, plan in plans.items() if any(fix.kept for fix in plan)]:
        click.echo(printable(f"On {fold(edited)}, what someone had changed since was kept; see above."))
        sys.exit(Exit.NOT_READY)
    elif any(outcome.detail for report in reports for outcome in report.outcomes):
        sys.exit(Exit.NOT_READY)
