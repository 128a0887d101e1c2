"""A real kernel, systemd, udev and initramfs. Emulation is slow, so each test tells one whole story."""

import time

import pytest
from lab import disk, vm

pytestmark = pytest.mark.vm

MODULES = "ls /sys/module | grep nvidia | xargs"
ALL_MODULES = "nvidia nvidia_drm nvidia_modeset nvidia_uvm"
TRACES = "find /etc/systemd/system /usr/local -name '*activate*'"
JOB = "systemd-run --quiet --unit=job --uid=bob sh -c 'exec sleep infinity 3</dev/nvidia0'"


def run(lab, verb, *arguments, status=0):
    done = lab.profready(verb, "--timeout=120", *arguments, timeout=1200)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def counters(lab):
    return lab.audit("--timeout=120", "--check=counters")["guest"]["counters"]


def test_a_job_survives_and_the_option_goes_live_when_it_ends(guest):
    lab = guest(JOB)
    host = lab["guest"]
    job = host.sh("systemctl show --property=MainPID --value job")
    run(lab, "apply", "--yes", "--check=counters", status=1)
    assert f"in use by sleep (pid {job} of bob)" in run(lab, "activate", "--yes", status=1)
    assert "a timer is armed" in run(lab, "activate", "--yes", "--when-idle", status=1)

    deadline = time.monotonic() + vm.PATIENCE
    while "waiting" not in host.sh("journalctl --unit=profready-activate") and time.monotonic() < deadline:
        time.sleep(2)
    assert host.sh("systemctl show --property=MainPID --value job") == job
    assert not host.can_read_counters("bob")

    host.sh("systemctl stop job")
    while host.sh(TRACES) and time.monotonic() < deadline:
        time.sleep(2)
    assert host.can_read_counters("bob"), host.sh("journalctl --unit=profready-activate")
    assert [host.sh(MODULES), host.sh("systemctl is-active nvidia-persistenced")] == [ALL_MODULES, "active"]
    assert not host.succeeds("systemctl is-active profready-activate.timer")
    assert counters(lab)["status"] == "ok"


def test_a_reload_brings_back_exactly_what_was_there(guest):
    files = {
        "/usr/sbin/rmmod.lab": "#!/bin/sh\n[ $1 != nvidia ] && exec /bin/rmmod $1\n",
        "/etc/udev/rules.d/71-nvidia.rules": 'ACTION=="add", SUBSYSTEM=="drivers", RUN+="/sbin/modprobe nvidia-drm"\n',
    }
    needs = "systemd-run --quiet --unit={0} --property={1}=nvidia-persistenced.service sleep infinity"
    lab = guest("rmmod nvidia_drm", files, needs.format("docker", "Requires"), needs.format("bound", "BindsTo"))
    host = lab["guest"]
    there = ["nvidia nvidia_modeset nvidia_uvm", "active\nactive"]
    run(lab, "apply", "--yes", "--check=counters", status=1)

    module = "/lib/modules/$(uname -r)/updates/dkms/nvidia-current.ko"
    host.sh(f"mv {module} /root; cp {disk.NEWER_MODULE} {module}")
    assert f"different driver (version {disk.NEWER_DRIVER}" in run(lab, "activate", "--yes", status=1)

    host.sh(f"mv /root/nvidia-current.ko {module}")
    assert "bound.service would stop" in run(lab, "activate", "--yes", status=1)

    host.sh("systemctl stop bound; mv /usr/sbin/rmmod /usr/bin; mv /usr/sbin/rmmod.lab /usr/sbin/rmmod")
    assert "cannot unload nvidia" in run(lab, "activate", "--yes", status=2)
    assert [host.sh(MODULES), host.sh("systemctl is-active nvidia-persistenced docker")] == there

    host.sh("mv /usr/bin/rmmod /usr/sbin")
    run(lab, "activate", "--yes")
    assert [host.sh(MODULES), host.sh("systemctl is-active nvidia-persistenced docker")] == there
    assert host.can_read_counters("bob")

    host.sh(JOB)
    run(lab, "apply", "--yes", "--check=counters", "--data=profready_counters=admin", status=1)
    run(lab, "activate", "--yes", "--when-idle", "--data=profready_counters=admin", status=1)
    assert host.sh("systemctl is-active profready-activate.timer") == "active"
    run(lab, "rollback", "--yes", "--check=counters")
    assert (host.sh(TRACES), host.succeeds("systemctl is-active profready-activate.timer")) == ("", False)


def test_a_stale_initramfs_is_mended_and_rollback_closes_all_again(guest):
    lab = guest(vm.EARLY_DRIVER)
    host = lab["guest"]
    image = host.sh("sha256sum /boot/initrd.img-*")
    host.write({"/etc/modprobe.d/site.conf": "options nvidia-current NVreg_RestrictProfilingToAdminUsers=0\n"})
    finding = counters(lab)
    assert (finding["status"], finding["source"]) == ("drift", image.split()[1])

    checks = "--check=counters", "--check=cpu-sampling"
    run(lab, "apply", "--yes", *checks, status=1)
    first_boot = host.boot_id()
    run(lab, "activate", "--yes", "--reboot")
    host.await_boot(after=first_boot)
    assert [host.can_read_counters("bob"), host.can_sample("bob")] == [True, True]

    run(lab, "rollback", "--yes", *checks)
    assert host.sh("sha256sum /boot/initrd.img-*") == image
    host.reboot()
    assert [host.can_read_counters("bob"), host.can_sample("bob")] == [False, False]


def test_a_groups_grant_needs_no_reload_and_outlives_one_and_a_boot(guest):
    lab = guest(vm.R610, JOB, profready_counters="group")
    host = lab["guest"]

    def allowed():
        host.sh("nvidia-modprobe -f /proc/driver/nvidia/capabilities/profiler-device")
        return [user for user in ("alice", "bob") if host.can_read_counters(user)]

    run(lab, "apply", "--yes", "--check=counters")
    assert (allowed(), host.live_option(), host.sh("systemctl is-active job")) == (["alice"], 1, "active")
    host.sh(f"systemctl stop job; rm -r /dev/nvidia-caps; {vm.RELOAD}; udevadm settle")
    assert allowed() == ["alice"]
    host.reboot()
    assert (allowed(), counters(lab)["status"]) == (["alice"], "ok")
    run(lab, "rollback", "--yes", "--check=counters")
    assert allowed() == []


def test_the_sites_change_to_secure_path_wins_at_once(guest):
    site = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    lab = guest({"/etc/sudoers.d/50-site": f'Defaults secure_path="/opt/old:{site}"\n'})
    host, checks = lab["guest"], ("--check=sudo-path", "--check=sudo-env")

    def path_once_settled(wanted):
        deadline = time.monotonic() + vm.PATIENCE
        while (path := host.sh("sudo printenv PATH", "alice")) != wanted and time.monotonic() < deadline:
            time.sleep(1)
        return path

    run(lab, "apply", "--yes", *checks)
    host.sh("echo 'bob ALL=/usr/bin/id' >/etc/sudoers.d/60-bob; systemctl start profready-sudoers.service")
    assert f"sudo-first:/opt/old:{site}" in host.sh("sudo printenv PATH", "alice")

    host.sh("sed -i s,/opt/old:,, /etc/sudoers.d/50-site")
    assert path_once_settled(site) == site
    run(lab, "apply", "--yes", *checks)
    assert f"sudo-first:{site}" in host.sh("sudo printenv PATH", "alice")

    host.sh("sed -i '/secure_path/a Defaults:alice secure_path=/usr/bin' /etc/sudoers.d/50-site /etc/sudoers")
    assert path_once_settled("/usr/bin") == "/usr/bin"
    run(lab, "rollback", "--yes")
    assert host.sh("find /etc /usr/local -name '*profready*'") == ""
    assert not host.succeeds("systemctl is-active profready-sudoers.path")
