"""Which of a host's profilers is in use, whether it suits the host, and which one would."""

import re

from profready.checks.shared.machine import Machine, remembered
from profready.model.files import Unread
from profready.nvidia import fit
from profready.nvidia.fit import Build, Fit, Level
from profready.nvidia.platform import LIBCUDA
from profready.nvidia.releases import Tool, version_key
from profready.nvidia.tools import Profiler


def cuda_of(machine: Machine) -> str | None:
    """The driver's CUDA version; on a new node, that of the driver which is installed and not yet loaded."""
    platform = machine.platform
    if machine.cuda or platform.driver or platform.kind != "server":
        return machine.cuda
    if not (platform.has_gpu or machine.policy.new_node):
        return None
    paths = " ".join(path for glob in LIBCUDA for path in machine.snapshot.glob(glob))
    return machine.releases.cuda_of(max(re.findall(r"\.so\.(\d{3,}[\d.]*)", paths), key=version_key, default=""))


def build_fit(machine: Machine, build: Build) -> Fit:
    return fit.judge(build, machine.platform, machine.releases, cuda_of(machine), machine.policy.pin(build.tool))


def on_path(machine: Machine, tool: Tool, login: bool = True) -> str | None:
    """What an ordinary user's shell finds."""
    tools = machine.tools
    found = (tools.which([entry.folder], tool) for entry in (machine.login.path if login else machine.login.plain_path))
    return next((program for program in found if program and not tools.is_hidden(program)), None)


def in_use(machine: Machine, tool: Tool) -> Profiler | None:
    path = on_path(machine, tool)
    return machine.tools.behind(path) if path else None


@remembered
def suitability(machine: Machine, profiler: Profiler) -> Fit:
    if profiler.answer is None:
        raise Unread(f"{profiler.path} did not answer --version in time")
    if not profiler.ran:
        if foreign := fit.foreign_fit(profiler.tool, fit.system_of(profiler.target), machine.platform):
            return foreign
        return Fit(Level.WRONG, f"it does not run for an ordinary user: {profiler.complaint}", "broken-wrapper")
    if profiler.version is None:
        return Fit(Level.WRONG, f"it is another program called {profiler.tool}", "tool-not-on-path")
    fits = [build_fit(machine, build) for build in profiler.builds]
    verdicts = [max(fits, key=lambda each: each.level), _completeness(machine, profiler)]
    return min(filter(None, verdicts), key=lambda each: each.level)


def _completeness(machine: Machine, profiler: Profiler) -> Fit | None:
    if profiler.is_bundled:
        return Fit(Level.DOUBTFUL, "it is the nsys inside Nsight Compute, which shows ncu's version and not its own")
    if profiler.tool == "nsys" and profiler.is_install and not profiler.has_importer:
        if machine.platform.is_board:
            # That is how the boards' own builds come.
            return None
        lack = "does not find its" if profiler.path in machine.tools.stray_importers else "has no"
        return Fit(Level.WRONG, f"it {lack} QdstrmImporter, so it leaves a .qdstrm and no report", "importer-missing")
    if not machine.platform.is_board and (complaint := profiler.importer_complaint):
        return Fit(
            Level.WRONG, f"its QdstrmImporter does not start, so it leaves no report: {complaint}", "importer-missing"
        )
    return None


@remembered
def best_installed(machine: Machine, tool: Tool) -> Profiler | None:
    """The best that runs, is complete, suits the host and is safe for root to run."""
    tools = machine.tools
    usable = {
        profiler: level
        for profiler in tools.profilers.values()
        if profiler.tool == tool and profiler.version and not profiler.is_bundled
        if tools.behind(profiler.path) == profiler and not tools.why_not_for_root(profiler.path)
        if (level := suitability(machine, profiler).level) > Level.WRONG
    }
    top = max(usable.values(), default=None)
    builds = {
        build: profiler for profiler, level in reversed(usable.items()) if level is top for build in profiler.builds
    }
    best = fit.best(builds, machine.platform, machine.releases, cuda_of(machine), machine.policy.pin(tool))
    if top is not Level.RIGHT:
        tools.require_whole_search()
    return builds[best] if best else None


def to_use(machine: Machine, tool: Tool) -> Profiler | None:
    """The one that users have, or will have once the host is fixed."""
    try:
        current = in_use(machine, tool)
    except Unread:  # a login that hangs is the profilers' own checks' concern
        return best_installed(machine, tool)
    if current and suitability(machine, current).level is Level.RIGHT:
        return current
    best = best_installed(machine, tool)
    if current and (best is None or suitability(machine, current).level >= suitability(machine, best).level):
        return current if current.version else None
    return best
