"""Puts together the one script that collects all that the checks need."""

import functools

from profready import checks
from profready.model import snapshot
from profready.model.evidence import Section
from profready.model.policy import Policy
from profready.model.script import Script, call, compact
from profready.resources import PROBING
from profready.resources.files import collection

IDENTIFY = Script.beside(__file__, "probe.sh", PROBING)


def script(check_ids: tuple[str, ...], policy: Policy) -> str:
    """It gives up sooner than the controller does, so that what it has found by then still arrives."""
    return _script(check_ids, arguments(check_ids, policy), max(1, policy.timeout * 3 // 4))


def arguments(check_ids: tuple[str, ...], policy: Policy) -> tuple[tuple[str, ...], ...]:
    """All that the policy tells the probe's sections."""
    return tuple(tuple(section.arguments(policy)) for section in sections(check_ids))


@functools.cache
def sections(check_ids: tuple[str, ...]) -> tuple[Section, ...]:
    evidence = checks.evidence_for(check_ids)
    return (*evidence.sections, *collection.sections(evidence))


@functools.lru_cache(maxsize=64)
def _script(check_ids: tuple[str, ...], given: tuple[tuple[str, ...], ...], seconds: int) -> str:
    parts = sections(check_ids)
    ordered = sorted(zip(parts, given, strict=True), key=lambda each: each[0].is_instant)
    calls = (
        call("at_once" if part.is_instant else "section", part.name, part.function, *words) for part, words in ordered
    )
    functions = compact(IDENTIFY, *(part.script for part in parts))
    main = f"collect() {{\n{call('identify', snapshot.FORMAT)}{''.join(calls)}}}\n"
    return call("env", "-i", "setsid", "sh", "-c", functions + main + call("probe", seconds, "collect"))
