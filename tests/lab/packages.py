"""Real programs to add to a host, downloaded on first use. NVIDIA's are under NVIDIA's licence."""

import re
import shutil
import sys
import sysconfig
from pathlib import Path

from lab import image, layers
from lab.cache import cached, call
from lab.controller import PROJECT
from lab.debian import deb
from lab.hosts import SHARED_CONDA, os_release
from lab.parts import Link, Part, combine
from lab.standins import script

DEBIAN_NSYS = "/usr/lib/x86_64-linux-gnu/nsight-systems/target-linux-x64/nsys"
DEBIAN_ARM64_NSYS = "/usr/lib/aarch64-linux-gnu/nsight-systems/target-linux-sbsa-armv8/nsys"
DEBIAN_IMPORTER = "/usr/lib/nsight-systems/host-linux-x64/QdstrmImporter"
NCU_HOME = "/opt/nvidia/nsight-compute/2026.1.0"
NCU = f"{NCU_HOME}/ncu"
NCU_NSYS = f"{NCU_HOME}/host/target-linux-x64/nsys"

_CHANNEL = "--override-channels --channel conda-forge"
WITHOUT_DPKG = "rm -rf /usr/bin/dpkg* /usr/bin/apt* /usr/bin/update-alternatives /var/lib/dpkg /etc/debian_version"


def _unpacked(*debs: Path) -> Part:
    return Part(layers=tuple(layers.unpacked(each) for each in debs))


def nsys_2022(importer: bool = False) -> Part:
    """Debian 12's nsys 2022.4 at DEBIAN_NSYS. With its importer comes the link /usr/bin/nsys."""
    host_side = ("nsight-systems", "libssh-4", "libpfm4") if importer else ()
    return _unpacked(*map(deb, ("nsight-systems-target", *host_side)))


def nsys_2022_arm64() -> Part:
    """At DEBIAN_ARM64_NSYS. It cannot run here."""
    return _unpacked(deb("nsight-systems-target", architecture="arm64"))


def nsys_2023() -> Part:
    """Debian 13's nsys 2023.4 at DEBIAN_NSYS, without an importer."""
    return _unpacked(deb("nsight-systems-target", "trixie"))


def ncu_folder() -> Path:
    """conda-forge's Nsight Compute 2026.1, on this machine."""
    wanted = "nsight-compute=2026.1.0"

    def build(folder: Path) -> None:
        places = ("--root-prefix", folder / "mamba", "--prefix", folder / "mamba/env")
        call(
            "env",
            f"HOME={folder / 'mamba'}",
            "micromamba",
            "create",
            "--yes",
            "--no-deps",
            *places,
            *_CHANNEL.split(),
            wanted,
        )
        next(folder.glob("mamba/env/nsight-compute*")).rename(folder / "home")
        shutil.rmtree(folder / "mamba")

    return cached("nsight-compute", wanted, build) / "home"


def shared_conda() -> Part:
    """A real env from conda-forge in /opt/conda, with the modes that micromamba leaves."""
    wanted = "python=3.12 conda"

    def build(folder: Path) -> None:
        (folder / "opt").mkdir()
        create = f"micromamba create --yes --always-copy --root-prefix mamba --prefix /opt/conda {_CHANNEL} {wanted}"
        # It writes its prefix into its files, so it is built at that path.
        call(
            "unshare",
            "--mount",
            "sh",
            "-ec",
            f'cp "$(command -v micromamba)" .; mount --bind opt /opt; HOME=$PWD ./{create}',
            cwd=folder,
        )
        shutil.rmtree(folder / "mamba")

    return Part(dict.fromkeys(SHARED_CONDA), mounts={"/opt/conda": cached("conda", wanted, build) / "opt/conda"})


def uutils() -> Part:
    """Debian 13 with the Rust coreutils in place of GNU's, as Ubuntu has them from 25.10."""
    swap = "ln.gnu -sft /usr/bin /usr/lib/cargo/bin/coreutils/*"
    return combine(debian_13(), _unpacked(deb("rust-coreutils", "trixie")), f"cp /usr/bin/ln /usr/bin/ln.gnu; {swap}")


def busybox(*applets: str) -> Part:
    """BusyBox in place of these programs."""
    links = (f"ln -sf /usr/lib/busybox /usr/bin/{applet}" for applet in applets)
    return Part(
        setup="\n".join(links), mounts={"/usr/lib/busybox": layers.unpacked(deb("busybox-static")) / "bin/busybox"}
    )


def ncu_2026() -> Part:
    """ncu at NCU, and the nsys that it bundles at NCU_NSYS, which records without a GPU."""
    return Part(mounts={NCU_HOME: ncu_folder()})


def nvidia_modprobe() -> Part:
    """Debian 13's, since older ones cannot tell that the driver is loaded where there is no /proc/modules."""
    return combine(_unpacked(deb("nvidia-modprobe", "trixie")), "mkdir -p /dev/char")


def sudo_rs() -> Part:
    """Debian 13, with sudo-rs as its sudo and visudo."""
    links = {"/usr/bin/sudo": Link("/usr/lib/cargo/bin/sudo"), "/usr/sbin/visudo": Link("/usr/lib/cargo/bin/visudo")}
    return combine(debian_13(), _unpacked(deb("sudo-rs", "trixie")), links, "chmod u+s /usr/lib/cargo/bin/sudo")


def debian_13() -> Part:
    """Debian 13 in place of 12. Not for use with `dnf`, `pacman` or `slurm`."""
    return Part(image=image.root("trixie"))


def dnf() -> Part:
    """A host that calls itself Rocky Linux 9, with real rpm, rpmbuild, dnf and createrepo_c, and no dpkg."""
    tools = Part(layers=(layers.installed("dnf", "rpm", "dnf", "createrepo-c"),))
    # Debian's rpm keeps its database in the caller's home, and dnf learns its release from a package.
    settings = {"/etc/rpm/macros": "%_dbpath /var/lib/rpm\n", "/etc/dnf/vars/releasever": "9\n"}
    return combine(tools, settings, os_release("rocky", "9.4", "rhel centos fedora"), WITHOUT_DPKG, "rpm --initdb")


def pacman() -> Part:
    """A host that calls itself Arch Linux, with real pacman and repo-add, and no dpkg."""
    tools = Part(layers=(layers.installed("pacman", "pacman-package-manager", "makepkg", "libarchive-tools"),))
    settings = {
        "/etc/os-release": 'NAME="Arch Linux"\nID=arch\nBUILD_ID=rolling\n',
        "/etc/pacman.conf": "[options]\nArchitecture = auto\nSigLevel = Never\n",
    }
    return combine(tools, settings, WITHOUT_DPKG, "mkdir -p /var/lib/pacman /var/cache/pacman/pkg")


def slurm() -> Part:
    """Slurm, MUNGE and ClusterShell, installed and not started."""
    return Part(layers=(layers.installed("slurm", "slurm-wlm", "munge", "clustershell"),))


def dependencies_of(*debs: Path) -> Part:
    """Makes dpkg believe that all that the packages depend on is there, the GPU driver included."""
    fields = ", ".join(call("dpkg-deb", "--field", each, "Depends").strip() for each in debs)
    wanted = {re.sub(r":any| \|.*", "", item).replace(">=", "=") for item in fields.split(", ")}
    present = call("dpkg-query", f"--root={image.root()}", "--show", "--showformat=${Package} ").split()
    absent = (item for item in sorted(wanted) if item.split()[0] not in present)
    provides = ", ".join(item for item in absent if not item.startswith("nsight"))
    entry = (
        "Package: lab-dependencies\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n"
        f"Maintainer: lab\nDescription: stands in for dependencies\nProvides: {provides}\n"
    )
    return Part({"/var/lib/dpkg/info/lab-dependencies.list": ""}, f"echo '{entry}' >>/var/lib/dpkg/status")


def profready() -> Part:
    """This checkout and its Python, as /usr/local/bin/profready, for commands that run on the host itself."""
    home = "/usr/lib/lab"
    mounts = {
        f"{home}/python": Path(sys.base_prefix),
        f"{home}/site": Path(sysconfig.get_path("purelib")),
        str(PROJECT): PROJECT,  # where an editable install looks
    }
    start = f"import site; site.addsitedir('{home}/site'); from profready.cli import main; main(prog_name='profready')"
    python = f"{home}/python/bin/python{sysconfig.get_python_version()}"
    launcher = script(f'PYTHONHOME={home}/python LD_LIBRARY_PATH={home}/python/lib exec {python} -BPc "{start}" "$@"')
    return Part({"/usr/local/bin/profready": launcher}, mounts=mounts)
