"""The real programs that the lab offers work on its hosts."""

import pytest

from lab import PASSWORD, Host, Part, hosts, packages, repositories, standins
from lab.debian import deb


@pytest.mark.parametrize(("build", "version"), [(packages.nsys_2022, "2022.4"), (packages.nsys_2023, "2023.4")])
def test_debians_nsys_runs(fleet, build, version):
    assert f"version {version}" in fleet(Host("a", build()))["a"].sh(f"{packages.DEBIAN_NSYS} --version", "bob")


def test_debians_importer_runs(fleet):
    host = fleet(Host("a", packages.nsys_2022(importer=True)))["a"]
    assert "2022.4" in host.sh(f"{packages.DEBIAN_IMPORTER} --version", "bob")
    assert host.sh("realpath /usr/bin/nsys") == packages.DEBIAN_NSYS


def test_the_arm64_nsys_is_for_arm64(fleet):
    host = fleet(Host("a", packages.nsys_2022_arm64()))["a"]
    assert host.sh(f"od -An -tu2 -j18 -N2 {packages.DEBIAN_ARM64_NSYS}").strip() == "183"  # EM_AARCH64


def test_ncu_runs_and_its_nsys_records(fleet):
    host = fleet(Host("a", packages.ncu_2026()))["a"]
    assert "Version 2026.1" in host.sh(f"{packages.NCU} --version", "bob")
    host.sh(f"cd; {packages.NCU_NSYS} profile -t osrt -s none --cpuctxsw=none -o run sleep 0.01", "bob")
    assert host.succeeds("test -s /home/bob/run.nsys-rep")


def test_dpkg_accepts_debians_nsys(fleet):
    target = deb("nsight-systems-target")
    host = fleet(Host("a", packages.dependencies_of(target), Part(mounts={"/srv/nsys.deb": target})))["a"]
    host.sh("dpkg --install /srv/nsys.deb; apt-get check")
    assert host.sh(f"dpkg --search {packages.DEBIAN_NSYS}").startswith("nsight-systems-target")


def test_sudo_rs_is_the_hosts_sudo(fleet):
    host = fleet(Host("a", packages.sudo_rs()))["a"]
    assert "sudo-rs" in host.sh("sudo --version 2>&1; visudo -c")
    assert host.sh("sudo -n id -u", "alice") == host.sh("sudo -S id -u", "carol", input=f"{PASSWORD}\n") == "0"
    assert not host.succeeds("sudo -n true", "bob")


def test_debian_13_is_reached_like_any_host(fleet):
    lab = fleet(hosts.workstation("a", packages.debian_13()))
    assert lab.ssh("a", "sudo cat /etc/debian_version").stdout.startswith("13")
    assert (lab["a"].ssh_commands(), lab["a"].boot_paranoid()) == (1, 3)


@pytest.mark.parametrize(
    ("manager", "system", "install", "owner"),
    [
        ("apt", dict, "apt-get update && apt-get install -y tool", "dpkg --search"),
        ("dnf", packages.dnf, "dnf install -y tool", "rpm -qf"),
        ("pacman", packages.pacman, "pacman -Sy --noconfirm tool", "pacman -Qqo"),
    ],
)
def test_package_managers_install_what_is_offered(fleet, manager, system, install, owner):
    offers = [
        repositories.offer(manager, name, "1.2", {f"/opt/{name}/run": standins.script(f"echo {name}")})
        for name in ("tool", "other")
    ]
    host = fleet(Host("a", system(), *offers))["a"]
    host.sh(install)
    assert host.sh("/opt/*/run; ls /opt") == "tool\ntool"
    assert host.sh(f"{owner} /opt/tool/run", "bob").startswith("tool")
    assert host.succeeds("command -v dpkg") == (manager == "apt")


def test_slurms_tools_run(fleet):
    host = fleet(Host("a", packages.slurm()))["a"]
    assert host.sh("nodeset --fold gpu1 gpu2") == "gpu[1-2]"
    assert "CPUs=" in host.sh("slurmd -C")
    host.sh("install -d -o munge /run/munge; setpriv --reuid=munge --regid=munge --init-groups munged")
    assert "Success" in host.sh("munge -n | unmunge", "bob")


def test_nvidia_modprobe_makes_a_capability_node(fleet):
    host = fleet(hosts.r610("a", packages.nvidia_modprobe()))["a"]
    host.sh("nvidia-modprobe -f /proc/driver/nvidia/capabilities/profiler-device")
    assert host.sh("stat -c '%a %Hr:%Lr' /dev/nvidia-caps/nvidia-cap4324") == "400 510:4324"


def test_profready_runs_on_a_host(fleet):
    assert "doctor" in fleet(Host("a", packages.profready()))["a"].sh("profready --help", "bob")
