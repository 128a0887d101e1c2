"""`@ansible/hosts.yml` stands for the hosts of an Ansible inventory."""

from collections.abc import Iterator
from typing import Any

from pyinfra.api import Host, State, exceptions
from pyinfra.connectors.base import BaseConnector
from pyinfra.connectors.local import LocalConnector
from pyinfra.connectors.ssh import SSHConnector

from profready.connectors.openssh import OpenSSHConnector


class AnsibleConnector(BaseConnector):
    handles_execution = True  # else pyinfra would reach even a local host by SSH

    def __new__(cls, state: State, host: Host) -> Any:
        if host.name == "@local":
            return LocalConnector(state, host)
        from profready.connectors.routes import is_plain

        return (SSHConnector if is_plain(host) else OpenSSHConnector)(state, host)

    @staticmethod
    def make_names_data(name: str | None) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
        from profready.inventories import usable_groups
        from profready.inventories.groups import InventoryError, data_of, name_of

        if not name:
            raise exceptions.InventoryError("name the inventory, as in @ansible/hosts.yml")
        try:
            groups = usable_groups([name])
        except InventoryError as error:
            raise exceptions.InventoryError(str(error)) from None
        hosts = {name_of(host): data_of(host) for host in groups.pop("all")[0]}
        memberships: dict[str, list[str]] = {host: [] for host in hosts}
        for group, (members, _) in groups.items():
            for member in members:
                memberships[name_of(member)].append(group)
        for host, data in hosts.items():
            yield host, data, memberships[host]
