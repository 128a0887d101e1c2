"""What a test can ask of a running host. Answers come from the host's own tools, never from profready."""

import re
import shlex
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from lab.cache import SYSTEM_PATH
from lab.parts import Files, Host, archive

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
OPTION = "NVreg_RestrictProfilingToAdminUsers"
UNPACK = "tar -xpPmf - -C /"
FINGERPRINT = Path(__file__).with_name("fingerprint.sh").read_text()

# systemd-sysctl writes to a scratch copy of the setting, which starts at the kernel's own value.
BOOT_PARANOID = rf"""
level=$(tr ' ' '\n' </proc/cmdline | sed -n 's|^sysctl.kernel.perf_event_paranoid=||p' | tail -n 1)
grep -qs '^CONFIG_SECURITY_PERF_EVENTS_RESTRICT=y' /boot/config-* && built_in=3 || built_in=2
mount -t tmpfs scratch /mnt
echo "${{level:-$built_in}}" >/mnt/level
mount --bind /mnt/level {PARANOID}
/lib/systemd/systemd-sysctl --prefix=/kernel/perf_event_paranoid || true
head -n 1 /mnt/level
"""

Result = subprocess.CompletedProcess[str]


def capture(command: Sequence[str | Path], input: str | bytes = "", timeout: float = 300, **options: object) -> Result:
    """Run a program with no terminal. Output goes to files, so that a job left in the background blocks nothing."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        data = input.encode() if isinstance(input, str) else input
        done = subprocess.run(
            command, input=data, stdout=out, stderr=err, timeout=timeout, start_new_session=True, **options
        )
        out.seek(0)
        err.seek(0)
        return Result(
            command, done.returncode, out.read().decode(errors="replace"), err.read().decode(errors="replace")
        )


class Machine(ABC):
    def __init__(self, host: Host, address: str, port: int) -> None:
        self.host, self.name, self.address, self.port = host, host.name, address, port

    @abstractmethod
    def _as_root(self, words: list[str], may_mount: bool) -> list[str]:
        """The command on this machine that runs `words` as the host's root, in its root folder."""

    @abstractmethod
    def sshd_log(self) -> str: ...

    def run(self, command: str, user: str = "root", *, input: str | bytes = "", may_mount: bool = False) -> Result:
        """Run shell as `user` with a fresh environment, whatever state the host's sudo and sshd are in."""
        if user == "root":
            login = ["env", "-i", f"PATH={SYSTEM_PATH}", "HOME=/root"]
        else:
            login = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups", "--reset-env"]
        return capture(self._as_root([*login, "sh", "-c", command], may_mount), input, umask=0o022)

    def sh(self, command: str, user: str = "root", *, input: str | bytes = "", may_mount: bool = False) -> str:
        """Like `$(command)` under `set -e`: the output, or a failed assertion."""
        done = self.run(f"set -e; {command}", user, input=input, may_mount=may_mount)
        assert done.returncode == 0, (
            f"{user}@{self.name}: {command}\nexit {done.returncode}\n{done.stdout}{done.stderr}"
        )
        return done.stdout.rstrip("\n")

    def succeeds(self, command: str, user: str = "root") -> bool:
        return self.run(command, user).returncode == 0

    def write(self, files: Files) -> None:
        self.sh(UNPACK, input=archive(files))

    def tree(self, *ignored: str) -> dict[str, str]:
        """Each path's type, mode, owners, link, ACL and contents, but for the `ignored` paths and all below them."""
        below = tuple(f"{path}/" for path in ignored)
        tree: dict[str, str] = {}
        for record in self.sh(FINGERPRINT).split("\0")[:-1]:
            fact, _, path = record.partition("  ")
            if not f"{path}/".startswith(below):
                tree[path] = f"{tree[path]} {fact}" if path in tree else fact
        return tree | ({} if PARANOID in ignored else {PARANOID: str(self.live_paranoid())})

    def boot_option(self, module: str = "nvidia") -> int | None:
        """The profiling option that `modprobe MODULE` would pass last, or None if it would pass none."""
        config = self.sh("modprobe --showconfig").replace('"', "")
        name = module.replace("-", "_")
        # Debian's install rule loads a module of another name, and hands ours on after that one's options.
        routed = re.findall(rf"^install {name} .*modprobe -i (\S+) \$CMDLINE_OPTS", config, re.MULTILINE)
        values = [
            word.removeprefix(f"{OPTION}=")
            for each in (*routed[:1], name)
            for line in re.findall(rf"^options {each.replace('-', '_')} (.*)", config, re.MULTILINE)
            for word in line.split()
            if word.startswith(f"{OPTION}=")
        ]
        return int(values[-1], 0) if values else None

    def live_paranoid(self) -> int:
        return int(self.sh(f"head -n 1 {PARANOID}"))

    def boot_paranoid(self) -> int:
        """The level after systemd-sysctl has run at the next boot. The live level stays as it is."""
        return int(self.sh(f"unshare --mount sh -ec {shlex.quote(BOOT_PARANOID)}", may_mount=True))

    def lavapipe_loads(self) -> bool:
        return "llvmpipe" in self.run("MESA_SHADER_CACHE_DISABLE=true vulkaninfo --summary").stdout

    def ssh_commands(self) -> int:
        """How many commands, shells and SFTP sessions sshd has started."""
        return self.sshd_log().count("Starting session: ")

    def ssh_logins(self) -> int:
        return self.sshd_log().count("Accepted publickey for ")
