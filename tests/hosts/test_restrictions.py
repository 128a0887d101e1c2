"""A restriction stays until a policy says otherwise, and an undo works when things are not as we left them."""

import pytest
from lab import hosts
from lab.standins import nsys
from scenarios import differences, state

OPEN = {"/etc/modprobe.d/site.conf": "options nvidia NVreg_RestrictProfilingToAdminUsers=0\n"}
OLD, RIGHT = (f"/opt/nvidia/nsight-systems/{version}" for version in ("2021.5.1", "2023.1.2"))
LOSE_JOURNAL = "rm -r /var/lib/profready"


def apply(lab, *data):
    return lab.profready("apply", "--yes", *(f"--data=profready_{each}" for each in data))


def test_a_run_with_no_policy_keeps_each_restriction(fleet):
    lab = fleet(hosts.workstation("was-open", OPEN), hosts.workstation("was-closed"), hosts.workstation("forgot", OPEN))
    apply(lab, "counters=admin", "perf_event_paranoid=3")
    lab["forgot"].sh(LOSE_JOURNAL)
    done = apply(lab)
    assert [host.boot_option() for host in lab] == [1, None, 1], done.stdout
    assert [lab[name].live_paranoid() for name in ("was-open", "was-closed")] == [3, 3]
    finding = lab.audit()["was-closed"]["counters"]
    assert (finding["status"], "remembers profready_counters=admin" in finding["summary"]) == ("ok", True)

    apply(lab, "counters=everyone", "perf_event_paranoid=2")
    apply(lab)
    assert [(host.boot_option(), host.live_paranoid()) for host in lab] == [(0, 2)] * 3


@pytest.mark.parametrize("meanwhile", [":", LOSE_JOURNAL])
def test_a_run_with_no_policy_keeps_the_group(fleet, meanwhile):
    lab = fleet(hosts.r610("gpu"))
    apply(lab, "counters=group", "group=video")
    lab["gpu"].sh(meanwhile)
    apply(lab)
    assert set(lab["gpu"].sh("stat -c %a:%G /dev/nvidia-caps/*").split()) == {"440:video"}
    assert (lab.audit()["gpu"]["counters"]["status"], lab["gpu"].boot_option()) == ("ok", None)


def test_a_key_without_its_prefix_is_refused(fleet):
    lab = fleet(hosts.workstation("gpu"))
    for done in (
        lab.profready("apply", "--yes", "--data=counters=admin"),
        lab.pyinfra("deploys/profiling.py", "--data=counters=admin"),
    ):
        assert done.returncode != 0 and "did you mean profready_counters?" in done.stderr
    assert lab["gpu"].boot_option() is None


@pytest.mark.parametrize("loss", [LOSE_JOURNAL, "truncate -s 0 /var/lib/profready/*"])
def test_without_a_journal_our_own_files_still_go(fleet, loss):
    lab = fleet(hosts.workstation("gpu", profready_lavapipe="hide"), hosts.r610("r610"))
    apply(lab)
    for host in lab:
        host.sh(loss)
    apply(lab, "counters=admin")
    done = lab.profready("rollback", "--yes")
    assert done.returncode == 0, done.stdout
    for host in lab:
        assert (
            host.sh("find /etc /usr /var/lib -name '*profready*'; grep -r profready /var/lib/dpkg/diversions || :")
            == ""
        )
        assert host.boot_option() is None
        host.sh("visudo -cq")


def test_a_damaged_journal_shows_with_a_way_out(fleet):
    lab = fleet(hosts.workstation("gpu"))
    apply(lab)
    lab["gpu"].sh("echo '{\"form' >/var/lib/profready/cpu-sampling.json")
    finding = lab.audit()["gpu"]["cpu-sampling"]
    assert (
        finding["status"] == "unknown"
        and "cpu-sampling.json" in finding["summary"]
        and "move it away" in finding["summary"]
    )
    lab["gpu"].sh("mv /var/lib/profready/cpu-sampling.json /root")
    assert lab.profready("rollback", "--yes").returncode == 0
    assert not lab["gpu"].succeeds("ls /etc/sysctl.d/zz-profready.conf")


def test_rollback_after_an_nsys_was_upgraded_away(fleet):
    def alternative(action, home):
        name = "/usr/local/bin/nsys nsys" if action == "install" else "nsys"
        priority = {OLD: 9, RIGHT: 1}[home] if action == "install" else ""
        return f"update-alternatives --quiet --{action} {name} {home}/target-linux-x64/nsys {priority}"

    both = f"{alternative('install', OLD)}; {alternative('install', RIGHT)}"
    stories = {
        "linked": (":", f"rm -r {RIGHT}"),
        "purged": (both, f"{alternative('remove', RIGHT)}; rm -r {RIGHT}"),
        "deleted": (both, f"rm -r {RIGHT}"),
        "added-by-us": (alternative("install", OLD), f"rm -r {RIGHT}"),
        "earlier-choice": (f"{both}; {alternative('set', OLD)}", f"{alternative('remove', OLD)}; rm -r {OLD}"),
        "all-gone": (both, f"update-alternatives --quiet --remove-all nsys; rm -r {OLD} {RIGHT}"),
    }
    tools = nsys("2021.5.1") | nsys()
    lab = fleet(*(hosts.workstation(name, before, tools=tools) for name, (before, _) in stories.items()))
    apply(lab)
    for name, (_, upgrade) in stories.items():
        lab[name].sh(upgrade)
    done = lab.profready("rollback", "--yes")
    assert done.returncode == 0, done.stdout
    assert [host.sh("find /usr/local/bin /var/lib -xtype l -name nsys -o -name '*profready*'") for host in lab] == [
        ""
    ] * 6


def test_a_full_var_lib_changes_nothing(fleet):
    lab = fleet(hosts.workstation("gpu"))
    host = lab["gpu"]
    host.sh("mount -t tmpfs -o size=4k none /var/lib; head -c 4096 /dev/zero >/var/lib/filler", may_mount=True)
    before = state(host, "/var/lib/sudo")
    done = apply(lab)
    assert (done.returncode, "No space left" in done.stdout) == (2, True), done.stdout
    assert differences(before, state(host, "/var/lib/sudo")) == {}
    assert host.sh("find /var/lib -name '*profready*'") == ""


def test_noexec_and_a_removed_sudo_get_plain_answers(fleet):
    noexec = {"/etc/sudoers.d/noexec": "Defaults noexec\n"}
    lab = fleet(
        hosts.workstation("by-sudo", noexec),
        hosts.workstation("as-root", noexec, ssh_user="root"),
        hosts.workstation("removed", "rm /usr/bin/sudo /usr/sbin/visudo", ssh_user="root"),
    )
    assert "by-sudo: sudo's `noexec` lets a root shell start no program" in apply(lab).stdout
    found = lab.audit()
    assert "`Defaults noexec`" in found["as-root"]["sudo-env"]["summary"]
    assert lab["as-root"].succeeds("sudo nsys --version", "alice")
    assert [found["removed"][check]["status"] for check in ("nsys", "sudo-path", "sudo-env")] == [
        "ok",
        "skipped",
        "skipped",
    ]
