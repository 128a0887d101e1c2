"""What users see of the CLI and the pyinfra deploys."""

import re

from lab import Host, hosts, packages
from lab.machine import PARANOID
from scenarios import state

OPENED = {"/etc/modprobe.d/open.conf": "options nvidia NVreg_RestrictProfilingToAdminUsers=0\n"}
STUCK = f"mount -o remount,bind,ro {PARANOID}"


def row(done):
    """The numbers of our operation, in pyinfra's last table."""
    return re.findall(r"^ +profready \| profiling +(.*)", done.stderr, re.MULTILINE)[-1].split()


def test_apply_shows_a_diff_and_asks(fleet):
    lab = fleet(hosts.workstation("gpu01"), hosts.workstation("gpu02"))
    original = state(lab["gpu01"])
    declined = lab.profready("apply", input="n\n")
    assert "counters on gpu[01-02]" in declined.stdout
    assert "+options nvidia NVreg_RestrictProfilingToAdminUsers=0" in declined.stdout
    assert "Every local user and container will be able to read" in declined.stdout
    unattended = lab.profready("apply")
    assert "--yes" in unattended.stderr
    dry = lab.profready("apply", "--dry", "--yes")
    assert [done.returncode for done in (declined, unattended, dry)] == [1, 2, 1]
    assert state(lab["gpu01"]) == original


def test_exit_status(fleet):
    lab = fleet(hosts.workstation("gpu", OPENED, admin_only=0), Host("no-gpu"), Host("gone"))
    lab["gone"].stop()
    assert lab.profready("audit", "--limit=gpu").returncode == 1
    assert lab.profready("audit").returncode == 2
    assert lab.profready("apply", "--yes", "--limit=*gpu").returncode == 0
    assert lab.profready("audit", "--limit=*gpu").returncode == 0
    assert lab.profready("audit", "--limit=nothing").returncode == 2


def test_a_mistyped_key_stops_every_change(fleet):
    lab = fleet(hosts.workstation("sound"), hosts.workstation("typo", profready_countres="admin"))
    original = state(lab["sound"])
    for done in (lab.profready("apply", "--yes"), lab.pyinfra("deploys/profiling.py"), lab.profready("audit")):
        assert done.returncode != 0
        assert "did you mean profready_counters?" in done.stdout + done.stderr
        assert "Traceback" not in done.stderr
    assert state(lab["sound"]) == original
    assert lab.audit()["sound"]["counters"]["status"] == "drift"


def test_a_hosts_text_cannot_steer_the_terminal(fleet):
    hostile = {"/etc/sysctl.d/\x1b[2J\nok.conf": "kernel.perf_event_paranoid = 4\n"}
    lab = fleet(hosts.workstation("gpu", hostile))
    for done in (lab.profready("audit"), lab.pyinfra("deploys/audit.py")):
        assert r"/etc/sysctl.d/\x1b[2J\x0aok.conf" in done.stdout + done.stderr


def test_the_deploy_names_each_fix_and_dry_tells_the_truth(fleet):
    lab = fleet(hosts.busy("gpu"), hosts.workstation("opened", OPENED, admin_only=0))
    original = state(lab["gpu"])
    dry = lab.pyinfra("deploys/profiling.py", "--dry", "--diff", input="")
    assert dry.returncode == 0
    assert [len(re.findall(rf"\] +{check}: ", dry.stderr)) for check in ("driver", "counters", "cpu-sampling")] == [
        0,
        1,
        2,
    ]
    assert row(dry)[0] == "2"
    assert "+kernel.perf_event_paranoid = 2" in dry.stderr
    assert state(lab["gpu"]) == original

    first = lab.pyinfra("deploys/profiling.py", input="\n")
    assert first.returncode == 0
    assert row(first) == ["2", "2", "-", "-"]
    assert re.search(r"\[gpu\] +pending +counters", first.stderr)
    assert row(lab.pyinfra("deploys/profiling.py")) == ["2", "-", "-", "2"]


def test_the_deploy_fails_only_the_host_whose_fix_failed(fleet):
    lab = fleet(hosts.workstation("stuck", STUCK), hosts.workstation("sound"), Host("no-sudo", ssh_user="bob"))
    done = lab.pyinfra("deploys/profiling.py")
    assert done.returncode == 1
    assert re.search(r"\[stuck\] +failed .*cpu-sampling", done.stderr)
    assert re.search(r"\[no-sudo\] +error .*sudo", done.stderr)
    assert "Traceback" not in done.stderr
    assert (lab["stuck"].boot_option(), lab["sound"].live_paranoid()) == (0, 2)


def test_the_audit_deploy_fails_on_drift_and_changes_nothing(fleet):
    lab = fleet(hosts.workstation("gpu", OPENED, admin_only=0))
    original = state(lab["gpu"])
    assert lab.pyinfra("deploys/audit.py").returncode == lab.pyinfra("deploys/audit.py", "--dry").returncode == 1
    assert state(lab["gpu"]) == original
    lab.profready("apply", "--yes")
    assert lab.pyinfra("deploys/audit.py").returncode == 0


def test_the_deploy_function_sees_what_earlier_operations_did(fleet):
    lab = fleet(hosts.workstation("gpu", "mv /opt/nvidia /srv/nvidia"))
    own = lab.folder / "site.py"
    own.write_text(
        "from pyinfra.operations import server\n"
        "from profready.deploys import profiling\n"
        "server.shell(commands='mv /srv/nvidia /opt/nvidia', _sudo=True)\n"
        "profiling(counters='admin')\n"
    )
    assert lab.pyinfra(own, input="\n").returncode == 0
    assert "2023.1.2" in lab["gpu"].sh("nsys --version", "bob")
    assert lab["gpu"].boot_option() is None


def test_a_users_own_template_wins(fleet):
    lab = fleet(hosts.workstation("gpu"))
    (lab.folder / "debian").mkdir()
    (lab.folder / "debian/sysctl.conf.j2").write_bytes(
        b"\xef\xbb\xbf# ours\r\nkernel.perf_event_paranoid={{ level }}\r\n"
    )
    lab.profready("apply", "--yes", f"--data=profready_templates={lab.folder}")
    assert lab["gpu"].sh("cat /etc/sysctl.d/zz-profready.conf") == "# ours\nkernel.perf_event_paranoid=2"


def test_doctor_on_the_machine_itself(fleet):
    host = fleet(hosts.workstation("gpu", packages.profready()))["gpu"]
    original = state(host)
    unprivileged = host.run("profready doctor", "bob")
    assert unprivileged.returncode == 2
    assert re.search(r"unknown +sudo-path: cannot read /etc/sudoers without sudo", unprivileged.stdout)
    assert re.search(r"drift +counters", unprivileged.stdout)
    sudoer = host.run("profready doctor", "alice")
    assert (sudoer.returncode, "unknown" in sudoer.stdout) == (1, False)
    assert state(host) == original

    host.run("profready doctor --fix", "alice", input="y\n")
    assert (host.boot_option(), host.live_paranoid()) == (0, 2)
    assert not re.search("^drift", host.run("profready doctor", "bob").stdout, re.MULTILINE)
