"""contention: nothing else stands in a profiler's way. It only advises: nothing is stopped."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.model.evidence import Evidence
from profready.model.files import Unread
from profready.model.finding import Finding, Status
from profready.model.snapshot import Snapshot
from profready.model.text import counted, listed
from profready.nvidia import smi
from profready.resources import processes

_MIG_INSTANCES = "/proc/driver/nvidia/capabilities/gpu*/mig/gi*"
_BLOCKED = "platform-blocks-profiling"

# By process name, which the kernel cuts at 15 characters.
_RIVALS = (
    (
        ("nv-hostengine",),
        "DCGM is running, and holds the counters while it watches profiling metrics",
        "Run `dcgmi profile --pause` before ncu or nsys's GPU metrics, and `dcgmi profile --resume` after.",
    ),
    (
        ("dcgm-exporter",),
        "dcgm-exporter runs a DCGM of its own, which `dcgmi` on the host does not reach",
        "While you profile, stop its service, container or pod on this node; "
        "or take the DCGM_FI_PROF_* lines out of its list of counters.",
    ),
    (
        ("ncu", "nv-nsight-cu-cl", "nsys", "nvprof"),
        "another profiler has a GPU open, and only one at a time can read a GPU's counters",
        "Wait for it to end, or choose another GPU with CUDA_VISIBLE_DEVICES.",
    ),
)


def judge(machine: Machine) -> Finding:
    if not machine.platform.has_gpu:
        return Finding(Status.SKIPPED, "no NVIDIA GPU")
    snapshot = machine.snapshot
    found = [*_confidential(snapshot), *_rivals(machine), *_mig(snapshot), *_vgpu(snapshot)]
    if not found:
        if machine.platform.driver and not snapshot.is_root:
            raise Unread("cannot see whether DCGM or another user's profiler has the GPU open without sudo")
        return Finding(Status.OK, "no sign of DCGM, another profiler, MIG, vGPU or confidential computing")
    return replace(
        found[0],
        summary="; ".join(each.summary for each in found),
        advice=" ".join(each.advice or "" for each in found),
        detail="; ".join(each.detail for each in found if each.detail) or None,
    )


def _rivals(machine: Machine) -> Iterator[Finding]:
    for names, summary, advice in _RIVALS:
        if holders := [str(holder) for holder in machine.holders if holder.name in names]:
            yield Finding(Status.NOTE, summary, advice=advice, detail=listed(holders), cause="counters-busy")


def _mig(snapshot: Snapshot) -> Iterator[Finding]:
    if instances := snapshot.glob(_MIG_INSTANCES):
        yield Finding(
            Status.NOTE,
            "MIG is on: ncu cannot lock an instance's clocks, or read units that instances share",
            advice="Run `ncu --clock-control none`.",
            detail=counted(len(instances), "MIG instance"),
            cause="mig-clock-lock",
        )


def _vgpu(snapshot: Snapshot) -> Iterator[Finding]:
    lines = smi.gpu_mode(snapshot, "vgpu")
    if re.search(r"Virtualization Mode\s*: VGPU\b", lines, re.IGNORECASE):
        yield Finding(
            Status.NOTE,
            "the GPU is a vGPU, which can be profiled only if the hypervisor allows it",
            advice="Have its administrator enable profiling for this vGPU, then run `profready verify`.",
            detail="it is unlicensed, so its data is wrong after 20 minutes" if "Unlicensed" in lines else None,
            cause=_BLOCKED,
        )


def _confidential(snapshot: Snapshot) -> Iterator[Finding]:
    if not re.search(r":\s*(ON|DEVTOOLS)\b", smi.gpu_mode(snapshot, "confidential"), re.IGNORECASE):
        return
    if re.search(r":\s*ON\b", smi.gpu_mode(snapshot, "devtools"), re.IGNORECASE):
        summary = "confidential computing is in DevTools mode, where nsys can trace but ncu does not work"
        yield Finding(Status.NOTE, summary, advice="Use nsys, or for ncu another GPU.", cause=_BLOCKED)
    else:
        summary = "confidential computing is on, so neither nsys nor ncu can see the GPU's work"
        advice = (
            "For nsys, have the hypervisor's administrator run NVIDIA's `nvidia_gpu_tools.py --set-cc-mode=devtools "
            "--reset-after-cc-mode-switch`, which gives up the protection. ncu needs the mode off."
        )
        yield Finding(Status.MANUAL, summary, advice=advice, cause=_BLOCKED)


CHECK = Check(
    id="contention",
    order=100,
    holds="nothing else (DCGM, another profiler, MIG, vGPU, confidential computing) stands in the way",
    rationale="A GPU's counters serve one client at a time, and some platforms hide them. No permission changes that.",
    evidence=processes.EVIDENCE | smi.GPU_MODES | Evidence(stat=(_MIG_INSTANCES,)),
    judge=judge,
    bears_on=("cuda-kernel", "gpu-counter"),
)
