"""Drivers from R610 let whoever can read a device node profile. A grant needs no reload, and is lost with each."""

from profready.checks.counters import option
from profready.checks.shared.machine import Machine
from profready.checks.shared.secure_path import unsafe_folder
from profready.model import script
from profready.model.finding import Finding, Status
from profready.model.step import State, Step
from profready.model.text import listed
from profready.resources import accounts, capabilities
from profready.resources.capabilities import EVERYONE, Reader
from profready.resources.capabilities.states import PROGRAM as SET_CAPABILITY
from profready.resources.capabilities.states import Capability
from profready.resources.files import OUR_FOLDER, Absent, File, Folder, Link, writes

PROGRAM = f"{OUR_FOLDER}/set-capability"
RULES = "/etc/udev/rules.d/zz-profready.rules"
UNIT = "/etc/systemd/system/profready-counters.service"
_ENABLED = "/etc/systemd/system/multi-user.target.wants/profready-counters.service"
OURS = (_ENABLED, UNIT, RULES, PROGRAM)
EVIDENCE = capabilities.EVIDENCE | accounts.EVIDENCE | writes(*OURS, capabilities.FOLDER)


def judge(machine: Machine) -> Finding | None:
    """None where the nodes have no say."""
    policy = machine.policy
    if policy.counters == "admin":
        return _too_wide(machine) or withdrawn(machine, "profready's grant is still in place, against the policy")
    if not capabilities.offered(machine.snapshot) and machine.platform.driver:
        summary = "this driver cannot open the counters to a group alone; that takes R610 or later"
        advice = "Upgrade the driver, or set profready_counters to everyone or admin."
        return outdated(machine) or Finding(Status.MANUAL, summary, advice=advice, cause="counter-permission")
    return _too_wide(machine) or _grant(machine)


def is_open_now(machine: Machine) -> bool:
    return EVERYONE in _lasting_readers(machine)


def is_granted_now(machine: Machine) -> bool:
    return bool(_lasting_readers(machine) & _audience(machine))


def outdated(machine: Machine) -> Finding | None:
    """A grant of ours that another policy wrote, and that would count again with the next driver."""
    rules = machine.snapshot.text(RULES)
    if rules is None or f'{_access(machine)}"' in rules:
        return None
    return withdrawn(machine, "profready's grant for an earlier policy is still in place")


def withdrawn(machine: Machine, why: str) -> Finding | None:
    if not any(map(machine.snapshot.node, OURS)):
        return None
    return Finding(Status.DRIFT, why, RULES, steps=_closing(machine))


def _closing(machine: Machine) -> tuple[Step, ...]:
    opened = [Capability(name, path) for name, path in _paths(machine).items() if _readers(machine, path)]
    return machine.steps(*map(Absent, OURS), *opened)


def _too_wide(machine: Machine) -> Finding | None:
    if option.wants_open(machine):
        return None
    for path in _paths(machine).values():
        if extra := _readers(machine, path) - _audience(machine):
            summary = f"{_named(machine, path, extra)} can read the counters through a device node, against the policy"
            if site_file := _site_boot_file(machine):
                return Finding(Status.MANUAL, summary, site_file, "Take the grant out of that file, and apply again.")
            if machine.policy.counters == "admin":
                return Finding(Status.DRIFT, summary, path, steps=_closing(machine))
            return _granting(machine, summary, path)
    return None


def _grant(machine: Machine) -> Finding:
    policy, path = machine.policy, _paths(machine).get(capabilities.COUNTERS)
    who = "everyone" if option.wants_open(machine) else f"the group {policy.group}"
    site_file, readers = _site_boot_file(machine), _lasting_readers(machine)
    is_ours = not any(step.changes for step in machine.steps(*_boot_files(machine)))
    is_granted = is_granted_now(machine)

    if path and not is_granted:
        others = _named(machine, path, readers)
        summary = f"only root and {others} can read the GPU's counters" if readers else option.CLOSED
        if readers and site_file and "counters" not in policy.stated:
            advice = "Say so with profready_counters=group, or overrule it with profready_counters=everyone."
            return Finding(Status.MANUAL, f"{summary}, as someone has set it up", site_file, advice)
        if _readers(machine, path) != readers:
            summary = "the counters' device node is open, but nvidia-modprobe will close it again"
        elif option.live_open(machine.snapshot):
            summary = f"{who} will lose the counters at the next boot"
        return _granting(machine, summary, path, cause="counter-permission")
    if not (is_ours or (site_file and is_granted)) or outdated(machine):
        now = f"{who} can read the counters now, but not" if is_granted else f"{who} cannot read the counters"
        return _granting(machine, f"{now} after a boot or a reload", path)
    return _members(machine) or (
        Finding(Status.OK, f"{who} can read the counters", RULES if is_ours else site_file)
        if path
        else Finding(Status.PENDING, f"{who} gets the counters once a driver from R610 loads", RULES)
    )


def _members(machine: Machine) -> Finding | None:
    group, members = machine.policy.group, machine.policy.members
    if option.wants_open(machine):
        return None
    if lacking := accounts.wanted(machine.snapshot, group, members):
        summary = f"the group {group} lacks members that the policy names"
        return Finding(Status.DRIFT, summary, "/etc/group", steps=machine.steps(*lacking), remark=_exposes(machine))
    if left_out := accounts.left_out(machine.snapshot, group, members):
        summary = f"cannot add to {group}: " + listed([f"{user} ({why})" for user, why in left_out.items()])
        return Finding(Status.MANUAL, summary, advice="Add them yourself, or take them out of profready_members.")
    return None


def _granting(machine: Machine, summary: str, source: str | None, cause: str | None = None) -> Finding:
    if unsafe := unsafe_folder(machine, OUR_FOLDER):
        return unsafe
    policy = machine.policy
    group = [] if option.wants_open(machine) else accounts.wanted(machine.snapshot, policy.group, policy.members)
    live = [
        Capability(name, path, *_mode_and_owners(machine), is_reset=False) for name, path in _paths(machine).items()
    ]
    steps = machine.steps(*group, *_boot_files(machine), *([Folder(capabilities.FOLDER), *live] if live else []))
    return Finding(Status.DRIFT, summary, source, cause=cause, steps=steps, remark=_exposes(machine))


def _exposes(machine: Machine) -> str:
    if option.wants_open(machine):
        return option.EXPOSES
    return f"Members of {machine.policy.group} will be able to read GPU performance counters, from their next login."


def _boot_files(machine: Machine) -> list[State]:
    values = {"program": PROGRAM, "access": _access(machine)}
    return [
        File(PROGRAM, machine.render("program.sh", program=script.source(SET_CAPABILITY)), 0o755),
        File(RULES, machine.render("counters.rules", capabilities=capabilities.CAPABILITIES, **values)),
        File(UNIT, machine.render("counters.service", capabilities=capabilities.CAPABILITIES, **values)),
        Link(_ENABLED, UNIT),
    ]


def _mode_and_owners(machine: Machine) -> tuple[int, str]:
    return (0o444, "root:root") if option.wants_open(machine) else (0o440, f"root:{machine.policy.group}")


def _access(machine: Machine) -> str:
    """The program's arguments after the capability's name."""
    return "0 {:o} {}".format(*_mode_and_owners(machine))


def _audience(machine: Machine) -> frozenset[Reader]:
    if machine.policy.counters == "group":
        gid = accounts.gid_of(machine.snapshot, machine.policy.group)
        return frozenset([] if gid is None else [("group", gid)])
    return frozenset([EVERYONE] if option.wants_open(machine) else [])


def _paths(machine: Machine) -> dict[str, str]:
    return capabilities.offered(machine.snapshot)


def _readers(machine: Machine, path: str) -> frozenset[Reader]:
    node = capabilities.capability_node(machine.snapshot, path)
    return node.readers if node else frozenset()


def _lasting_readers(machine: Machine) -> frozenset[Reader]:
    """Who has the counters for as long as the driver stays loaded."""
    path = _paths(machine).get(capabilities.COUNTERS)
    return (
        _readers(machine, path)
        if path and not capabilities.is_reset(machine.snapshot, capabilities.COUNTERS)
        else frozenset()
    )


def _named(machine: Machine, path: str, readers: frozenset[Reader]) -> str:
    node = capabilities.capability_node(machine.snapshot, path)
    return listed(sorted(map(node.name, readers))) if node else ""


def _site_boot_file(machine: Machine) -> str | None:
    return next((path for path in capabilities.boot_files(machine.snapshot) if path not in OURS), None)
