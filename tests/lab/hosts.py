"""Hosts as people have them. Each builder takes a name, further additions, and pyinfra host data."""

from lab import standins
from lab.fleet import KERNEL
from lab.parts import Addition, Device, Files, Host, Link, Part, combine
from lab.standins import ncu, nsys, script

DRIVER = "530.30.02"

SHARED_CONDA: Files = {
    "/opt/conda/conda-meta/history": "",
    "/opt/conda/bin/conda": script("echo conda 24.1.2"),
    "/opt/conda/bin/python3": Link("/usr/bin/python3"),
    "/opt/conda/bin/python": Link("python3"),
}
DEBIAN_MODULE_NAME = Part(
    {"/etc/modprobe.d/nvidia.conf": "install nvidia modprobe -i nvidia-current $CMDLINE_OPTS\n"},
    f"(cd /lib/modules/{KERNEL}/updates/dkms && mv nvidia.ko nvidia-current.ko); depmod 2>/dev/null",
)


def gpu_job(program: str = "train", user: str = "bob") -> Part:
    """A process that holds the GPU open."""
    path = f"/home/{user}/{program}"
    return Part(
        {"/sys/module/nvidia/refcnt": "2\n"},
        f"install -o {user} /usr/bin/sleep {path}\n"
        f"setpriv --reuid={user} --regid={user} --init-groups {path} infinity 3</dev/nvidia0 4</dev/nvidiactl &\n"
        f'until [ "$(cat /proc/$!/comm)" = {program[:15]} ]; do sleep 0.01; done',
    )


def conda_env(prefix: str = "/home/alice/miniconda3/envs/train", user: str = "alice", module: str = "torch") -> Part:
    """A user's own environment, whose Python alone can import `module`."""
    return Part(
        setup=f"setpriv --reuid={user} --regid={user} --init-groups sh -ec '"
        f"python3 -m venv --without-pip {prefix}; mkdir {prefix}/conda-meta; "
        f"cd {prefix}/lib/python3*/site-packages; touch {module}.py'"
    )


def dead_mount(path: str) -> Part:
    """A FUSE mount whose server never answers: all that touches it waits, as on a hard NFS mount."""
    server = f"""
import ctypes, os, time
os.makedirs({path!r}, exist_ok=True)
options = f"fd={{os.open('/dev/fuse', os.O_RDWR)}},rootmode=40000,user_id=0,group_id=0,allow_other"
assert ctypes.CDLL(None).mount(b"server:/export", {path.encode()!r}, b"fuse.dead", 0, options.encode()) == 0
os.fork() or time.sleep(3600)
"""
    return Part({"/dev/fuse": Device(10, 229), "/srv/dead.py": server}, "python3 /srv/dead.py")


def os_release(name: str, version: str, like: str = "debian") -> Files:
    return {"/etc/os-release": f'NAME="{name.title()}"\nID={name}\nID_LIKE="{like}"\nVERSION_ID="{version}"\n'}


def _kernel(release: str, machine: str) -> Part:
    """Makes uname and /proc tell of another kernel. The programs remain this machine's."""
    files = {
        "/proc/sys/kernel/osrelease": f"{release}\n",
        "/proc/sys/kernel/arch": f"{machine}\n",
        "/usr/bin/uname.lab": script(f'/bin/uname.real "$@" | sed "s/{KERNEL}/{release}/; s/x86_64/{machine}/g"'),
    }
    return Part(files, "mv /usr/bin/uname /usr/bin/uname.real; mv /usr/bin/uname.lab /usr/bin/uname")


def _toolkit(driver: str, tools: Files | None) -> Files:
    return standins.toolkit(standins.cuda_of(driver), {**nsys(), **ncu()} if tools is None else tools)


def workstation(
    name: str,
    *additions: Addition,
    driver: str = DRIVER,
    admin_only: int = 1,
    chip: str = "ga102",
    tools: Files | None = None,
    **data: object,
) -> Host:
    """A fresh CUDA install with a shared conda: only root can profile, and the profilers are on no PATH."""
    installed = standins.driver(driver, admin_only, chip), _toolkit(driver, tools), SHARED_CONDA
    return Host(name, *installed, *additions, **data)


def busy(name: str, *additions: Addition, **options: object) -> Host:
    """A workstation where bob's `train` holds the GPU."""
    return workstation(name, gpu_job(), *additions, **options)


def r610(name: str, *additions: Addition, **options: object) -> Host:
    """A workstation whose driver has capability files."""
    defaults = {"driver": "610.43.02", "tools": {**nsys("2026.1.3"), **ncu("2026.2.1")}}
    return workstation(name, standins.capability_files(), *additions, **defaults | options)


def container(name: str, *additions: Addition, admin_only: int = 1, tools: Files | None = None, **data: object) -> Host:
    """A Docker container that was given the GPU: it sees its host's driver, and cannot set a sysctl."""
    sealed = "mount -o remount,bind,ro /proc/sys/kernel/perf_event_paranoid"
    inside = standins.loaded_driver(DRIVER, admin_only), _toolkit(DRIVER, tools), {"/.dockerenv": ""}, sealed
    return Host(name, *inside, *additions, **data)


def wsl2(name: str, *additions: Addition, tools: Files | None = None, **data: object) -> Host:
    """Ubuntu under WSL2. Windows owns the GPU, and lends it through /dev/dxg."""
    release = "5.15.167.4-microsoft-standard-WSL2"
    lent = {
        "/dev/dxg": Device(),
        "/proc/version": f"Linux version {release} (root@build) #1 SMP\n",
        "/proc/sys/kernel/perf_event_paranoid": "2\n",
        f"/boot/config-{KERNEL}": None,
        "/usr/lib/wsl/lib/libcuda.so.1": "",
        "/usr/lib/wsl/lib/nvidia-smi": standins.nvidia_smi(DRIVER),
    }
    system = os_release("ubuntu", "22.04"), _kernel(release, "x86_64")
    return Host(name, *system, lent, _toolkit(DRIVER, tools), *additions, **data)


def tegra(model: str, chip: str, kernel: str, ubuntu: str) -> Part:
    """A board whose GPU runs on nvgpu, where group `debug` may open the profiling nodes."""
    tool_nodes = ("/dev/nvhost-dbg-gpu", "/dev/nvhost-prof-gpu", "/dev/nvhost-ctxsw-gpu")
    board = {
        "/sys/firmware/devicetree/base/model": f"{model}\0",
        "/sys/firmware/devicetree/base/compatible": f"nvidia,{chip}\0",
        "/sys/module/nvgpu/initstate": "live\n",
        "/usr/local/bin/dpkg": script(
            'if [ "$*" = --print-architecture ]; then echo arm64; else /usr/bin/dpkg "$@"; fi'
        ),
        **dict.fromkeys(("/dev/nvhost-gpu", "/dev/nvhost-ctrl-gpu", *tool_nodes), Device()),
    }
    access = f"groupadd --system debug; chgrp debug {' '.join(tool_nodes)}; chmod 660 {' '.join(tool_nodes)}"
    return combine(os_release("ubuntu", ubuntu), _kernel(kernel, "aarch64"), board, access)


def orin(name: str, *additions: Addition, tools: Files | None = None, **data: object) -> Host:
    """A Jetson AGX Orin on JetPack 6.2, with that release's profilers. Its nvidia module is for the display only."""
    if tools is None:
        systems = nsys("2024.5.4.34-245434855735v0", "target-linux-tegra-armv8", "host-linux-armv8")
        tools = {**systems, **ncu("2024.3.1", "linux-v4l_l4t-t210-a64")}
    jetpack = {
        "/etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic, EABI: aarch64\n",
        "/dev/nvgpu/igpu0/ctrl": Device(),
        "/sys/module/nvidia/initstate": "live\n",
    }
    board = tegra("NVIDIA Jetson AGX Orin Developer Kit", "tegra234", "5.15.148-tegra", "22.04")
    return Host(name, board, jetpack, standins.params(1), standins.toolkit("12.6", tools), *additions, **data)


def pegasus(name: str, *additions: Addition, tools: Files | None = None, **data: object) -> Host:
    """A DRIVE AGX Pegasus on DRIVE Software 10.0, which comes with no profiler."""
    driveworks = {
        "/usr/local/driveworks-2.2/bin/sample_hello_world": script("true"),
        "/usr/local/driveworks": Link("driveworks-2.2"),
    }
    board = tegra("e3550_t194a", "tegra194", "4.14.102-rt53-tegra", "18.04")
    return Host(name, board, driveworks, standins.toolkit("10.2", tools or {}), *additions, **data)
