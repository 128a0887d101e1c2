"""The guest's kernel, stand-in driver and initramfs behave as a real host's do."""

import pytest

from lab import disk, vm
from lab.machine import OPTION

pytestmark = pytest.mark.vm

OPEN = {"/etc/modprobe.d/open.conf": f"options nvidia-current {OPTION}=0\n"}


def test_a_fresh_guest_lets_only_root_profile(guest):
    lab = guest()
    host = lab["guest"]
    assert host.sh("systemctl is-system-running") == "running"
    assert (host.live_option(), host.boot_option(), host.live_paranoid(), host.boot_paranoid()) == (1, None, 3, 3)
    assert [host.can_read_counters("root"), host.can_sample("root")] == [True, True]
    assert [host.can_read_counters("bob"), host.can_sample("bob")] == [False, False]
    assert host.sh("cat /sys/bus/pci/drivers/nvidia/0*/vendor") == "0x10de"

    before = host.tree()
    assert lab.ssh("guest", "sudo id -u").stdout == "0\n"
    assert host.ssh_commands() == 1
    assert host.tree() == before


def test_a_reload_needs_an_idle_gpu_and_takes_up_the_option(guest):
    host = guest(OPEN, "sysctl kernel.perf_event_paranoid=2")["guest"]
    assert "in use" in host.run("modprobe -r nvidia").stderr
    assert not host.can_read_counters("bob")
    host.sh(vm.RELOAD)
    assert host.can_read_counters("bob")
    assert host.can_sample("bob")
    assert host.sh("ls /sys/module/nvidia/holders").split() == ["nvidia_modeset", "nvidia_uvm"]


def test_a_capability_node_grants_counters_to_its_readers(guest):
    host = guest(vm.R610)["guest"]
    capability = "/proc/driver/nvidia/capabilities/profiler-device"
    assert host.sh("cat /sys/module/nvidia/version") == disk.NEWER_DRIVER
    host.sh(f"nvidia-modprobe -f {capability}; setfacl -m group:profilers:r /dev/nvidia-caps/nvidia-cap4324")
    assert [host.can_read_counters("alice"), host.can_read_counters("bob")] == [True, False]
    host.sh(f"echo 'DeviceFileModify: 0' >{capability}")
    assert host.sh(f"cat {capability}") == "DeviceFileMinor: 4324\nDeviceFileMode: 256\nDeviceFileModify: 0"
    assert host.live_option() == 1


def test_a_reboot_reads_the_guests_own_initramfs(guest):
    sampling = {"/etc/sysctl.d/open.conf": "kernel.perf_event_paranoid = 2\n"}
    host = guest(vm.EARLY_DRIVER, sampling)["guest"]
    host.write(OPEN)
    host.reboot()
    assert host.can_sample("bob")
    assert (host.boot_option(), host.live_option()) == (0, 1)  # the stale copy in the initramfs wins
