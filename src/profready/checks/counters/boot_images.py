"""A driver that loads from the initramfs takes its option from the image's own copy of modprobe.d."""

from contextlib import suppress

from profready.checks.counters.setting import DROP_IN, opens, setting
from profready.checks.shared.machine import Machine
from profready.model.files import Unread
from profready.model.step import Fix, State, Step
from profready.resources import initramfs
from profready.resources.files import Absent, File, writes
from profready.resources.initramfs import Image, states

DRACUT_DROP_IN = "/etc/dracut.conf.d/zz-profready.conf"
EVIDENCE = writes(DRACUT_DROP_IN) | initramfs.EVIDENCE


def stale(machine: Machine, want_open: bool) -> list[Image]:
    """Those that would boot with the other setting. One that cannot be read is not among them: see `require_all`."""
    found = []
    for image in initramfs.images(machine.snapshot):
        with suppress(Unread):
            if image.may_boot and (not want_open) in _boots_open(machine, image):
                found.append(image)
    return found


def require_all(machine: Machine) -> None:
    initramfs.require_all(machine.snapshot)
    for image in initramfs.images(machine.snapshot):
        if image.may_boot:
            _boots_open(machine, image)


def _boots_open(machine: Machine, image: Image) -> list[bool]:
    """For each name that the image may load the driver by."""
    inside = initramfs.inside(machine.snapshot, image.path)
    return [opens(setting(inside, name)) for name in inside.driver_names]


def rebuilds(machine: Machine, outdated: list[Image], drop_in: State) -> tuple[Step, ...]:
    """What follows the drop-in's own step. An image that no installed tool makes is left as it is."""
    builders = {image: tool for image in outdated if (tool := initramfs.builder(machine.snapshot, image))}
    settings: list[State] = []
    if isinstance(drop_in, Absent):
        settings = [Absent(DRACUT_DROP_IN)]
    elif "dracut" in builders.values():
        settings = [File(DRACUT_DROP_IN, machine.render("dracut.conf", drop_in=DROP_IN))]
    # An image that someone built with our option in it is no original to go back to.
    steps = (
        states.rebuild(image, tool, DROP_IN, keep_original=image.is_ours or not _has_our_option(machine, image))
        for image, tool in builders.items()
    )
    return *machine.steps(*settings), *steps


def without_rebuilds(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(step for step in steps if not isinstance(step.after, states.RebuiltImage))


def undo(machine: Machine, fix: Fix) -> Fix:
    """Ours give way to their originals. Those that took up our option since, as at a kernel upgrade, are rebuilt."""
    snapshot = machine.snapshot
    initramfs.require_all(snapshot)
    loses_drop_in = Absent(DROP_IN) in (step.after for step in fix.steps) or not snapshot.node(DROP_IN)
    steps, kept, doubts = list(fix.steps), list(fix.kept), []
    had_drop_in = any(step.changes and step.after == Absent(DROP_IN) for step in fix.steps)
    for image in initramfs.images(snapshot):
        if image.is_ours:
            steps.append(states.restore(image))
        elif had_drop_in and (gap := _why_unread(machine, image)):
            doubts.append(f"Rebuild {image.path} yourself if it was built since profready wrote the option: {gap}.")
        elif loses_drop_in and _has_our_option(machine, image):
            if tool := initramfs.builder(snapshot, image):
                steps.append(states.rebuild(image, tool, DROP_IN, keep_original=False))
            else:
                kept.append(image.path)
    steps += machine.steps(states.KeptImages(False))
    return Fix(fix.check, tuple(steps), " ".join(doubts) or None, tuple(kept))


def _has_our_option(machine: Machine, image: Image) -> bool:
    return not _why_unread(machine, image) and initramfs.inside(machine.snapshot, image.path).node(DROP_IN) is not None


def _why_unread(machine: Machine, image: Image) -> str | None:
    try:
        initramfs.inside(machine.snapshot, image.path)
    except Unread as gap:
        return str(gap)
    return None
