"""What is about to change, as a diff. Hosts with the same change share an entry."""

import difflib
import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from click import style

from profready.model.step import Fix, Step
from profready.model.text import printable
from profready.reports.invocation import Invocation
from profready.reports.names import fold
from profready.resources import journal


def render(plans: Mapping[str, Sequence[Fix]], invocation: Invocation) -> str:
    hosts: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for name, fixes in plans.items():
        for check, text in entries(fixes, invocation):
            hosts[check, text].append(name)
    return "".join(
        "\n".join([f"{style(check, bold=True)} on {style(printable(fold(names)), bold=True)}", *text]) + "\n\n"
        for (check, text), names in hosts.items()
    )


def entries(fixes: Sequence[Fix], invocation: Invocation, diff: bool = True) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each check with its lines. A step that two checks share is shown with the first."""
    shown: set[Step] = set()
    for fix in fixes:
        lines = []
        for step in fix.steps:
            if step.changes and step not in shown and not step.after.key.startswith(journal.FOLDER):
                shown.add(step)
                lines.append(f"  {printable(step.after.describe())}")
                lines += _diff(step.before.content(), step.after.content()) if diff and step.after.content() else ()
        lines += [f"  keep {printable(key)}: someone has changed it since" for key in fix.kept]
        if fix.remark:
            lines.append(style(f"  ! {printable(invocation.spelled_out(fix.remark))}", fg="yellow"))
        yield fix.check, tuple(lines)


@functools.lru_cache(maxsize=256)
def _diff(before: str, after: str) -> tuple[str, ...]:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=2))[2:]
    colours = {"+": "green", "-": "red"}
    return tuple(style(f"    {printable(line)}", fg=colours.get(line[0])) for line in lines if line[0] != "@")
