from typing import Any

import click

from profready.cli.shared.options import check_option
from profready.cli.shared.targets import Trouble, load_fleet
from profready.model.text import encode, printable


@click.command("probe-script", short_help="Print the probe as a script, for hosts without SSH.")
@click.option("--into", default="", metavar="DIR", help="The folder on the nodes, where the script is given none.")
@check_option
@click.option("--data", multiple=True, metavar="KEY=VALUE", help="Set a policy key.")
@click.option("--timeout", type=click.IntRange(2), help="As for audit.")
def probe_script(into: str, **options: Any) -> None:
    """Print the probe as a script that a cluster's own engine runs on each node.

    Run as `SCRIPT [DIR [NAME]]`, it writes DIR/NAME.snapshot for `profready audit --from DIR`.
    """
    if into and not into.startswith("/"):
        raise click.BadParameter("give an absolute path, since it is used on the nodes", param_hint="--into")
    fleet = load_fleet(["@local"], **options)
    if fleet.refused:
        raise Trouble(printable(str(fleet.refused[0].error)))
    from msgspec.structs import replace

    from profready.snapshots import standalone

    (job,) = fleet.jobs.values()
    click.echo(encode(standalone.script(replace(job, target=replace(job.target, groups=())), into)), nl=False)
