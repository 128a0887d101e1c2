"""The driver's option, judged by the host's own modprobe."""

from lab import Host, Link, hosts, standins
from lab.machine import OPTION
from scenarios import Scenario, each, verify

OURS = "/etc/modprobe.d/zz-profready.conf"
SITE = "/etc/modprobe.d/site.conf"
PARAMS = "/proc/driver/nvidia/params"


def option(value, module="nvidia"):
    return f"options {module} {OPTION}={value}\n"


def cmdline(value):
    return {"/proc/cmdline": f"root=/dev/vda1 nvidia.{OPTION}={value} quiet\n"}


def case(name, files, before, after, at_boot, says="", build=hosts.workstation, **data):
    def proof(host):
        assert host.boot_option() == at_boot

    return Scenario(build(name, files, **data), {"counters": before}, {"counters": after}, says, proof)


def near_miss(name, files, says):
    return case(name, files, "drift", "pending", 0, says)


def thor(name, *additions):
    board = {
        "/sys/firmware/devicetree/base/compatible": "nvidia,tegra264\0",
        "/etc/nv_tegra_release": "# R38 (release), REVISION: 2.0, GCID: 1, BOARD: generic, EABI: aarch64\n",
    }
    return hosts.workstation(name, board, *additions)


def card_only(name, *additions):
    return Host(name, standins.pci_gpu(), *additions)


EVERYONE, GROUP, ADMIN = ({"profready_counters": policy} for policy in ("everyone", "group", "admin"))
PER_DEVICE = 'RmProfilingAdminOnly: 0\nRegistryDwordsPerDevice: "pci=0000:01:00.0;RmProfilingAdminOnly=1"\n'
OPEN_DEVICE = 'RmProfilingAdminOnly: 1\nRegistryDwordsPerDevice: "pci=0000:01:00.0;RmProfilingAdminOnly=0x0"\n'
BEFORE_R418 = {PARAMS: "EnableMSI: 1\n", "/proc/driver/nvidia/version": "NVIDIA UNIX x86_64 Kernel Module  410.48\n"}
SCENARIOS = [
    case("fresh-install", {}, "drift", "pending", 0, "ERR_NVGPUCTRPERM"),
    case("opened-by-hand", {SITE: option(0)}, "ok", "ok", 0, SITE, admin_only=0),
    case("lost-at-boot", {}, "drift", "ok", 0, "after the next boot", admin_only=0),
    case("opened-in-run", {"/run/modprobe.d/zzz.conf": option(0)}, "drift", "ok", 0, "next boot", admin_only=0),
    case("before-the-restriction", BEFORE_R418, "ok", "ok", None, "no way to restrict"),
    case("waits-for-a-job", {SITE: option(0)}, "pending", "pending", 0, "train (pid", hosts.busy),
    case("driver-not-loaded", {}, "drift", "pending", 0, build=card_only),
    case(
        "later-file-wins",
        {SITE: option(0), "/usr/lib/modprobe.d/vendor.conf": option(1)},
        "manual",
        "manual",
        1,
        "vendor",
    ),
    case("masked-by-etc", {"/usr/lib/modprobe.d/site.conf": option(1), SITE: Link("/dev/null")}, "drift", "pending", 0),
    case("restriction-overruled", {SITE: option(1)}, "drift", "pending", 0, SITE, **EVERYONE),
    case("outranked", {"/etc/modprobe.d/zzz.conf": option(1)}, "manual", "manual", 1, "zzz.conf", **EVERYONE),
    case("opened-on-the-command-line", cmdline(0), "ok", "ok", 0, "/proc/cmdline", admin_only=0),
    case("closed-on-the-command-line", cmdline(1), "manual", "manual", 1, "/proc/cmdline", **EVERYONE),
    case("closed-per-device", {SITE: option(0), PARAMS: PER_DEVICE}, "manual", "manual", 0, "PerDevice"),
    case("opened-per-device", {PARAMS: OPEN_DEVICE}, "manual", "manual", None, "PerDevice", **ADMIN),
    case("debian-name", hosts.DEBIAN_MODULE_NAME, "drift", "pending", 0),
    Scenario(hosts.workstation("bad-value", {SITE: option("no")}), {"counters": "manual"}, says="will not load"),
    near_miss("no-suffix", {"/etc/modprobe.d/profiling": option(0)}, "does not end in .conf"),
    near_miss("curly-quotes", {SITE: f"options nvidia “{OPTION}=0”\n"}, SITE),
    near_miss("name-from-params", {SITE: "options nvidia NVreg_RmProfilingAdminOnly=0\n"}, SITE),
    near_miss("other-module", {SITE: option(0, "nvidia-drm")}, SITE),
    case("admin", {}, "ok", "ok", None, **ADMIN),
    case("admin-closes", {SITE: option(0)}, "drift", "pending", 1, admin_only=0, **ADMIN),
    case("admin-outranked", cmdline(0), "manual", "manual", 0, "/proc/cmdline", admin_only=0, **ADMIN),
    case("group-on-an-old-driver", {}, "manual", "manual", None, "R610", **GROUP),
    case("group-closes-first", {SITE: option(0)}, "drift", "pending", 1, admin_only=0, **GROUP),
    case("closed-container", {}, "manual", "manual", None, "--cap-add", hosts.container),
    case("open-container", {}, "ok", "ok", None, build=hosts.container, admin_only=0),
    case("group-in-a-container", {}, "manual", "manual", None, "has not opened", hosts.container, **GROUP),
    case("wsl2", {}, "manual", "manual", None, "Windows", hosts.wsl2),
    case("vgpu-host", {"/sys/module/nvidia_vgpu_vfio/refcnt": "0\n"}, "manual", "manual", None, "vGPU"),
    case("orin", {}, "note", "note", None, "root and the group debug can open /dev/nvhost-prof-gpu", hosts.orin),
    case(
        "orin-newer-names",
        "cd /dev; mv nvhost-prof-gpu nvgpu/igpu0/prof; rm nvhost-dbg-gpu",
        "note",
        "note",
        None,
        "",
        hosts.orin,
    ),
    case(
        "no-switch-before-r34", "rm /dev/nvhost-prof-gpu /dev/nvhost-dbg-gpu", "note", "note", None, "", hosts.pegasus
    ),
    case("pegasus", "chmod 600 /dev/nvhost-prof-gpu", "note", "note", None, '"root can open', hosts.pegasus),
    case(
        "tools-off", "rm /dev/nvhost-prof-gpu /dev/nvhost-dbg-gpu", "manual", "manual", None, "device tree", hosts.orin
    ),
    case("thor", {}, "drift", "pending", 0, build=thor),
]


@each(SCENARIOS)
def test_scenario(scenario, played):
    verify(scenario, played)


def test_a_later_restriction_or_policy_takes_our_option_back(fleet):
    lab = fleet(hosts.workstation("restricted"), hosts.workstation("admin"))
    lab.profready("apply", "--yes", "--check", "counters")
    lab["restricted"].write({SITE: option(1)})
    lab["admin"].host.data["profready_counters"] = "admin"
    lab.inventory()
    lab.profready("apply", "--yes", "--check", "counters")
    assert [host.boot_option() for host in lab] == [1, None]
    assert not any(host.succeeds(f"test -e {OURS}") for host in lab)
