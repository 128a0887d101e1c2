"""The report for programs. docs/report.schema.json describes it."""

import json
import re
from typing import Any

from msgspec.structs import asdict

from profready.model.finding import Finding, HostReport
from profready.model.text import printable
from profready.reports.audit import Audit, moment, next_step, verdict
from profready.reports.invocation import Invocation

FORMAT = 1
_BEYOND_ASCII = re.compile(r"[^\0-~]")


def render(audit: Audit) -> str:
    head = {
        "format": FORMAT,
        "time": moment(audit.time),
        "exit": audit.exit,
        "remarks": [{"status": "note"} | asdict(remark) for remark in audit.remarks],
    }
    # Host by host, so that a large fleet is never held as dictionaries.
    hosts = ",\n".join(dumps(_host(report, audit)) for report in audit.hosts)
    return f'{dumps(head).removesuffix("}")}, "hosts": [\n{hosts}\n]}}\n'


def dumps(value: object) -> str:
    """ASCII. A byte that is not UTF-8 is spelled out, since strict parsers refuse the surrogate that holds it."""
    return _BEYOND_ASCII.sub(_escaped, json.dumps(value, ensure_ascii=False))


def _escaped(found: re.Match[str]) -> str:
    character = found[0]
    return json.dumps(printable(character) if "\ud800" <= character <= "\udfff" else character)[1:-1]


def _host(report: HostReport, audit: Audit) -> dict[str, object]:
    return {
        "name": report.name,
        "error": report.error,
        "exit": report.exit,
        "taken": moment(audit.taken.get(report.name)),
        "groups": report.groups,
        "facts": report.facts,
        "findings": [described(finding, audit.invocation) for finding in report.findings],
        "outcomes": [{"check": each.check, "done": each.done, "detail": each.detail} for each in report.outcomes],
    }


def as_data(finding: Finding, invocation: Invocation) -> dict[str, Any]:
    """What a reader of the report gets."""
    data: dict[str, Any] = json.loads(dumps(described(finding, invocation)))
    return data


def described(finding: Finding, invocation: Invocation) -> dict[str, object]:
    finding = verdict(finding)
    return {
        "check": finding.check,
        "status": finding.status,
        "summary": finding.summary,
        "source": finding.source,
        "advice": next_step(finding, invocation),
        "detail": finding.detail,
        "since": moment(finding.since),
        "cause": finding.cause,
        "waived": finding.waived,
        "evidence": finding.evidence,
        "changes": finding.changes,
        "remark": finding.remark,
    }
