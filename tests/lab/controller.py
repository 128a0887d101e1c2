"""Runs profready and pyinfra against lab hosts, as an admin at their own desk would."""

import json
import os
import shutil
import socket
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from lab import image
from lab.cache import CACHE
from lab.machine import Machine, Result, capture

PROJECT = Path(__file__).parents[2]


class Controller(ABC):
    """A scratch home folder, an inventory and a loopback port, for as long as its `with` block lasts."""

    def __init__(self) -> None:
        self.key = image.client_key()
        self.folder = Path(tempfile.mkdtemp(prefix="run-", dir=CACHE))
        (self.folder / ".ssh").mkdir(mode=0o700)
        accounts = Path("/etc/passwd").read_text()
        (self.folder / "passwd").write_text(f"root:x:0:0::{self.folder}:/bin/sh\n{accounts}")
        self.known_hosts = self.folder / "known_hosts"
        self.inventory_path = self.folder / "inventory.py"
        self.machines: dict[str, Machine] = {}
        # While this socket is bound the kernel gives its port to no other run; hosts use it on other addresses.
        self._reservation = socket.socket()
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]

    def __enter__(self) -> Self:
        try:
            self._start()
            self.known_hosts.write_text("".join(f"[{m.address}]:{m.port} {image.host_key()}\n" for m in self))
            self.inventory()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._reservation.close()
        shutil.rmtree(self.folder)

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _stop(self) -> None: ...

    def __getitem__(self, name: str) -> Machine:
        return self.machines[name]

    def __iter__(self) -> Iterator[Machine]:
        return iter(self.machines.values())

    def inventory(self, **data: object) -> Path:
        """Write the inventory that later commands use: one group, `lab`, with `data`. Hosts' own data wins."""
        access = {"ssh_user": "ops", "ssh_key": str(self.key), "ssh_known_hosts_file": str(self.known_hosts)}
        hosts = [(m.name, {"ssh_hostname": m.address, "ssh_port": m.port} | m.host.data) for m in self]
        self.inventory_path.write_text(f"import datetime\n\nlab = {(hosts, access | data)!r}\n")
        return self.inventory_path

    @property
    def environment(self) -> dict[str, str]:
        """This process's, without the developer's SSH agent, settings and saved state."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("SSH_", "XDG_"))}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return kept | {"HOME": str(self.folder), "PATH": path}

    def local(self, *command: str | Path, input: str = "", env: Mapping[str, str] = {}, timeout: float = 300) -> Result:
        """Run any program on this machine, in the project's folder and virtual environment."""
        # ssh takes the home folder from the account, and not from $HOME.
        at_home = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            'mount --bind "$0" /etc/passwd && exec "$@"',
            self.folder / "passwd",
        ]
        return capture([*at_home, *command], input, timeout, cwd=PROJECT, env=self.environment | dict(env))

    def profready(self, verb: str, *arguments: str | Path, **options: Any) -> Result:
        """Run `profready VERB INVENTORY ARGUMENTS`. The options are those of `local`."""
        return self.local("profready", verb, self.inventory_path, *arguments, **options)

    def pyinfra(self, *arguments: str | Path, **options: Any) -> Result:
        """Run `pyinfra INVENTORY ARGUMENTS`, with `-y` unless there is input to answer its questions."""
        yes = [] if "input" in options else ["-y"]
        return self.local("pyinfra", *yes, self.inventory_path, *arguments, **options)

    def audit(self, *arguments: str | Path) -> dict[str, dict[str, dict[str, Any]]]:
        """Findings by host, then by check."""
        done = self.profready("audit", "--format", "json", *arguments)
        assert done.stdout.startswith("{"), (
            f"audit exited {done.returncode} with no report:\n{done.stdout}{done.stderr}"
        )
        hosts = json.loads(done.stdout)["hosts"]
        return {host["name"]: {finding["check"]: finding for finding in host["findings"]} for host in hosts}

    def ssh_command(self, name: str, user: str = "ops") -> list[str]:
        """OpenSSH's command line for a host, to which a remote command is added."""
        options = ["-F", "none", "-o", "BatchMode=yes", "-o", f"UserKnownHostsFile={self.known_hosts}"]
        return ["ssh", *options, "-i", str(self.key), "-p", str(self[name].port), f"{user}@{self[name].address}"]

    def ssh(self, name: str, command: str, user: str = "ops") -> Result:
        return self.local(*self.ssh_command(name, user), command)
