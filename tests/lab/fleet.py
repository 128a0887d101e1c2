"""Hosts made of namespaces: a real userland and sshd each, on this machine's kernel.

What a host shows of its kernel is plain files. It lacks the capabilities to load a module, and to get
past the read-only mount that covers /proc/sys.
"""

import contextlib
import ipaddress
import os
import signal
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

from lab import image
from lab.cache import SYSTEM_PATH, call
from lab.controller import Controller
from lab.machine import PARANOID, Machine
from lab.parts import Device, Files, Host, Link, Part, archive, combine

KERNEL = os.uname().release
BOOT = Path(__file__).with_name("boot.sh")
FIRST_ADDRESS = ipaddress.IPv4Address("127.42.0.1")
CPUS = "/sys/devices/system/cpu"
STARTING_AT_ONCE = 16
MAY_MOUNT = "--bounding-set=-sys_module,-sys_boot,-sys_rawio,-sys_time,-net_admin,-bpf,-mac_admin,-syslog"
CONFINED = f"{MAY_MOUNT},-sys_admin"


def _bare(name: str) -> Files:
    return {
        "/etc/hostname": f"{name}\n",
        "/etc/hosts": f"127.0.0.1 localhost {name}\n",
        f"/boot/config-{KERNEL}": "CONFIG_PERF_EVENTS=y\nCONFIG_SECURITY_PERF_EVENTS_RESTRICT=y\n",
        PARANOID: "3\n",
        "/proc/sys/kernel/kptr_restrict": "1\n",
        "/proc/cmdline": f"BOOT_IMAGE=/boot/vmlinuz-{KERNEL} root=/dev/vda1 ro\n",
        "/proc/config.gz": "",
        "/proc/modules": "",
        "/dev/null": Device(1, 3),
        "/dev/zero": Device(1, 5),
        "/dev/full": Device(1, 7),
        "/dev/random": Device(1, 8),
        "/dev/urandom": Device(1, 9),
        "/dev/tty": Device(5, 0),
        "/dev/ptmx": Link("pts/ptmx"),
        "/dev/fd": Link("/proc/self/fd"),
        **{f"/dev/{stream}": Link(f"/proc/self/fd/{n}") for n, stream in enumerate(("stdin", "stdout", "stderr"))},
    }


def _covers_procfs(path: str) -> bool:
    return path.startswith("/proc/") and not path.startswith("/proc/driver/")


def _fstab(folder: Path, part: Part) -> str:
    root = folder / "live/root"
    rows = [
        ("proc", "/proc", "proc", "defaults"),
        (root / "proc/sys", "/proc/sys", "none", "bind,ro"),
        ("/dev/null", "/proc/sysrq-trigger", "none", "bind,nofail") if Path("/proc/sysrq-trigger").exists() else None,
        *(("lab", path, "tmpfs", "mode=755") for path in ("/proc/driver", "/sys", "/dev")),
        (CPUS, CPUS, "none", "bind,ro,X-mount.mkdir"),  # the real nsys crashes without it
        ("devpts", "/dev/pts", "devpts", "newinstance,ptmxmode=666,X-mount.mkdir"),
        ("lab", "/dev/shm", "tmpfs", "X-mount.mkdir"),
        *((source.resolve(), path, "none", "bind,ro,X-mount.mkdir") for path, source in part.mounts.items()),
    ]
    for path, content in part.files.items():
        # procfs takes no new entries: a file can only cover one that this kernel has.
        if _covers_procfs(path) and content is not None and Path(path).exists():
            cover = folder / path.replace("/", "_")
            cover.write_bytes(os.fsencode(content))
            cover.chmod(0o644)
            rows.append((cover, path, "none", "bind"))
    fields = [(str(source), f"{root}{path}", kind, options) for source, path, kind, options in filter(None, rows)]
    return "".join(" ".join(word.replace(" ", r"\040") for word in row) + "\n" for row in fields)


class NamespaceHost(Machine):
    def __init__(self, host: Host, address: str, port: int, folder: Path, lifeline: int) -> None:
        super().__init__(host, address, port)
        part = combine(_bare(host.name), host.part)
        (folder / "live").mkdir(parents=True)
        (folder / "fstab").write_text(_fstab(folder, part))
        (folder / "files.tar").write_bytes(archive({p: c for p, c in part.files.items() if not _covers_procfs(p)}))
        (folder / "setup.sh").write_text(part.setup)
        layers = ":".join(str(layer) for layer in (*reversed(part.layers), part.image or image.root()))
        mounted_files = [path for path, source in part.mounts.items() if not source.is_dir()]
        namespaces = ["unshare", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]
        boot = ["sh", BOOT, host.name[:64], f"{address}:{port}", layers, CONFINED, MAY_MOUNT, *mounted_files]
        self._log = folder / "log"
        with self._log.open("ab") as log:
            self._unshare = subprocess.Popen(
                [*namespaces, *boot],
                stdin=lifeline,
                stdout=log,
                stderr=log,
                cwd=folder,
                env={"PATH": SYSTEM_PATH},
                umask=0o022,
                start_new_session=True,
            )

    def _init(self) -> int:
        pid = self._unshare.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def _as_root(self, words: list[str], may_mount: bool) -> list[str]:
        enter = ["nsenter", f"--target={self._init()}", "--mount", "--uts", "--ipc", "--pid"]
        return [*enter, "/usr/bin/setpriv", MAY_MOUNT if may_mount else CONFINED, *words]

    def sshd_log(self) -> str:
        return self._log.read_text(errors="replace")

    def await_sshd(self) -> None:
        deadline = time.monotonic() + 300
        while "Server listening on" not in self.sshd_log():
            if self._unshare.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.name} did not start:\n{self.sshd_log()}")
            time.sleep(0.01)

    def stop(self) -> None:
        """Pull the plug: all that runs in the host ends, and its address refuses connections."""
        if self._unshare.poll() is None:
            with contextlib.suppress(OSError, ValueError):  # it is only starting, or already ending
                os.kill(self._init(), signal.SIGKILL)
                self._unshare.wait()
            self._unshare.kill()
            self._unshare.wait()


class Fleet(Controller):
    """`with Fleet(hosts) as fleet:` starts the hosts, and ends them with all that they ran."""

    def __init__(self, hosts: Iterable[Host]) -> None:
        self.hosts = list(hosts)
        if len({host.name for host in self.hosts}) < len(self.hosts):
            raise ValueError("each host needs a name of its own")
        super().__init__()
        self._lifeline = os.pipe()

    def _start(self) -> None:
        call("unshare", "--mount", "--pid", "--fork", "true")
        for number, host in enumerate(self.hosts):
            if number >= STARTING_AT_ONCE:
                self[self.hosts[number - STARTING_AT_ONCE].name].await_sshd()
            address, folder = str(FIRST_ADDRESS + number), self.folder / "hosts" / str(number)
            self.machines[host.name] = NamespaceHost(host, address, self.port, folder, self._lifeline[0])
        for machine in self:
            machine.await_sshd()

    def _stop(self) -> None:
        for end in self._lifeline:
            os.close(end)
        for machine in self:
            machine.stop()
