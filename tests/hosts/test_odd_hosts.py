"""Hosts as they come: dead mounts, hanging profiles, other userlands, and a real conda."""

import json

from lab import Link, hosts, packages
from lab.hosts import dead_mount, workstation
from lab.standins import ncu, nsys, script

from profready.model.script import source
from profready.resources import COMMON

ON_PATH = "ln -s /usr/local/cuda/bin/nsys /usr/local/cuda/bin/ncu /usr/local/bin"
# As coreutils 8.22 has it, a group must exist even if it is given by number.
OLD_CHROOT = """for word; do
    case $word in --groups=*) getent group "${word#*=+}" >/dev/null || exit 125 ;; esac
done
exec /usr/sbin/chroot.real "$@"
"""
RHEL_7 = (
    "mv /usr/sbin/chroot /usr/sbin/chroot.real; mv /srv/chroot /usr/sbin; sed -i s/65534/99/g /etc/group /etc/passwd"
)


def in_profile(text):
    return {"/etc/profile.d/site.sh": f"{text}\n"}


def unknown(findings):
    return {check: finding["summary"] for check, finding in findings.items() if finding["status"] == "unknown"}


def statuses(findings):
    return {check: finding["status"] for check, finding in findings.items()}


def test_what_hangs_costs_only_the_checks_that_need_it_and_is_named(fleet):
    lab = fleet(
        workstation("unused", dead_mount("/scratch"), in_profile("export HF_HOME=/scratch/hf")),
        workstation("last-on-path", dead_mount("/sw"), in_profile("PATH=$PATH:/sw/bin"), ON_PATH),
        workstation("first-on-path", dead_mount("/sw"), in_profile("PATH=/sw/bin:$PATH"), ON_PATH),
        workstation("searched", dead_mount("/sw"), profready_search_paths=["/sw"]),
        workstation("conda", dead_mount("/opt/conda")),
        workstation("pth", dead_mount("/nfs"), {"/opt/conda/lib/python3.11/site-packages/dev.pth": "/nfs/src\n"}),
        workstation("profile", in_profile("sleep 600")),
        workstation("sourced", dead_mount("/sw"), in_profile(". /sw/init.sh")),
    )
    found = {name: unknown(findings) for name, findings in lab.audit().items()}
    assert {name: set(checks) for name, checks in found.items()} == {
        "unused": set(),
        "last-on-path": set(),
        "first-on-path": {"nsys", "ncu"},
        "searched": set(),
        "conda": {"sudo-path"},
        "pth": {"sudo-path"},
        "profile": {"nsys", "ncu"},
        "sourced": {"nsys", "ncu"},
    }, found
    assert "the mount /sw does not answer" in found["first-on-path"]["nsys"]
    assert "the mount /opt/conda does not answer" in found["conda"]["sudo-path"]
    assert "/etc/profile.d/site.sh" in found["profile"]["nsys"]
    assert "/sw does not answer" in found["sourced"]["nsys"]
    assert not lab["profile"].succeeds("pgrep -f '^sleep 600'")


def test_a_login_runs_without_rights_and_leaves_nothing(fleet):
    busy = 'mkdir /tmp/$USER; touch /etc/ran; setsid sleep 700 &\nexport API_TOKEN=hunter2 VK_ICD_FILENAMES=""'
    lab = fleet(workstation("gpu", in_profile(busy)))
    before = lab["gpu"].tree("/home")
    probe = lab.local("profready", "probe-script").stdout
    lab["gpu"].sh("sh -s /home", input=probe, may_mount=True)  # with root's usual rights, which lab hosts' sshd lacks
    assert lab["gpu"].tree("/home") == before
    assert not lab["gpu"].succeeds("pgrep -f '^sleep 700'")
    saved = lab["gpu"].sh("cat /home/gpu.snapshot")
    assert "VK_ICD_FILENAMES=" in saved and "API_TOKEN" not in saved


def test_the_verdict_is_that_of_a_real_login(fleet):
    toolkit = "export PATH=/usr/local/cuda/bin:$PATH"
    profiles = {
        "never": f"if [ -d /nowhere ]; then\n    {toolkit}\nfi",
        "computed": 'for each in $(ls -d /usr/local/cuda-*); do PATH="$each/bin:$PATH"; done',
        "function": f"use() {{\n    {toolkit}\n}}\nuse",
        "for-root": f'[ "$(id -u)" != 0 ] || {toolkit}',
        "asks": f"read -r answer; {toolkit}",
    }
    lab = fleet(*(workstation(name, in_profile(text)) for name, text in profiles.items()))
    real = {host.name: "ok" if host.succeeds("bash -lc 'nsys --version'", "bob") else "drift" for host in lab}
    assert {name: findings["nsys"]["status"] for name, findings in lab.audit().items()} == real
    assert set(real.values()) == {"ok", "drift"}


def test_a_search_path_finds_spacks_and_the_hpc_sdks_trees(fleet):
    spack = f"/sw/spack/opt/spack/linux-rocky9-zen3/gcc-12.2.0/cuda-12.1.1-{'a' * 32}"
    sdk = "/sw/hpc_sdk/Linux_x86_64/23.5/profilers"
    tools = nsys(home=f"{spack}/nsight-systems-2023.1.2") | ncu(home=f"{sdk}/Nsight_Compute")
    lab = fleet(workstation("gpu", tools, tools={}, profready_search_paths=["/sw"]))
    lab.profready("apply", "--yes")
    assert lab["gpu"].succeeds("nsys --version && ncu --version", "bob")


def test_an_importer_that_cannot_start_is_named(fleet):
    lab = fleet(workstation("gpu", packages.nsys_2022(importer=True), driver="520.61.05", tools={}))
    lab.profready("apply", "--yes")
    assert lab.audit()["gpu"]["nsys"]["status"] == "ok"
    lab["gpu"].sh("rm /usr/lib/x86_64-linux-gnu/libssh.so*")
    finding = lab.audit()["gpu"]["nsys"]
    assert (finding["status"], finding["cause"]) == ("manual", "importer-missing")
    assert "libssh" in finding["summary"]


def test_other_userlands_are_fixed_within_their_limits(fleet):
    hung = {"/usr/local/bin/ncu": script("trap '' TERM; sleep 600")}
    lab = fleet(
        workstation("gnu"),
        workstation("uutils", packages.uutils()),
        workstation("uutils-hung", packages.uutils(), hung),
        workstation("rhel-7", {"/srv/chroot": script(OLD_CHROOT), "/bin/sh": Link("bash")}, RHEL_7),
    )
    assert "GNU" not in lab["uutils"].sh("timeout --version")
    lab["rhel-7"].sh("mv /usr/bin/setpriv /srv")  # it has none; nor can the test enter it from here on
    done = lab.profready("apply", "--yes", "--format=json", "--timeout=12")
    found = {
        host["name"]: {each["check"]: each for each in host["findings"]} for host in json.loads(done.stdout)["hosts"]
    }
    assert statuses(found["uutils"]) == statuses(found["rhel-7"]) == statuses(found["gnu"]), found
    assert "did not answer" in found["uutils-hung"]["ncu"]["summary"]
    assert not lab["uutils-hung"].succeeds("pgrep -f '^sleep 600'")


def test_a_steps_limit_holds_under_uutils(fleet):
    host = fleet(hosts.Host("uutils", packages.uutils()))["uutils"]
    done = host.run(f"{source(COMMON)}\nlimited 1 sh -c \"trap '' TERM; sleep 600; :\"")
    assert done.returncode in (124, 137)
    assert not host.succeeds("pgrep -f '^sleep 600'")


def test_busybox_is_refused_and_not_misjudged(fleet):
    lab = fleet(*(workstation(applet, packages.busybox(applet)) for applet in ("find", "grep")))
    errors = [host["error"] for host in json.loads(lab.profready("apply", "--yes", "--format=json").stdout)["hosts"]]
    assert all("BusyBox" in error for error in errors), errors
    assert not lab["find"].succeeds("ls /etc/*/zz-profready*")


def test_the_deploy_fixes_a_host_with_a_real_conda_and_the_real_ncu(fleet):
    tools = nsys("2025.6.3", cupti="13.2")
    lab = fleet(workstation("gpu", packages.shared_conda(), packages.ncu_2026(), driver="595.58.03", tools=tools))
    done = lab.pyinfra("deploys/profiling.py")
    assert done.returncode == 0, done.stderr
    assert set(statuses(lab.audit()["gpu"]).values()) == {"ok", "pending"}
    assert lab["gpu"].sh("sudo python -c 'import sys; print(sys.prefix)'", "alice") == "/opt/conda"
    assert "Version 2026.1" in lab["gpu"].sh("sudo ncu --version", "alice")
