import shlex
import subprocess
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.model.files import Node, Unread
from profready.nvidia.platform import READ, STAT, Gpu, detect

PCI = "/sys/bus/pci/devices"
KERNEL = "/proc/sys/kernel/osrelease"
COMPATIBLE = "/sys/firmware/devicetree/base/compatible"
VERSION = "/proc/driver/nvidia/version"
L4T = "/etc/nv_tegra_release"
PROVIDED = ("/proc/sys/kernel/arch", "/proc/1/environ", f"{PCI}/*")
NVGPU = {"/dev/nvhost-gpu": Node("c")}
PROPRIETARY = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  530.30.02  Wed Feb 22 04:11:39 UTC 2023\n"
OPEN = "NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  {}  Release Build\nGCC version:  gcc version 13.3.0\n"


class Host:
    """Files that refuse whatever READ and STAT do not ask for."""

    def __init__(self, entries):
        self.entries = {"/proc/sys/kernel/arch": "x86_64\n", KERNEL: "6.8.0-45-generic\n"} | entries

    def _get(self, path, globs):
        if not any(fnmatchcase(path, glob) for glob in globs + PROVIDED):
            raise Unread(path)
        entry = self.entries.get(path)
        if isinstance(entry, Unread):
            raise entry
        return entry

    def node(self, path):
        entry = self._get(path, READ + STAT)
        return Node("f") if isinstance(entry, str) else entry

    def text(self, path):
        return self._get(path, READ)

    def listdir(self, path):
        inside = (name.removeprefix(f"{path}/") for name in self.entries if name.startswith(f"{path}/"))
        return sorted({name.partition("/")[0] for name in inside})


def seen(entries):
    return detect(Host(entries))


def card(device, driver="nvidia", address="0000:01:00.0", kind="0x030000"):
    files = {"vendor": "0x10de\n", "device": f"0x{device}\n", "class": f"{kind}\n"}
    if driver:
        files["driver"] = Node("l", target=f"../../../bus/pci/drivers/{driver}")
    return {f"{PCI}/{address}/{name}": entry for name, entry in files.items()}


def tegra(chip):
    return {
        "/proc/sys/kernel/arch": "aarch64\n",
        KERNEL: "5.15.148-tegra\n",
        COMPATIBLE: f"acme,board\0nvidia,{chip}\0",
    }


def l4t(major, revision):
    return {L4T: f"# R{major} (release), REVISION: {revision}, GCID: 38968081, BOARD: generic, EABI: aarch64\n"}


def test_a_host_without_a_gpu():
    platform = seen({})
    assert (platform.kind, platform.has_gpu, platform.driver, platform.container) == ("server", False, None, False)


@pytest.mark.parametrize(("banner", "version"), [(PROPRIETARY, "530.30.02"), (OPEN.format("580.65.06"), "580.65.06")])
def test_both_kinds_of_kernel_module_give_their_version(banner, version):
    platform = seen({VERSION: banner})
    assert (platform.driver, platform.has_gpu) == (version, True)


def test_only_gpus_count_among_nvidia_devices():
    audio = card("1aef", "snd_hda_intel", "0000:01:00.1", "0x040300")
    switch = card("22a3", "nvidia-nvswitch", "0000:05:00.0", "0x068000")
    guests = card("2330", "vfio-pci", "0000:02:00.0", "0x030200")
    assert seen(card("2204") | audio | switch | guests | card("7fff", None, "0000:03:00.0")).gpus == (
        Gpu("0000:01:00.0", "Ampere", "nvidia"),
        Gpu("0000:02:00.0", "Hopper", "vfio-pci"),
        Gpu("0000:03:00.0", None, None),
    )


def test_on_orin_the_nvidia_module_is_a_decoy():
    platform = seen(tegra("tegra234") | l4t(36, "4.3") | NVGPU | {VERSION: OPEN.format("540.4.0")})
    assert (platform.title, platform.nvgpu, platform.driver) == ("Jetson, L4T 36.4.3", True, None)
    assert platform.gpus == (Gpu("tegra234", "Ampere", "nvgpu"),)


def test_an_orin_whose_nvgpu_did_not_load_is_still_no_desktop():
    platform = seen(tegra("tegra234") | l4t(36, "4.3") | {VERSION: OPEN.format("540.4.0")})
    assert (platform.nvgpu, platform.driver, platform.gpus[0].driver) == (True, None, None)


def test_an_orin_run_by_a_plug_in_card_is_a_server():
    platform = seen(tegra("tegra234") | l4t(36, "3.0") | card("26b1") | {VERSION: OPEN.format("535.183.01")})
    assert (platform.kind, platform.nvgpu, platform.driver, len(platform.gpus)) == ("server", False, "535.183.01", 1)


def test_thor_runs_on_the_desktop_driver():
    platform = seen(tegra("tegra264") | l4t(38, "4.0") | card("2b00") | {VERSION: OPEN.format("TempVersion")})
    assert (platform.kind, platform.release, platform.nvgpu, platform.driver) == (
        "jetson",
        "38.4.0",
        False,
        "TempVersion",
    )
    assert platform.gpus == (Gpu("0000:01:00.0", "Blackwell", "nvidia"),)


def test_a_container_on_a_jetson_has_no_device_tree():
    platform = seen({KERNEL: "5.10.120-tegra\n", "/.dockerenv": ""} | NVGPU | l4t(35, "4.1"))
    assert (platform.title, platform.nvgpu) == ("Jetson, L4T 35.4.1, in a container", True)


def test_a_board_without_a_version_file_has_no_release():
    assert seen(tegra("tegra210") | NVGPU).title == "Jetson, L4T release unknown"


@pytest.mark.parametrize(("in_use", "release"), [("2.2", "5.1.6"), ("3.5", None)])
def test_the_driveworks_in_use_dates_an_old_drive(in_use, release):
    folders = {f"/usr/local/driveworks-{version}": Node("d") for version in ("2.2", "3.5")}
    link = {"/usr/local/driveworks": Node("l", target=f"/usr/local/driveworks-{in_use}/")}
    platform = seen(tegra("tegra194") | NVGPU | folders | link)
    assert (platform.kind, platform.release) == ("drive", release)


def test_drive_os_names_its_own_release():
    platform = seen(tegra("tegra264") | {"/etc/nvidia/version-ubuntu-rootfs.txt": "7.0.5.0-43328940\n"})
    assert (platform.kind, platform.release) == ("drive", "7.0.5.0")


def test_driveworks_on_a_workstation_makes_no_drive():
    assert seen(card("2204") | {"/usr/local/driveworks-2.2": Node("d")}).kind == "server"


@pytest.mark.parametrize(
    ("entries", "kind", "has_gpu"),
    [
        ({KERNEL: "5.15.167.4-microsoft-standard-WSL2\n"}, "wsl2", False),
        ({KERNEL: "6.6.0-custom\n", "/usr/lib/wsl/lib/libcuda.so.1": ""}, "wsl2", True),
        ({KERNEL: "4.4.0-19041-Microsoft\n"}, "server", False),
    ],
)
def test_wsl(entries, kind, has_gpu):
    platform = seen(entries)
    assert (platform.kind, platform.has_gpu) == (kind, has_gpu)


@pytest.mark.parametrize(
    ("entries", "container"),
    [
        ({"/run/.containerenv": ""}, True),
        ({"/run/secrets/kubernetes.io": Node("d")}, True),
        ({"/proc/1/environ": "container=lxc\n"}, True),
        ({"/proc/1/environ": "container=wsl\n"}, False),
        ({"/proc/1/environ": ""}, False),
    ],
)
def test_containers(entries, container):
    assert seen(entries).container is container


@pytest.mark.parametrize(
    ("text", "family", "name"),
    [
        ('PRETTY_NAME="Rocky Linux 9.4"\nID="rocky"\nID_LIKE="rhel centos fedora"\n', "rhel", "Rocky Linux 9.4"),
        ("\ufeffID=pop\r\nID_LIKE=\"ubuntu debian\"\r\nNAME=Pop\r\nVERSION_ID='22.04'\r\n", "debian", "Pop 22.04"),
        ('ID="opensuse-leap"\nID_LIKE="suse opensuse"\n', "suse", "Linux"),
        ("ID=manjaro\nID_LIKE=arch\n", "arch", "Linux"),
        ("#ID=debian\nID=nixos\n", "other", "Linux"),
    ],
)
def test_distributions(text, family, name):
    platform = seen({"/usr/lib/os-release": text})
    assert (platform.family, platform.os) == (family, name)


@given(st.text("ab1 ()'\"$`\\=#", min_size=1).filter(str.strip))
def test_the_name_is_what_a_shell_would_read(name):
    escaped = "".join(f"\\{letter}" if letter in '"$`\\' else letter for letter in name)
    text = f'PRETTY_NAME="{escaped}"\n'
    script = f'eval {shlex.quote(text)}; printf %s "$PRETTY_NAME"'
    shell = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True)
    assert seen({"/etc/os-release": text}).os == shell.stdout.strip()


@given(st.integers(21, 99), st.integers(0, 20), st.integers(0, 20))
def test_any_l4t_release_is_read(major, minor, patch):
    assert seen(tegra("tegra234") | l4t(major, f"{minor}.{patch}")).release == f"{major}.{minor}.{patch}"


@given(st.dictionaries(st.sampled_from([*READ, f"{PCI}/0000:01:00.0/device"]), st.text()))
def test_garbage_in_any_file_hides_no_gpu(garbage):
    assert seen(card("2204") | NVGPU | garbage).has_gpu


def test_what_cannot_be_read_is_not_guessed():
    with pytest.raises(Unread, match="denied"):
        seen({VERSION: Unread("denied")})
