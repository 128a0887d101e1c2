"""Names the causes of a profiler's error, and corrects its command line. It needs neither Linux nor a GPU."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from profready.explain.commands import Correction, Setting, correct
from profready.explain.reading import BLOCK
from profready.explain.scan import Scan, scan
from profready.explain.signatures import LIKELY, Cause, rank, suspect, suspects
from profready.explain.versions import Version

__all__ = ["Cause", "Explanation", "causes_of", "explain"]


@dataclass(frozen=True)
class Explanation:
    causes: list[Cause]
    corrections: list[Correction]


def causes_of(text: str) -> list[Cause]:
    """The likeliest cause first, and none where the text is no profiler set-up problem."""
    return explain(scan(text[start : start + BLOCK] for start in range(0, len(text), BLOCK))).causes


def explain(evidence: Scan, installed_version: Callable[[], Version | None] = lambda: None) -> Explanation:
    """`installed_version` is asked only about a command line, where the text names no version of nsys."""
    causes = suspects(evidence.seen)
    script_failed = any(cause.id == "script-as-target" for cause in causes)
    setting = Setting(
        version=cache(lambda: evidence.nsys_version or installed_version()),
        rejected_options=evidence.rejected_options,
        windows="windows-admin-required" in evidence.seen,
        scripts_may_run=not (script_failed or evidence.only_commands),
    )
    corrections = [correction for line in evidence.commands if (correction := correct(line, setting))]
    # What a profiler said outranks what a command line suggests.
    causes += [suspect(edit.cause, correction.given, LIKELY) for correction in corrections for edit in correction.edits]
    return Explanation(rank(causes), corrections)
