"""Options that several commands share, and the reading of a folder of snapshots."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from profready.cli.shared.targets import Trouble
from profready.model.text import printable

if TYPE_CHECKING:
    from profready.snapshots.offline import SavedHost

SNAPSHOTS = click.Path(exists=True, path_type=Path)
text_or_json_option = click.option(
    "--format", "format_", type=click.Choice(["text", "json"]), default="text", show_default=True
)


def complete_check(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    from profready.checks import CHECKS

    return [check for check in CHECKS if check.startswith(typed)]


check_option = click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="ID",
    shell_complete=complete_check,
    help="Only this check. May be repeated.",
)


def snapshots_in(source: Path) -> dict[str, SavedHost]:
    from profready.snapshots import offline

    try:
        entries = offline.index(source)
    except OSError as error:
        raise Trouble(printable(f"cannot read {source}: {error.strerror}")) from None
    if not entries:
        raise Trouble(printable(f"{source} holds no snapshots; `profready audit INVENTORY --save DIR` writes them"))
    return entries
