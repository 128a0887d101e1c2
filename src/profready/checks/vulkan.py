"""vulkan: no lavapipe manifest can crash the nsys in use, and NVIDIA's manifest is sound."""

import posixpath
import re
from contextlib import suppress

from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.checks.shared.profilers import to_use
from profready.model.evidence import Evidence
from profready.model.files import Unread
from profready.model.finding import Finding, Status
from profready.model.step import State
from profready.nvidia.tools import is_crashed_by_lavapipe
from profready.resources import vulkan
from profready.resources.files import Absent, File, writes
from profready.resources.vulkan.states import DIVERSIONS, HIDDEN, Diversion, Hidden

_PACKAGED = re.compile(r"/usr/share/vulkan/icd\.d/[\w.-]+", re.ASCII)
_NEWER_NAME = "/usr/share/vulkan/icd.d/lvp_icd.json"  # an upgrade of Mesa can drop the architecture from it
_PACMAN_HOOK = "/etc/pacman.d/hooks/zz-profready.hook"


def judge(machine: Machine) -> Finding:
    manifests = vulkan.manifests(machine.snapshot)
    visible = [manifest.path for manifest in manifests if manifest.is_lavapipe and manifest.library]
    hidden = _hidden(machine)
    policy = machine.policy.lavapipe
    affected = _affected_nsys(machine) if (visible or hidden) and policy != "hide" else None
    crash = f'lavapipe can crash nsys {affected}, which then says only "End of file"'

    if policy == "hide" or (affected and policy == "auto"):
        steps = machine.steps(*_states(machine, sorted({*visible, *hidden}), hide=True))
        if any(step.changes for step in steps):
            summary = crash if affected else "lavapipe is in use, and the policy is to hide it"
            if not visible:
                summary = "lavapipe is hidden, but its next upgrade would bring it back"
            return Finding(Status.DRIFT, summary, [*visible, *hidden][0], cause="vulkan-lavapipe", steps=steps)
    elif hidden:
        steps = machine.steps(*reversed(_states(machine, hidden, hide=False)))
        return Finding(Status.DRIFT, "lavapipe is hidden, and need not be", hidden[0] + HIDDEN, steps=steps)
    if fault := _nvidia_fault(machine, manifests):
        return fault
    if affected and visible:
        advice = "The policy keeps it. Trace with `-t cuda,nvtx,osrt`, which leaves OpenGL and Vulkan out."
        return Finding(Status.NOTE, crash, visible[0], advice, cause="vulkan-lavapipe")
    if source := _hides_all_drivers(machine):
        summary = "an empty VK_ICD_FILENAMES hides every Vulkan driver, NVIDIA's too"
        return Finding(Status.NOTE, summary, source, "Remove that line: profready hides lavapipe alone, where needed.")
    return Finding(Status.OK, "lavapipe is hidden" if hidden else "no Vulkan driver is in the way")


def _hidden(machine: Machine) -> list[str]:
    return [path.removesuffix(HIDDEN) for glob in vulkan.PATHS for path in machine.snapshot.glob(glob + HIDDEN)]


def _hides_all_drivers(machine: Machine) -> str | None:
    """The file that holds a forum's cure for the crash. It is only worth a note, so a login that hangs is let be."""
    with suppress(Unread):
        if (variable := machine.login.variable("VK_ICD_FILENAMES")) and not variable.value:
            return variable.source
    return None


def _affected_nsys(machine: Machine) -> str | None:
    """The version in use, or with none that suits any installed, if lavapipe is known to crash it."""
    installed = [profiler for profiler in machine.tools.profilers.values() if profiler.tool == "nsys"]
    affected = [nsys for nsys in installed if nsys.version and is_crashed_by_lavapipe(nsys.version)]
    if not affected and all(nsys.answer for nsys in installed) and not machine.snapshot.unfinished("place"):
        return None  # whichever is in use
    chosen = to_use(machine, "nsys")
    return next((nsys.version for nsys in affected if chosen in (None, nsys)), None)


def _states(machine: Machine, manifests: list[str], hide: bool) -> list[State]:
    family = machine.platform.family
    packaged = tuple(path for path in manifests if _PACKAGED.fullmatch(path))
    states: list[State] = []
    if family == "debian" and packaged:
        diversions = machine.snapshot.text(DIVERSIONS) or ""
        for path in dict.fromkeys([*packaged, _NEWER_NAME]):
            if f"{path}\n" not in diversions or f"{path}{HIDDEN}\n" in diversions:  # dpkg takes one for each path
                states.append(Diversion(path, hide))
    if family == "arch" and packaged:
        hook = machine.render("lavapipe.hook", manifests=packaged, suffix=HIDDEN)
        states.append(File(_PACMAN_HOOK, hook) if hide else Absent(_PACMAN_HOOK))
    return [*states, *(Hidden(path, hide) for path in manifests)]


def _nvidia_fault(machine: Machine, manifests: list[vulkan.Manifest]) -> Finding | None:
    for path in (path for glob in vulkan.PATHS for path in machine.snapshot.glob(glob)):
        if "nvidia_icd" in path and machine.snapshot.follow(path) is None:
            advice = "Remove it, or reinstall the driver's graphics libraries."
            return Finding(Status.MANUAL, "NVIDIA's Vulkan manifest is a link to nothing", path, advice)
    seen: dict[str, str] = {}
    for manifest in (manifest.path for manifest in manifests if manifest.is_nvidia):
        library = vulkan.real_library(machine.snapshot, manifest)
        if not library:
            advice = "Remove it if it is left from an old driver; else install the driver's graphics libraries."
            return Finding(Status.MANUAL, "NVIDIA's Vulkan manifest names no library that exists", manifest, advice)
        # A 32-bit twin has its library in another folder.
        if (first := seen.setdefault(posixpath.dirname(library), manifest)) != manifest:
            advice = "Remove the one that no package owns; a .run installer leaves its own in /etc."
            return Finding(Status.MANUAL, f"NVIDIA's Vulkan manifest is there twice, also as {manifest}", first, advice)
    return None


CHECK = Check(
    id="vulkan",
    order=80,
    holds="no lavapipe manifest can crash the nsys in use, and NVIDIA's manifest is neither dangling nor doubled",
    rationale="nsys up to 2022.1 traces OpenGL by default, loads Mesa's lavapipe, and dies with `End of file`.",
    evidence=vulkan.EVIDENCE
    | writes(_PACMAN_HOOK)
    | Evidence(read=(DIVERSIONS,), stat=tuple(glob + HIDDEN for glob in vulkan.PATHS)),
    judge=judge,
    owned=lambda machine: _states(machine, _hidden(machine), hide=False)[::-1],
    follows=lambda _, installed: "nsys" in installed,
)
