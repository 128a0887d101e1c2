"""How profready reaches a host that pyinfra has."""

from pyinfra.api import Host
from pyinfra.connectors.chroot import ChrootConnector
from pyinfra.connectors.docker import DockerConnector
from pyinfra.connectors.local import LocalConnector
from pyinfra.connectors.ssh import SSHConnector

from profready.connectors.openssh import OpenSSHConnector
from profready.inventories.groups import InventoryError
from profready.inventories.targets import ssh_route
from profready.model.target import Chroot, Container, Local, Route
from profready.transport import connect
from profready.transport.connection import Connection
from profready.transport.errors import HostError
from profready.transport.plain_ssh import PlainSsh
from profready.transport.ssh_config import settings_of


def route_of(host: Host) -> Route | None:
    match host.connector:
        case LocalConnector():
            return Local()
        case ChrootConnector():
            return Chroot(host.data.get("chroot_directory"))
        case DockerConnector() as container:
            return Container(container.docker_cmd, container.container_id)
        case SSHConnector() | OpenSSHConnector():
            # Those are for the connection that pyinfra has made.
            return ssh_route(host.name, host.data.dict() | {"ssh_paramiko_connect_kwargs": None})
    return None


def is_plain(host: Host) -> bool:
    """Whether pyinfra's own client goes the way that ssh would."""
    try:
        route = ssh_route(host.name, host.data.dict())
        return route.program == "ssh" and not host.data.get("ssh_arguments") and settings_of(route).is_plain
    except InventoryError:  # settings that only paramiko knows
        return True
    except HostError:  # ssh will say what is wrong
        return False


def connection_to(host: Host, route: Route | None, seconds: float) -> Connection:
    """pyinfra's own, where that is open and is what ssh would have made."""
    if isinstance(host.connector, OpenSSHConnector):
        return host.connector.ssh
    if isinstance(host.connector, SSHConnector) and host.connector.client and is_plain(host):
        transport = host.connector.client.get_transport()
        if transport and transport.is_active():
            return PlainSsh(transport, is_borrowed=True)
    return connect.connect(route, seconds)
