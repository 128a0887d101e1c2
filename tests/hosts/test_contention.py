import json

import pytest
from lab import Device, hosts, packages, standins

pytestmark = pytest.mark.xdist_group("contention")

MIG = {f"/proc/driver/nvidia/capabilities/gpu0/mig/gi{number}/access": "" for number in (1, 2)}
GRID, SECURE_GUEST = {"/usr/bin/nvidia-gridd": ""}, {"/dev/tdx_guest": Device()}


def smi(**answers):
    """An nvidia-smi that answers by its last option, and never to root."""
    cases = "".join(f"*-{option}) echo '{text}' ;; " for option, text in answers.items())
    return {"/usr/bin/nvidia-smi": standins.script(f'[ $(id -u) != 0 ] && case "$*" in {cases}*) exit 9 ;; esac')}


BUSY, BLOCKED = "counters-busy", "platform-blocks-profiling"
UNLICENSED = "Virtualization Mode : VGPU\nLicense Status : Unlicensed"

# The status, the cause, words of the finding, and the host.
CASES = {
    "nvidia-smi-is-not-asked": ("ok", None, "", [smi()]),
    "a-job": ("ok", None, "", [hosts.gpu_job()]),
    "dcgm": ("note", BUSY, "dcgmi profile --pause", [hosts.gpu_job("nv-hostengine")]),
    "exporter": ("note", BUSY, "does not reach", [hosts.gpu_job("dcgm-exporter")]),
    "another-ncu": ("note", BUSY, '"detail": "ncu (pid ', [hosts.gpu_job("ncu")]),
    "mig": ("note", "mig-clock-lock", "--clock-control none", [MIG]),
    "mig-and-dcgm": ("note", BUSY, "bob); 2 MIG instances", [MIG, hosts.gpu_job("nv-hostengine")]),
    "vgpu": ("note", BLOCKED, "unlicensed", [GRID, smi(q=UNLICENSED)]),
    "passed-through": ("ok", None, "", [GRID, smi(q="Virtualization Mode : Pass-Through")]),
    "confidential": ("manual", BLOCKED, "=devtools", [SECURE_GUEST, smi(f="CC status: ON", d="DevTools Mode: OFF")]),
    "devtools": ("note", BLOCKED, "nsys can trace", [SECURE_GUEST, smi(f="CC status: ON", d="DevTools Mode: ON")]),
    "only-the-cpu-is-secure": ("ok", None, "", [SECURE_GUEST, smi(f="CC status: OFF", d="DevTools Mode: OFF")]),
    "sick-gpu": ("unknown", None, "exits with 9", [SECURE_GUEST, smi()]),
}


@pytest.fixture(scope="module")
def applied(module_fleet):
    lab = module_fleet(*(hosts.workstation(name, *case[-1]) for name, case in CASES.items()))
    done = lab.profready("apply", "--yes", "--check", "contention", "--format", "json")
    return lab, {host["name"]: host["findings"][0] for host in json.loads(done.stdout)["hosts"]}


@pytest.mark.parametrize("name", CASES)
def test_each_obstacle_is_named_with_its_way_around(applied, name):
    status, cause, words, _ = CASES[name]
    finding = applied[1][name]
    assert (finding["status"], finding["cause"]) == (status, cause), finding
    assert words in json.dumps(finding)


def test_nothing_is_stopped(applied):
    assert applied[0]["dcgm"].succeeds("pgrep -x nv-hostengine")


def test_without_sudo_dcgm_is_not_taken_for_absent(fleet):
    lab = fleet(hosts.workstation("a", packages.profready(), hosts.gpu_job("nv-hostengine", "alice")))
    report = json.loads(lab["a"].run("profready doctor --check contention --format json", "bob").stdout)
    assert report["hosts"][0]["findings"][0]["status"] == "unknown"
