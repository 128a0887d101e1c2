"""What changed on a host between two snapshots: its verdicts, and the files behind them."""

from collections import defaultdict
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from profready.checks import CHECKS, Assessment
from profready.model.evidence import Evidence
from profready.model.files import Unread
from profready.model.finding import Exit, Finding, HostReport, Status
from profready.model.policy import PREFIX
from profready.model.snapshot import Snapshot, matcher
from profready.reports.audit import Verdict, verdict
from profready.resources import journal

Happened = Literal["appeared", "changed", "went"]


class VerdictChange(Struct, frozen=True):
    old: Verdict
    new: Verdict
    files: dict[str, Happened]


class Comparison(Struct, frozen=True):
    name: str
    state: Literal["same", "changed", "came", "went", "error"]
    error: str | None = None
    verdicts: tuple[VerdictChange, ...] = ()
    facts: dict[str, tuple[str | None, str | None]] = {}
    policy: tuple[str, ...] = ()  # the keys that changed

    @property
    def exit(self) -> Exit:
        return Exit.TROUBLE if self.error else Exit(self.state != "same")


def compare(name: str, old: Assessment | HostReport | None, new: Assessment | HostReport | None) -> Comparison:
    """A side is a report where it has only an error, and None where it lacks the host."""
    errors = [
        f"in {side}, {assessment.error}"
        for side, assessment in (("OLD", old), ("NEW", new))
        if isinstance(assessment, HostReport)
    ]
    if errors:
        return Comparison(name, "error", "; ".join(errors))
    if not (isinstance(old, Assessment) and isinstance(new, Assessment)):
        return Comparison(name, "went" if old else "came")
    earlier = {finding.check: finding for finding in old.report.findings}
    if earlier.keys() != {finding.check for finding in new.report.findings}:
        return Comparison(name, "error", "its two snapshots are of different checks; choose among them with --check")
    pairs = [(earlier[now.check], now) for now in new.report.findings if _differs(earlier[now.check], now)]
    before, after = old.machine.snapshot, new.machine.snapshot
    files = _changed_files(before, after) if pairs else {}
    verdicts = tuple(
        VerdictChange(verdict(was, before), verdict(now, after), _behind(was, now, files)) for was, now in pairs
    )
    values = {
        key: (old.report.facts.get(key), new.report.facts.get(key)) for key in old.report.facts | new.report.facts
    }
    facts = {key: (was, now) for key, (was, now) in values.items() if was != now}
    policies = old.machine.policy, new.machine.policy
    keys = sorted(policies[0].stated | policies[1].stated)
    policy = tuple(PREFIX + key for key in keys if getattr(policies[0], key) != getattr(policies[1], key))
    return Comparison(name, "changed" if verdicts or facts or policy else "same", None, verdicts, facts, policy)


def _differs(old: Finding, new: Finding) -> bool:
    """What was ok and still is may name another version, which shows among the facts."""
    if old.status is new.status is Status.OK:
        return False
    return (old.status, old.summary, old.source) != (new.status, new.summary, new.source)


def _behind(old: Finding, new: Finding, files: dict[str, Happened]) -> dict[str, Happened]:
    """The changed files that the check reads, the deciding one first; or else those that all checks share."""
    paths = [path for path in (new.source, old.source) if path in files]
    paths += [path for path in files if _reads(CHECKS[new.check].evidence, path)]
    paths = paths or [path for path in files if not any(_reads(check.evidence, path) for check in CHECKS.values())]
    return {path: files[path] for path in paths if path}


def _reads(evidence: Evidence, path: str) -> bool:
    return matcher(
        "\n".join([*evidence.read, *evidence.stat, *evidence.links, *(glob for glob, _ in evidence.excerpts)])
    )(path)


def _changed_files(old: Snapshot, new: Snapshot) -> dict[str, Happened]:
    changed: dict[str, Happened] = {}
    with suppress(Unread):
        excerpts = _excerpts(old), _excerpts(new)
        paths = sorted(excerpts[0].keys() | excerpts[1].keys())
        changed = {path: "changed" for path in paths if excerpts[0][path] != excerpts[1][path]}
    for path in sorted(_paths(old) | _paths(new)):
        with suppress(Unread):  # only one of the two looked there
            was, now = _state(old, path), _state(new, path)
            if was != now and not (None in (was, now) and _is_folder(path, old, new)):
                changed[path] = "appeared" if was is None else "went" if now is None else "changed"
    return changed


def _excerpts(snapshot: Snapshot) -> dict[str, list[str]]:
    lines = defaultdict(list)
    for path, line in snapshot.excerpts():
        lines[path].append(line)
    return lines


def _paths(snapshot: Snapshot) -> set[str]:
    return {path for path in snapshot.paths() if not path.startswith(journal.FOLDER)}


def _is_folder(path: str, *snapshots: Snapshot) -> bool:
    return any((node := snapshot.node(path)) and node.kind == "d" for snapshot in snapshots)


def _state(snapshot: Snapshot, path: str) -> tuple[object, ...] | None:
    """Without its time: a file that was only touched has not changed."""
    if (node := snapshot.node(path)) is None:
        return None
    try:
        content: object = snapshot.text(path)
    except Unread:
        content = node.size
    return node.kind, node.mode, node.uid, node.gid, node.target, content
