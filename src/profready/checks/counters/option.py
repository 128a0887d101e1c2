"""The driver's option: what the next load gets, and what the last one got."""

import re

from profready.checks.counters import boot_images
from profready.checks.counters.setting import DROP_IN, OPTION, opens, setting
from profready.checks.shared.machine import Machine
from profready.model.evidence import Evidence
from profready.model.files import Files, Unread
from profready.model.finding import Finding, Status
from profready.model.snapshot import Snapshot
from profready.model.step import State, Step
from profready.model.text import listed
from profready.resources import initramfs, modprobe, processes, reload
from profready.resources.files import Absent, File, writes
from profready.resources.initramfs import Image

PARAMS = "/proc/driver/nvidia/params"
EVIDENCE = processes.EVIDENCE | writes(DROP_IN) | Evidence(read=(*modprobe.PATHS, PARAMS))
ON_PURPOSE = "someone has restricted the counters on purpose"
CLOSED = "only root can read the GPU's counters (ERR_NVGPUCTRPERM)"
EXPOSES = (
    "Every local user and container will be able to read GPU performance counters, "
    "which reveal what other users' GPU jobs are doing (CVE-2018-6260)."
)


def wants_open(machine: Machine) -> bool:
    return machine.policy.counters == "everyone"


def stops_the_driver(machine: Machine) -> bool:
    boot = setting(machine.snapshot)
    return boot is not None and boot.value is None


def is_restricted_on_purpose(machine: Machine) -> bool:
    site = _without_our_drop_in(machine)
    return site is not None and site.value == 1 and "counters" not in machine.policy.stated | machine.policy.recalled


def judge(machine: Machine) -> Finding:
    boot, want_open = _lasting(machine, machine.snapshot), wants_open(machine)
    source = boot.source if boot else None
    if stops_the_driver(machine):
        summary = f"{OPTION} has a value that the kernel rejects, so the driver will not load"
        return Finding(Status.MANUAL, summary, source, "Correct or remove it.", cause="modprobe-malformed")
    if is_restricted_on_purpose(machine) and (site := _without_our_drop_in(machine)):
        if machine.snapshot.node(DROP_IN):
            steps = _steps(machine, Absent(DROP_IN), boot_images.stale(machine, want_open=False))
            return Finding(Status.DRIFT, ON_PURPOSE, site.source, steps=steps)
        advice = "Remove that setting, or overrule it with profready_counters=everyone in the inventory."
        return Finding(Status.MANUAL, ON_PURPOSE, site.source, advice, cause="counter-permission")
    stale = boot_images.stale(machine, want_open)
    if opens(boot) != want_open:
        return _mend_files(machine, source, stale)
    if stale:
        return _mend_images(machine, stale)
    try:
        boot_images.require_all(machine)
    except Unread as gap:
        return Finding(Status.UNKNOWN, f"the option is right, unless the initramfs overrules it: {gap}", source)
    return _compare_live(machine, source)


def _without_our_drop_in(machine: Machine) -> modprobe.Setting | None:
    return _lasting(machine, machine.snapshot.with_file(DROP_IN, None))


def _lasting(machine: Machine, files: Snapshot) -> modprobe.Setting | None:
    """A file in /run counts at a reload and is gone at a boot, so it can count against the policy, but not for it."""
    found = setting(files)
    if found and found.source.startswith("/run/") and opens(found) == wants_open(machine):
        return _lasting(machine, files.with_file(found.source, None))
    return found


def _drop_in(machine: Machine, stale: list[Image]) -> State:
    """A site's own file may be right and still not reach the driver in an image, so there ours is written too."""
    to_open = wants_open(machine)
    if opens(_without_our_drop_in(machine)) == to_open and not (to_open and stale):
        return Absent(DROP_IN)
    modules = tuple(modprobe.real_names(machine.snapshot, "nvidia"))
    return File(DROP_IN, machine.render("modprobe.conf", modules=modules, restrict=int(not to_open)))


def _steps(machine: Machine, drop_in: State, stale: list[Image]) -> tuple[Step, ...]:
    return *machine.steps(drop_in), *boot_images.rebuilds(machine, stale, drop_in)


def _mend_files(machine: Machine, source: str | None, stale: list[Image]) -> Finding:
    snapshot, to_open = machine.snapshot, wants_open(machine)
    wanted = _drop_in(machine, stale)
    after = _lasting(machine, snapshot.with_file(DROP_IN, wanted.content() or None))
    if opens(after) != to_open:
        summary = f"{OPTION} is set where no file of ours can outrank it"
        advice = f"Change it there to {int(not to_open)}, or remove it."
        return Finding(Status.MANUAL, summary, after.source if after else DROP_IN, advice, cause="counter-permission")

    steps = _steps(machine, wanted, stale)
    if not to_open:
        return Finding(Status.DRIFT, "the counters are open to everyone, against the policy", source, steps=steps)
    summary, cause = CLOSED, "counter-permission"
    if live_open(snapshot):
        summary = "the counters are open now, but will be closed after the next boot"
    if misses := modprobe.near_misses(snapshot, "nvidia", OPTION):
        summary += "; " + listed([f"{miss.source} has no effect: {miss.why}" for miss in misses])
        source, cause = source or misses[0].source, "modprobe-malformed"
    return Finding(Status.DRIFT, summary, source, cause=cause, steps=steps, remark=EXPOSES)


def _mend_images(machine: Machine, stale: list[Image]) -> Finding:
    to_open = wants_open(machine)
    effect, cause, remark = ("closes", "modprobe-not-applied", EXPOSES) if to_open else ("opens", None, None)
    summary = f"the driver loads from the initramfs, whose old copy of modprobe.d {effect} the counters at boot"
    if mendable := [image for image in stale if initramfs.builder(machine.snapshot, image)]:
        steps = _steps(machine, _drop_in(machine, stale), mendable)
        return Finding(Status.DRIFT, summary, mendable[0].path, cause=cause, steps=steps, remark=remark)
    advice = "Rebuild it the way it was made; no update-initramfs, dracut or mkinitcpio here makes it."
    return Finding(Status.MANUAL, summary, stale[0].path, advice, cause=cause)


def _compare_live(machine: Machine, source: str | None) -> Finding:
    snapshot, want_open = machine.snapshot, wants_open(machine)
    is_open = live_open(snapshot)
    per_device = re.search(r"^RegistryDwordsPerDevice:.*", snapshot.text(PARAMS) or "", re.MULTILINE)
    values = re.findall(r"RmProfilingAdminOnly=(?:0x)?0*(\w+)", per_device[0] if per_device else "")
    if any((value == "1") == want_open for value in values):
        effect = "keeps the counters of some GPUs for root" if want_open else "opens some GPUs' counters to everyone"
        advice = "Remove RmProfilingAdminOnly from that option, and reload the driver."
        cause = "counter-permission" if want_open else None
        return Finding(Status.MANUAL, f"NVreg_RegistryDwordsPerDevice {effect}", PARAMS, advice, cause=cause)
    if is_open == want_open or (is_open is None and not want_open):
        if want_open:
            return Finding(Status.OK, "everyone can read the counters", source)
        return Finding(Status.OK, "only root can read the counters", source, cause="counter-permission")
    if is_open is None:
        return Finding(Status.PENDING, "the option is written, and counts once the driver loads", source)
    summary = "the option is written, but the driver has not been reloaded"
    if not want_open:
        summary = "the counters stay open to everyone until the driver is reloaded"
    advice = "Run `profready activate INVENTORY` (add --when-idle to wait for the jobs), or reboot."
    if reload.waits_to_open(snapshot) == want_open:
        summary += "; a timer is armed to reload it when the GPU is idle"
        advice = f"Wait. `journalctl -u {reload.NAME}` on the host says for what."
    cause = "modprobe-not-applied" if want_open else None
    return Finding(Status.PENDING, summary, source, advice, detail=_who_holds(machine), cause=cause)


def _who_holds(machine: Machine) -> str:
    try:
        holders = [str(holder) for holder in machine.holders]
    except Unread as gap:
        return str(gap)
    if holders:
        return f"{listed(holders)} {'holds' if len(holders) == 1 else 'hold'} the GPU"
    return "no process holds the GPU" if machine.snapshot.is_root else "none of your processes holds the GPU"


def live_open(files: Files) -> bool | None:
    """None where the driver is not loaded."""
    params = files.text(PARAMS)
    if params is None:
        return None
    if live := re.search(r"^RmProfilingAdminOnly: (\d+)$", params, re.MULTILINE):
        return live[1] != "1"
    raise Unread(f"{PARAMS} does not say who may profile")
