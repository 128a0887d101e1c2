"""Ansible inventories and lists of hosts, for an inventory.py."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from profready.inventories.groups import Groups, InventoryError, Member, data_of, name_of
from profready.inventories.hostlist import hosts_in
from profready.inventories.loading import check_usable, read_files


def read(
    path: str | PathLike[str], limit: str | None = None, *, more: Sequence[str] = (), extra_vars: Sequence[str] = ()
) -> dict[str, Any]:
    """The groups in a file or folder, for `globals().update(read("hosts.yml"))`.

    `limit` is a host pattern of Ansible's, `more` has further inventories, and `extra_vars` is its `-e`.
    """
    groups = usable_groups([str(path), *more], limit, extra_vars)
    # pyinfra's own client would pass over ssh's arguments.
    by_ssh = {name_of(host) for host in groups["all"][0] if data_of(host).keys() & {"ssh_arguments", "ssh_executable"}}

    def routed(member: Member) -> Member:
        return (f"@openssh/{name_of(member)}", data_of(member)) if name_of(member) in by_ssh else member

    return {name: (list(map(routed, members)), data) for name, (members, data) in groups.items()}


def expand(hosts: str) -> list[str]:
    """The names in a list such as "gpu[01-48],login1"."""
    return hosts_in(hosts)


def usable_groups(sources: Sequence[str], limit: str | None = None, extra_vars: Sequence[str] = ()) -> Groups:
    groups, refused = read_files([Path(source).expanduser() for source in sources], limit, extra_vars)
    check_usable(sources[0], refused)
    if not groups["all"][0]:
        raise InventoryError(f"the inventory {sources[0]} names no hosts")
    return groups
