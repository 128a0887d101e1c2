"""Debian's nsys and conda-forge's ncu, as they are shipped."""

import shutil
from pathlib import Path

import pytest
from lab import Part, Unavailable, hosts, layers, packages
from lab.debian import deb
from lab.packages import DEBIAN_ARM64_NSYS, DEBIAN_NSYS, NCU_NSYS
from lab.standins import ncu
from scenarios import differences, state

pytestmark = pytest.mark.slow

CUDA_11_8 = "520.61.05"
VENV = "/home/alice/venv"
WORK = {"/home/alice/x.py": "import torch\nopen('/home/alice/imported', 'w')\n"}
PROFILE = "timeout 120 sudo nsys profile -s none --cpuctxsw=none -f true -o run python x.py"
ARM_LIBRARIES = ("libc6", "libgcc-s1", "libstdc++6", "zlib1g")


def importers_libraries():
    return Part(layers=tuple(layers.unpacked(deb(name)) for name in ("libssh-4", "libpfm4")))


def profiles_the_venv(host):
    host.run(f"cd; . {VENV}/bin/activate; {PROFILE}", "alice")
    return host.succeeds("cd /home/alice; test -e imported && test -s run.nsys-rep")


def test_debians_nsys_gets_its_importer_and_the_callers_venv_and_survives_an_upgrade(fleet):
    debians = packages.nsys_2022(importer=True)
    lab = fleet(hosts.workstation("a", debians, hosts.conda_env(VENV), WORK, driver=CUDA_11_8, tools={}))
    host = lab["a"]
    assert not profiles_the_venv(host)
    before = state(host, "/tmp")
    finding = lab.audit()["a"]["nsys"]
    assert (finding["status"], finding["cause"]) == ("drift", "importer-missing")
    assert differences(before, state(host, "/tmp")) == {}

    assert lab.pyinfra("deploys/profiling.py").returncode == 0
    host.sh(f"mv {DEBIAN_NSYS} /root/; mv /usr/lib/nsight-systems/host-linux-x64 /root/")
    assert profiles_the_venv(host)
    assert lab.audit()["a"]["nsys"]["status"] == "ok"
    host.sh(f"mv /root/nsys {DEBIAN_NSYS}; mv /root/host-linux-x64 /usr/lib/nsight-systems/")

    assert lab.profready("rollback", "--yes").returncode == 0
    assert differences(before, state(host, "/tmp")) == {}


def test_debians_two_packages_make_one_complete_nsys(fleet, tmp_path):
    for package in (deb("nsight-systems"), deb("nsight-systems-target")):
        (tmp_path / package.name).symlink_to(package)
    options = {"driver": CUDA_11_8, "tools": {}, "profready_packages": str(tmp_path)}
    lab = fleet(hosts.workstation("a", importers_libraries(), hosts.conda_env(VENV), WORK, **options))
    done = lab.profready("apply", "--yes")
    assert profiles_the_venv(lab["a"]), done.stdout


def test_debians_nsys_is_installed_by_apt_and_repaired_in_one_apply(fleet):
    debs = deb("nsight-systems"), deb("nsight-systems-target")
    repository = Part(
        {"/etc/apt/sources.list.d/lab.list": "deb [trusted=yes] file:/srv ./\n"},
        """(cd /srv; for deb in *.deb; do dpkg-deb --field $deb
            printf '%s\\n' "Filename: ./$deb" "Size: $(wc -c <$deb)" "SHA256: $(sha256sum <$deb | cut -c -64)" ''
        done >Packages)""",
        mounts={f"/srv/{each.name}": each for each in debs},
    )
    system = importers_libraries(), packages.dependencies_of(*debs), repository, hosts.conda_env(VENV), WORK
    lab = fleet(hosts.workstation("a", *system, driver=CUDA_11_8, tools=ncu("2022.3.0"), profready_install=True))
    listed = lab["a"].sh("dpkg-query -W")
    done = lab.profready("apply", "--yes")
    assert profiles_the_venv(lab["a"]), done.stdout
    assert lab.profready("rollback", "--yes").returncode == 0
    assert lab["a"].sh("dpkg-query -W; ls -A /usr/local/bin") == listed


def test_the_arm64_package_is_refused_on_x86(fleet, tmp_path):
    (tmp_path / "nsight-systems.deb").symlink_to(deb("nsight-systems-target", architecture="arm64"))
    lab = fleet(hosts.workstation("a", driver=CUDA_11_8, tools={}, profready_packages=str(tmp_path)))
    finding = lab.audit()["a"]["nsys"]
    assert finding["status"] == "manual"
    assert all(words in finding["summary"] for words in ("nsys 2022.4.2", "built for aarch64"))


def test_the_arm64_nsys_is_wrong_on_x86_even_where_an_emulator_runs_it(fleet):
    if not (qemu := shutil.which("qemu-aarch64-static")):
        raise Unavailable("qemu-user-static is not installed")
    arm = Part(layers=tuple(layers.unpacked(deb(name, architecture="arm64")) for name in ARM_LIBRARIES))
    # binfmt_misc belongs to this machine's kernel, so a script does what it would.
    emulated = f"""mv {DEBIAN_ARM64_NSYS} {DEBIAN_ARM64_NSYS}.elf
        printf '#!/bin/sh\\nexec /opt/qemu -L /opt/arm {DEBIAN_ARM64_NSYS}.elf "$@"' >{DEBIAN_ARM64_NSYS}
        chmod +x {DEBIAN_ARM64_NSYS}"""
    root = Part(mounts={"/opt/qemu": Path(qemu)} | {f"/opt/layers/{n}": tree for n, tree in enumerate(arm.layers)})
    lab = fleet(
        hosts.workstation("bare", packages.nsys_2022_arm64(), driver=CUDA_11_8, tools={}),
        hosts.workstation(
            "emulated",
            packages.nsys_2022_arm64(),
            root,
            "mkdir /opt/arm; cp -a /opt/layers/*/* /opt/arm",
            emulated,
            driver=CUDA_11_8,
            tools={},
        ),
    )
    assert "2022.4.2" in lab["emulated"].sh(f"{DEBIAN_ARM64_NSYS} --version")
    findings = {name: checks["nsys"] for name, checks in lab.audit().items()}
    assert {finding["status"] for finding in findings.values()} == {"manual"}
    assert all("built for aarch64" in finding["summary"] for finding in findings.values()), findings


@pytest.mark.parametrize("source", ["on the host", "from the controller"])
def test_the_real_ncu_runs_through_our_link(fleet, source):
    there = source == "on the host"
    data = {} if there else {"profready_packages": str(packages.ncu_folder())}
    lab = fleet(hosts.workstation("a", packages.ncu_2026() if there else {}, driver="595.58.03", tools={}, **data))
    lab.profready("apply", "--yes")
    assert "Version 2026.1" in lab["a"].sh("sudo ncu --version", "alice")
    assert "SpeedOfLight" in lab["a"].sh("ncu --list-sections", "bob")
    findings = lab.audit()["a"]
    assert (findings["ncu"]["status"], findings["nsys"]["status"]) == ("ok", "manual")


def test_the_nsys_inside_ncu_is_a_note_and_gets_the_callers_venv(fleet):
    linked = f"ln -s {NCU_NSYS} /usr/local/bin/nsys"
    additions = packages.ncu_2026(), linked, hosts.conda_env(VENV), WORK
    lab = fleet(hosts.workstation("a", *additions, driver="595.58.03", tools={}))
    assert not profiles_the_venv(lab["a"])
    lab.profready("apply", "--yes")
    assert profiles_the_venv(lab["a"])
    finding = lab.audit()["a"]["nsys"]
    assert finding["status"] == "note"
    assert "inside Nsight Compute" in finding["summary"]
