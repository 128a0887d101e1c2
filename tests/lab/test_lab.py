"""The lab tells the truth about its hosts, and keeps them away from this machine."""

import os
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import PASSWORD, Fleet, Host, Link, Part, cache, hosts
from lab.machine import OPTION, PARANOID


@pytest.fixture
def bare(fleet):
    return fleet(Host("bare"))["bare"]


def test_hosts_are_apart_and_count_their_ssh_commands(fleet):
    lab = fleet(Host("a", {"/etc/only-a": "1"}), Host("b"))
    assert lab.ssh("a", "hostname; cat /etc/only-a").stdout == "a\n1"
    assert not lab["b"].succeeds("test -e /etc/only-a")
    assert [(host.ssh_logins(), host.ssh_commands()) for host in lab] == [(1, 1), (0, 0)]


def test_fleets_run_side_by_side(fleet):
    first, second = fleet(Host("first")), fleet(Host("second"))
    assert first.ssh("first", "hostname").stdout + second.ssh("second", "hostname").stdout == "first\nsecond\n"


def test_pyinfra_reaches_the_hosts_with_their_data(fleet, tmp_path):
    deploy = tmp_path / "deploy.py"
    deploy.write_text(
        "from pyinfra import host\nfrom pyinfra.operations import server\n"
        "server.shell(f'echo {host.data.word} >/etc/word', _sudo=True)\n"
    )
    lab = fleet(Host("own", word="mine"), Host("plain"))
    lab.inventory(word="shared")
    done = lab.pyinfra(deploy)
    assert done.returncode == 0, done.stderr
    assert [host.sh("cat /etc/word") for host in lab] == ["mine", "shared"]


def test_users_have_the_sudo_rights_that_the_manual_gives(bare):
    assert [user for user in ("ops", "alice", "carol", "bob") if bare.succeeds("sudo -n true", user)] == [
        "ops",
        "alice",
    ]
    assert bare.sh("sudo -S id -u", "carol", input=f"{PASSWORD}\n") == "0"


def test_root_on_a_host_cannot_reach_this_kernel(fleet):
    lab = fleet(Host("a"))
    ours = Path(PARANOID).read_text()
    lab["a"].sh("sysctl kernel.perf_event_paranoid=1")
    assert (lab["a"].live_paranoid(), Path(PARANOID).read_text()) == (1, ours)

    look = "grep ^CapBnd /proc/self/status; findmnt -no OPTIONS /proc/sys"
    sys_module, sys_admin = 1 << 16, 1 << 21
    for seen in (lab["a"].sh(look), lab.ssh("a", f"sudo sh -c '{look}'").stdout):
        _, capabilities, options = seen.split()
        assert int(capabilities, 16) & (sys_module | sys_admin) == 0
        assert options.startswith("ro,")


def test_the_tree_ignores_logins_and_sudo(fleet):
    lab = fleet(hosts.workstation("a"))
    before = lab["a"].tree()
    assert lab.ssh("a", "sudo true").returncode == 0
    lab["a"].sh("sudo -S true", "carol", input=f"{PASSWORD}\n")
    assert (lab["a"].boot_paranoid(), lab["a"].boot_option(), lab["a"].lavapipe_loads()) == (3, None, True)
    assert lab["a"].tree() == before


def test_the_tree_sees_each_kind_of_change(fleet):
    host = fleet(hosts.workstation("a", {"/etc/text": "1", "/etc/link": Link("text"), "/usr/lib/x.d/y": "1"}))["a"]
    changes = {
        "/etc/text": "printf 2 >/etc/text",
        "/usr/lib/x.d/y": "printf 2 >/usr/lib/x.d/y",
        "/etc/link": "ln -sfn other /etc/link",
        "/etc/issue": "chmod 600 /etc/issue",
        "/etc/motd": "chown bob /etc/motd",
        "/tmp/a  b": "mkdir '/tmp/a  b'",
        "/usr/bin/yes": "echo >>/usr/bin/yes",
        "/usr/bin/tac": "rm /usr/bin/tac",
        "/dev/nvidia0": "setfacl -m user:bob:r /dev/nvidia0",
        PARANOID: "sysctl kernel.perf_event_paranoid=2",
    }
    before = host.tree()
    host.sh("; ".join(changes.values()))
    assert {path for path, _ in before.items() ^ host.tree().items()} == set(changes)
    assert not [path for path in host.tree("/tmp") if path.startswith("/tmp")]


def test_boot_values_are_those_that_win(fleet):
    files = {
        "/etc/modprobe.d/99-open.conf": f"options nvidia {OPTION}=0\n",
        "/etc/modprobe.d/site.conf": f"options nvidia {OPTION}=1\n",
        "/etc/sysctl.d/99-open.conf": "kernel.perf_event_paranoid = -1\n",
        "/etc/sysctl.d/local.conf": "kernel.perf_event_paranoid = 4\n",
    }
    renamed = {"/etc/modprobe.d/open.conf": f"options nvidia-current {OPTION}=0\n"}
    lab = fleet(hosts.workstation("a", files), hosts.workstation("debian", hosts.DEBIAN_MODULE_NAME, renamed))
    assert (lab["a"].boot_option(), lab["a"].boot_paranoid(), lab["a"].live_paranoid()) == (1, 4, 3)
    assert lab["debian"].boot_option() == 0


def test_layers_take_writes_and_mounts_refuse_them(fleet, tmp_path):
    (tmp_path / "opt").mkdir()
    (tmp_path / "opt/big").write_text("original")
    part = Part(layers=(tmp_path,), mounts={"/srv/a folder": tmp_path / "opt", "/srv/file": tmp_path / "opt/big"})
    host = fleet(Host("a", part))["a"]
    assert host.sh("echo new >/opt/big; cat /opt/big '/srv/a folder/big' /srv/file") == "new\noriginaloriginal"
    assert not host.succeeds("echo new >/srv/file || touch '/srv/a folder/new'")


def test_builders_show_their_platforms(fleet):
    builders = hosts.workstation, hosts.busy, hosts.r610, hosts.container, hosts.wsl2, hosts.orin, hosts.pegasus
    lab = fleet(*(build(build.__name__) for build in builders))
    assert lab["workstation"].sh("modinfo -F version nvidia") == hosts.DRIVER
    assert lab["workstation"].sh("nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader") == (
        f"{hosts.DRIVER}, 8.6"
    )
    assert lab["workstation"].sh("/usr/local/cuda/bin/nsys profile -t cuda --run-as=bob id -un") == "bob"
    assert lab["busy"].sh("readlink /proc/$(pgrep -u bob -x train)/fd/3") == "/dev/nvidia0"
    assert "profiler-device 4324" in lab["r610"].sh("cat /proc/driver/nvidia-caps/sys-minors")
    assert not lab["container"].succeeds(f"echo 2 >{PARANOID}")
    assert lab["wsl2"].sh("uname -r").endswith("WSL2")
    assert lab["orin"].sh("uname -m; dpkg --print-architecture") == "aarch64\narm64"
    assert not lab["pegasus"].succeeds("cat /dev/nvhost-prof-gpu", "bob")


def test_a_stopped_host_refuses_connections(fleet):
    lab = fleet(Host("a"))
    lab["a"].stop()
    assert "Connection refused" in lab.ssh("a", "true").stderr


def test_a_failed_setup_says_why():
    with pytest.raises(RuntimeError, match="no such thing"), Fleet([Host("a", "echo no such thing; false")]):
        pass


def test_hosts_end_with_the_program_that_started_them(bare):
    program = "import lab; print(lab.Fleet([lab.Host('a')]).__enter__()['a']._init(), flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[1], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        init = os.pidfd_open(int(owner.stdout.readline()))
        owner.kill()
    assert select.select([init], [], [], 60)[0] == [init]


def test_the_cache_builds_once_and_forgets_a_broken_build(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    cache.need_root()
    with pytest.raises(cache.Unavailable, match="exited 1"):
        cache.cached("thing", 1, lambda folder: cache.call("sh", "-c", "touch half; false", cwd=folder))
    built = []
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda _: cache.cached("thing", 1, built.append), range(8)))
    assert (built, list(folder.iterdir())) == ([folder], [])
    assert cache.cached("thing", 2, built.append) != folder
