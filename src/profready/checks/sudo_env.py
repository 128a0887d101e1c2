"""sudo-env: under `sudo nsys` and `sudo ncu`, python is the caller's own.

A launcher comes first on secure_path, and sudo hands it alone the caller's CONDA_PREFIX and VIRTUAL_ENV. It puts
root-owned stand-ins for python on the profiler's PATH, so root never searches a user's folder.
"""

from profready.checks.shared import profiler_settings, secure_path
from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.checks.shared.secure_path import CACHE_VARIABLES, DROP_IN, FIRST, LAUNCHERS, PROGRAM_VARIABLES
from profready.model.evidence import Evidence
from profready.model.finding import Finding, Status
from profready.model.text import listed
from profready.nvidia.tools import TOOLS
from profready.resources.files import OUR_FOLDER, Absent, File, Link, parents, writes

STAND_INS = f"{OUR_FOLDER}/env"
_LAUNCH = f"{STAND_INS}/launch.sh"
_PYTHONS = (f"{STAND_INS}/python", f"{STAND_INS}/python3")
_MOUNTS = "/proc/mounts"
_STAYS_OFF = "`sudo nsys` and `sudo ncu` do not get the caller's env"


def judge(machine: Machine) -> Finding:
    if not secure_path.has_sudo(machine):
        return secure_path.NO_SUDO
    obstacle = secure_path.obstacle(machine) or secure_path.unsafe_folder(machine, STAND_INS)
    obstacle = obstacle or _noexec(machine) or _other_path(machine) or _danger(machine) or _cancelled_setting(machine)
    if obstacle:
        installed = [Absent(path) for path in (*LAUNCHERS, *_PYTHONS) if machine.snapshot.node(path)]
        if installed and obstacle.status is not Status.NOTE and not machine.sudoers.errors:
            steps = (*machine.steps(*installed), *obstacle.steps)
            return Finding(Status.DRIFT, obstacle.summary, obstacle.source, steps=steps)
        return obstacle
    if not (machine.tools.profilers or machine.policy.install or machine.policy.packages or machine.policy.new_node):
        return Finding(Status.SKIPPED, "no profiler is installed")

    steps = machine.steps(
        File(f"{STAND_INS}/python", machine.render("python.sh"), 0o755),
        Link(f"{STAND_INS}/python3", "python"),
        File(
            _LAUNCH,
            machine.render("launch.sh", stand_ins=STAND_INS, variables=PROGRAM_VARIABLES, caches=CACHE_VARIABLES),
        ),
        *(File(f"{FIRST}/{t}", machine.render("launcher.sh", tool=t, launch=_LAUNCH), 0o755) for t in TOOLS),
    )
    found = [f"`sudo {tool}`" for tool in TOOLS if _is_under_sudo(machine, tool)]
    if secure_path.is_up_to_date(machine) and not any(step.changes for step in steps):
        if group := machine.sudoers.exempt_group:
            summary = f"sudo keeps the PATH of the group {group} for every command, and with it their env and tools"
            return Finding(Status.NOTE, summary, advice="Remove exempt_group from sudoers to end that.")
        if not found:
            return Finding(Status.SKIPPED, "sudo finds no profiler; the launchers are ready for one")
        verb = "gets" if len(found) == 1 else "get"
        return Finding(Status.OK, f"{listed(found)} {verb} the caller's conda env or venv, GPU and caches", DROP_IN)
    summary = "a profiler under sudo loses the caller's conda env or venv, GPU and caches"
    if machine.snapshot.node(DROP_IN) and not any(step.changes for step in steps):
        summary = secure_path.what_is_outdated(machine)
    return Finding(
        Status.DRIFT,
        summary,
        secure_path.site_settings(machine)[0].source,
        cause="sudo-env",
        steps=machine.steps(*(step.after for step in steps), *secure_path.wanted(machine)),
    )


def _is_under_sudo(machine: Machine, tool: str) -> bool:
    return any(machine.tools.which(folders, tool) for folders in secure_path.folders_past_launchers(machine.sudoers))


def _cancelled_setting(machine: Machine) -> Finding | None:
    """What the site has set for a profiler, and the drop-in cannot give to its launcher."""
    site = secure_path.site_sudoers(machine)
    advice = "Name the launchers in that line too, or waive this check with profready_skip."
    for launcher in LAUNCHERS:
        lost = (
            each for each in profiler_settings.lost(machine, site, launcher) if not profiler_settings.can_carry(each)
        )
        for setting in (*lost, *profiler_settings.gained(machine, site, launcher)):
            summary = f"{_STAYS_OFF}: {launcher} would not follow `Defaults{setting.default.scope} {setting.text}`"
            return Finding(Status.MANUAL, summary, setting.source, advice)
        covered = {rule.who for rule in site.tagged_rules(launcher)}
        for path in profiler_settings.names_of(machine, site, launcher.rpartition("/")[2]):
            for rule in (rule for rule in site.tagged_rules(path) if rule.who not in covered):
                summary = f"{_STAYS_OFF}: {secure_path.described(rule)} with tags, which {launcher} would lack"
                return Finding(Status.MANUAL, summary, rule.source, advice)
    return None


def _noexec(machine: Machine) -> Finding | None:
    """A launcher that cannot start would break a `sudo nsys` that works."""
    if machine.sudoers.forbids_exec:
        advice = (
            "No profiler can start a program under sudo either. Limit `noexec` to the commands that it is meant for."
        )
        return Finding(Status.MANUAL, f"{_STAYS_OFF}: sudoers has `Defaults noexec`", advice=advice)
    rows = (line.split() for path, line in machine.snapshot.excerpts() if path == _MOUNTS)
    options = {row[1]: row[3].split(",") for row in rows if row[1] in parents(FIRST)}
    if options and "noexec" in options[mount := max(options, key=len)]:
        advice = "Mount it without noexec, or waive this check with profready_skip."
        return Finding(Status.MANUAL, f"{_STAYS_OFF}: {mount} is mounted noexec, so no launcher can run", advice=advice)
    return None


def _other_path(machine: Machine) -> Finding | None:
    """A launcher looks for its profiler along the PATH that it is given, which must be the one that was judged."""
    for launcher in LAUNCHERS:
        if setting := machine.sudoers.secure_path_of(launcher):
            summary = f"{_STAYS_OFF}: `Defaults{setting.scope}` would give a launcher another secure_path"
            advice = "Set secure_path for all commands alike, or leave the profilers out of that line, and apply again."
            return Finding(Status.MANUAL, summary, setting.source, advice)
    return None


def _danger(machine: Machine) -> Finding | None:
    """A launcher would widen a narrow rule for a profiler, or take `sudo nsys` out from under it."""
    tools = machine.tools
    known = [path for path in tools.programs if path.rpartition("/")[2] in TOOLS]
    paths = dict.fromkeys([*known, *tools.profilers, *(f"/usr/local/bin/{tool}" for tool in TOOLS), *LAUNCHERS])
    if finding := secure_path.limited_rule(machine, [*paths, *_PYTHONS], _STAYS_OFF) or secure_path.unreadable_rules(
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
    "GPU and caches, and plain `sudo python3` does not",
    rationale="sudo drops the caller's env, so the profiler says `Program not found: python` or torch is gone.",
    evidence=secure_path.EVIDENCE
    | writes(*LAUNCHERS, _LAUNCH, *_PYTHONS)
    | Evidence(excerpts=((_MOUNTS, "^[^ ]+ /usr/local(/lib)? "),)),
    judge=judge,
    owned=lambda _: [*map(Absent, (*LAUNCHERS, *_PYTHONS, _LAUNCH, STAND_INS)), *secure_path.owned()],
)
