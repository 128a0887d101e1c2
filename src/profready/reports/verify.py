"""The report of `profready verify`: failures first, and one entry for all the hosts that share a result."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import msgspec
from click import style
from msgspec.structs import replace

from profready.model.finding import Exit
from profready.model.proof import Proof, ProofStatus, Verification
from profready.model.text import counted, listed, printable
from profready.reports.invocation import Invocation
from profready.reports.json import FORMAT, dumps
from profready.reports.names import fold

_COLOURS = {
    ProofStatus.UNKNOWN: "red",
    ProofStatus.FAILED: "red",
    ProofStatus.PASSED: "green",
    ProofStatus.SKIPPED: "bright_black",
}
_ENDINGS = {Exit.READY: "passed", Exit.NOT_READY: "failed", Exit.TROUBLE: "could not be verified"}
_NOTHING = "had nothing to verify"


def addressed(host: Verification, invocation: Invocation) -> Verification:
    """With the commands in its advice spelled out for this user."""

    def proof(old: Proof) -> Proof:
        return replace(old, causes=tuple(replace(c, advice=invocation.spelled_out(c.advice)) for c in old.causes))

    return replace(host, results=tuple(map(proof, host.results)))


def as_json(hosts: Sequence[Verification]) -> str:
    return dumps({"format": FORMAT, "hosts": msgspec.to_builtins(hosts)})


def as_text(hosts: Sequence[Verification], invocation: Invocation) -> str:
    headings: dict[str, list[str]] = defaultdict(list)
    results: dict[tuple[object, ...], dict[str, Proof]] = defaultdict(dict)
    for host in hosts:
        headings[host.error or f"profiled as {host.user}. {host.note or ''}".rstrip()].append(host.name)
        for proof in host.results:
            causes = tuple((cause.id, cause.finding) for cause in proof.causes)
            results[proof.status, proof.capability, proof.summary, causes][host.name] = proof
    entries = sorted(results.values(), key=lambda shared: list(ProofStatus).index(next(iter(shared.values())).status))
    blocks = [
        [f"{style(printable(fold(names)), bold=True)}: {printable(said)}" for said, names in headings.items()],
        [line for shared in entries for line in _entry(shared, len(hosts) == 1)],
        [_tally(hosts)],
    ]
    if any(host.exit is Exit.NOT_READY for host in hosts):
        blocks[-1].insert(0, f"For what stands in the way, and its fix, run: {printable(invocation.command('audit'))}")
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _entry(shared: dict[str, Proof], alone: bool) -> Iterator[str]:
    name, proof = next(iter(shared.items()))
    passed = proof.status is ProofStatus.PASSED
    label = style(f"{proof.status:<8}", fg=_COLOURS[proof.status], bold=True)
    summary = f"{proof.summary} ({proof.detail})" if passed and alone else proof.summary
    yield f"{label} {style(proof.capability, bold=True)}: {printable(summary)}"
    fields = {"hosts": None if alone else fold(shared)}
    if proof.detail and not passed:
        fields["said"] = proof.detail if len(shared) == 1 else f"{name}: {proof.detail}"
    if proof.causes:
        first, *others = proof.causes
        fields |= {"cause": first.summary, "audit": first.finding, "next": first.advice}
        fields["or"] = listed([cause.id for cause in others]) if not first.finding else None
    for field, text in fields.items():
        if text:
            yield f"{'':<9}{style(f'{field}:'.ljust(6), dim=True)} {printable(text)}"


def _tally(hosts: Sequence[Verification]) -> str:
    endings = Counter(
        _NOTHING if {proof.status for proof in host.results} == {ProofStatus.SKIPPED} else _ENDINGS[host.exit]
        for host in hosts
    )
    return listed([f"{counted(number, 'host')} {ending}" for ending, number in endings.items()]) + "."
