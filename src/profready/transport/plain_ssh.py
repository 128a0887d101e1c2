"""paramiko, for hosts with a known key that take one of ours. It costs the controller a tenth of what ssh does."""

import functools
import logging
import os
import shlex
import socket
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from pwd import getpwuid

import paramiko

from profready.model.target import Ssh
from profready.transport.connection import CHUNK
from profready.transport.errors import HostError
from profready.transport.known_hosts import known_hosts
from profready.transport.patience import within
from profready.transport.ssh_config import Settings

_DEFAULT_PORT = 22
_NEVER = 86400  # our own limit comes first, and does not count the controller's work
_LOG = logging.getLogger("profready.paramiko")
_LOG.propagate = False  # each failure comes back as that host's error
_LOG.addHandler(logging.NullHandler())


class PlainSsh:
    """With `is_borrowed`, the transport is pyinfra's, and stays open."""

    def __init__(self, transport: paramiko.Transport, is_borrowed: bool = False) -> None:
        self._transport, self._is_borrowed = transport, is_borrowed

    def start(self, command: Sequence[str]) -> "_Channel":
        return _Channel(self._transport, f"exec {shlex.join(command)}")

    def close(self) -> None:
        if not self._is_borrowed:
            self._transport.close()


class _Channel:
    """It is opened by the first `send`, which has a time limit."""

    def __init__(self, transport: paramiko.Transport, command: str) -> None:
        self._transport, self._command = transport, command
        self._channel: paramiko.Channel | None = None

    def send(self, data: bytes) -> None:
        if not self._channel:
            try:
                self._channel = self._transport.open_session(timeout=_NEVER)
                self._channel.exec_command(self._command)
            except (OSError, EOFError, paramiko.SSHException) as error:
                raise HostError(f"the connection was lost: {error}") from None
        with suppress(OSError, EOFError):
            self._channel.sendall(data)

    def receive(self) -> bytes:
        return self._channel.recv(CHUNK) if self._channel else b""

    def errors(self) -> bytes:
        return self._channel.recv_stderr(CHUNK) if self._channel and self._channel.recv_stderr_ready() else b""

    def close(self) -> None:
        if self._channel:
            with suppress(OSError, EOFError):
                self._channel.close()


def connect(route: Ssh, settings: Settings, seconds: float) -> PlainSsh | None:
    """None where the host answers, but it takes ssh to get in or to say why not."""
    name, port = settings.one("hostname"), int(settings.one("port"))
    if settings.one("connecttimeout").isdecimal():
        seconds = min(seconds, int(settings.one("connecttimeout")) or seconds)
    try:
        link = within(seconds, lambda: socket.create_connection((name, port), _NEVER), abort=lambda: None)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        transport = paramiko.Transport(link)
        if within(seconds, lambda: _log_in(transport, route, settings), transport.close):
            return PlainSsh(transport)
    except TimeoutError:
        raise HostError(f"cannot connect: no answer within {seconds:.0f} s") from None
    except OSError as error:
        raise HostError(f"cannot connect to {name} port {port}: {error.strerror}") from None
    transport.close()
    return None


def _log_in(transport: paramiko.Transport, route: Ssh, settings: Settings) -> bool:
    transport.set_log_channel(_LOG.name)
    transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = _NEVER
    with suppress(OSError, EOFError, paramiko.SSHException):
        _choose_algorithms(transport, settings)
        transport.start_client()
        if not _is_known(transport.get_remote_server_key(), settings):
            return False
        with closing(_identities(route, settings)) as identities:
            # An RSA key has several kinds of signature, among which paramiko chooses.
            for identity in (key for key in identities if key.get_name() in ("ssh-rsa", *_signatures(settings))):
                with suppress(paramiko.AuthenticationException):
                    transport.auth_publickey(settings.one("user"), identity)
                    return transport.is_authenticated()  # it is not, where a second factor is due
    return False


def _choose_algorithms(transport: paramiko.Transport, settings: Settings) -> None:
    """Only what ssh would agree to. Of the ciphers, GCM costs paramiko least."""

    def allowed(offered: Sequence[str], option: str) -> list[str]:
        return [name for name in offered if name in settings.one(option).split(",")]

    options = transport.get_security_options()
    options.ciphers = sorted(allowed(options.ciphers, "ciphers"), key=lambda name: "gcm" not in name)
    options.digests = allowed(options.digests, "macs")
    options.kex = allowed(options.kex, "kexalgorithms")
    options.key_types = allowed(options.key_types, "hostkeyalgorithms")
    transport.disabled_algorithms = {
        "pubkeys": [name for name in transport.preferred_pubkeys if name not in _signatures(settings)]
    }


def _signatures(settings: Settings) -> list[str]:
    return (settings.one("pubkeyacceptedalgorithms") or settings.one("pubkeyacceptedkeytypes")).split(",")


def _is_known(key: paramiko.PKey, settings: Settings) -> bool:
    name, port = settings.one("hostname"), int(settings.one("port"))
    files = f"{settings.one('userknownhostsfile')} {settings.one('globalknownhostsfile')}".split()
    hosts = known_hosts(tuple(str(_expanded(file)) for file in files))
    return hosts.vouches_for(name if port == _DEFAULT_PORT else f"[{name}]:{port}", key.get_base64())


def _identities(route: Ssh, settings: Settings) -> Generator[paramiko.PKey]:
    """The files that open without asking, and then the agent's keys."""
    files = [_expanded(file) for file in settings.values.get("identityfile", ())]
    yield from filter(None, (_private_key(file, route.key_password) for file in files))
    if settings.one("identityagent") != "none":
        with closing(paramiko.Agent()) as agent:
            for key in agent.get_keys():
                is_named = any(key.get_base64() in _public_key(file) for file in files)
                # A security key would have to be touched, even for a host that does not take it.
                if not key.get_name().startswith("sk-") and (is_named or settings.one("identitiesonly") != "yes"):
                    yield key


@functools.cache
def _expanded(path: str) -> Path:
    """To ssh, `~` is the account's home, whatever $HOME says."""
    return Path(f"~{getpwuid(os.getuid()).pw_name}{path[1:]}" if path.startswith("~/") else path).expanduser()


@functools.cache
def _private_key(path: Path, password: str | None) -> paramiko.PKey | None:
    with suppress(Exception):  # what paramiko cannot load, ssh may
        if not path.stat().st_mode & 0o077:  # ssh refuses a key that others can read
            return paramiko.PKey.from_path(path, password.encode() if password else None)
    return None


@functools.cache
def _public_key(path: Path) -> str:
    with suppress(OSError):
        return Path(f"{path}.pub").read_text("latin-1")
    return ""
