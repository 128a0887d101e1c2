"""Installing with the real apt, dnf and pacman, from repositories on the host's own disk."""

import json

import pytest
from lab import PASSWORD, Host, hosts, packages, repositories, standins
from lab.standins import ncu, nsys

pytestmark = pytest.mark.slow

SYSTEMS = {"apt": dict, "dnf": packages.dnf, "pacman": packages.pacman}
LISTS = {"apt": "dpkg-query -W", "dnf": "rpm -qa | sort", "pacman": "pacman -Q || true"}
INSTALL = {
    "apt": "apt-get update; apt-get install -y",
    "dnf": "dnf install -y",
    "pacman": "pacman -Sy --noconfirm",
}
# Where each manager's recipe in the lab gives the version, and how a dependency is written after it.
DEPENDS = {
    "apt": ("'Architecture: all'", "'Depends: {}'"),
    "dnf": ("'Release: 1'", "'Requires: {}'"),
    "pacman": ("'arch = any'", "'depend = {}'"),
}


def offer(manager, name, version, files=None, needs=None):
    part = repositories.offer(manager, name, version, files or {f"/opt/{name}/file": version})
    field, dependency = DEPENDS[manager]
    setup = part.setup.replace(field, f"{field} {dependency.format(needs)}") if needs else part.setup
    return type(part)(part.files, setup)


def nsight(manager, version, needs=None):
    return offer(manager, f"nsight-systems-{version}", f"{version}.7", nsys(f"{version}.7-abcdef0"), needs)


def on_each(*builds):
    """A host for each manager and each way to stock it."""
    return [
        hosts.workstation(f"{manager}-{build.__name__}", system(), *build(manager), tools={}, profready_install=True)
        for manager, system in SYSTEMS.items()
        for build in builds
    ]


def stocked(manager):
    libraries = offer(manager, "deep", "1"), offer(manager, "lib", "1", needs="deep")
    others = nsight(manager, "2022.4.2"), nsight(manager, "2025.3.2"), offer(manager, "user", "1", needs="deep")
    return *libraries, *others, nsight(manager, "2023.1.2", needs="lib")


def driver(manager):
    return offer(manager, "nvidia-driver-999", "999"), nsight(manager, "2023.1.2", needs="nvidia-driver-999")


def upgrade(manager):
    newer = {"apt": "lib (>= 2)", "dnf": "lib >= 2", "pacman": "lib>=2"}[manager]
    old = offer(manager, "lib", "1"), f"({INSTALL[manager]} lib) >/dev/null"
    return *old, "sleep 1", offer(manager, "lib", "2"), nsight(manager, "2023.1.2", needs=newer)


def broken(manager):
    return (nsight(manager, "2023.1.2", needs="unobtainable"),)


def stale(manager):
    return (nsight(manager, "2022.4.2"),)


@pytest.fixture(scope="module")
def applied(module_fleet):
    lab = module_fleet(*on_each(stocked, driver, upgrade, broken, stale))
    before = {host.name: host.sh(LISTS[host.name.partition("-")[0]]) for host in lab}
    done = lab.profready("apply", "--yes", "--format", "json", "--check", "nsys", "--check", "sudo-path")
    return lab, before, {host["name"]: host for host in json.loads(done.stdout)["hosts"]}


pytestmark = pytest.mark.xdist_group("repositories")


@pytest.mark.parametrize("manager", SYSTEMS)
def test_the_right_version_is_installed_and_rollback_leaves_what_others_need(applied, manager):
    lab, before, reports = applied
    host = lab[name := f"{manager}-stocked"]
    assert {finding["status"] for finding in reports[name]["findings"]} == {"ok"}, reports[name]
    assert "2023.1.2" in host.sh("nsys --version", "bob")
    assert "2023.1.2" in host.sh("sudo nsys --version", "alice")

    host.sh(f"{INSTALL[manager]} user")
    undone = lab.profready("rollback", "--yes", "--limit", name)
    assert (undone.returncode, "nsys: deep, which other" in undone.stdout) == (1, True), undone.stdout
    added = set(host.sh(LISTS[manager]).splitlines()) ^ set(before[name].splitlines())
    assert sorted(line[:4] for line in added) == ["deep", "user"]
    assert not host.succeeds("ls -d /usr/local/bin/nsys || ls /var/lib/profready")


@pytest.mark.parametrize("manager", SYSTEMS)
@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("driver", "driver, nvidia-driver-999"),
        ("upgrade", "replace lib"),
        ("broken", "unobtainable"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_no_package(applied, manager, case, cause):
    lab, before, reports = applied
    name = f"{manager}-{case}"
    assert cause in next(outcome for outcome in reports[name]["outcomes"] if outcome["check"] == "nsys")["detail"]
    assert lab[name].sh(LISTS[manager]) == before[name]
    assert not lab[name].succeeds("ls -A /var/lib/profready | grep nsys")


@pytest.mark.parametrize("manager", SYSTEMS)
def test_a_version_that_is_not_on_offer_is_manual_until_a_repository_is_added(applied, manager):
    lab, before, reports = applied
    host = lab[name := f"{manager}-stale"]
    only = "--limit", name, "--check", "nsys"
    finding = lab.audit(*only)[name]["nsys"]
    assert (finding["status"], "offers nsight-systems 2023.1.2" in finding["summary"]) == ("manual", True)
    assert reports[name]["findings"][0]["status"] == "manual"
    assert "nsys" not in [outcome["check"] for outcome in reports[name]["outcomes"]]
    assert host.sh(LISTS[manager]) == before[name]

    host.sh("touch -c /etc/apt/sources.list.d /etc/yum.repos.d /etc/pacman.conf")
    assert "install nsight-systems 2023.1.2" in lab.profready("apply", "--dry", *only).stdout
    assert lab.profready("rollback", "--yes", "--limit", name).returncode == 0
    assert not host.succeeds("ls /var/lib/profready")


def test_an_install_brings_no_fix_that_the_plan_did_not_announce(fleet):
    conda = {"/opt/conda/conda-meta/history": "", "/opt/conda/bin/python": standins.script("true")}
    package = offer("apt", "nsight-systems-2023.1.2", "2023.1.2.7", nsys() | conda)
    lab = fleet(hosts.workstation("gpu", "rm -rf /opt/*conda*", package, tools={}, profready_install=True))
    assert lab.profready("apply", "--yes", "--check=nsys", "--check=sudo-path").returncode == 1
    assert lab["gpu"].succeeds("nsys --version", "bob")
    assert not lab["gpu"].succeeds("sudo python", "alice")
    assert "python" in lab.profready("apply", "--dry", "--check=sudo-path").stdout


def test_nothing_is_tried_without_leave_a_repository_or_on_drive(fleet):
    lab = fleet(
        hosts.workstation("no-leave", nsight("apt", "2023.1.2"), tools={}),
        hosts.workstation("no-repository", tools={}, profready_install=True),
        hosts.pegasus("drive", nsight("apt", "2019.3.6"), profready_install=True),
    )
    findings = {name: checks["nsys"] for name, checks in lab.audit().items()}
    assert {finding["status"] for finding in findings.values()} == {"manual"}
    assert all(words in findings["no-leave"]["advice"] for words in ("nsight-systems-2023.1.2", "profready_install"))
    assert "repository" in findings["no-repository"]["summary"]
    assert all(words in findings["drive"]["advice"] for words in ("2019.3", "SDK Manager"))


def test_a_new_node_is_configured_before_its_driver_and_gets_the_profilers_for_that_driver(fleet):
    compute = [offer("apt", f"nsight-compute-{v}", f"{v}.1", ncu(v)) for v in ("2023.1.1", "2026.2.1")]
    driver_package = offer("apt", "nvidia-driver", "530", standins.libraries(hosts.DRIVER))
    stock = *compute, driver_package, nsight("apt", "2023.1.2"), nsight("apt", "2026.1.3")
    witness = {"/etc/apt/apt.conf.d/witness": 'DPkg::Pre-Invoke {"cp -rn /etc/modprobe.d/. /run/first$(ls /opt)";};'}
    ordinary_sudo = {"ssh_user": "carol", "_sudo_password": PASSWORD}
    lab = fleet(
        Host("bare", standins.pci_gpu(), *stock, witness, **ordinary_sudo),
        hosts.orin("orin", driver_package),
        hosts.wsl2("wsl", driver_package),
        hosts.container("box", driver_package),
    )
    lab.inventory(
        profready_group="gpu", profready_members=["bob", "nobody2"], profready_driver_packages="nvidia-driver"
    )
    host, untouched = lab["bare"], lab["bare"].tree("/home")
    assert "install nvidia-driver" in lab.pyinfra("deploys/new_node.py", "--dry", input="").stderr
    assert host.tree("/home") == untouched

    done = lab.pyinfra("deploys/new_node.py")
    assert done.returncode == 0, done.stderr
    assert "nobody2 cannot be added" in done.stderr
    assert "its driver is not loaded" in done.stderr
    assert "RestrictProfilingToAdminUsers=0" in host.sh("cat /run/first/zz-profready.conf")
    assert "gpu" in host.sh("id -Gn bob").split()
    assert "2023.1.2" in host.sh("sudo nsys --version", "alice")
    assert "2023.1.1" in host.sh("ncu --version", "bob")
    for name in ("orin", "wsl", "box"):
        assert not lab[name].succeeds("dpkg -s nvidia-driver || ls /etc/modprobe.d/zz-*")

    provisioned = host.tree("/home")
    assert lab.pyinfra("deploys/new_node.py", "--limit", "bare").returncode == 0
    assert host.tree("/home") == provisioned

    assert lab.profready("rollback", "--yes", "--limit", "bare").returncode == 0
    assert not host.succeeds("getent group gpu || dpkg -s nsight-systems-2023.1.2")
    assert host.succeeds("dpkg -s nvidia-driver")


def test_a_driver_package_that_is_not_to_be_had_fails_the_node(fleet):
    lab = fleet(Host("bare", nsight("apt", "2023.1.2"), profready_driver_packages=["nvidia-drvier"]))
    done = lab.pyinfra("deploys/new_node.py")
    assert done.returncode != 0
    assert "Unable to locate package nvidia-drvier" in done.stderr
    assert not lab["bare"].succeeds("ls /opt/nvidia")
