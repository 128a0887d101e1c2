"""The profilers and other programs that the probe found, and who can change them."""

import re
from collections.abc import Iterable

from msgspec import Struct

from profready.model.evidence import Evidence, Section
from profready.model.files import Unread
from profready.model.policy import Policy
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.text import listed
from profready.nvidia.fit import Build
from profready.nvidia.releases import Tool, version_key
from profready.resources import login, ownership, sudoers

TOOLS: tuple[Tool, ...] = ("nsys", "ncu")
_BANNERS = {
    "nsys": re.compile(r"Nsight Systems version (\d+(?:\.\d+){1,2})"),
    "ncu": re.compile(r"Nsight Compute.*?Version (\d+(?:\.\d+){1,2})", re.DOTALL),
}
_ON_DRIVE = "/opt/nvidia/nsight_systems/nsys"  # where the GUI puts the bare target folder
_CANNOT_START = re.compile(r"error while loading shared|: version `.*' not found|\nexit 1(2[6-9]|[3-9]\d)$")


def _where_to_search(policy: Policy) -> list[str]:
    return [*login.arguments(), "\n".join(sudoers.GLOBS), (policy.conda or "").rstrip("/"), *policy.search_paths]


_SEARCH = Script.beside(__file__, "search.sh", login.READ)
_READ = Script.beside(__file__, "tools.sh", _SEARCH, sudoers.READ, ownership.READ, ownership.MENTIONS)
EVIDENCE = sudoers.EVIDENCE | Evidence(
    stat=login.FILES, sections=(Section("tools", _READ, "read_tools", _where_to_search),)
)


class Profiler(Struct, frozen=True):
    """A program called nsys or ncu, at its real path."""

    tool: Tool
    path: str
    beside: tuple[str, ...]  # the parts of an install that lie around it; none for a launcher script
    answer: str | None  # to --version, with "exit N" as its last line; None if it never gave one
    importer_answers: tuple[str | None, ...] = ()  # the same, of each QdstrmImporter beside it

    @property
    def version(self) -> str | None:
        banner = _BANNERS[self.tool].search(self.answer or "")
        return banner[1] if banner and self.ran else None

    @property
    def ran(self) -> bool:
        return (self.answer or "").endswith("\nexit 0")

    @property
    def complaint(self) -> str:
        return _first_line(self.answer or "")

    @property
    def is_install(self) -> bool:
        return bool(self.beside) or "/target-" in self.path or self.path == _ON_DRIVE

    @property
    def is_bundled(self) -> bool:
        """Nsight Compute carries an nsys of its own, which reports ncu's version."""
        return self.tool == "nsys" and "/host/target-" in self.path

    @property
    def target(self) -> str:
        """The name of the target folder that it lies in, if any."""
        folder = self.path.split("/")[-2]
        return folder if folder.startswith("target-") else ""

    @property
    def has_importer(self) -> bool:
        return any(part.endswith("/QdstrmImporter") for part in self.beside)

    @property
    def importer_complaint(self) -> str | None:
        """Why its importer does not start, as where a library that it needs is missing."""
        if None in self.importer_answers:
            raise Unread(f"there is no answer from the QdstrmImporter of {self.path}, so it may not start")
        answers = [answer for answer in self.importer_answers if answer]
        if answers and all(map(_CANNOT_START.search, answers)):
            return _first_line(answers[0]).rpartition("QdstrmImporter: ")[2]
        return None

    @property
    def builds(self) -> list[Build]:
        """One for each target that it holds."""
        if self.version is None:
            return []
        if self.tool == "ncu":
            targets = [part.split("/")[-2] for part in self.beside if part.endswith("/ncu")]
            return [Build("ncu", self.version, target) for target in targets or [""]]
        return [Build("nsys", self.version, self.target, highest_cupti(self.beside))]


def _first_line(answer: str) -> str:
    return answer.strip().partition("\n")[0][:300]


def is_crashed_by_lavapipe(nsys_version: str) -> bool:
    return version_key(nsys_version)[:2] <= (2022, 1)


def highest_cupti(paths: Iterable[str]) -> str | None:
    versions = (found[1] for path in paths if (found := re.search(r"/libcupti\.so\.(\d+\.\d+)", path)))
    return max(versions, key=version_key, default=None)


class Tools:
    """A place that did not answer in time, such as a dead mount, costs only the questions that depend on it."""

    def __init__(self, snapshot: Snapshot) -> None:
        snapshot.require("tools", "looking for the profilers")
        self._snapshot = snapshot
        self._ownership = ownership.Ownership(snapshot)
        self.real, self.barrier = self._ownership.real, self._ownership.barrier
        # One that was found after the search had been given up was never looked at.
        self.programs = sorted(filter(self._ownership.knows, snapshot.outputs("program")))
        by_real_path = {
            self.real(program): tool for program in self.programs for tool in TOOLS if program.endswith(f"/{tool}")
        }
        self.profilers = {
            path: self._profiler(by_real_path[path], path)
            for path in sorted(snapshot.outputs("profiler"))
            if path in by_real_path
        }
        # By the real path of an nsys that does not find it.
        self.stray_importers = {
            nsys.path: importer.text
            for program, importer in snapshot.outputs("importer").items()
            if program in self.programs and (nsys := self.profilers.get(self.real(program))) and not nsys.has_importer
        }

    def _profiler(self, tool: Tool, path: str) -> Profiler:
        answers = {program: output.text for program, output in self._snapshot.outputs("version").items()}
        beside = tuple(self._snapshot.lines("profiler", path))
        importers = tuple(answers.get(part) for part in beside if part.endswith("/QdstrmImporter"))
        return Profiler(tool, path, beside, answers.get(path), importers)

    @property
    def condas(self) -> list[str]:
        self._require_finished("conda", "a shared conda")
        return sorted(self._snapshot.outputs("conda"))

    def require_whole_search(self) -> None:
        """For a verdict that rests on there being no other profiler."""
        self._require_finished("place", "profilers")

    def _require_finished(self, kind: str, what: str) -> None:
        if places := self._snapshot.unfinished(kind):
            raise self._snapshot.timed_out(f"looking for {what} in {listed(places)}")

    def which(self, folders: Iterable[str], name: str) -> str | None:
        """As a shell or sudo looks a program up."""
        for folder in (folder.rstrip("/") for folder in folders if folder.startswith("/")):
            if f"{folder}/{name}" in self.programs:
                return f"{folder}/{name}"
            if not self._ownership.knows(folder) and self._snapshot.unfinished("place"):
                raise self._snapshot.timed_out(f"looking for {name} in {folder}")
        return None

    def is_hidden(self, program: str) -> bool:
        """Whether a closed folder keeps users from this name, whatever they may do with the program behind it."""
        return self.barrier(program) != self.barrier(self.real(program))

    def behind(self, path: str) -> Profiler:
        """The profiler that this program starts: itself, or for a launcher script the install of its version."""
        profiler = self.profilers.get(self.real(path))
        if profiler is None:
            raise Unread(f"cannot tell where {path} leads")
        if profiler.is_install or profiler.version is None:
            return profiler
        same = (p for p in self.profilers.values() if (p.tool, p.version) == (profiler.tool, profiler.version))
        return next((install for install in same if install.is_install), profiler)

    def why_not_for_root(self, path: str) -> str | None:
        """Why this program is not shown to be safe for root to run. Only one that is may be linked."""
        if path not in self.programs and path not in self.profilers:
            return f"{path} leads to no program"
        if weakness := self.weakness(path):
            return weakness
        profiler = self.profilers.get(self.real(path))
        if profiler and not profiler.is_install:
            return f"{profiler.path} is no part of an install, so what it starts cannot be checked"
        in_condas = (f"{conda}/bin/{path.rpartition('/')[2]}" for conda in self._snapshot.outputs("conda"))
        if not profiler and not any(each in self.programs and self.real(each) == self.real(path) for each in in_condas):
            self._require_finished("conda", "a shared conda")
            return f"{self.real(path)} is no part of a conda, so what it loads cannot be checked"
        return None

    def weakness(self, path: str) -> str | None:
        """How someone other than root could change what this path runs; None if no one can."""
        weakness = self._ownership.weakness(path)
        if weakness or self.real(path) not in self.profilers:
            return weakness
        return self._ownership.weakness(self.behind(path).path)
