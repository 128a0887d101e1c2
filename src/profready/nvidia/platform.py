"""What kind of machine a host is, and which driver controls its GPUs."""

import re
from typing import Literal

from msgspec import Struct

from profready.model.evidence import Evidence, Section
from profready.model.files import Files
from profready.model.script import Script
from profready.nvidia.releases import Releases, load
from profready.resources.files import READ as READ_FILES

Kind = Literal["server", "jetson", "drive", "wsl2"]

_OS_RELEASE = ("/etc/os-release", "/usr/lib/os-release")
_KERNEL = "/proc/sys/kernel/osrelease"
# Never gpus/*/information beside it: reading that file powers a sleeping GPU up.
_DRIVER = "/proc/driver/nvidia/version"
_COMPATIBLE = "/sys/firmware/devicetree/base/compatible"
_L4T = "/etc/nv_tegra_release"
_DRIVE_OS = "/etc/nvidia/version-ubuntu-rootfs.txt"
_PCI = "/sys/bus/pci/devices"
_DRIVEWORKS = "/usr/local/driveworks"
_NVGPU_NODES = ("/dev/nvhost-gpu", "/dev/nvgpu")
_WSL_LIBCUDA = "/usr/lib/wsl/lib/libcuda.so.1"
_CONTAINER_MARKERS = ("/.dockerenv", "/run/.containerenv", "/.singularity.d", "/run/secrets/kubernetes.io")

# Of a driver that is installed, loaded or not.
LIBCUDA = tuple(f"/usr/{lib}/libcuda.so.*" for lib in ("lib/*-linux-gnu", "lib/*-gnu/nvidia/*", "lib64", "lib"))
READ: tuple[str, ...] = (*_OS_RELEASE, _KERNEL, _DRIVER, _COMPATIBLE, _L4T, _DRIVE_OS)
STAT: tuple[str, ...] = (f"{_DRIVEWORKS}*", *_NVGPU_NODES, _WSL_LIBCUDA, *_CONTAINER_MARKERS, *LIBCUDA)
_READ = Script.beside(__file__, "platform.sh", READ_FILES)
EVIDENCE = Evidence(
    READ,
    STAT,
    sections=(Section("files pci", _READ, "read_gpus", is_instant=True), Section("l4t", _READ, "read_l4t_package")),
)

_NVGPU_CHIPS = {"tegra124", "tegra210", "tegra186", "tegra194", "tegra234"}
_DISPLAY_CLASS = "0x03"
_FAMILIES = {
    "debian": "debian",
    "ubuntu": "debian",
    "rhel": "rhel",
    "fedora": "rhel",
    "centos": "rhel",
    "arch": "arch",
    "suse": "suse",
    "opensuse": "suse",
    "sles": "suse",
}


class Gpu(Struct, frozen=True):
    address: str  # on the PCI bus, or a Tegra chip's name for the GPU inside it
    generation: str | None = None
    driver: str | None = None


class Platform(Struct, frozen=True):
    kind: Kind = "server"
    container: bool = False
    arch: str = "x86_64"
    family: str = "other"
    os: str = "Linux"
    kernel: str = ""
    release: str | None = None  # of L4T or DRIVE OS
    nvgpu: bool = False
    gpus: tuple[Gpu, ...] = ()
    has_gpu: bool = False
    driver: str | None = None  # the loaded desktop driver's version; Thor's calls itself "TempVersion"

    @property
    def is_board(self) -> bool:
        return self.kind in ("jetson", "drive")

    @property
    def title(self) -> str:
        release = self.release or "release unknown"
        title = {
            "server": f"{self.os}, {self.arch}",
            "jetson": f"Jetson, L4T {release}",
            "drive": f"DRIVE, DRIVE OS {release}",
            "wsl2": f"WSL2, {self.os}",
        }[self.kind]
        return f"{title}, in a container" if self.container else title


def detect(files: Files, releases: Releases | None = None) -> Platform:
    """`releases` names GPU generations and DriveWorks versions; the shipped table unless given."""
    releases = releases or load()
    kernel = _line(files, _KERNEL)
    gpus = _pci_gpus(files, releases)
    chip = _find(r"nvidia,(tegra[0-9]+)", files.text(_COMPATIBLE))
    nvgpu_nodes = any(map(files.node, _NVGPU_NODES))
    if chip in _NVGPU_CHIPS:
        # The nvidia module drives only the display here, unless a plug-in card has taken over, as on IGX.
        nvgpu = on_board = nvgpu_nodes or all(gpu.driver != "nvidia" for gpu in gpus)
        own_gpu_unlisted = nvgpu
    else:
        # Thor's GPU is on the PCI bus. A container hides the device tree, but not the kernel's name.
        nvgpu = nvgpu_nodes and all(gpu.driver == "nvgpu" for gpu in gpus)
        on_board = nvgpu or chip is not None or "tegra" in kernel
        own_gpu_unlisted = not gpus
    if chip and own_gpu_unlisted:
        gpus = (Gpu(chip, releases.generation_of_tegra(chip), "nvgpu" if nvgpu_nodes else None), *gpus)

    wsl_libcuda = files.node(_WSL_LIBCUDA) is not None
    kind: Kind = "server"
    release = None
    if wsl_libcuda or re.search("microsoft-standard|WSL2", kernel):
        kind = "wsl2"
    elif on_board:
        kind, release = _board(files, releases)

    banner = files.text(_DRIVER)
    family, name = _distribution(files)
    return Platform(
        kind=kind,
        container=_in_container(files),
        arch=_line(files, "/proc/sys/kernel/arch"),
        family=family,
        os=name,
        kernel=kernel,
        release=release,
        nvgpu=nvgpu,
        gpus=gpus,
        has_gpu=bool(gpus) or nvgpu or wsl_libcuda or banner is not None,
        driver=None if nvgpu else _find(r"Kernel Module(?: for \S+)? +(\S+)", banner),
    )


def _line(files: Files, path: str) -> str:
    return (files.text(path) or "").strip()


def _find(pattern: str, text: str | None) -> str | None:
    found = re.search(pattern, text or "")
    return found[1] if found else None


def _pci_gpus(files: Files, releases: Releases) -> tuple[Gpu, ...]:
    gpus = []
    for address in files.listdir(_PCI):
        folder = f"{_PCI}/{address}"
        if _line(files, f"{folder}/vendor") == "0x10de" and _line(files, f"{folder}/class").startswith(_DISPLAY_CLASS):
            device = _find("0x([0-9a-f]{4})", files.text(f"{folder}/device"))
            link = files.node(f"{folder}/driver")
            generation = releases.generation_of_pci(int(device, 16)) if device else None
            gpus.append(Gpu(address, generation, link.target.rpartition("/")[2] if link else None))
    return tuple(gpus)


def _board(files: Files, releases: Releases) -> tuple[Kind, str | None]:
    if (drive_os := files.text(_DRIVE_OS)) is not None:
        return "drive", _find(r"([0-9]+(?:\.[0-9]+){1,3})", drive_os)
    if l4t := re.search(r"R([0-9]+) \([^()]*\), REVISION: ([0-9]+(?:\.[0-9]+)*)", files.text(_L4T) or ""):
        return "jetson", f"{l4t[1]}.{l4t[2]}"
    # Where that file is missing, the probe gives the version of nvidia-l4t-core in its place.
    if packaged := _find(r"^package ([0-9]+(?:\.[0-9]+)*)", files.text(_L4T)):
        return "jetson", packaged
    folder, _, stem = _DRIVEWORKS.rpartition("/")
    installed = [name for name in files.listdir(folder) if name.startswith(stem)]
    if not installed:
        return "jetson", None
    # DRIVE OS 5 has no version file that we know of, but each release has its own DriveWorks.
    link = files.node(_DRIVEWORKS) if stem in installed else None
    in_use = link.target.rstrip("/").rpartition("/")[2] if link and link.target else installed[-1]
    return "drive", releases.drive_release_of(in_use)


def _distribution(files: Files) -> tuple[str, str]:
    """The family and the name."""
    text = files.text(_OS_RELEASE[0]) or files.text(_OS_RELEASE[1]) or ""
    pairs = (line.strip().partition("=") for line in text.removeprefix("\ufeff").splitlines())
    fields = {key: re.sub(r"""^(["'])(.*)\1$""", r"\2", value) for key, _, value in pairs}
    ids = f"{fields.get('ID', '')} {fields.get('ID_LIKE', '')}".lower().split()
    family = next((_FAMILIES[name] for name in ids if name in _FAMILIES), "other")
    name = fields.get("PRETTY_NAME") or f"{fields.get('NAME', 'Linux')} {fields.get('VERSION_ID', '')}"
    return family, re.sub(r"""\\([\\"$`])""", r"\1", name).strip()


def _in_container(files: Files) -> bool:
    if any(map(files.node, _CONTAINER_MARKERS)):
        return True
    # To systemd WSL is a container too, but it has a kernel of its own.
    return _find(r"container=(\w+)", files.text("/proc/1/environ")) not in (None, "wsl")
