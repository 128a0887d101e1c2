"""An audit's two sources: the hosts themselves, or a folder of their snapshots."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from profready.checks import Assessment, Job
from profready.cli.shared.options import snapshots_in
from profready.cli.shared.targets import Trouble, chosen_checks, on_each_host
from profready.model import limits
from profready.model.finding import HostReport
from profready.model.text import printable
from profready.reports.audit import Audit, audit_of, slimmed
from profready.reports.invocation import Invocation
from profready.reports.remarks import Remark
from profready.snapshots import offline, snapshot_file
from profready.snapshots.offline import SavedHost

if TYPE_CHECKING:
    from profready.engine.fleet import Fleet
    from profready.transport.shell import Shell


def _kept(assessment: Assessment | HostReport) -> HostReport:
    return assessment if isinstance(assessment, HostReport) else slimmed(assessment.report, assessment.machine.snapshot)


def from_hosts(fleet: Fleet, folder: Path | None, invocation: Invocation) -> Audit:
    """With a folder, each host's snapshot is kept there."""
    from profready.engine.audit import audit  # judging files needs no transport

    def saved(report: HostReport, header: snapshot_file.Header, stream: bytes = b"") -> HostReport:
        try:
            if folder:
                snapshot_file.save(folder, header, stream)
        except OSError as error:
            return replace(report, error=report.error or f"its snapshot was not saved: {error.strerror}")
        return report

    def audit_host(shell: Shell, job: Job) -> HostReport:
        assessment = audit(shell, job)
        return saved(
            _kept(assessment), snapshot_file.header_for(job, int(time.time())), assessment.machine.snapshot.stream
        )

    if folder:
        _prepare(folder)
    reports = [*on_each_host(fleet, "auditing", audit_host).values(), *fleet.refused]
    for report in reports:
        # Ctrl-C says nothing about a host, so it costs none its last snapshot.
        if folder and report.error and not (fleet.interrupted and snapshot_file.path_for(folder, report.name).exists()):
            saved(report, snapshot_file.Header(report.name, int(time.time()), groups=report.groups, error=report.error))
    return audit_of(reports, invocation)


def _prepare(folder: Path) -> None:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Trouble(printable(f"cannot create {folder}: {error.strerror}")) from None
    if not os.access(folder, os.W_OK):
        raise Trouble(printable(f"cannot write to {folder}"))


def from_files(
    source: Path, fleet: Fleet | None, max_age: float | None, options: dict[str, Any], invocation: Invocation
) -> Audit:
    """A fleet says which hosts to expect, and their policy."""
    checks = chosen_checks(options["checks"]) if options["checks"] else ()
    entries = offline.without_stale(snapshots_in(source), max_age)
    if fleet:
        found = offline.matched(fleet.names, entries)
        strangers = () if options["limit"] else tuple(sorted(entries.keys() - found.values()))
        remarks = [Remark("snapshot", "not in the inventory, so left out", strangers)] if strangers else []
        missing = offline.SavedHost(source, None, "there is no snapshot of it")
        entries = {name: entries[found[name]] if name in found else missing for name in fleet.jobs}
    else:
        entries = _limited(entries, options["limit"]) if options["limit"] else entries
        remarks = _on_ignored_keys(entries)
    jobs = fleet.jobs if fleet else {}
    reports = [_kept(offline.assess(name, entry, checks, jobs.get(name))) for name, entry in entries.items()]
    taken = {name: entry.header.time for name, entry in entries.items() if entry.header}
    return audit_of([*reports, *(fleet.refused if fleet else ())], invocation, taken, remarks)


def _limited(entries: dict[str, SavedHost], patterns: tuple[str, ...]) -> dict[str, SavedHost]:
    groups = defaultdict(list)
    for name, entry in entries.items():
        for group in entry.groups:
            groups[group].append(name)
    try:
        chosen = limits.chosen(patterns, entries, groups)
    except LookupError as error:
        raise Trouble(printable(str(error))) from None
    return {name: entry for name, entry in entries.items() if name in chosen}


def _on_ignored_keys(entries: dict[str, SavedHost]) -> list[Remark]:
    hosts = defaultdict(list)
    for name, entry in entries.items():
        for key in offline.ignored_keys(entry.header) if entry.header else ():
            hosts[key].append(name)
    advice = "Give the INVENTORY as well as --from."
    return [
        Remark("snapshot", f"judged without {key}, so verdicts may differ from the live audit's", tuple(names), advice)
        for key, names in hosts.items()
    ]
