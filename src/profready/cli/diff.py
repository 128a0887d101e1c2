import sys
from pathlib import Path

import click

from profready.cli.shared.options import SNAPSHOTS, check_option, snapshots_in, text_or_json_option
from profready.cli.shared.targets import chosen_checks


@click.command(short_help="Say what changed between two saved audits.")
@click.argument("old", type=SNAPSHOTS)
@click.argument("new", type=SNAPSHOTS)
@check_option
@text_or_json_option
def diff(old: Path, new: Path, checks: tuple[str, ...], format_: str) -> None:
    """Say what changed on each host between two folders of snapshots.

    Exit status: 0 the same; 1 something differs; 2 a host could not be compared.
    """
    from profready.reports import diff as report
    from profready.reports.comparison import compare
    from profready.snapshots import offline

    checks = chosen_checks(checks) if checks else ()
    sides = [offline.without_stale(snapshots_in(source), None, as_record=True) for source in (old, new)]
    hosts = [
        compare(name, *(offline.assess(name, side[name], checks) if name in side else None for side in sides))
        for name in sorted(sides[0].keys() | sides[1].keys())
    ]
    click.echo(report.as_text(hosts) if format_ == "text" else report.as_json(hosts), nl=False)
    sys.exit(max(host.exit for host in hosts))
