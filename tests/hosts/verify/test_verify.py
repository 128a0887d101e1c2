"""`profready verify`: with the real nsys and ncu where no GPU is needed, and with stand-ins where one is."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from lab import Host, Link, hosts, packages, standins
from lab.machine import PARANOID

pytestmark = pytest.mark.xdist_group("verify")

STAND_IN = Path(__file__).with_name("profiler.py").read_text()
TOOLS = {"/usr/local/bin/nsys": STAND_IN, "/usr/local/bin/ncu": STAND_IN}
REAL_TOOLS = {"/usr/local/bin/nsys": Link(packages.NCU_NSYS), "/usr/local/bin/ncu": Link(packages.NCU), PARANOID: "2\n"}
ALL_PASS = ["passed"] * 3


def verify(lab, *arguments):
    """The exit status and the hosts' reports. Whatever happens, no host keeps a file or a process."""

    def traces():
        processes = "ps -eo user=,comm= | grep -vE 'sshd|ps$|grep|sh$' || true"
        return {host.name: host.sh(f"find /tmp /var/tmp /dev/shm /home /root | sort; {processes}") for host in lab}

    before = traces()
    done = lab.profready("verify", "--format", "json", *arguments)
    assert traces() == before
    return done.returncode, {host["name"]: host for host in json.loads(done.stdout)["hosts"]}


def statuses(report):
    assert not report["error"]
    return [proof["status"] for proof in report["results"]]


@pytest.fixture(scope="module")
def gpu(libcuda):
    """Builds a host where everything works."""
    driver = {f"{standins.LIBRARIES}/libcuda.so.{hosts.DRIVER}": libcuda().read_bytes()}

    def build(name, *additions, **options):
        return hosts.workstation(name, driver, TOOLS, *additions, **{"admin_only": 0, "tools": {}} | options)

    return build


@pytest.fixture(scope="module")
def reports(module_fleet, gpu, libcuda):
    old_lock = "install -d -m 777 /tmp/nvidia /tmp/nvidia/nsight_compute; install -o bob -m 644 /dev/null"
    own_tools = "mkdir /home/ops/own; mv /usr/local/bin/n* /home/ops/own; echo 'PATH=~/own:$PATH' >>/home/ops/.bashrc"
    board = TOOLS, {"/usr/lib/libcuda.so.1": libcuda().read_bytes(), "/proc/sys/kernel/arch": "x86_64\n"}
    lab = module_fleet(
        gpu("works"),
        gpu("crash-once", {"/etc/crash-once": ""}),
        gpu("restricted", admin_only=1),
        gpu("driver-too-new", {"/etc/driver-too-new": ""}),
        gpu("silent", {"/usr/local/bin/ncu": standins.script("true")}, admin_only=1),
        gpu("no-ncu", "rm /usr/local/bin/ncu"),
        gpu("no-device", {"/etc/profile.d/fail.sh": "export CUDA_FAILS=cuInit\n"}),
        gpu("closed-lock", f"{old_lock} /tmp/nvidia/nsight_compute/lock"),
        gpu("own-path", own_tools, "echo 'echo hello; sleep 999 &' >>/home/ops/.bashrc"),
        gpu("noexec", "mount -t tmpfs -o noexec tmp /tmp"),
        gpu("as-root", ssh_user="root"),
        gpu("no-sudo", ssh_user="bob"),
        gpu("power", {"/proc/sys/kernel/arch": "ppc64le\n"}),
        hosts.orin("orin", *board, tools={}),
        hosts.orin("orin-loose", *board, "chown bob /usr/local/bin/ncu", tools={}),
        Host("bare"),
    )
    status, reports = verify(lab)
    assert status == 2
    return reports


@pytest.mark.parametrize(
    ("name", "user"),
    [
        *((name, "ops") for name in ("works", "crash-once", "own-path", "noexec")),
        ("as-root", "nobody"),
        ("no-sudo", "bob"),
    ],
)
def test_an_ordinary_user_profiles(reports, name, user):
    assert (reports[name]["user"], statuses(reports[name])) == (user, ALL_PASS), reports[name]
    assert reports[name]["results"][2]["detail"] == "sm__cycles_elapsed.max is 4,812"


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("restricted", 2, "counter-permission"),
        ("driver-too-new", 1, "nsys-version-skew"),
        ("silent", 2, "counter-permission"),
        ("no-ncu", 2, "tool-not-on-path"),
        ("closed-lock", 2, "ncu-lock"),
    ],
)
def test_each_capability_fails_by_itself_and_is_explained(reports, name, row, cause):
    assert statuses(reports[name]) == ["failed" if each == row else "passed" for each in range(3)]
    assert reports[name]["results"][row]["causes"][0]["id"] == cause


def test_a_broken_driver_is_not_blamed_on_the_profilers(reports):
    assert statuses(reports["no-device"]) == ["passed", "failed", "failed"]
    assert reports["no-device"]["results"][1]["detail"] == "cuInit failed with CUDA error 100"


def test_what_was_not_tried_does_not_pass(reports):
    assert statuses(reports["bare"]) == ["skipped"] * 3
    assert statuses(reports["power"]) == ["passed", "unknown", "unknown"]


def test_tegra_uses_root_but_only_for_roots_own_tools(reports):
    assert (reports["orin"]["user"], statuses(reports["orin"])) == ("root", ALL_PASS)
    assert "need root" in reports["orin"]["note"]
    assert "bob can write /usr/local/bin/ncu" in reports["orin-loose"]["error"]


def test_as_chooses_the_user_with_their_groups(fleet, gpu):
    lab = fleet(gpu("a", "chgrp video /usr/local/bin/ncu; chmod 750 /usr/local/bin/ncu"))
    assert verify(lab, "--as", "bob")[0] == 0
    assert verify(lab)[0] == 1
    status, reports = verify(lab, "--as", "$(touch /tmp/x)")
    assert (status, reports["a"]["error"]) == (2, "there is no user $(touch /tmp/x)")


def test_a_hung_profiler_is_ended_with_its_agent_and_nothing_else(fleet, gpu):
    lab = fleet(gpu("a", {"/etc/hang": ""}, hosts.gpu_job()))
    status, reports = verify(lab, "--as", "bob", "--time-limit", "1")
    assert (status, statuses(reports["a"])) == (1, ["failed"] * 3)
    assert reports["a"]["results"][0]["summary"] == "nsys did not finish within 1 s"


def test_ncu_waits_for_another_users_lock(fleet, gpu):
    lock = "/tmp/nvidia/nsight_compute/lock"
    hold = f"(umask 0; mkdir -p $(dirname {lock}); : >{lock}); exec 3<{lock}; flock 3; sleep infinity &"
    _, reports = verify(fleet(gpu("a", hold)), "--time-limit", "3")
    assert reports["a"]["results"][2]["summary"] == "ncu did not finish within 3 s"


def test_a_host_cleans_up_by_itself_when_the_controller_dies(fleet, gpu):
    lab = fleet(gpu("a", {"/etc/hang": ""}))
    command = [Path(sys.executable).with_name("profready"), "verify", lab.inventory(), "--time-limit", "2"]
    with subprocess.Popen(command, env={"HOME": lab.folder}) as controller:
        lab["a"].sh("timeout 60 sh -c 'until pgrep -x sleep -u ops; do sleep 0.1; done'")
        controller.kill()
    lab["a"].sh("timeout 60 sh -c 'while pgrep -u ops || ls -A /tmp | grep .; do sleep 0.1; done'")


def test_the_text_report_puts_failures_first_and_folds_hosts(fleet, gpu):
    lab = fleet(gpu("gpu1", admin_only=1), gpu("gpu2", admin_only=1), gpu("gpu3"))
    lines = lab.profready("verify").stdout.splitlines()
    assert lines[0] == "gpu[1-3]: profiled as ops."
    assert lines[2:4] == ["failed   gpu-counter: ncu records no counter value", "         hosts: gpu[1-2]"]
    assert lines[-1] == "2 hosts failed and 1 host passed."


def test_the_real_profilers(fleet, libcuda):
    if int(Path(PARANOID).read_text()) > 2:
        pytest.skip("this machine's kernel does not let users sample")
    real = packages.ncu_2026(), REAL_TOOLS
    # The real nsys aborts if it loads the stand-in driver itself, so only the workload gets that.
    wrapper = f'verb=$1; shift; LD_LIBRARY_PATH= exec {packages.NCU_NSYS} "$verb" -e LD_LIBRARY_PATH=/srv "$@"'
    pretend = {
        "/srv/libcuda.so.1": libcuda().read_bytes(),
        "/etc/profile.d/driver.sh": "export LD_LIBRARY_PATH=/srv\n",
        "/usr/local/bin/nsys": standins.script(wrapper),
    }
    lab = fleet(
        Host("no-gpu", *real),
        Host("locked-out", *real, "install -d -o alice -m 755 /tmp/nvidia"),
        Host("no-importer", packages.nsys_2023(), {"/usr/local/bin/nsys": Link(packages.DEBIAN_NSYS)}),
        Host("no-real-driver", *real, standins.loaded_driver(hosts.DRIVER, 0), pretend),
    )
    status, reports = verify(lab, "--as", "bob")
    assert status == 1
    assert statuses(reports["no-gpu"]) == ["passed", "skipped", "skipped"]
    assert reports["locked-out"]["results"][0]["causes"][0]["id"] == "tmp-permission"
    assert reports["no-importer"]["results"][0]["causes"][0]["id"] == "importer-missing"
    # Both take the command line and start the workload, but the stand-in driver tells them nothing.
    assert statuses(reports["no-real-driver"]) == ["passed", "failed", "failed"], reports["no-real-driver"]["results"]
    _, kernel, counter = reports["no-real-driver"]["results"]
    assert (kernel["summary"], counter["causes"][0]["id"]) == ("nsys records no CUDA kernel", "ncu-driver-skew")


def test_the_real_nsys_leaves_nothing_when_it_runs_out_of_time(fleet):
    endless = standins.script(f'[ "$1" = profile ] && exec {packages.NCU_NSYS} profile --trace=none sleep 999')
    _, reports = verify(fleet(Host("a", packages.ncu_2026(), {"/usr/local/bin/nsys": endless})), "--time-limit", "4")
    assert reports["a"]["results"][0]["summary"] == "nsys did not finish within 4 s"
