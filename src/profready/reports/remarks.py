"""What shows only when hosts are seen side by side. A remark is a note: it changes no exit status."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from profready.model.finding import HostReport
from profready.model.text import counted
from profready.nvidia.releases import version_key

_COMPARED = ("driver", "nsys", "ncu", "platform")
_SMALLEST_GROUP, _MAJORITY = 4, 0.75
_BOARDS = ("Jetson", "DRIVE")
_WORKSTATIONS = re.compile("workstation|desktop|laptop", re.IGNORECASE)


class Remark(Struct, frozen=True):
    kind: str
    summary: str
    hosts: tuple[str, ...]
    advice: str | None = None


def remarks_on(reports: Sequence[HostReport]) -> list[Remark]:
    return [*_old_readers(reports), *_odd_ones(reports)]


def _odd_ones(reports: Sequence[HostReport]) -> Iterator[Remark]:
    remarked = set()
    for (group, _), members in _peers(reports).items():
        for fact in _COMPARED:
            hosts = _by_fact(members, fact)
            total = sum(map(len, hosts.values()))
            usual = max(hosts, key=lambda value: len(hosts[value]), default="")
            if total < _SMALLEST_GROUP or len(hosts[usual]) < total * _MAJORITY:
                continue
            for value, names in hosts.items():
                if value != usual and (odd := (fact, *names)) not in remarked:
                    remarked.add(odd)
                    others = counted(len(hosts[usual]), "host") + (f" in {group}" if group else "")
                    yield Remark("odd-one-out", f"{fact} is {value}, where {others} have {usual}", tuple(names))


def _peers(reports: Sequence[HostReport]) -> dict[tuple[str, str], list[HostReport]]:
    """By group and kind of board. A group that holds every host does not say which are meant to be alike."""
    known = [report for report in reports if report.facts]
    sizes = Counter(group for report in known for group in report.groups)
    peers = defaultdict(list)
    for report in known:
        for group in [group for group in report.groups if sizes[group] < len(known)] or [""]:
            peers[group, _board(report)].append(report)
    return peers


def _old_readers(reports: Sequence[HostReport]) -> Iterator[Remark]:
    """nsys refuses a report that a newer nsys wrote."""
    readers = {report.name for report in reports if any(map(_WORKSTATIONS.search, report.groups))}
    readers = readers or {report.name for report in reports if not _board(report)}
    writers = _by_fact([report for report in reports if report.name not in readers], "nsys")
    newest = max(writers, key=version_key, default="")
    for version, names in _by_fact([report for report in reports if report.name in readers], "nsys").items():
        if version_key(version)[:2] < (needed := version_key(newest)[:2]):
            summary = (
                f"nsys {version} cannot open the reports of nsys {newest}, which {writers[newest][0]} records with"
            )
            advice = f"To read them there, add Nsight Systems {'.'.join(map(str, needed))} or later."
            yield Remark("old-reader", summary, tuple(names), advice)


def _by_fact(reports: Sequence[HostReport], fact: str) -> dict[str, list[str]]:
    hosts = defaultdict(list)
    for report in reports:
        if value := report.facts.get(fact):
            hosts[value].append(report.name)
    return hosts


def _board(report: HostReport) -> str:
    return next((board for board in _BOARDS if report.facts.get("platform", "").startswith(board)), "")
