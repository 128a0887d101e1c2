import pytest
from lab import Link, hosts, packages, standins
from lab.standins import LIBRARIES
from scenarios import Scenario, each, state, verify

SHARE, ETC = "/usr/share/vulkan/icd.d", "/etc/vulkan/icd.d"
LAVAPIPE = f"{SHARE}/lvp_icd.x86_64.json"
OLD = {"driver": "470.86", "tools": standins.nsys("2021.5.1") | standins.ncu("2021.2.2")}
LIBRARY = {f"{LIBRARIES}/libGLX_nvidia.so.0": ""}


def manifest(library="libGLX_nvidia.so.0"):
    return f'{{"file_format_version": "1.0.0", "ICD": {{"library_path": "{library}", "api_version": "1.3.0"}}}}'


def case(name, additions, before, loads, says="", **options):
    def proof(host):
        assert host.lavapipe_loads() == loads
        host.sh(f"test -e {SHARE}/radeon_icd.x86_64.json")

    return Scenario(hosts.workstation(name, *additions, **options), {"vulkan": before}, says=says, proof=proof)


SCENARIOS = [
    case("new-nsys", [], "ok", True),
    case("old-nsys", [], "drift", False, "End of file", **OLD),
    case("old-nsys-on-rhel", [hosts.os_release("rocky", "9", "rhel")], "drift", False, **OLD),
    case("a-copy-by-another-name", [f"mkdir -p {ETC}; cp {LAVAPIPE} '{ETC}/soft ware.json'"], "drift", False, **OLD),
    case("linked", [{f"{ETC}/lvp.json": Link(LAVAPIPE)}], "drift", False, **OLD),
    case("hide", [], "drift", False, profready_lavapipe="hide"),
    case("keep", [], "note", True, "-t cuda", profready_lavapipe="keep", **OLD),
    case("hidden-by-hand", [f"mv {LAVAPIPE} {LAVAPIPE}.off"], "ok", False, **OLD),
    case("all-hidden-by-hand", [{"/etc/environment": 'VK_ICD_FILENAMES=""\n'}], "note", True, "/etc/environment"),
    case("nvidia-sound", [LIBRARY, {f"{SHARE}/nvidia_icd.json": manifest()}], "ok", True),
    case("nvidia-dangling", [{f"{ETC}/nvidia_icd.json": manifest()}], "manual", True, f"{ETC}/nvidia_icd.json"),
    case("nvidia-link-dangling", [{f"{ETC}/nvidia_icd.json": Link("/gone.json")}], "manual", True, "nvidia_icd.json"),
    case(
        "nvidia-doubled",
        [LIBRARY, dict.fromkeys([f"{SHARE}/nvidia_icd.json", f"{ETC}/nvidia_icd.json"], manifest())],
        "manual",
        True,
        "twice",
    ),
    case(
        "nvidia-32-and-64-bit",
        [
            LIBRARY | {"/usr/lib32/libGLX_nvidia.so.0": ""},
            {f"{SHARE}/nvidia_icd.x86_64.json": manifest(f"{LIBRARIES}/libGLX_nvidia.so.0")},
            {f"{SHARE}/nvidia_icd.i686.json": manifest("/usr/lib32/libGLX_nvidia.so.0")},
        ],
        "ok",
        True,
    ),
]


@each(SCENARIOS)
def test_scenario(scenario, played):
    verify(scenario, played)


@pytest.mark.parametrize("upgraded", [LAVAPIPE, f"{SHARE}/lvp_icd.json"])
def test_lavapipe_stays_hidden_when_dpkg_upgrades_mesa(fleet, upgraded):
    lab = fleet(hosts.workstation("gpu", **OLD))
    host = lab["gpu"]
    lab.profready("apply", "--yes")
    control = "Package: mesa-vulkan-drivers\nVersion: 99\nArchitecture: amd64\nMaintainer: -\nDescription: -\n"
    host.write({"/srv/mesa/DEBIAN/control": control, f"/srv/mesa{upgraded}": manifest("libvulkan_lvp.so")})
    host.sh("dpkg-deb -b /srv/mesa /srv/mesa.deb; dpkg -i /srv/mesa.deb")
    assert not host.succeeds(f"test -e {upgraded}")
    assert lab.audit()["gpu"]["vulkan"]["status"] == "ok"

    lab.profready("rollback", "--yes")
    assert host.sh(f"cat {upgraded}") == manifest("libvulkan_lvp.so")


def test_lavapipe_stays_hidden_when_pacman_upgrades_mesa(fleet):
    lab = fleet(hosts.workstation("gpu", packages.pacman(), **OLD))
    host = lab["gpu"]
    lab.profready("apply", "--yes")
    info = "pkgname = vulkan-swrast\npkgver = 99-1\narch = any\n"
    host.write({"/srv/mesa/.PKGINFO": info, f"/srv/mesa{LAVAPIPE}": manifest("libvulkan_lvp.so")})
    host.sh("cd /srv/mesa; tar -czf ../mesa.pkg.tar.gz .PKGINFO usr; pacman -U --noconfirm ../mesa.pkg.tar.gz")
    assert not host.lavapipe_loads()
    assert lab.audit()["gpu"]["vulkan"]["status"] == "ok"

    lab.profready("rollback", "--yes")
    assert host.sh(f"cat {SHARE}/lvp*") == manifest("libvulkan_lvp.so")


def test_elsewhere_the_audit_catches_its_return(fleet):
    lab = fleet(hosts.workstation("gpu", hosts.os_release("rocky", "9", "rhel"), **OLD))
    host, original = lab["gpu"], state(lab["gpu"])
    host.sh(f"cp -p {LAVAPIPE} /dev/shm/upgrade")
    lab.profready("apply", "--yes")
    host.sh(f"mv /dev/shm/upgrade {LAVAPIPE}")
    assert lab.audit()["gpu"]["vulkan"]["status"] == "drift"
    assert lab.profready("rollback", "--yes").returncode == 0
    assert state(host) == original


def test_a_new_policy_brings_lavapipe_back(fleet):
    lab = fleet(hosts.workstation("gpu"))
    lab.profready("apply", "--yes", "--data", "profready_lavapipe=hide")
    assert not lab["gpu"].lavapipe_loads()
    lab.profready("apply", "--yes")
    assert lab["gpu"].lavapipe_loads()
    assert "lvp_icd" not in lab["gpu"].sh("dpkg-divert --list")
