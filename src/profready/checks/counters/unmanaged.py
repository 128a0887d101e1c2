"""Hosts where no setting of ours decides: WSL2, Tegra up to Orin, containers, vGPU hosts and the oldest drivers."""

import re

from profready.checks.counters import grants, option
from profready.checks.shared.machine import Machine
from profready.model.evidence import Evidence
from profready.model.finding import Finding, Status
from profready.model.text import listed
from profready.nvidia.releases import version_key
from profready.resources import capabilities

_VGPU_HOST = "/sys/module/nvidia_vgpu_vfio"
_TEGRA_NODES = ("/dev/nvhost-prof-gpu", "/dev/nvhost-dbg-gpu")
# From L4T R34, which also brought the device tree's switch.
_NEWER_CONTROL, _NEWER_NODES = "/dev/nvgpu/igpu0/ctrl", ("/dev/nvgpu/igpu0/prof", "/dev/nvgpu/igpu0/dbg")
EVIDENCE = Evidence(stat=(_VGPU_HOST, *_TEGRA_NODES, _NEWER_CONTROL, *_NEWER_NODES))


def judge(machine: Machine) -> Finding | None:
    platform = machine.platform
    if platform.kind == "wsl2":
        summary = "Windows decides who may read the counters, and WSL cannot see its setting"
        return Finding(Status.MANUAL, summary, advice=machine.advice("counters"), cause="windows-counter-permission")
    if platform.nvgpu:
        return _on_tegra(machine)
    if _predates_restriction(machine):
        summary = f"everyone can read the counters: driver {platform.driver} has no way to restrict them"
        if option.wants_open(machine):
            return Finding(Status.OK, summary)
        return Finding(Status.MANUAL, summary, advice="Upgrade the driver to 418.43 or later.")
    if platform.container:
        return _in_container(machine)
    if machine.snapshot.node(_VGPU_HOST) and machine.policy.counters != "admin":
        advice = "Profile inside a guest, with profiling enabled for its vGPU, or as root here."
        return Finding(Status.MANUAL, "a vGPU host keeps its counters for root, whatever is set", advice=advice)
    return None


def _predates_restriction(machine: Machine) -> bool:
    is_old = () < version_key(machine.platform.driver or "") < (418, 43)
    return is_old and not re.search(r"(?m)^RmProfilingAdminOnly:", machine.snapshot.text(option.PARAMS) or "")


def _on_tegra(machine: Machine) -> Finding:
    has_tool_nodes = any(map(machine.snapshot.node, (*_TEGRA_NODES, *_NEWER_NODES)))
    if machine.snapshot.node(_NEWER_CONTROL) and not (has_tool_nodes or machine.platform.container):
        advice = "Enable `support-gpu-tools` for the GPU in the device tree, and reboot."
        return Finding(Status.MANUAL, "the GPU's profiling nodes are missing", _TEGRA_NODES[0], advice)
    summary = "on this Tegra the profilers need root; no driver option changes that"
    advice = "Run `sudo nsys` and `sudo ncu`. Access to the device nodes alone is not enough before CUDA 13."
    access = [
        f"{listed(['root', *sorted(map(node.name, node.readers))])} can open {path}"
        for path in _TEGRA_NODES
        if (node := capabilities.device_node(machine.snapshot, path))
    ]
    return Finding(Status.NOTE, summary, advice=advice, detail="; ".join(access) or None, cause="tegra-root-required")


def _in_container(machine: Machine) -> Finding:
    is_open = bool(option.live_open(machine.snapshot)) or grants.is_open_now(machine)
    if machine.policy.counters == "group" and not is_open:
        if grants.is_granted_now(machine):
            return Finding(Status.OK, f"the container's host has opened the counters to {machine.policy.group}")
    elif is_open == option.wants_open(machine):
        return Finding(Status.OK, f"the container's host has {'opened' if is_open else 'restricted'} the counters")
    summary = f"the container's host decides, and has {'opened' if is_open else 'not opened'} the counters"
    return Finding(Status.MANUAL, summary, option.PARAMS, machine.advice("counters"), cause="container-privilege")
