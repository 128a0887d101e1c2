"""A QEMU guest, for what needs a real kernel: reloading the driver, the initramfs, systemd and reboots.

The guest is booted once, and saved while it runs. Each test resumes a copy of that.
"""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from shlex import join

from lab import disk, hosts, image, standins
from lab.cache import cached, call, need
from lab.controller import Controller
from lab.machine import Machine, capture
from lab.parts import Addition, Host, Part

NAME = "guest"
ADDRESS, SIDE_ADDRESS = "127.42.0.1", "127.42.0.2"
PATIENCE = 300
QEMU = (
    *("qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "512", "-nodefaults", "-display", "none"),
    *("-device", "virtio-net-pci,netdev=net,romfile=", "-device", "virtio-rng-pci"),
    *("-device", f"pci-testdev,addr={disk.CARD_SLOT}"),
    *("-drive", "file=disk.qcow2,if=virtio,cache=unsafe", "-serial", "file:console", "-monitor", "stdio"),
)
# Each reboot gets a new QEMU, because one that resumed a saved guest sometimes hangs after a reset.
RESUME = ("sh", "-c", '"$@" -no-reboot -loadvm booted && while "$@" -no-reboot; do :; done', "resume")
TIED = ("setpriv", "--pdeathsig=KILL")

RELOAD = (
    "systemctl stop nvidia-persistenced; modprobe -r nvidia; modprobe -a nvidia-drm nvidia-uvm; "
    "systemctl start nvidia-persistenced"
)
R610 = Part(
    {
        "/etc/modprobe.d/lab.conf": "options nvidia-current lab_capabilities=1\n",
        "/usr/bin/nvidia-smi": standins.nvidia_smi(disk.NEWER_DRIVER),
        **standins.libraries(disk.NEWER_DRIVER),
    },
    f"rm {standins.LIBRARIES}/*.so.{disk.DRIVER}\n"
    f"cp {disk.NEWER_MODULE} /lib/modules/$(uname -r)/updates/dkms/nvidia-current.ko\n{RELOAD}",
)
EARLY_DRIVER = Part(setup="echo nvidia-current >>/etc/initramfs-tools/modules; update-initramfs -u")


def workstation(*additions: Addition, **data: object) -> Host:
    """The guest, with the stand-in profilers and the shared conda of a namespace workstation."""
    tools = standins.toolkit(standins.cuda_of(disk.DRIVER), {**standins.nsys("2023.2.3"), **standins.ncu("2023.2.2")})
    return Host(NAME, tools, hosts.SHARED_CONDA, *additions, **data)


class GuestHost(Machine):
    def __init__(self, host: Host, port: int, folder: Path, resume: bool) -> None:
        super().__init__(host, ADDRESS, port)
        self._folder = folder
        (folder / "console").touch()
        (folder / "side_door").write_text(f"guest {image.host_key()}\n")
        forwards = f"hostfwd=tcp:{ADDRESS}:{port}-:22,hostfwd=tcp:{SIDE_ADDRESS}:{port}-:{disk.SIDE_DOOR}"
        options = ["-kernel", disk.folder() / "grub.img", "-netdev", f"user,id=net,restrict=on,{forwards}"]
        with (folder / "qemu.log").open("w") as log:
            self._qemu = subprocess.Popen(
                [*TIED, *(RESUME if resume else ()), *TIED, *QEMU, *options],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=folder,
                start_new_session=True,
            )

    def _side_door(self) -> list[str]:
        settings = {
            "BatchMode": "yes",
            "ConnectTimeout": 60,
            "ControlMaster": "auto",
            "ControlPath": self._folder / "control",
            "ControlPersist": "yes",
            "HostKeyAlias": "guest",
            "KexAlgorithms": "curve25519-sha256",
            "UserKnownHostsFile": self._folder / "side_door",
        }
        options = [f"-o{key}={value}" for key, value in settings.items()]
        return [
            "ssh",
            "-F",
            "none",
            *options,
            "-i",
            str(image.client_key()),
            "-p",
            str(self.port),
            f"root@{SIDE_ADDRESS}",
        ]

    def _as_root(self, words: list[str], may_mount: bool) -> list[str]:
        return [*self._side_door(), f"cd /; exec {join(words)}"]

    def sshd_log(self) -> str:
        return self.sh("journalctl --sync; journalctl --unit=ssh --output=cat")

    def _hang_up(self) -> None:
        capture([*self._side_door(), "-O", "exit"])

    def console(self) -> str:
        return "".join(log.read_text(errors="replace") for log in map(self._folder.joinpath, ("console", "qemu.log")))

    def boot_id(self) -> str:
        return self.sh("cat /proc/sys/kernel/random/boot_id")

    def _await(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self._qemu.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the guest did not come up:\n{self.console()}")
            time.sleep(0.1)

    def await_systemd(self) -> None:
        self._await(lambda: self.run("systemctl is-system-running --wait").stdout.strip() in ("running", "degraded"))

    def await_boot(self, after: str = "") -> None:
        """Wait until a boot has finished, other than the one whose `boot_id` is `after`."""
        # Knocking on sshd early slows the boot: QEMU queues each attempt, and delivers them all at once.
        self._await(lambda: re.findall(r"booted ([\w-]+)\.", self.console())[-1:] not in ([], [after]))
        self._hang_up()
        self.await_systemd()

    def reboot(self) -> None:
        """Boot again, from the kernel and initramfs that are on the guest's disk now."""
        before = self.boot_id()
        self.sh("(sleep 0.2; systemctl reboot --force) </dev/null >/dev/null 2>&1 &")
        self.await_boot(after=before)

    def live_option(self) -> int:
        """The profiling option as the loaded driver has it."""
        return int(self.sh("sed -n 's/^RmProfilingAdminOnly: //p' /proc/driver/nvidia/params"))

    def can_read_counters(self, user: str) -> bool:
        return self._kernel_allows("counters", user)

    def can_sample(self, user: str) -> bool:
        return self._kernel_allows("sampling", user)

    def _kernel_allows(self, what: str, user: str) -> bool:
        done = self.run(f"lab-probe {what}", user)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode == 0

    def save(self) -> None:
        self._hang_up()
        self._qemu.communicate(b"savevm booted\nquit\n", timeout=PATIENCE)

    def stop(self) -> None:
        self._hang_up()
        if self._qemu.poll() is None:
            os.killpg(self._qemu.pid, signal.SIGKILL)
            self._qemu.communicate()


class Guest(Controller):
    """`with Guest(host) as lab:` is a fleet of one. The host's additions reach a system that has already booted."""

    def __init__(self, host: Host) -> None:
        if host.part.layers or host.part.mounts or host.part.image:
            raise ValueError("the guest takes files and set-up only")
        need(QEMU[0])
        self.host = host
        super().__init__()

    def _boot_and_save(self, folder: Path) -> None:
        call("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", disk.folder() / "disk.raw", folder / "disk.qcow2")
        machine = GuestHost(self.host, self.port, folder, resume=False)
        try:
            machine.await_boot()
            machine.save()
        finally:
            machine.stop()

    def _start(self) -> None:
        saved = cached("booted", (disk.folder(), QEMU, call(QEMU[0], "--version")), self._boot_and_save)
        call("cp", saved / "disk.qcow2", self.folder)
        machine = self.machines[self.host.name] = GuestHost(self.host, self.port, self.folder, resume=True)
        machine.await_systemd()
        machine.sh(f"date --set=@{time.time()}")  # its clock stood still while it was saved
        machine.write(self.host.part.files)
        machine.sh(self.host.part.setup or ":")

    def _stop(self) -> None:
        for machine in self:
            machine.stop()
