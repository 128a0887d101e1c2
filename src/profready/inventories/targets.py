"""From groups to Targets, by pyinfra's rules of precedence."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from profready.inventories.groups import Data, Groups, InventoryError, data_of, name_of
from profready.model.target import Chroot, Container, Local, Route, Ssh, Target, revealed

# The data that says how a host is reached. The last two are profready's own, for what Ansible hands to ssh.
SSH_KEYS: dict[str, type] = {
    **dict.fromkeys(("ssh_hostname", "ssh_user", "ssh_key", "ssh_config_file", "ssh_known_hosts_file"), str),
    **dict.fromkeys(("ssh_allow_agent", "ssh_look_for_keys", "ssh_forward_agent"), bool),
    **dict.fromkeys(("ssh_password", "ssh_key_password"), object),
    "ssh_port": int,
    "ssh_connect_retries": int,
    "ssh_strict_host_key_checking": str,
    "ssh_paramiko_connect_kwargs": dict,
    "ssh_arguments": list,
    "ssh_executable": str,
}
_TIMEOUTS = {"timeout", "banner_timeout", "auth_timeout", "channel_timeout"}


def targets_of(groups: Groups, defaults: Data, overrides: Data) -> Iterator[Target]:
    """A host's data wins over its groups', and that over the data of `all`."""
    own: dict[str, Data] = defaultdict(dict)
    memberships: dict[str, list[str]] = defaultdict(list)
    for group in sorted(groups, key="all".__eq__):
        for member in groups[group][0]:
            own[name_of(member)].update(data_of(member))
            if group != "all":
                memberships[name_of(member)].append(group)
    for entry in dict.fromkeys(map(name_of, groups["all"][0])):
        for name, given, more_groups in _hosts_of(entry):
            in_groups = tuple(dict.fromkeys([*more_groups, *memberships[name], *memberships[entry]]))
            data = defaults | groups["all"][1]
            for group in in_groups:
                data |= groups[group][1] if group in groups else {}
            data |= given | own[entry] | overrides
            yield Target(name, _route(entry, name, data), in_groups, data)


def _hosts_of(entry: str) -> list[tuple[str, Data, list[str]]]:
    """A connector such as @vagrant stands for any number."""
    if not entry.startswith("@"):
        return [(entry, {}, [])]
    if entry == "@local":
        return [(entry, {}, [entry])]
    connector, _, argument = entry[1:].partition("/")
    if connector == "openssh" and argument:
        return [(argument, {}, [])]
    from profready.inventories import through_pyinfra

    return through_pyinfra.hosts_of_connector(connector, argument or None)


def _route(entry: str, name: str, data: Data) -> Route | None:
    match name.partition("/")[0]:
        case "@local":
            return Local()
        case "@chroot":
            return Chroot(data["chroot_directory"])
        case "@docker" | "@podman" as connector:
            return Container(connector[1:], name.partition("/")[2])
    if name.startswith("@") and "ssh_hostname" not in data:
        return None
    return ssh_route(name, data, always_openssh=entry.startswith("@openssh/"))


def ssh_route(name: str, host_data: Mapping[str, Any], always_openssh: bool = False) -> Ssh:
    data = {key: host_data[key] for key in SSH_KEYS if host_data.get(key) is not None}
    for key, value in data.items():
        if not isinstance(value, SSH_KEYS[key]):
            raise InventoryError(f"{name}: {key} is of type {type(value).__name__}, not {SSH_KEYS[key].__name__}")
    return Ssh(
        data.get("ssh_hostname") or name,
        tuple(_ssh_arguments(name, data)),
        data.get("ssh_executable") or "ssh",
        str(Path(data["ssh_key"]).expanduser()) if data.get("ssh_key") else None,
        revealed(data.get("ssh_key_password")),
        revealed(data.get("ssh_password")),
        always_openssh,
    )


def _ssh_arguments(name: str, data: Data) -> Iterator[str]:
    """An option's first value wins."""
    for key, flag in (("ssh_user", "-l"), ("ssh_port", "-p")):
        if data.get(key):
            yield from (flag, str(data[key]))
    if config := data.get("ssh_config_file"):
        yield from ("-F", str(Path(config).expanduser()))
    if known_hosts := data.get("ssh_known_hosts_file"):
        yield f'-oUserKnownHostsFile="{known_hosts.replace("%", "%%")}"'
    if data.get("ssh_allow_agent") is False:
        yield "-oIdentityAgent=none"
    if data.get("ssh_look_for_keys") is False and not data.get("ssh_key"):
        yield "-oIdentityFile=none"
    if data.get("ssh_forward_agent"):
        yield "-A"
    if retries := data.get("ssh_connect_retries"):
        yield f"-oConnectionAttempts={retries + 1}"
    yield from map(str, data.get("ssh_arguments", ()))
    if checking := data.get("ssh_strict_host_key_checking"):
        yield f"-oStrictHostKeyChecking={checking}"
    paramikos = data.get("ssh_paramiko_connect_kwargs", {})
    for key in sorted(paramikos.keys() - _TIMEOUTS):
        raise InventoryError(f"{name}: {key} in ssh_paramiko_connect_kwargs means nothing to ssh; say it in ssh_config")
    if seconds := paramikos.get("timeout"):
        yield f"-oConnectTimeout={max(1, round(seconds))}"
