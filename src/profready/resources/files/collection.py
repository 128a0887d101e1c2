"""Turns the globs that checks name into sections of the probe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from profready.model.evidence import Evidence, Section
from profready.model.snapshot import matcher
from profready.resources.files import READ

# These are often mounts of their own, so each is read by itself, and a dead one hides no other files.
_AREAS = ("/usr/local", "/opt", "/tmp")


def sections(evidence: Evidence) -> Iterator[Section]:
    # A folder's own node shows where one that seems empty could not be read.
    folders = [glob.partition("*")[0].rpartition("/")[0] for glob in evidence.read if "*" in glob]
    read = _beyond(evidence.read, ())
    stat = _beyond([*evidence.stat, *folders], read)
    areas: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for glob in stat:
        areas[_area_of(glob)][0].append(glob)
    for glob in read:
        areas[_area_of(glob)][1].append(glob)
    if evidence.links:
        areas["links"][0].extend(evidence.links)
    for area, (listed, whole) in areas.items():
        yield _section(f"files {area}", "read_files", area, "\n".join(listed), "\n".join(whole))
    patterns = dict.fromkeys(pattern for _, pattern in evidence.excerpts)
    globs = dict.fromkeys(glob for glob, _ in evidence.excerpts)
    yield _section("excerpts", "read_excerpts", "|".join(patterns), "\n".join(globs))


def _section(name: str, function: str, *arguments: str) -> Section:
    return Section(name, READ, function, lambda _: arguments)


def _area_of(glob: str) -> str:
    return next((area for area in _AREAS if f"{glob}/".startswith(f"{area}/")), "system")


def _beyond(globs: Sequence[str], covered: Sequence[str]) -> list[str]:
    """Without those that are covered already, or by a wildcard among them."""
    matches = matcher("\n".join([*covered, *(glob for glob in globs if "*" in glob)]))
    return [glob for glob in dict.fromkeys(globs) if glob not in covered and ("*" in glob or not matches(glob))]
