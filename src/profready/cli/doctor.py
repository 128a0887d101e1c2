import click

from profready.cli.shared.changing import change_fleet, yes_option
from profready.cli.shared.options import check_option
from profready.cli.shared.output import finish, format_option
from profready.cli.shared.targets import load_fleet
from profready.reports.invocation import LOCAL, Invocation


@click.command()
@click.option("--fix", is_flag=True, help="Ask, then make the changes. This needs sudo.")
@yes_option
@check_option
@format_option
@click.option("--data", multiple=True, metavar="KEY=VALUE", help="Set a policy key.")
def doctor(fix: bool, yes: bool, format_: str, checks: tuple[str, ...], data: tuple[str, ...]) -> None:
    """Check this machine, and show the fix.

    It uses sudo where that needs no password, and otherwise says what it could not read.
    """
    if yes and not fix:
        raise click.UsageError("--yes goes with --fix.")
    fleet = load_fleet([LOCAL], checks=checks, data=data, root=fix)
    from profready.engine.apply import APPLY

    invocation = Invocation.of(LOCAL, {"data": data, "checks": checks})
    reports, _ = change_fleet(fleet, APPLY, invocation, yes, dry=not fix, to_stderr=format_ != "text")
    finish(reports, format_, invocation)
