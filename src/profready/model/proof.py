"""What really came back from the profilers on a host."""

from enum import StrEnum

from msgspec import Struct

from profready.model.finding import Exit


class ProofStatus(StrEnum):
    """The worst first."""

    UNKNOWN = "unknown"
    FAILED = "failed"
    PASSED = "passed"
    SKIPPED = "skipped"

    @property
    def exit(self) -> Exit:
        return {ProofStatus.UNKNOWN: Exit.TROUBLE, ProofStatus.FAILED: Exit.NOT_READY}.get(self, Exit.READY)


class Reason(Struct, frozen=True):
    """One of `explain`'s causes."""

    id: str
    summary: str
    advice: str
    finding: str | None = None  # what the host's audit says, where it bears the cause out


class Proof(Struct, frozen=True):
    capability: str
    status: ProofStatus
    summary: str
    detail: str | None = None  # what is particular to this run: a count, or the line that names the failure
    tool: str | None = None
    causes: tuple[Reason, ...] = ()
    output: str | None = None  # of a failure


class Verification(Struct, frozen=True):
    name: str
    error: str | None = None
    user: str | None = None
    note: str | None = None
    results: tuple[Proof, ...] = ()

    @property
    def exit(self) -> Exit:
        return Exit.TROUBLE if self.error else max(proof.status.exit for proof in self.results)
