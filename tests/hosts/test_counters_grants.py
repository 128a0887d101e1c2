"""Capability nodes. The proofs ask the kernel who may read a node, after the real nvidia-modprobe has had its turn."""

import pytest
from lab import hosts, packages, standins
from lab.machine import OPTION
from scenarios import Scenario, each, play, verify

SETTINGS = "/proc/driver/nvidia/capabilities/profiler-device"
NODE = "/dev/nvidia-caps/nvidia-cap4324"
MAKE = f"mkdir /dev/nvidia-caps; mknod -m 400 {NODE} c 510 4324"
KEEP = f"sed -i 's/Modify: 1/Modify: 0/' {SETTINGS}"
UNIT = "/etc/systemd/system/grant.service"
AT_BOOT = {
    UNIT: "[Service]\nExecStart=/usr/local/sbin/grant\n",
    "/usr/local/sbin/grant": f"#!/bin/sh\nnvidia-modprobe -f {SETTINGS}\n",
}
ENABLE = f"ln -s {UNIT} /etc/systemd/system/multi-user.target.wants/"
OPEN = {"/etc/modprobe.d/site.conf": f"options nvidia {OPTION}=0\n"}
NO_MAJOR = {"/proc/devices": "Character devices:\n  1 mem\n"}
MAKER = {
    "/usr/bin/nvidia-modprobe": standins.script(
        'minor=$(sed -n "s/^${2##*/} //p" /proc/driver/nvidia-caps/sys-minors)\n'
        "mknod -m 400 /dev/nvidia-caps/nvidia-cap$minor c 1 3"
    )
}
USERS = ["alice", "bob", "carol"]


def readers(host):
    return [user for user in USERS if host.succeeds(f"test -r {NODE}", user)]


def by_hand(grant):
    return f"{MAKE}; {grant} {NODE}; {KEEP}"


def case(name, policy, additions, before, after, allowed, says="", **data):
    def proof(host):
        assert readers(host) == allowed

    host = hosts.r610(name, *additions, **data, **({"profready_counters": policy} if policy else {}))
    return Scenario(host, {"counters": before}, {"counters": after}, says, proof)


TO_ALL, TO_GROUP, TO_BOB = by_hand("chmod a+r"), by_hand("setfacl -m g:profilers:r"), by_hand("setfacl -m u:bob:r")
SCENARIOS = [
    case("everyone-at-once", None, [], "drift", "ok", USERS),
    case("no-reload-needed", None, [OPEN], "drift", "ok", USERS),
    case("open-by-the-option", None, [OPEN], "ok", "ok", [], admin_only=0),
    case("node-now-option-later", None, [OPEN, TO_ALL], "ok", "ok", USERS),
    case("chmod-until-boot", None, [TO_ALL], "drift", "ok", USERS, "now, but not after a boot"),
    case("chmod-at-each-boot", None, [TO_ALL, AT_BOOT, ENABLE], "ok", "ok", USERS, "/usr/local/sbin/grant"),
    case("unit-not-enabled", None, [TO_ALL, AT_BOOT], "drift", "ok", USERS),
    case("will-be-reset", None, [f"{MAKE}; chmod a+r {NODE}"], "drift", "ok", USERS, "nvidia-modprobe"),
    case("one-user-by-hand", None, [TO_BOB], "drift", "ok", USERS, "only root and user"),
    case("group-on-purpose", None, [TO_GROUP, AT_BOOT, ENABLE], "manual", "manual", ["alice"], "profready_counters"),
    case(
        "closed-on-purpose", None, [{"/etc/modprobe.d/a.conf": f"options nvidia {OPTION}=1\n"}], "manual", "manual", []
    ),
    case("group", "group", [], "drift", "ok", ["alice"]),
    case("major-not-listed", "group", [NO_MAJOR, MAKER, MAKE], "drift", "ok", ["alice"]),
    case("group-by-acl", "group", [TO_GROUP, AT_BOOT, ENABLE], "ok", "ok", ["alice"]),
    case("acl-masked-out", "group", [TO_GROUP, f"setfacl -m m::- {NODE}", AT_BOOT, ENABLE], "drift", "ok", ["alice"]),
    case("group-too-wide", "group", [TO_BOB], "drift", "ok", ["alice"], "against the policy"),
    case("group-waits-for-reload", "group", [OPEN], "drift", "pending", ["alice"], admin_only=0),
    case("admin", "admin", [MAKE], "ok", "ok", []),
    case("admin-sees-a-grant", "admin", [TO_GROUP], "drift", "ok", [], "against the policy"),
    case("admin-cannot-outrank", "admin", [TO_ALL, AT_BOOT, ENABLE], "manual", "manual", USERS, "sbin/grant"),
    case("folder-of-a-user", "group", ["chown bob /usr/local/lib"], "manual", "manual", [], "bob can write"),
]


@pytest.fixture(scope="module")
def played(module_fleet):
    lab = module_fleet(*(scenario.host for scenario in SCENARIOS))
    # The stand-in's settings are plain files, which lose their other lines to a write.
    for host in lab:
        host.sh("sed -i '/DeviceFileModify/!d' /proc/driver/nvidia/capabilities/*")
    return play(lab, SCENARIOS)


@each(SCENARIOS)
def test_scenario(scenario, played):
    verify(scenario, played)


def apply(lab, **policy):
    lab.inventory(**{f"profready_{key}": value for key, value in policy.items()})
    done = lab.profready("apply", "--yes", "--check", "counters")
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return lab.audit("--check", "counters")["gpu"]["counters"]


def test_each_policy_takes_back_what_the_last_one_wrote(fleet):
    lab = fleet(hosts.r610("gpu"))
    host = lab["gpu"]
    original = host.tree("/proc/driver")
    assert (apply(lab)["status"], readers(host), host.boot_option()) == ("ok", USERS, 0)

    host.write(standins.params(0))  # as after a boot
    assert (apply(lab, counters="group")["status"], readers(host), host.boot_option()) == ("pending", ["alice"], None)
    host.write(standins.params(1))
    assert apply(lab, counters="group", group="video")["status"] == "ok"
    assert readers(host) == USERS

    assert (apply(lab, counters="admin")["status"], readers(host)) == ("ok", [])
    assert not host.succeeds("grep -r profready /etc/udev /etc/systemd /etc/modprobe.d")
    assert lab.profready("rollback", "--yes").returncode == 0
    assert host.tree("/proc/driver", "/run/profready.lock") == original


def test_a_missing_group_is_created_and_a_missing_user_named(fleet):
    lab = fleet(hosts.r610("gpu"))
    finding = apply(lab, counters="group", group="gpuprof", members=["bob", "dave"])
    assert readers(lab["gpu"]) == ["bob"]
    assert (finding["status"], finding["summary"]) == ("manual", "cannot add to gpuprof: dave (there is no such user)")
    assert lab.profready("rollback", "--yes").returncode == 0
    assert not lab["gpu"].succeeds("getent group gpuprof")


def test_nvidia_modprobe_leaves_our_node_alone(fleet):
    lab = fleet(
        hosts.r610("gpu", packages.nvidia_modprobe(), f"{MAKE.replace('510', '509')}; chmod a+r {NODE}; {KEEP}")
    )
    host = lab["gpu"]
    assert "only root" in lab.audit()["gpu"]["counters"]["summary"]  # that node is from an earlier load
    apply(lab, counters="group")
    host.sh(f"echo 'DeviceFileMinor: 4324' >>{SETTINGS}; nvidia-modprobe -f {SETTINGS}")
    assert host.sh(f"stat -c '%Hr:%Lr %a %G' {NODE}") == "510:4324 440 profilers"
