"""Chooses the way into a host."""

from profready.model.target import Chroot, Container, Local, Route, Ssh
from profready.transport.connection import Connection
from profready.transport.errors import HostError
from profready.transport.openssh import OpenSsh
from profready.transport.process import Prefixed
from profready.transport.ssh_config import settings_of


def connect(route: Route | None, seconds: float) -> Connection:
    match route:
        case Local():
            return Prefixed()
        case Chroot(folder):
            return Prefixed("chroot", folder)
        case Container(engine, name):
            return Prefixed(engine, "exec", "-i", name)
        case Ssh():
            return _by_ssh(route, seconds)
    raise HostError("profready reaches hosts by SSH, @local, @chroot, @docker and @podman only")


def _by_ssh(route: Ssh, seconds: float) -> Connection:
    settings = settings_of(route)
    if settings.is_plain and not (route.always_openssh or route.password):
        from profready.transport import plain_ssh  # paramiko takes a tenth of a second to load

        if connection := plain_ssh.connect(route, settings, seconds):
            return connection
    return OpenSsh(route, settings)
