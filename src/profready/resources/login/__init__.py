"""What an ordinary user gets at login, as a real login shell told it."""

import functools
import re
from typing import NamedTuple

from profready.model.files import Unread
from profready.model.script import Script, compact
from profready.model.snapshot import Snapshot
from profready.resources import PROBING

READ = Script.beside(__file__, "read.sh", PROBING)
LOG_IN = Script.beside(__file__, "log_in.sh")
ENVIRONMENT = "/etc/environment"
FILES = (ENVIRONMENT, "/etc/profile", "/etc/profile.d/*")

_VARIABLES = ("PATH", "VK_ICD_FILENAMES")  # all others stay on the host, since they can hold secrets
_SSHD_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")
_BEFORE_LOGIN = "before-login PATH="
_TRACE = re.compile(r"(\++)([^:]*): (?:(?:\.|source) (\S+).*|(\w+)\+?=(.*))")


class PathFolder(NamedTuple):
    folder: str
    source: str | None  # the file that put it there


class Variable(NamedTuple):
    value: str
    source: str


def arguments() -> tuple[str, str]:
    """Those of read_login."""
    return compact(LOG_IN), "|".join(_VARIABLES)


def of(snapshot: Snapshot) -> "Login":
    snapshot.require("login", "logging in")
    status, transcript = snapshot.outputs("login")[""]
    return _login(transcript, bool(status), tuple(snapshot.unfinished("mount")))


class Login:
    """Reads what log_in.sh prints: the PATH that sshd gives, the shell's trace, and then the environment."""

    def __init__(self, transcript: str, is_late: bool = False, dead_mounts: tuple[str, ...] = ()) -> None:
        self._is_late, self._dead_mounts = is_late, dead_mounts
        self._first_path: str | None = None
        self._environment: dict[str, str] = {}
        self._setters: dict[str, str] = {}
        self._origins: dict[str, str | None] = dict.fromkeys(_SSHD_FOLDERS)
        self._running = "/etc/profile"  # the start-up file that was begun last
        for line in transcript.split("\n"):
            if line.startswith(_BEFORE_LOGIN):
                self._first_path = line.removeprefix(_BEFORE_LOGIN)
                self._note_assignment(ENVIRONMENT, "PATH", self._first_path)
            elif trace := _TRACE.fullmatch(line):
                self._note_trace(*trace.groups())
            else:
                name, _, value = line.partition("=")
                self._environment[name] = value

    @functools.cached_property
    def plain_path(self) -> list[PathFolder]:
        """Of a session without a login shell, such as `ssh HOST COMMAND`."""
        if self._first_path is None:
            raise Unread(f"a login gets no further than {ENVIRONMENT}")
        return self._folders(self._first_path)

    @functools.cached_property
    def path(self) -> list[PathFolder]:
        self._require_shell()
        return self._folders(self._environment["PATH"])

    def variable(self, name: str) -> Variable | None:
        self._require_shell()
        if name not in self._environment:
            return None
        return Variable(self._environment[name], self._setters.get(name, ENVIRONMENT))

    def _require_shell(self) -> None:
        if "PATH" in self._environment:
            return
        if not self._is_late:
            raise Unread(f"a login shell ends before it runs a command, in or after {self._running}")
        mounts = "".join(f"; the mount {mount} does not answer" for mount in self._dead_mounts)
        raise Unread(f"a login shell hangs, in or after {self._running}{mounts}")

    def _note_trace(self, depth: str, file: str, sourced: str | None, name: str | None, value: str | None) -> None:
        if sourced and sourced.strip("'").startswith("/etc/"):
            self._running = sourced.strip("'")
        elif name:
            # A helper, such as RHEL's pathmunge or Lmod's module, acts for the start-up file that called it.
            is_own = len(depth) == 1 or file.startswith("/etc/profile.d/")
            self._note_assignment(file if is_own and file else self._running, name, (value or "").strip("'"))

    def _note_assignment(self, source: str, name: str, value: str) -> None:
        self._setters[name] = source
        if name == "PATH":
            for folder in _absolute_folders(value):
                self._origins.setdefault(folder, source)

    def _folders(self, path: str) -> list[PathFolder]:
        return [PathFolder(folder, self._origins.get(folder)) for folder in _absolute_folders(path)]


_login = functools.lru_cache(maxsize=32)(Login)


def _absolute_folders(path: str) -> list[str]:
    folders = (folder.rstrip("/") for folder in path.split(":"))
    return list(dict.fromkeys(folder for folder in folders if folder.startswith("/")))
