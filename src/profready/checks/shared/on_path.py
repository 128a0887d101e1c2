"""The verdict that the nsys and ncu checks share: the right one is on everyone's PATH, and on sudo's."""

from msgspec.structs import replace

from profready.checks.shared import our_link, secure_path, sources
from profready.checks.shared.machine import Machine
from profready.checks.shared.our_link import BIN
from profready.checks.shared.profilers import best_installed, cuda_of, on_path, suitability
from profready.model.evidence import Evidence
from profready.model.finding import Finding, Status
from profready.model.step import Fix, State, Step
from profready.nvidia import fit
from profready.nvidia.fit import Level
from profready.nvidia.releases import Tool
from profready.nvidia.tools import Profiler, is_crashed_by_lavapipe
from profready.resources import installs, packages
from profready.resources.alternatives import alternatives_evidence
from profready.resources.files import OUR_FOLDER, Absent, Folder, parents
from profready.resources.installs import TOOLS_FOLDER, Joined
from profready.resources.packages import Packaged

_MOST_REFUSALS = 3


def evidence(tool: Tool) -> Evidence:
    link = f"{BIN}/{tool}"
    shared = secure_path.EVIDENCE | installs.EVIDENCE | packages.EVIDENCE
    return shared | alternatives_evidence(tool) | Evidence(stat=parents(link), links=(link,))


def judge(machine: Machine, tool: Tool) -> Finding:
    if danger := our_link.reached_by_rule(machine, tool):
        return danger
    withdrawal = our_link.unsafe(machine, tool)
    if not _is_wanted(machine, tool):
        return withdrawal or Finding(Status.SKIPPED, f"no NVIDIA GPU and no {tool}")
    if not withdrawal:
        return _mended(machine, tool, _as_it_is(machine, tool))
    replacement = _mended(machine, tool, replace(withdrawal, status=Status.MANUAL, steps=()))
    if replacement.status is not Status.DRIFT:
        return withdrawal
    # A package gives the name a new meaning only afterwards, if it can be had at all.
    is_packaged = any(isinstance(step.after, Packaged) for step in replacement.steps)
    return replace(replacement, steps=(*withdrawal.steps, *replacement.steps)) if is_packaged else replacement


def _mended(machine: Machine, tool: Tool, finding: Finding) -> Finding:
    if finding.status is Status.OK:
        return finding
    best = best_installed(machine, tool)
    may_do = finding.status is Status.NOTE
    level = suitability(machine, best).level if best else Level.DOUBTFUL if may_do else Level.WRONG
    source, refusals = sources.find(machine, tool, level) if level is not Level.RIGHT else (None, [])
    if source:
        fixed = _install(machine, tool, source, finding if best or may_do else _none_suits(machine, tool, finding))
    elif may_do and level is not Level.RIGHT:
        return finding
    elif best:
        fixed = _point_at(machine, best, finding)
    else:
        return _without_source(machine, tool, _none_suits(machine, tool, finding), refusals)
    return replace(fixed, status=Status.NOTE) if may_do and fixed.status is Status.MANUAL else fixed


def follows(fix: Fix, installed: set[str]) -> bool:
    """A package may have to be linked or joined once it is there. A second install waits for a plan that shows it."""
    return fix.check in installed and all(isinstance(tool, Joined) for tool in installs.added_by(fix))


def leftovers(machine: Machine, tool: Tool) -> tuple[Step, ...]:
    return machine.steps(*installs.stray_archives(machine.snapshot, tool))


def owned(machine: Machine, tool: Tool) -> list[State]:
    link = [Absent(f"{BIN}/{tool}")] if machine.is_our_link(f"{BIN}/{tool}") else []
    return [*link, *installs.gone(machine.snapshot, tool), Absent(TOOLS_FOLDER), Absent(OUR_FOLDER)]


def _is_wanted(machine: Machine, tool: Tool) -> bool:
    """A desk that only opens one tool's reports does not lack the other."""
    policy = machine.policy
    if machine.platform.has_gpu or policy.new_node or policy.install or policy.packages or policy.pin(tool):
        return True
    return any(p.tool == tool and (p.version or not p.ran) for p in machine.tools.profilers.values())


def _as_it_is(machine: Machine, tool: Tool) -> Finding:
    """Judges what users get and what sudo gets. Whether a MANUAL here can be mended is decided later."""
    tools, path = machine.tools, on_path(machine, tool)
    if path is None:
        return Finding(Status.MANUAL, f"{tool} is not on users' PATH", cause="tool-not-on-path")
    found = [(path, ""), *((program, " under sudo") for program in _under_sudo(machine, tool))]
    if plain := on_path(machine, tool, login=False):
        found.append((plain, " outside a login shell"))
    verdicts = [(suitability(machine, tools.behind(program)), program, under) for program, under in found]
    verdict, program, under = min(verdicts, key=lambda each: each[0].level)
    name = " ".join(filter(None, [tool, tools.behind(program).version]))
    if verdict.level is Level.RIGHT:
        return Finding(Status.OK, name, program)
    if verdict.level is Level.DOUBTFUL:
        summary = f"{name}{under} may do, but {verdict.reason}"
        return Finding(Status.NOTE, summary, program, _wanted(machine, tool), cause=verdict.cause)
    return Finding(Status.MANUAL, f"{name}{under} will not do: {verdict.reason}", program, cause=verdict.cause)


def _sudo_folders(machine: Machine) -> list[tuple[str, ...]]:
    """Our own links at the end are sudo-path's concern."""
    paths = secure_path.folders_past_launchers(machine.sudoers)
    return [tuple(folder for folder in folders if folder != secure_path.LAST) for folders in paths]


def _under_sudo(machine: Machine, tool: Tool) -> list[str]:
    if not machine.snapshot.is_root:
        return []
    return [path for folders in _sudo_folders(machine) if (path := machine.tools.which(folders, tool))]


def _wanted(machine: Machine, tool: Tool) -> str:
    return fit.wanted(tool, machine.platform, machine.releases, cuda_of(machine), machine.policy.pin(tool)).origin


def _none_suits(machine: Machine, tool: Tool, finding: Finding) -> Finding:
    tools = machine.tools
    others = [p for p in tools.profilers.values() if p.tool == tool and tools.behind(p.path) == p]
    for other in others:
        if not other.ran and (closed := tools.barrier(other.path)):
            summary = f"{finding.summary}; users cannot run {other.path}, because {closed} is closed to them"
            advice = "Open that install to them (chmod -R go+rX), and apply again."
            return replace(finding, summary=summary, source=closed, advice=advice)
    if finding.source is None and others:
        verdict, other = max(((suitability(machine, p), p) for p in others), key=lambda each: each[0].level)
        if verdict.level > Level.WRONG and (weakness := tools.why_not_for_root(other.path)):
            summary = f"{finding.summary}, and {other.path} is not safe to put there: {weakness}"
            advice = "Let only root write that install (chown -R root: and chmod -R go-w), and apply again."
            return replace(finding, summary=summary, source=other.path, advice=advice)
        summary = f"the installed {' '.join(filter(None, [tool, other.version]))} will not do: {verdict.reason}"
        finding = replace(finding, summary=summary, source=other.path, cause=verdict.cause or finding.cause)
    elif finding.source is None:
        finding = replace(finding, summary=f"{tool} is not installed")
    return replace(finding, advice=_wanted(machine, tool))


def _without_source(machine: Machine, tool: Tool, finding: Finding, refusals: list[str]) -> Finding:
    if refusals:
        more = [f"and {len(refusals) - _MOST_REFUSALS} more"] * (len(refusals) > _MOST_REFUSALS)
        return replace(finding, summary="; ".join([finding.summary, *refusals[:_MOST_REFUSALS], *more]))
    if finding.advice != _wanted(machine, tool):
        return finding
    may_install = not (machine.policy.install or machine.platform.kind == "drive")
    ways = "set profready_install=true, or " * may_install + "put it in a folder that profready_packages names"
    return replace(finding, advice=f"{finding.advice} To have it installed, {ways}.")


def _point_at(machine: Machine, best: Profiler, finding: Finding) -> Finding:
    verdict = suitability(machine, best)
    choice = f"the right one is {best.path}"
    if verdict.level is not Level.RIGHT:
        choice = f"the best one here is {best.path}, though {verdict.reason}"
    finding = replace(finding, summary=f"{finding.summary}; {choice}")
    if blocked := _blocked(machine, best.tool, verdict.level, finding):
        return blocked
    return replace(
        finding,
        status=Status.DRIFT,
        advice=None,
        steps=machine.steps(*our_link.pointing_at(machine, best.tool, best.path)),
    )


def _install(machine: Machine, tool: Tool, source: sources.Source, finding: Finding) -> Finding:
    """What depends on the new tool follows once it is there, and the plan says so."""
    state = source.state
    steps: tuple[Step, ...]
    finding = replace(finding, summary=f"{finding.summary}; {tool} {source.versions[0]} can be installed")
    if isinstance(state, Packaged):
        places, steps = [f"/usr/bin/{tool}"], (Step(replace(state, present=False), state),)
        then = [f"{tool} is put on users' PATH and on sudo's"]
    else:
        places, steps = (
            [state.program],
            machine.steps(Folder(TOOLS_FOLDER), state, *our_link.pointing_at(machine, tool, state.program)),
        )
        then = [f"{tool} is put on sudo's PATH, if sudo does not search {BIN}"]
        if unsafe := secure_path.unsafe_folder(machine, TOOLS_FOLDER):
            return _but(finding, unsafe)
    if danger := secure_path.limited_rule(machine, places, f"{tool} cannot be installed"):
        return _but(finding, danger)
    if blocked := _blocked(machine, tool, source.level, finding):
        return blocked
    if tool == "nsys" and machine.policy.lavapipe == "auto":
        affected = any(map(is_crashed_by_lavapipe, source.versions))
        if affected:
            then.append("lavapipe is hidden, if it is there and can crash this nsys")
    return replace(finding, status=Status.DRIFT, advice=None, steps=steps, remark=f"Then {', and '.join(then)}.")


def _blocked(machine: Machine, tool: Tool, level: Level, finding: Finding) -> Finding | None:
    """Why a profiler of this level cannot be given the name in /usr/local/bin."""
    link = f"{BIN}/{tool}"
    if not our_link.pointing_at(machine, tool, link):
        advice = f"Move it away, and apply again: profready replaces no one else's {tool}."
        return _but(finding, Finding(Status.MANUAL, f"{link} is in the way", link, advice))
    obstacle = _outranked(machine, tool, level) or secure_path.unsafe_folder(machine, BIN)
    if not obstacle and link not in machine.tools.programs:
        consequence = f"{tool} cannot go in {BIN}"
        obstacle = secure_path.limited_rule(machine, [link], consequence)
        obstacle = obstacle or secure_path.unreadable_rules(machine, consequence)
    return _but(finding, obstacle) if obstacle else None


def _but(finding: Finding, obstacle: Finding) -> Finding:
    return replace(obstacle, summary=f"{finding.summary}; but {obstacle.summary}", cause=finding.cause)


def _outranked(machine: Machine, tool: Tool, level: Level) -> Finding | None:
    """Why a link in /usr/local/bin would not settle it."""
    tools = machine.tools
    origins = {entry.folder: entry.source for entry in machine.login.path}
    if BIN not in origins:
        return Finding(Status.MANUAL, f"{BIN} is not on users' PATH", list(origins.values())[-1], "Put it back there.")
    if closed := tools.barrier(BIN):
        return Finding(Status.MANUAL, f"users cannot enter {closed}", closed, "Run chmod o+rx on it, and apply again.")
    plain = {entry.folder: entry.source for entry in machine.login.plain_path}
    for folders in [tuple(origins), tuple(plain), *_sudo_folders(machine)]:
        first = tools.which(folders[: folders.index(BIN)] if BIN in folders else folders, tool)
        if first and suitability(machine, tools.behind(first)).level < level:
            folder = first.rpartition("/")[0]
            advice = f"Put {folder} after {BIN} on that path, or remove {first}."
            source = (plain | origins).get(folder) or first
            return Finding(Status.MANUAL, f"{first} is found before {BIN}", source, advice)
    current = on_path(machine, tool)
    if current and tools.behind(current).ran and not tools.behind(current).version:
        advice = f"Rename it, or call NVIDIA's {tool} by its full path."
        return Finding(Status.MANUAL, f"a link would shadow {current}", current, advice)
    return None
