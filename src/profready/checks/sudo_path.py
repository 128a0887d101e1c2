"""sudo-path: `sudo nsys`, `sudo ncu` and a shared conda's `sudo python` are found."""

from profready.checks.shared import our_link, secure_path
from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.checks.shared.profilers import to_use
from profready.checks.shared.secure_path import DROP_IN, LAST
from profready.model.evidence import Evidence
from profready.model.finding import Finding, Status
from profready.model.step import Fix, State
from profready.model.text import listed
from profready.nvidia.tools import TOOLS
from profready.resources.files import Absent, Link

_CONDA_PROGRAMS = ("python", "conda")
_NAMES = (*TOOLS, *_CONDA_PROGRAMS)


def judge(machine: Machine) -> Finding:
    if not secure_path.has_sudo(machine):
        return secure_path.NO_SUDO
    tools = machine.tools
    offered = _profilers(machine) | _conda_programs(machine)
    safe = {name: path for name, path in offered.items() if not tools.why_not_for_root(path)}
    missing = [name for name in safe if not _is_found(machine, name, safe[name])]
    dangers = {link: why for name in _NAMES if (why := _danger_of(machine, link := f"{LAST}/{name}"))}
    outdated = machine.snapshot.node(DROP_IN) and not secure_path.is_up_to_date(machine)
    obstacle = secure_path.obstacle(machine)
    if missing or outdated:
        finding = obstacle or _mend(machine, {name: safe[name] for name in missing})
    elif not secure_path.site_settings(machine):
        finding = Finding(Status.OK, "sudo keeps the caller's PATH")
    else:
        finding = _remarks(machine, offered, safe)
    if not dangers:
        return finding
    replaced = {step.after.key for step in finding.steps}
    withdrawals = machine.steps(*(Absent(link) for link in dangers if link not in replaced))
    link, why = next(iter(dangers.items()))
    return Finding(Status.DRIFT, why, link, steps=(*withdrawals, *finding.steps))


def _danger_of(machine: Machine, link: str) -> str | None:
    """A link that is there is judged as a new one would be."""
    if not machine.snapshot.node(link):
        return None
    if why := machine.tools.why_not_for_root(link):
        return f"{link} is no longer safe for root to run: {why}"
    rule = secure_path.limited_rule(machine, [link], f"our link {link} is a way to root")
    return rule.summary if rule else None


def _profilers(machine: Machine) -> dict[str, str]:
    return {tool: profiler.path for tool in TOOLS if (profiler := to_use(machine, tool))}


def _conda_programs(machine: Machine) -> dict[str, str]:
    """Of the first shared conda that is safe, or else of the first."""
    tools = machine.tools
    named = (machine.policy.conda or "").rstrip("/")
    condas = [conda for conda in tools.condas if named in ("", conda)]
    prefix = min(condas, key=lambda prefix: _is_unsafe(machine, f"{prefix}/bin/python"), default=None)
    return {name: path for name in _CONDA_PROGRAMS if (path := f"{prefix}/bin/{name}") in tools.programs}


def _is_unsafe(machine: Machine, path: str) -> bool:
    return path in machine.tools.programs and machine.tools.weakness(path) is not None


def _is_found(machine: Machine, name: str, wanted: str) -> bool:
    """Which version the site's own folders give is the nsys and ncu checks' concern; our link is ours to keep up."""
    tools, link = machine.tools, f"{LAST}/{name}"
    for folders in secure_path.folders_past_launchers(machine.sudoers):
        if name in TOOLS and our_link.reached_by_rule(machine, name):  # that one is about to go
            folders = tuple(folder for folder in folders if folder != our_link.BIN)
        found = tools.which(folders, name)
        if found is None or (found == link and tools.real(link) != tools.real(wanted)):
            return False
    return True


def _mend(machine: Machine, missing: dict[str, str]) -> Finding:
    links = [Link(f"{LAST}/{name}", path) for name, path in missing.items()]
    problems = [f"sudo does not find {listed(list(missing))}"] if missing else []
    if machine.snapshot.node(DROP_IN) and not secure_path.is_up_to_date(machine):
        problems.append(secure_path.what_is_outdated(machine))
    summary = "; ".join(problems)
    if danger := secure_path.limited_rule(machine, [link.path for link in links], f"{summary}, and must not"):
        return danger
    source = secure_path.site_settings(machine)[0].source
    *folders, drop_in = secure_path.wanted(machine)
    steps = machine.steps(*folders, *links, drop_in)
    return Finding(Status.DRIFT, summary, source, cause="sudo-path" if missing else None, steps=steps)


def _remarks(machine: Machine, offered: dict[str, str], safe: dict[str, str]) -> Finding:
    tools, conda = machine.tools, machine.policy.conda
    folders = secure_path.folders_past_launchers(machine.sudoers)[0]
    found = {name: path for name in _NAMES if (path := tools.which(folders, name))}
    advice = "Let only root write there (chown -R root: and chmod -R go-w), and apply again."
    for name, path in (offered | found).items():
        if weakness := tools.weakness(path) if name in found else tools.why_not_for_root(path):
            if name in found:
                return Finding(Status.MANUAL, f"sudo runs {path} as root, though {weakness}", path, advice)
            status = Status.MANUAL if name in TOOLS or conda else Status.NOTE
            return Finding(status, f"{name} is kept from sudo, because {weakness}", path, advice, cause="sudo-path")
    if conda and conda.rstrip("/") not in tools.condas:
        advice = "Correct profready_conda: it is the folder that holds conda-meta."
        return Finding(Status.MANUAL, f"there is no conda at {conda}", advice=advice)
    if not safe:
        return Finding(Status.SKIPPED, "no usable profiler or shared conda for sudo to find")
    return Finding(Status.OK, f"sudo finds {listed(list(safe))}")


def follows(fix: Fix, installed: set[str]) -> bool:
    links = {step.after.path for step in fix.steps if step.changes and isinstance(step.after, Link)}
    return links <= {f"{LAST}/{tool}" for tool in installed}


def owned(machine: Machine) -> list[State]:
    links = filter(machine.is_our_link, (f"{LAST}/{name}" for name in _NAMES))
    return [*map(Absent, links), *secure_path.owned()]


CHECK = Check(
    id="sudo-path",
    order=60,
    holds="`sudo nsys`, `sudo ncu` and, with a root-owned shared conda, `sudo python` are found",
    rationale="sudo searches its own secure_path, not the caller's PATH, and says `sudo: ncu: command not found`.",
    evidence=secure_path.EVIDENCE
    | Evidence(links=(*(f"{LAST}/{name}" for name in _NAMES), *(f"{our_link.BIN}/{tool}" for tool in TOOLS))),
    judge=judge,
    follows=follows,
    owned=owned,
)
