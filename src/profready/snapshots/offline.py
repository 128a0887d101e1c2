"""Judges a folder of snapshots, one at a time and with no connection."""

import datetime
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from profready.checks import CHECKS, Assessment, Job, judge
from profready.engine import probe
from profready.model.finding import HostReport
from profready.model.policy import PREFIX, Policy, parse_policy
from profready.model.snapshot import BadSnapshot, Snapshot
from profready.model.target import Target
from profready.model.text import listed
from profready.snapshots import snapshot_file
from profready.snapshots.snapshot_file import Header

DEFAULT_MAX_AGE = 24 * 3600


class SavedHost(NamedTuple):
    """A host's file, as far as its header tells."""

    path: Path
    header: Header | None
    error: str | None = None

    @property
    def groups(self) -> tuple[str, ...]:
        return self.header.groups if self.header else ()


def index(source: Path) -> dict[str, SavedHost]:
    """By host. `source` is a folder, or one host's file."""
    paths = [source]
    if source.is_dir():
        paths = [path for path in sorted(source.iterdir()) if path.name[0] != "." and snapshot_file.is_snapshot(path)]
    entries: dict[str, SavedHost] = {}
    for path in paths:
        try:
            header = snapshot_file.read_header(path)
            name, entry = header.name, SavedHost(path, header)
        except BadSnapshot as error:
            name, entry = snapshot_file.host_of(path), SavedHost(path, None, str(error))
        if other := entries.get(name):
            entry = SavedHost(path, None, f"both {other.path.name} and {path.name} are snapshots of it; remove one")
        entries[name] = entry
    return entries


def without_stale(
    entries: dict[str, SavedHost], max_age: float | None, as_record: bool = False
) -> dict[str, SavedHost]:
    """Gives each stale entry an error.

    What `--save` wrote is the record of a run, which stays readable: unless an age is given, it is stale only
    beside newer snapshots. What nodes write should keep coming, so it is measured by the clock.
    """
    now = time.time()
    newest = max((entry.header.time for entry in entries.values() if entry.header), default=now)

    def checked(entry: SavedHost) -> SavedHost:
        if not entry.header:
            return entry
        by_clock = max_age is not None or (entry.header.by_node and not as_record)
        age = (now if by_clock else min(newest, now)) - entry.header.time
        limit = DEFAULT_MAX_AGE if max_age is None else max_age
        day = datetime.date.fromtimestamp(entry.header.time)
        if age > limit:
            return entry._replace(error=f"the snapshot is stale: it was taken on {day}; see --max-age")
        if by_clock and -age > max(limit, DEFAULT_MAX_AGE):
            return entry._replace(error=f"the snapshot is dated {day}; is the host's clock wrong?")
        return entry

    return {name: checked(entry) for name, entry in entries.items()}


def matched(expected: Collection[str], found: Collection[str]) -> dict[str, str]:
    """Each expected host's name among those found: its own, or else the only one with or without a domain."""
    names = {name: name for name in expected if name in found}
    spare, wanting = _by_first_label(set(found) - set(names)), _by_first_label(set(expected) - set(names))
    for label, (name, *others) in wanting.items():
        if not others and len(spare[label]) == 1 and label in (name, spare[label][0]):
            names[name] = spare[label][0]
    return names


def _by_first_label(names: set[str]) -> dict[str, list[str]]:
    labelled = defaultdict(list)
    for name in names:
        labelled[name.partition(".")[0]].append(name)
    return labelled


def assess(
    name: str, entry: SavedHost, checks: tuple[str, ...] = (), job: Job | None = None
) -> Assessment | HostReport:
    """Under the snapshot's own policy, or the inventory's `job`. A host that cannot be judged gets its error."""
    groups = job.target.groups if job else entry.groups
    if entry.error:
        return HostReport(name, entry.error, groups=groups)
    try:
        header, stream = snapshot_file.read(entry.path)
        if header.error:
            return HostReport(name, header.error, groups=groups)
        ignored = set(ignored_keys(header))
        policy = parse_policy({key: value for key, value in header.policy.items() if key not in ignored}, CHECKS)
        if job:
            _require_same_evidence(policy, job.policy)
        if header.checks and (lacking := [check for check in checks if check not in header.checks]):
            raise BadSnapshot(f"the snapshot was taken without {listed(lacking)}")
        checks = checks or tuple(check for check in CHECKS if check in header.checks) or tuple(CHECKS)
        return judge(Job(Target(name, groups=groups), job.policy if job else policy, checks), Snapshot(stream))
    except ValueError as error:
        return HostReport(name, str(error), groups=groups)
    except Exception as error:  # one host's trouble must not hide the others
        return HostReport(name, f"a bug in profready: {error!r}", groups=groups)


def ignored_keys(header: Header) -> Iterator[str]:
    """Those that name a path on the controller which is not there, and templates: they are code."""
    for key, is_usable in (("templates", lambda _: False), ("releases", Path.is_file), ("packages", Path.is_dir)):
        named = header.policy.get(PREFIX + key)
        try:
            if named and not is_usable(Path(str(named))):
                yield PREFIX + key
        except OSError:
            yield PREFIX + key


def _require_same_evidence(saved: Policy, wanted: Policy) -> None:
    """Some keys tell the probe where to look, and what it did not look for would pass for absent."""

    def places(policy: Policy) -> object:
        return probe.arguments(tuple(CHECKS), replace(policy, releases=None))

    if saved != wanted and (had := places(saved)) != places(wanted):
        keys = [
            PREFIX + key
            for key in sorted(saved.stated | wanted.stated)
            if places(replace(saved, **{key: getattr(wanted, key)})) != had
        ]
        raise BadSnapshot(f"the snapshot was not taken with the inventory's {listed(keys)}; take it again")
