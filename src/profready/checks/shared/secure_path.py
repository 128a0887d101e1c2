"""The one sudoers drop-in, which sudo-path and sudo-env share.

It puts a folder of launchers before the site's secure_path and a folder of links after it. Each check fills
its own folder, so either can be off or undone while the other works.
"""

from collections.abc import Iterable

from profready.checks.shared import profiler_settings
from profready.checks.shared.machine import Machine, remembered
from profready.model.evidence import Evidence
from profready.model.finding import Finding, Status
from profready.model.step import State
from profready.model.text import listed
from profready.resources import sudoers
from profready.resources.files import OUR_FOLDER, Absent, File, Folder, writes
from profready.resources.sudoers import Rule, SecurePath, watch

DROP_IN = "/etc/sudoers.d/zz-profready"
FIRST = f"{OUR_FOLDER}/sudo-first"
LAST = f"{OUR_FOLDER}/sudo-last"
CACHE_VARIABLES = (
    "XDG_CACHE_HOME", "CUDA_CACHE_PATH", "HF_HOME", "HF_HUB_CACHE", "HF_DATASETS_CACHE", "TRANSFORMERS_CACHE",
    "TORCH_HOME", "TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR",
    "NUMBA_CACHE_DIR",
)  # fmt: skip
PROGRAM_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "PYTHONPATH", *CACHE_VARIABLES)
KEPT_VARIABLES = ("CONDA_PREFIX", "VIRTUAL_ENV", *PROGRAM_VARIABLES)
LAUNCHERS = (f"{FIRST}/nsys", f"{FIRST}/ncu")
NO_SUDO = Finding(Status.SKIPPED, "sudo is not installed here")
_DIRECTORY_CONFIGS = {"sss": ("/etc/sssd/sssd.conf", "/etc/sssd/conf.d/*.conf"), "ldap": ("/etc/sudo-ldap.conf",)}

EVIDENCE = (
    writes(DROP_IN, FIRST, LAST)
    | watch.EVIDENCE
    | Evidence(
        stat=tuple(path for paths in _DIRECTORY_CONFIGS.values() for path in paths),
        excerpts=(("/etc/nsswitch.conf", "^sudoers:"),),
    )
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


def has_sudo(machine: Machine) -> bool:
    return sudoers.is_installed(machine.snapshot) and bool(machine.sudoers.files)


@remembered
def site_sudoers(machine: Machine) -> sudoers.Sudoers:
    """As it is without our drop-in."""
    if DROP_IN not in machine.sudoers.files:
        return machine.sudoers
    return sudoers.load(machine.snapshot.with_file(DROP_IN, None))


def site_settings(machine: Machine) -> list[SecurePath]:
    return in_force(site_sudoers(machine))


@remembered
def is_up_to_date(machine: Machine) -> bool:
    return _is_current(machine, machine.sudoers) and not any(step.changes for step in machine.steps(*_watch(machine)))


def _is_current(machine: Machine, rules: sudoers.Sudoers) -> bool:
    """Whether these rules give the site's present settings, with our folders and variables added."""
    in_effect = [(setting.scope, setting.folders) for setting in in_force(rules)]
    ours = [
        (launcher, each.text)
        for launcher in LAUNCHERS
        for each in rules.settings_for(launcher)
        if each.source == DROP_IN
    ]
    return (
        in_effect == list(_extended(machine))
        and [each for each in ours if KEPT_VARIABLES[0] not in each[1] or each in _carried(machine)]
        == list(_carried(machine))
        and all(rules.keeps(launcher, *KEPT_VARIABLES) for launcher in LAUNCHERS)
    )


def what_is_outdated(machine: Machine) -> str:
    """Names each folder that our copy keeps in force, and each of the site's lines that it overrides."""
    site = site_settings(machine)
    allowed = {FIRST, LAST, *(folder for setting in site for folder in setting.folders or ())}
    copies = [setting for setting in in_force(machine.sudoers) if setting.source == DROP_IN]
    kept = dict.fromkeys(folder for setting in copies for folder in setting.folders or () if folder not in allowed)
    repeated = [(setting.scope, setting.folders) for setting in copies]
    overridden = [
        f"`Defaults{setting.scope} secure_path` in {setting.source}"
        for setting, copy in zip(site, _extended(machine), strict=True)
        if copy not in repeated
    ]
    parts = [f"keeps {', '.join(kept)} on root's PATH"] if kept else []
    if copies and overridden:
        parts.append(f"overrides {listed(overridden)}")
    return "our copy of the site's sudo settings is out of date" + (f": it {' and '.join(parts)}" if parts else "")


def wanted(machine: Machine) -> list[State]:
    """The drop-in comes last, so that it is never there unwatched."""
    values = {"settings": _extended(machine), "carried": _carried(machine), "variables": KEPT_VARIABLES}
    text = machine.render("sudoers", launchers=FIRST, **values)
    return [Folder(FIRST), Folder(LAST), *_watch(machine), File(DROP_IN, text, 0o440)]


def owned() -> list[State]:
    paths = (watch.SERVICE, watch.PROGRAM, FIRST, LAST, OUR_FOLDER)
    return [Absent(DROP_IN), watch.SudoersWatch(None), *map(Absent, paths)]


@remembered
def _carried(machine: Machine) -> tuple[tuple[str, str], ...]:
    site = site_sudoers(machine)
    lost = ((launcher, profiler_settings.lost(machine, site, launcher)) for launcher in LAUNCHERS)
    return tuple(
        (launcher, each.text) for launcher, settings in lost for each in settings if profiler_settings.can_carry(each)
    )


def _watch(machine: Machine) -> list[State]:
    if not watch.is_possible(machine.snapshot):
        return []
    site = site_sudoers(machine)
    script = watch.program(machine.snapshot, site.sources, DROP_IN, with_aliases=site.has_command_settings)
    return [
        File(watch.PROGRAM, machine.render("program.sh", program=script), 0o700),
        File(watch.SERVICE, machine.render("sudoers-watch.service", program=watch.PROGRAM)),
        watch.SudoersWatch(machine.render("sudoers-watch.path", paths=tuple(site.sources))),
    ]


@remembered
def obstacle(machine: Machine) -> Finding | None:
    """Why the drop-in cannot be used here. If it is in place all the same, the fix is to take it away."""
    problem = _problem(machine)
    if problem and machine.snapshot.node(DROP_IN) and not machine.sudoers.errors and _is_harmful(machine):
        ours = (
            "our copy of secure_path" if _is_current(machine, machine.sudoers) else f"{what_is_outdated(machine)}. It"
        )
        summary = f"{ours} must go: without it, {problem.summary}"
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
    if _is_current(machine, machine.sudoers):
        return None
    after = sudoers.load(machine.snapshot.with_file(DROP_IN, wanted(machine)[-1].content()))
    if DROP_IN not in after.files:
        advice = "Add `#includedir /etc/sudoers.d` at its end with visudo, and apply again."
        return Finding(Status.MANUAL, "sudo does not read /etc/sudoers.d", after.files[0], advice)
    if not _is_current(machine, after):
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
