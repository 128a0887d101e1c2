"""The causes, and the ranking of those whose signs a text shows."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from profready.explain.patterns import Families, MessagePattern

LIKELY = 50
_NAMED = 80
_ABOUT_NSYS = re.compile(r"nsys|nsight.systems|gpu.metric|metric set|GPUs are|PCI\[", re.IGNORECASE)


@dataclass(frozen=True)
class Cause:
    id: str
    summary: str
    advice: str
    check: str | None
    """The audit's check that settles it."""
    line: str = ""
    """The line of the text that points to it."""
    weight: int = 0

    @property
    def likely(self) -> bool:
        return self.weight >= LIKELY


@dataclass(frozen=True)
class Sign:
    """Points to a cause when the text has a pattern of every list in `when`, and of none in `unless`."""

    cause: str
    weight: int
    when: list[str]
    unless: Sequence[str] = ()
    check: str | None = None


@dataclass(frozen=True)
class Signatures:
    causes: dict[str, Cause]
    signs: list[Sign]
    lists: dict[str, list[MessagePattern]]
    """A cause's own patterns are listed under its id."""
    boilerplate: list[MessagePattern]
    families: Families


@cache
def signatures() -> Signatures:
    data = tomllib.loads(Path(__file__).with_name("signatures.toml").read_text(encoding="utf-8"))
    causes, signs, lists = {}, [], data["lists"]
    for name, entry in data["causes"].items():
        causes[name] = Cause(name, entry["summary"], entry["advice"], entry.get("check"))
        if "patterns" in entry:
            lists[name] = entry["patterns"]
            signs.append(Sign(name, entry.get("weight", _NAMED), [name]))
        signs += [Sign(name, **hint) for hint in entry.get("hints", [])]
    families: dict[str, list[str]] = {}
    for name, text in data["families"].items():
        families[f"<{name}>"] = [phrase for choice in text.split("|") for phrase in families.get(choice, [choice])]
    patterns = {name: [MessagePattern(text, families) for text in texts] for name, texts in lists.items()}
    return Signatures(
        causes, signs, patterns, [MessagePattern(text, families) for text in data["boilerplate"]], families
    )


def suspect(cause_id: str, line: str, weight: int, check: str | None = None) -> Cause:
    cause = signatures().causes[cause_id]
    if cause.check == "nsys or ncu":
        check = "nsys" if _ABOUT_NSYS.search(line) else "ncu"
    return replace(cause, line=line, weight=weight, check=check or cause.check)


def suspects(seen: Mapping[str, str]) -> list[Cause]:
    """A cause for each sign that holds. `seen` maps each list of patterns that a text has to the line that has it."""
    return [
        suspect(sign.cause, seen[sign.when[0]], sign.weight, sign.check)
        for sign in signatures().signs
        if all(name in seen for name in sign.when) and not any(name in seen for name in sign.unless)
    ]


def rank(causes: Iterable[Cause]) -> list[Cause]:
    """Each cause once, at its greatest weight, the heaviest first."""
    best: dict[str, Cause] = {}
    for cause in sorted(causes, key=lambda cause: -cause.weight):
        best.setdefault(cause.id, cause)
    if any(cause.likely for cause in best.values()):
        best.pop("unknown", None)
    return list(best.values())
