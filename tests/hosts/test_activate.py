"""Refusals, rollouts and Slurm. Here scripts play the kernel and systemd; tests/vm has the real ones."""

import json
import socket
import time

import pytest
from lab import hosts, packages, standins
from lab.fleet import KERNEL
from lab.reloads import BOOT_ID, PRETEND, is_open


def pending(name, *additions, **options):
    return hosts.workstation(name, PRETEND, *additions, **options)


def cpu_job(user):
    return f"setpriv --reuid={user} --regid={user} --init-groups sleep infinity &"


def activate(lab, *arguments):
    """The exit status, and each host's report as text."""
    done = lab.profready("activate", "--yes", "--format", "json", "--timeout=60", *arguments)
    return done.returncode, {host["name"]: json.dumps(host) for host in json.loads(done.stdout)["hosts"]}


OBSTACLES = {
    "job": ("in use by train (pid", hosts.gpu_job()),
    "job-of-root": ("in use by nvidia-persiste", "mkdir /home/root", hosts.gpu_job("nvidia-persistenced", "root")),
    "desktop": ("end the desktop session of Xorg", hosts.gpu_job("Xorg")),
    "mig": ("lose the MIG instances", {"/proc/driver/nvidia/capabilities/gpu0/mig/gi1/access": ""}),
    "upgraded": (
        "different driver (version 535.1",
        {f"/usr/lib/modules/{KERNEL}/updates/dkms/nvidia.ko": standins.module_file("535.1")},
    ),
    "uninstalled": ("not on disk", f"rm /lib/modules/{KERNEL}/updates/dkms/nvidia.ko; depmod 2>/dev/null"),
    "console": ("holds nvidia_drm", {"/sys/module/nvidia_drm/refcnt": "1\n"}),
    "not-applied": ('"drift"', "rm /etc/modprobe.d/site.conf"),
}


def test_each_obstacle_is_named_and_only_the_idle_host_reloads(fleet):
    lab = fleet(*(pending(name, *parts) for name, (_, *parts) in OBSTACLES.items()), pending("idle"))
    status, reports = activate(lab)
    assert status == 1
    assert [name for name, (words, *_) in OBSTACLES.items() if words not in reports[name]] == [], reports
    assert [host.name for host in lab if host.succeeds("test -e /loads")] == ["idle"]
    assert is_open(lab["idle"])
    assert lab["job"].succeeds("pgrep train")


def test_it_shows_its_plan_and_asks(fleet):
    lab = fleet(pending("gpu"))
    before = lab["gpu"].tree()
    dry, refused = lab.profready("activate", "--dry"), lab.profready("activate", input="n\n")
    assert (dry.returncode, refused.returncode, lab.profready("activate").returncode) == (1, 1, 2)
    assert "unload and load nvidia" in dry.stdout
    assert "unload and load nvidia" in lab.pyinfra("deploys/activate.py", "--dry", input="").stderr
    assert lab["gpu"].tree() == before
    assert lab.profready("activate", input="y\n").returncode == 0
    assert "Activating" not in lab.profready("activate", "--yes").stderr


def test_a_reload_waits_for_the_lock(fleet):
    lab = fleet(pending("gpu"))
    lab["gpu"].sh("flock /run/profready.lock sh -c 'sleep 8; date +%s%N >/released' >/dev/null 2>&1 &")
    assert activate(lab)[0] == 0
    assert int(lab["gpu"].sh("cat /released")) < int(lab["gpu"].sh("cat /loads"))


def test_a_failure_stops_the_rollout_and_a_busy_host_does_not(fleet):
    lab = fleet(pending("a", hosts.gpu_job()), pending("b"), pending("c", {"/broken": ""}), pending("d"))
    status, reports = activate(lab)
    assert status == 2
    assert "nvidia did not come back" in reports["c"]
    assert "the rollout stopped at c" in reports["d"]
    assert [host.name for host in lab if is_open(host)] == ["b"]


def test_the_deploy_stops_at_its_first_failure(fleet):
    """pyinfra takes hosts in no fixed order."""
    lab = fleet(*(pending(name, {"/broken": ""}) for name in "abc"))
    assert lab.pyinfra("deploys/activate.py").returncode == 1
    spared = [host for host in lab if host.succeeds("rm /broken; test -d /sys/module/nvidia")]
    assert len(spared) == 2
    assert lab.pyinfra("deploys/activate.py").returncode == 0
    assert all(map(is_open, spared))


def test_reboots_go_in_batches_and_pass_over_any_work(fleet):
    loses_option = {"/on-boot": "rm /etc/modprobe.d/site.conf"}
    lab = fleet(pending("a", cpu_job("bob")), pending("b", loses_option), pending("c"), pending("d"))
    status, reports = activate(lab, "--reboot", "--batch=2")
    assert status == 2
    assert "a reboot would end sleep" in reports["a"]
    assert "after the reboot" in reports["b"]
    assert [host.name for host in lab if host.sh(f"cat {BOOT_ID}") == "second"] == ["b", "c"]


def test_a_host_that_stays_away_is_an_error(fleet):
    status, reports = activate(fleet(pending("a", {"/on-boot": "sleep 600"})), "--reboot", "--boot-timeout=2")
    assert (status, "did not come back" in reports["a"]) == (2, True)


def test_a_change_of_policy_disarms_the_timer(fleet):
    lab = fleet(pending("gpu", hosts.gpu_job()))
    assert "a timer is armed" in activate(lab, "--when-idle")[1]["gpu"]
    assert lab.profready("apply", "--yes", "--check=counters", "--data=profready_counters=admin").returncode == 0
    assert lab["gpu"].sh("find /etc/systemd /usr/local -name '*activate*'") == ""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)


STATE = "sinfo --noheader --Node --format='%T|%E'"
TICK = "sh /usr/local/lib/profready/activate open nvidia"


@pytest.fixture
def cluster(fleet):
    """A real slurmctld and slurmd, on a node that Slurm knows by another name than its host's."""
    settings = f"""ClusterName=lab
SlurmctldHost=gpu(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=n01 NodeHostname=gpu NodeAddr=127.0.0.1
PartitionName=all Nodes=n01 Default=YES
"""
    start = (
        "install -d -o munge /run/munge; setpriv --reuid=munge --regid=munge --init-groups munged; slurmctld; slurmd"
    )
    spies = {"/on-unload": f"{STATE} >/while-down", "/on-boot": f"{STATE} >/while-down"}
    # slurmd loads a cgroup plugin even where nothing uses it, and this one needs no cgroups for that.
    files = {"/etc/slurm/slurm.conf": settings, "/etc/slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n"}
    lab = fleet(pending("gpu", packages.slurm(), files, spies))
    lab["gpu"].sh(start)
    until(lambda: lab["gpu"].run(STATE).stdout.startswith("idle|"))
    return lab


def start_job(host):
    host.sh("sbatch --output=/dev/null --wrap='until [ -e /finish ]; do sleep 0.2; done'", "bob")
    until(lambda: host.sh("squeue --noheader --format=%T") == "RUNNING")


@pytest.mark.parametrize("way", [[], ["--reboot"]], ids=["reload", "reboot"])
def test_a_slurm_node_is_drained_first_and_resumed_after(cluster, way):
    host = cluster["gpu"]
    assert activate(cluster, *way)[0] == 0
    assert host.sh("cat /while-down").startswith("drained|profready")
    assert host.sh(STATE).replace("*", "") == "idle|none"


@pytest.mark.parametrize("verb", ["apply", "rollback"])
def test_the_drain_of_a_reboot_that_no_one_waited_for_is_told_of_and_lifted(cluster, verb):
    host = cluster["gpu"]
    host.write({"/on-boot": "until [ -e /go ]; do sleep 0.1; done"})
    assert activate(cluster, "--reboot", "--boot-timeout=1")[0] == 2
    host.write({"/go": ""})
    until(lambda: host.sh(f"cat {BOOT_ID}") == "second")
    finding = cluster.audit("--check=counters")["gpu"]["counters"]
    assert (finding["status"], "drained the Slurm node" in finding["summary"]) == ("drift", True)
    assert cluster.profready(verb, "--yes", "--check=counters").returncode == 0
    assert host.sh(STATE).replace("*", "") == "idle|none"


@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_someone_elses_drain_stays(cluster, when):
    host, drain = cluster["gpu"], "scontrol update NodeName=n01 State=DRAIN Reason='bad fan [slot 2]'"
    host.sh(drain) if when == "before" else host.write({"/on-unload": drain})
    assert activate(cluster)[0] == 0
    assert host.sh(STATE) == "drained|bad fan [slot 2]"


def test_a_node_whose_driver_is_lost_stays_drained(cluster):
    cluster["gpu"].write({"/broken": ""})
    status, reports = activate(cluster)
    assert (status, "n01 stays drained" in reports["gpu"]) == (2, True)
    assert cluster["gpu"].sh(STATE).startswith("drained|profready")


def test_a_slurm_job_is_waited_for(cluster):
    host = cluster["gpu"]
    start_job(host)
    assert "Slurm is running job 1 of bob" in activate(cluster)[1]["gpu"]
    assert host.sh(STATE) == "allocated|none"

    activate(cluster, "--when-idle")
    assert host.sh(STATE).startswith("draining|profready")
    assert cluster.profready("rollback", "--yes").returncode == 0
    assert host.sh(STATE).replace("*", "") == "allocated|none"

    activate(cluster, "--when-idle")
    assert host.sh(TICK) == "waiting: Slurm is running job 1 of bob"
    host.write({"/finish": ""})
    until(lambda: not host.sh("squeue --noheader"))
    assert "was reloaded" in host.sh(TICK)
    assert (is_open(host), host.sh(STATE).replace("*", "")) == (True, "idle|none")
