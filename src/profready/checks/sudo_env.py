"""sudo-env: under `sudo nsys` and `sudo ncu`, python is the caller's own.

A launcher comes first on secure_path, and sudo hands it alone the caller's CONDA_PREFIX and VIRTUAL_ENV. It puts
root-owned stand-ins for python on the profiler's PATH, so root never searches a user's folder.
"""

from profready.checks.shared import secure_path
from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.checks.shared.secure_path import DROP_IN, FIRST
from profready.model.evidence import Evidence
from profready.model.finding import Finding, Status
from profready.nvidia.tools import TOOLS
from profready.resources.files import OUR_FOLDER, Absent, File, Link, parents, writes

STAND_INS = f"{OUR_FOLDER}/env"
_LAUNCH = f"{STAND_INS}/launch.sh"
_LAUNCHERS = [f"{FIRST}/{tool}" for tool in TOOLS]
_MOUNTS = "/proc/mounts"
_STAYS_OFF = "`sudo nsys` and `sudo ncu` do not get the caller's env"


def judge(machine: Machine) -> Finding:
    if not machine.sudoers.files:
        return secure_path.NO_SUDO
    obstacle = secure_path.obstacle(machine) or secure_path.unsafe_folder(machine, STAND_INS)
    obstacle = obstacle or _noexec(machine) or _other_path(machine) or _danger(machine)
    if obstacle:
        installed = [Absent(path) for path in _LAUNCHERS if machine.snapshot.node(path)]
        if installed and obstacle.status is not Status.NOTE and not machine.sudoers.errors:
            steps = (*machine.steps(*installed), *obstacle.steps)
            return Finding(Status.DRIFT, obstacle.summary, obstacle.source, steps=steps)
        return obstacle
    if not (machine.tools.profilers or machine.policy.install or machine.policy.packages or machine.policy.new_node):
        return Finding(Status.SKIPPED, "no profiler is installed")

    steps = machine.steps(
        File(f"{STAND_INS}/python", machine.render("python.sh"), 0o755),
        Link(f"{STAND_INS}/python3", "python"),
        File(_LAUNCH, machine.render("launch.sh", stand_ins=STAND_INS)),
        *(File(f"{FIRST}/{t}", machine.render("launcher.sh", tool=t, launch=_LAUNCH), 0o755) for t in TOOLS),
    )
    if secure_path.is_current(machine, machine.sudoers) and not any(step.changes for step in steps):
        if group := machine.sudoers.exempt_group:
            summary = f"sudo keeps the PATH of the group {group} for every command, and with it their env and tools"
            return Finding(Status.NOTE, summary, advice="Remove exempt_group from sudoers to end that.")
        return Finding(Status.OK, "`sudo nsys` and `sudo ncu` use the caller's conda env or venv", DROP_IN)
    return Finding(
        Status.DRIFT,
        "`sudo nsys` and `sudo ncu` lose the caller's conda env or venv",
        secure_path.site_settings(machine)[0].source,
        cause="sudo-env",
        steps=machine.steps(*(step.after for step in steps), *secure_path.wanted(machine)),
    )


def _noexec(machine: Machine) -> Finding | None:
    """A launcher that cannot start would break a `sudo nsys` that works."""
    rows = (line.split() for path, line in machine.snapshot.excerpts() if path == _MOUNTS)
    options = {row[1]: row[3].split(",") for row in rows if row[1] in parents(FIRST)}
    if options and "noexec" in options[mount := max(options, key=len)]:
        advice = "Mount it without noexec, or waive this check with profready_skip."
        return Finding(Status.MANUAL, f"{_STAYS_OFF}: {mount} is mounted noexec, so no launcher can run", advice=advice)
    return None


def _other_path(machine: Machine) -> Finding | None:
    """A launcher looks for its profiler along the PATH that it is given, which must be the one that was judged."""
    for launcher in _LAUNCHERS:
        if setting := machine.sudoers.secure_path_of(launcher):
            summary = f"{_STAYS_OFF}: `Defaults{setting.scope}` would give a launcher another secure_path"
            advice = "Set secure_path for all commands alike, or leave the profilers out of that line, and apply again."
            return Finding(Status.MANUAL, summary, setting.source, advice)
    return None


def _danger(machine: Machine) -> Finding | None:
    """A launcher would widen a narrow rule for a profiler, or take `sudo nsys` out from under it."""
    tools = machine.tools
    known = [path for path in tools.programs if path.rpartition("/")[2] in TOOLS]
    paths = dict.fromkeys([*known, *tools.profilers, *(f"/usr/local/bin/{tool}" for tool in TOOLS), *_LAUNCHERS])
    if finding := secure_path.limited_rule(machine, paths, _STAYS_OFF) or secure_path.unreadable_rules(
        machine, _STAYS_OFF
    ):
        return finding
    for path in paths:
        launcher = f"{FIRST}/{path.rpartition('/')[2]}"
        covered = {rule.who for rule in machine.sudoers.passwordless_rules(launcher)}
        for rule in machine.sudoers.passwordless_rules(path):
            if rule.who not in covered:
                summary = (
                    f"{_STAYS_OFF}: {secure_path.described(rule)} without a password, and a launcher would ask for one"
                )
                return Finding(Status.MANUAL, summary, rule.source, f"Add {launcher} to that rule, and apply again.")
    return None


CHECK = Check(
    id="sudo-env",
    order=70,
    holds="`sudo nsys profile python x.py` and `sudo ncu python x.py` use the caller's active conda env or venv, "
    "and plain `sudo python3` does not",
    rationale="sudo drops the caller's env, so the profiler says `Program not found: python` or torch is gone.",
    evidence=secure_path.EVIDENCE
    | writes(*_LAUNCHERS, _LAUNCH, f"{STAND_INS}/python", f"{STAND_INS}/python3")
    | Evidence(excerpts=((_MOUNTS, "^[^ ]+ /usr/local(/lib)? "),)),
    judge=judge,
)
