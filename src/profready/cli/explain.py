"""`profready explain`: the causes of a pasted error."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from profready.cli.shared.options import text_or_json_option
from profready.cli.shared.targets import Trouble, audit_hosts, inventory_options
from profready.explain import explain as explain_evidence
from profready.explain.reading import BadInput, read_file, read_stream
from profready.explain.render import document, text_lines
from profready.explain.scan import Scan, scan
from profready.explain.versions import Version, parse_version, version_on_path
from profready.model.text import printable
from profready.reports.invocation import LOCAL, Invocation


def _version(text: str) -> Version:
    if version := parse_version(text):
        return version
    raise ValueError(f"{text!r} is not a version of nsys, such as 2021.5")


@click.command(short_help="Name the causes of a profiler's error.")
@click.argument("file", default="-", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@text_or_json_option
@click.option("--nsys-version", type=_version, metavar="VERSION", help="Correct command lines for this nsys.")
@click.option("--host", metavar="INVENTORY", help="Audit these hosts, and keep the causes that they bear out.")
@click.option("--here", is_flag=True, help="The same for this machine.")
@inventory_options
def explain(
    file: str, format_: str, nsys_version: Version | None, host: str | None, here: bool, **options: Any
) -> None:
    """Name the causes of a profiler's error, and correct its command line.

    FILE is a log, or a report exported to .sqlite. Without it, the text is read from standard input.
    """
    if host and here:
        raise click.UsageError("Give --host or --here, not both.")
    evidence = _read(file)
    evidence.nsys_version = nsys_version or evidence.nsys_version
    inventory = LOCAL if here else host
    hosts = _audit(inventory, options) if inventory is not None else []
    explanation = explain_evidence(evidence, partial(_oldest_nsys, hosts) if hosts else version_on_path)
    result = document(explanation, hosts)
    invocation = Invocation.of(inventory or LOCAL, options)
    for part in (result, *result.get("hosts", ())):
        part["causes"] = [cause | {"advice": invocation.spelled_out(cause["advice"])} for cause in part["causes"]]
    click.echo(json.dumps(result, indent=2) if format_ == "json" else "\n".join(text_lines(result)).rstrip())
    if any(host["error"] for host in hosts):
        sys.exit(Trouble.exit_code)


def _read(file: str) -> Scan:
    if file == "-" and sys.stdin.isatty():
        end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        click.echo(f"Paste the error, then press {end} on a new line.", err=True)
    try:
        return scan(read_stream(sys.stdin.buffer) if file == "-" else read_file(Path(file)))
    except BadInput as error:
        raise Trouble(printable(str(error))) from error


def _audit(inventory: str, options: dict[str, Any]) -> list[dict[str, Any]]:
    import msgspec  # slow to import, and needed only with hosts

    return [
        {
            "name": report.name,
            "error": report.error,
            "facts": report.facts,
            "findings": [msgspec.structs.asdict(finding) for finding in report.findings],
        }
        for report in audit_hosts(inventory, **options)
    ]


def _oldest_nsys(hosts: list[dict[str, Any]]) -> Version | None:
    """So that the corrected command runs on all of them."""
    return min(filter(None, (parse_version(host["facts"].get("nsys", "")) for host in hosts)), default=None)
