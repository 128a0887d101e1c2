"""The one sudoers drop-in, which sudo-path and sudo-env share.

It puts a folder of launchers before the site's secure_path and a folder of links after it. Each check fills
its own folder, so either can be off or undone while the other works.
"""

from collections.abc import Iterable

from profready.checks.shared.machine import Machine, remembered
from profready.model.evidence import Evidence
from profready.model.finding import Finding, Status
from profready.model.step import State
from profready.resources import sudoers
from profready.resources.files import OUR_FOLDER, Absent, File, Folder, writes
from profready.resources.sudoers import Rule, SecurePath

DROP_IN = "/etc/sudoers.d/zz-profready"
FIRST = f"{OUR_FOLDER}/sudo-first"
LAST = f"{OUR_FOLDER}/sudo-last"
KEPT_VARIABLES = ("CONDA_PREFIX", "VIRTUAL_ENV")
NO_SUDO = Finding(Status.SKIPPED, "sudo is not set up here")
_DIRECTORY_CONFIGS = {"sss": ("/etc/sssd/sssd.conf", "/etc/sssd/conf.d/*.conf"), "ldap": ("/etc/sudo-ldap.conf",)}

EVIDENCE = writes(DROP_IN, FIRST, LAST) | Evidence(
    stat=tuple(path for paths in _DIRECTORY_CONFIGS.values() for path in paths),
    excerpts=(("/etc/nsswitch.conf", "^sudoers:"),),
)


def in_force(rules: sudoers.Sudoers) -> list[SecurePath]:
    """The last secure_path for everyone, if any, then the later ones for some; none where all keep their PATH."""
    last: dict[str, SecurePath] = {}
    for setting in rules.secure_paths:
        if not setting.scope:
            last.clear()
        last.pop(setting.scope, None)
        if not setting.scope.startswith("!") and (setting.scope or setting.folders):
            last[setting.scope] = setting
    return list(last.values()) if any(setting.folders for setting in last.values()) else []


@remembered
def site_settings(machine: Machine) -> list[SecurePath]:
    """What is in force without our drop-in."""
    if DROP_IN not in machine.sudoers.files:
        return in_force(machine.sudoers)
    return in_force(sudoers.load(machine.snapshot.with_file(DROP_IN, None)))


def is_current(machine: Machine, rules: sudoers.Sudoers) -> bool:
    """Whether these rules give the site's present secure_path with our folders around it."""
    in_effect = [(setting.scope, setting.folders) for setting in in_force(rules)]
    return in_effect == list(_extended(machine)) and all(
        rules.keeps(f"{FIRST}/{tool}", variable) for tool in ("nsys", "ncu") for variable in KEPT_VARIABLES
    )


def wanted(machine: Machine) -> list[State]:
    text = machine.render("sudoers", settings=_extended(machine), launchers=FIRST, variables=KEPT_VARIABLES)
    return [Folder(FIRST), Folder(LAST), File(DROP_IN, text, 0o440)]


@remembered
def obstacle(machine: Machine) -> Finding | None:
    """Why the drop-in cannot be used here. If it is in place all the same, the fix is to take it away."""
    problem = _problem(machine)
    if problem and machine.snapshot.node(DROP_IN) and not machine.sudoers.errors and _is_harmful(machine):
        summary = f"our copy of secure_path must go: without it, {problem.summary}"
        return Finding(Status.DRIFT, summary, problem.source, steps=machine.steps(Absent(DROP_IN)))
    return problem


def _is_harmful(machine: Machine) -> bool:
    return any(setting.source == DROP_IN for setting in in_force(machine.sudoers))


def _problem(machine: Machine) -> Finding | None:
    if errors := machine.sudoers.errors:
        advice = "Mend it with visudo; until then profready leaves sudo alone."
        return Finding(Status.MANUAL, f"sudoers has an error: {errors[0]}", errors[0].partition(":")[0], advice)
    settings = site_settings(machine)
    if not settings:
        advice = "Any command under sudo can come from a user's folder. Set secure_path to end that, then apply again."
        return Finding(Status.NOTE, "sudo keeps the caller's PATH, and with it their env and tools", advice=advice)
    for setting in settings:
        for folder in setting.folders or ():
            if weakness := machine.tools.weakness(folder) if folder.startswith("/") else "it is no absolute path":
                summary = f"secure_path holds {folder or 'an empty entry'}, a way to root: {weakness}"
                advice = (
                    "Let only root write there, or take it out of secure_path: "
                    "with profready, `sudo nsys` finds the caller's env without it."
                )
                return Finding(Status.MANUAL, summary, setting.source, advice)
    if finding := unsafe_folder(machine, FIRST) or unsafe_folder(machine, LAST):
        return finding
    if is_current(machine, machine.sudoers):
        return None
    after = sudoers.load(machine.snapshot.with_file(DROP_IN, wanted(machine)[-1].content()))
    if DROP_IN not in after.files:
        advice = "Add `#includedir /etc/sudoers.d` at its end with visudo, and apply again."
        return Finding(Status.MANUAL, "sudo does not read /etc/sudoers.d", after.files[0], advice)
    if not is_current(machine, after):
        later = after.files[after.files.index(DROP_IN) + 1 :]
        source = next((s.source for s in reversed(in_force(after)) if s.source != DROP_IN), (later or after.files)[0])
        advice = f"Move its Defaults lines to where sudo reads them before {DROP_IN}, and apply again."
        return Finding(Status.MANUAL, "secure_path or env_keep is set after our drop-in, and wins", source, advice)
    return None


def unsafe_folder(machine: Machine, folder: str) -> Finding | None:
    if weakness := machine.tools.weakness(folder):
        advice = "Let only root write there (chown root: and chmod go-w), and apply again."
        return Finding(Status.MANUAL, f"nothing for root to run may go in {folder}: {weakness}", advice=advice)
    return None


def limited_rule(machine: Machine, paths: Iterable[str], consequence: str) -> Finding | None:
    """A profiler or a Python starts any program, so a narrow sudo rule that reaches one is a full one."""
    for path in paths:
        for rule in machine.sudoers.limited_rules(path):
            advice = "Narrow or remove that rule, or waive this check with profready_skip."
            return Finding(
                Status.MANUAL, f"{consequence}: {described(rule)}, who is no full sudoer", rule.source, advice
            )
    return None


def unreadable_rules(machine: Machine, consequence: str) -> Finding | None:
    if (service := _directory_service(machine)) and not machine.policy.directory_sudoers_reviewed:
        advice = (
            "If no rule there gives a limited user nsys, ncu or all of /usr/local/bin, "
            "set profready_directory_sudoers_reviewed=true."
        )
        summary = f"{consequence}: sudo also takes rules from {service}, which profready cannot read"
        return Finding(Status.MANUAL, summary, "/etc/nsswitch.conf", advice)
    return None


def described(rule: Rule) -> str:
    return f"a sudo rule grants {rule.command} to {rule.who}"


@remembered
def _directory_service(machine: Machine) -> str | None:
    snapshot = machine.snapshot
    used = [word for path, line in snapshot.excerpts() if path == "/etc/nsswitch.conf" for word in line.split()]
    return next((name for name in used if any(map(snapshot.glob, _DIRECTORY_CONFIGS.get(name, ())))), None)


def _extended(machine: Machine) -> tuple[tuple[str, tuple[str, ...] | None], ...]:
    return tuple(
        (scope, folders and (FIRST, *(folder for folder in folders if folder not in (FIRST, LAST)), LAST))
        for scope, folders, _ in site_settings(machine)
    )


def folders_past_launchers(rules: sudoers.Sudoers) -> list[tuple[str, ...]]:
    """Each search path under sudo, as our launchers go on along it."""
    return [tuple(f for f in setting.folders if f != FIRST) for setting in in_force(rules) if setting.folders]
