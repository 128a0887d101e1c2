"""The report for a terminal: problems first, and one entry for all the hosts that share a finding."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from click import style

from profready.checks import CHECKS
from profready.model.finding import Exit, Finding, HostReport, Status
from profready.model.text import counted, listed, printable
from profready.reports import digest
from profready.reports.audit import STATES, Audit, moment, needs_saying, problems_in
from profready.reports.invocation import PLACEHOLDER, Invocation
from profready.reports.names import fold
from profready.reports.remarks import Remark

COLOURS = {
    Status.UNKNOWN: "red",
    Status.DRIFT: "yellow",
    Status.MANUAL: "magenta",
    Status.PENDING: "cyan",
    Status.NOTE: "blue",
    Status.OK: "green",
    Status.SKIPPED: "bright_black",
}
_MOST_DETAILS = 3
_FEW_HOSTS = 20
_ON_CONNECTING = "Try `ssh` by hand. The user, port and key come from the inventory, or from --user, --port and --key."

Shared = list[tuple[str, Finding]]


def render(audit: Audit, verbose: bool = False) -> str:
    """One host is shown with every check; a fleet only with what needs saying."""
    reports = audit.hosts
    alone = len(reports) == 1
    grouped = _grouped(reports)
    telling = [shared for shared in grouped if needs_saying(shared[0][1])]
    blocks = [
        *outcomes(reports),
        *("\n".join(_entry(shared, alone)) for shared in telling),
        *("\n".join(_remark(remark)) for remark in audit.remarks),
    ]
    if alone:
        quiet = (_line(f.status, f.check, f.summary) for (_, f), *_ in grouped if not needs_saying(f))
        blocks = [_heading(reports[0]) if reports[0].facts else "", *blocks, "\n".join(quiet)]
    elif not verbose and len(reports) > _FEW_HOSTS and digest.is_needed(blocks):
        blocks = digest.blocks(_topics(audit))
    ending = _conclusion(reports, audit.invocation)
    if audit.taken:
        ending += f"\nFrom {counted(len(audit.taken), 'snapshot')}, taken {_days(audit.taken.values())}."
    whole = "\n\n".join(filter(None, [*blocks, ending])) + "\n"
    if PLACEHOLDER in audit.invocation.inventories and PLACEHOLDER in whole:
        whole += f"In place of {PLACEHOLDER}, put the file or the list that names these hosts.\n"
    return whole


def problems(report: HostReport, skip: Status | None) -> Iterator[str]:
    """One host's lines, for a log that names the host itself."""
    for block in outcomes([report]):
        yield from block.split("\n")
    for shared in _grouped([report]):
        if needs_saying(shared[0][1]) and shared[0][1].status is not skip:
            yield from _entry(shared, True)


def outcomes(reports: Sequence[HostReport], verb: str = "fixed") -> list[str]:
    """The hosts' errors, and what became of the changes."""
    errors, remarks, done = defaultdict(list), defaultdict(list), defaultdict(list)
    for report in reports:
        if report.error:
            errors[report.error].append(report.name)
        for outcome in report.outcomes:
            if outcome.detail or not outcome.done:
                remarks[outcome].append(report.name)
        if checks := tuple(outcome.check for outcome in report.outcomes if outcome.done):
            done[checks].append(report.name)
    lines = [f"{_label('error', 'red')} {_bold(fold(names))}: {printable(error)}" for error, names in errors.items()]
    if any(error.startswith("cannot connect") for error in errors):
        lines.append(_field("next", _ON_CONNECTING))
    for outcome, names in remarks.items():
        label = _label("kept", "yellow") if outcome.done else _label("failed", "red")
        lines.append(f"{label} {_bold(fold(names))}: {printable(f'{outcome.check}: {outcome.detail}')}")
    lines += [f"{_label(verb, 'green')} {_bold(fold(names))}: {', '.join(checks)}" for checks, names in done.items()]
    return ["\n".join(lines)] if lines else []


def _conclusion(reports: Sequence[HostReport], invocation: Invocation) -> str:
    """The verdict, how far it reaches, and the next command."""
    findings = [finding for report in reports for finding in report.findings]
    checks = list(dict.fromkeys(finding.check for finding in findings))
    sentences = [tally(reports)]
    if 0 < len(checks) < len(CHECKS):
        sentences.append(f"Only {listed(checks)} {'was' if len(checks) == 1 else 'were'} checked.")
    if any(finding.status is Status.DRIFT for finding in findings):
        sentences.append(f"To fix the drift, run: {_bold(invocation.fix)}")
    elif invocation.is_local and {finding.status for finding in findings} == {Status.SKIPPED}:
        sentences.append(f"To check another machine, run: {_bold('profready audit HOSTNAME')}")
    return " ".join(sentences)


def tally(reports: Sequence[HostReport]) -> str:
    counts = Counter(report.exit for report in reports)
    if counts[Exit.READY] == len(reports):
        if all(f.status is Status.SKIPPED for report in reports for f in report.findings):
            return "Nothing to check: every check was skipped."
        return style("Ready." if len(reports) == 1 else f"All {len(reports):,} hosts are ready.", fg="green")
    if len(reports) == 1:
        return "Not ready." if counts[Exit.NOT_READY] else "Could not check or fix everything."
    return f"{counted(len(reports), 'host')}: {listed([f'{counts[e]:,} {STATES[e]}' for e in Exit if counts[e]])}."


def _heading(report: HostReport) -> str:
    facts = [value if name == "platform" else f"{name} {value}" for name, value in report.facts.items()]
    return f"{_bold(report.name)}: {printable('; '.join(facts))}"


def _grouped(reports: Sequence[HostReport]) -> list[Shared]:
    groups: dict[tuple[object, ...], Shared] = defaultdict(list)
    for report in reports:
        for finding in report.findings:
            same = finding.status, finding.check, finding.summary, finding.source, finding.advice
            groups[same].append((report.name, finding))
    rank = {status: place for place, status in enumerate(Status)}
    order = {check: place for place, check in enumerate(dict.fromkeys(f.check for r in reports for f in r.findings))}
    return sorted(groups.values(), key=lambda shared: (rank[shared[0][1].status], order[shared[0][1].check]))


def _entry(shared: Shared, alone: bool) -> Iterator[str]:
    finding = shared[0][1]
    yield _line(finding.status, finding.check, finding.summary)
    if not alone:
        yield _field("hosts", fold(name for name, _ in shared))
    details = defaultdict(list)
    for name, each in shared:
        if each.detail:
            details[each.detail].append(name)
    for detail, names in list(details.items())[:_MOST_DETAILS]:
        yield _field("now", detail if len(names) == len(shared) else f"{fold(names)}: {detail}")
    if len(details) > _MOST_DETAILS:
        yield _field("now", f"and {len(details) - _MOST_DETAILS:,} more, in --format json")
    if finding.source:
        days = _days(each.since for _, each in shared)
        yield _field("file", finding.source + (f" (changed {days})" if days else ""))
    if finding.advice:
        yield _field("next", finding.advice)


def _remark(remark: Remark) -> Iterator[str]:
    yield _line(Status.NOTE, remark.kind, remark.summary)
    yield _field("hosts", fold(remark.hosts))
    if remark.advice:
        yield _field("next", remark.advice)


def _topics(audit: Audit) -> digest.Topics:
    colours = {"error": "red", "failed": "red", "waived": COLOURS[Status.SKIPPED]}
    colours |= {status.value: colour for status, colour in COLOURS.items()}
    return {_title(label, colours[label], check): causes for (label, check), causes in problems_in(audit).items()}


def _days(times: Iterable[float | None]) -> str:
    days = sorted({when[:10] for time in times if (when := moment(time))})
    return " to ".join(dict.fromkeys(days[:1] + days[-1:]))


def _title(word: str, colour: str, subject: str) -> str:
    return f"{_label(word, colour)} {_bold(subject)}"


def _line(status: Status, check: str, summary: str) -> str:
    return f"{_title(status, COLOURS[status], check)}: {printable(summary)}"


def _label(word: str, colour: str) -> str:
    return style(f"{word:<8}", fg=colour, bold=True)


def _field(name: str, text: str) -> str:
    return f"{'':<9}{style(f'{name}:'.ljust(6), dim=True)} {printable(text)}"


def _bold(text: str) -> str:
    return style(printable(text), bold=True)
