"""What ssh would do for a host, as `ssh -G` tells it. Hosts that ssh_config treats alike share one answer."""

import functools
import os
import re
import shlex
import subprocess
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from gevent.lock import Semaphore
from msgspec import Struct

from profready.model.target import Ssh
from profready.model.text import decode
from profready.transport.errors import HostError

_SECONDS = 30  # a `Match exec` can run anything
# A host is plain if it differs from ssh's defaults only in what paramiko is told, or in what changes nothing for us.
_PLAIN = re.compile(
    "host|hostname|user|port|identityfile|identitiesonly|(user|global)knownhostsfile|stricthostkeychecking|connecttimeout"
    "|ciphers|macs|kexalgorithms|hostkeyalgorithms|pubkeyaccepted(algorithms|keytypes)|casignaturealgorithms"
    "|control(path|master|persist)|sendenv|hashknownhosts|updatehostkeys|addkeystoagent|gssapi.*|forwardx11.*"
    "|(password|kbdinteractive)authentication|batchmode|compression|loglevel|requesttty|serveralive.*|tcpkeepalive"
    "|visualhostkey"
)
_LINE = re.compile(r"^[ \t]*(\w+)[ \t=]+(.*)", re.MULTILINE)
_MAY_NAME_THE_HOST = re.compile("hostname|user|include|identity(file|agent)|.*knownhostsfile|controlpath")


class Settings(Struct, frozen=True):
    values: dict[str, list[str]]
    unusual: frozenset[str]  # the options that only ssh itself can honour

    def one(self, option: str) -> str:
        return self.values.get(option, [""])[0]

    @property
    def is_shared(self) -> bool:
        """Whether a connection is open already, as after a second factor."""
        return bool(self.one("controlpath")) and Path(self.one("controlpath")).exists()

    @property
    def is_plain(self) -> bool:
        return not (self.unusual or self.is_shared)


class _Files(Struct, frozen=True):
    """Just enough of the configuration to know when two hosts cannot differ."""

    host_patterns: tuple[str, ...]
    hostnames: frozenset[str]
    is_per_host: bool


_Key = tuple[str, tuple[str, ...]]
_files: dict[_Key, _Files] = {}
_shared: dict[tuple[_Key, frozenset[str]], Settings] = {}
_asking = Semaphore()


def arguments_of(route: Ssh) -> tuple[str, ...]:
    return ("-i", route.key, "-oIdentitiesOnly=yes", *route.arguments) if route.key else route.arguments


def settings_of(route: Ssh) -> Settings:
    key, name = (route.program, arguments_of(route)), route.destination
    if not re.fullmatch(r"[\w.%:@-]+", name) or name.startswith("-"):
        raise HostError(f"cannot connect: {name!r} is no host name")
    with _asking:
        first = None
        if key not in _files:
            first, paths = _ask(*key, name)
            _files[key] = _read(paths, key[1])
        files = _files[key]
        if not (files.is_per_host or name.lower() in files.hostnames or "@" in name):
            alike = key, frozenset(pattern for pattern in files.host_patterns if fnmatchcase(name, pattern))
            if alike not in _shared:
                settings = first or _ask(*key, name)[0]
                if settings.one("hostname") != name.lower():
                    return settings
                _shared[alike] = settings
            return Settings(_shared[alike].values | {"hostname": [name.lower()]}, _shared[alike].unusual)
    return first or _ask(*key, name)[0]


def _ask(program: str, arguments: tuple[str, ...], name: str) -> tuple[Settings, list[str]]:
    """Also gives the files that ssh read."""
    values, log = _evaluate(program, "-v", *arguments, "--", name)
    defaults = _defaults(program)
    changed = (option for option in values.keys() | defaults.keys() if values.get(option) != defaults.get(option))
    unusual = {option for option in changed if not _PLAIN.fullmatch(option)}
    if values.get("identityagent") == ["none"]:
        unusual.remove("identityagent")
    return Settings(values, frozenset(unusual)), re.findall(r"Reading configuration data (.*?)\r?$", log, re.MULTILINE)


@functools.cache
def _defaults(program: str) -> dict[str, list[str]]:
    return _evaluate(program, "-F", os.devnull, "host")[0]


def _evaluate(program: str, *arguments: str) -> tuple[dict[str, list[str]], str]:
    try:
        done = subprocess.run([program, "-G", *arguments], input=b"", capture_output=True, timeout=_SECONDS)
    except OSError as error:
        raise HostError(f"cannot run {program}, OpenSSH's client, on the controller: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise HostError(f"cannot connect: {program} -G did not finish within {_SECONDS} s") from None
    log = decode(done.stderr)
    if done.returncode:
        complaints = (line for line in log.splitlines() if not line.startswith(("debug", "OpenSSH_")))
        raise HostError(f"cannot connect: {next(complaints, 'ssh refuses its configuration')[:400]}")
    values: dict[str, list[str]] = defaultdict(list)
    for option, value in _LINE.findall(decode(done.stdout)):
        values[option.lower()].append(value)
    return dict(values), log


def _read(paths: list[str], arguments: tuple[str, ...]) -> _Files:
    patterns, hostnames = [], set()
    try:
        lines = [line for path in paths for line in _LINE.findall(decode(Path(path).read_bytes()))]
        for option, value in lines:
            if option.lower() == "host":
                patterns += [word.removeprefix("!").replace("[", "[[]") for word in shlex.split(value, comments=True)]
            elif option.lower() == "hostname":
                hostnames.update(shlex.split(value.lower()))
    except (OSError, ValueError):
        return _Files((), frozenset(), is_per_host=True)
    in_arguments = any("%" in word or "hostname" in word.lower() for word in arguments)
    return _Files(tuple(patterns), frozenset(hostnames), in_arguments or any(_is_per_host(*line) for line in lines))


def _is_per_host(option: str, value: str) -> bool:
    if option.lower() == "match":
        return value.lower().split() not in (["all"], ["final", "all"])  # Red Hat's stock file has the second
    return option.lower() == "canonicalizehostname" or (
        "%" in value and bool(_MAY_NAME_THE_HOST.fullmatch(option.lower()))
    )
