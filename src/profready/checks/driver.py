"""driver: the GPU has its driver, and the kernel module and the libraries are of one version."""

import re

from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.model.evidence import Evidence
from profready.model.finding import Finding, Status
from profready.model.snapshot import Snapshot

_LIBRARY_FOLDERS = (
    "/usr/lib/*-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/lib/nvidia*",
    "/usr/lib64/nvidia",
    "/usr/lib/aarch64-linux-gnu/nvidia",  # Thor's
)
# Kubernetes' and Thor's. They are looked at last, since these two may be network mounts.
_RARE_FOLDERS = ("/usr/local/nvidia/lib64", "/opt/nvidia/l4t-gpu-libs/openrm")
_LIBRARIES = ("libcuda.so.1", "libnvidia-ml.so.1")
_WSL_GPU = "/dev/dxg"


def judge(machine: Machine) -> Finding:
    platform = machine.platform
    bound = {gpu.driver for gpu in platform.gpus}
    if not platform.has_gpu:
        return Finding(Status.SKIPPED, "no NVIDIA GPU")
    if platform.kind == "wsl2":
        if machine.snapshot.node(_WSL_GPU):
            return Finding(Status.OK, "Windows provides the driver")
        advice = "Install NVIDIA's driver on Windows, not inside WSL, then run `wsl --shutdown` there."
        return Finding(Status.MANUAL, "Windows passes no GPU to WSL", _WSL_GPU, advice)
    if platform.nvgpu:
        if "nvgpu" in bound or not bound:
            return Finding(Status.OK, f"nvgpu drives the GPU ({platform.title})")
        advice = "Run `sudo modprobe nvgpu` and read `dmesg`; after a kernel change, reinstall the board's modules."
        return Finding(Status.MANUAL, "the nvgpu driver is not running", advice=advice)
    if platform.driver:
        return _libraries(machine, platform.driver)
    if bound == {"vfio-pci"}:
        return Finding(Status.NOTE, "every GPU is passed to a virtual machine", advice="Audit the guests instead.")
    if "nouveau" in bound:
        advice = "Install NVIDIA's driver, which turns nouveau off, and reboot."
        return Finding(Status.MANUAL, "the GPU runs on nouveau, which CUDA cannot use", advice=advice)
    advice = "Install NVIDIA's driver. If it is installed, run `sudo modprobe nvidia` and read `dmesg`."
    return Finding(Status.MANUAL, "there is an NVIDIA GPU, but its driver is not loaded", advice=advice)


def _libraries(machine: Machine, driver: str) -> Finding:
    snapshot = machine.snapshot
    files = _library_files(snapshot, _LIBRARY_FOLDERS)
    if not any(link.endswith(_LIBRARIES[0]) for link in files):
        files |= _library_files(snapshot, _RARE_FOLDERS)
    if not any(link.endswith(_LIBRARIES[0]) for link in files):
        advice = "Install the driver's compute libraries, of the same version."
        if machine.platform.container:
            advice = "Start the container with the GPU (`docker run --gpus all`), which brings in its host's libraries."
        return Finding(Status.MANUAL, f"driver {driver} is loaded, but {_LIBRARIES[0]} is missing", advice=advice)
    for link, file in files.items():
        version = re.search(r"\.so\.(\d{3,}[\d.]*)$", file)
        if version and version[1] != driver and driver[0].isdigit():  # Thor's module has no number
            return Finding(
                Status.MANUAL,
                f"the loaded driver is {driver}, but its libraries are {version[1]}",
                link,
                "Reboot to finish the driver's upgrade. If that does not help, reinstall the driver.",
            )
    return Finding(Status.OK, f"driver {driver}")


def _library_files(snapshot: Snapshot, folders: tuple[str, ...]) -> dict[str, str]:
    """By the link that leads to each."""
    links = [link for name in _LIBRARIES for folder in folders for link in snapshot.glob(f"{folder}/{name}")]
    return {link: file for link in links if "/i386-" not in link and (file := snapshot.follow(link))}


CHECK = Check(
    id="driver",
    order=10,
    holds="an NVIDIA GPU has its driver loaded, and the kernel module and the libraries agree",
    rationale="After an upgrade the old module stays loaded beside the new libraries, and every CUDA program fails.",
    evidence=Evidence(
        stat=(
            _WSL_GPU,
            *(f"{folder}/{name}" for folder in (*_LIBRARY_FOLDERS, *_RARE_FOLDERS) for name in _LIBRARIES),
            # Debian reaches them through alternatives.
            *(
                f"{place}{name}*"
                for place in ("/etc/alternatives/*", "/usr/lib/*-gnu/nvidia/*/")
                for name in _LIBRARIES
            ),
        )
    ),
    judge=judge,
)
