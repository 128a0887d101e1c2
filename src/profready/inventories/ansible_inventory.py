"""Ansible inventories as pyinfra's groups. `ansible-inventory` reads them, so its rules of precedence hold."""

import codecs
import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import yaml

from profready.inventories import ansible_programs
from profready.inventories.ansible_variables import Variables
from profready.inventories.groups import Data, Groups, InventoryError, Member
from profready.inventories.targets import SSH_KEYS
from profready.model.policy import is_policy_key

# Where several are set, the last wins, as in Ansible's ssh and sudo plugins.
_KEYS = {
    "ssh_hostname": ("ansible_host", "ansible_ssh_host"),
    "ssh_port": ("ansible_port", "ansible_ssh_port"),
    "ssh_user": ("ansible_user", "ansible_ssh_user"),
    "ssh_key": ("ansible_private_key_file", "ansible_ssh_private_key_file"),
    "ssh_executable": ("ansible_ssh_executable",),
    "ssh_password": ("ansible_password", "ansible_ssh_pass", "ansible_ssh_password"),
    "ssh_key_password": ("ansible_private_key_passphrase", "ansible_ssh_private_key_passphrase"),
}
_SUDO_PASSWORD = ("ansible_become_password", "ansible_become_pass", "ansible_sudo_pass")
_SSH_ARGUMENTS = ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")
_UNSUPPORTED = (
    "ansible_private_key",
    "ansible_ssh_private_key",
    "ansible_pkcs11_provider",
    "ansible_ssh_pkcs11_provider",
)
# Roles use these names for the sshd that they set up. To pyinfra they would say how to connect.
_ROLE_VARIABLES = ("ssh_port", "ssh_user", "ssh_key", "ssh_password", "ssh_arguments", "ssh_executable")
_IN_USE = (*SSH_KEYS, "_sudo_password")
_PLUGIN_ORDER = ("script", "auto", "yaml", "ini", "toml")
_CONFIG_FILES = ("ansible.cfg", "~/.ansible.cfg", "/etc/ansible/ansible.cfg")


def read(
    plugins: Mapping[Path, str | None], limit: str | None, extra_vars: Sequence[str]
) -> tuple[Groups, dict[str, str]]:
    """The groups, and why some hosts cannot be used; that matters only if they are chosen.

    `plugins` has each inventory with the plugins that may read it, or None for any.
    """
    options = [f"--extra-vars={variables}" for variables in extra_vars]
    listing = _list(plugins, [*options, f"--limit={limit}"] if limit else options)
    folder = _folder_of(*plugins)
    variables = listing.pop("_meta", {}).get("hostvars", {})
    members = {group: _members(group, listing) for group in listing}
    defaults = _configured()
    hosts: dict[str, Member] = {}
    names, refused = {}, {}
    for name in members.pop("all", ()):
        try:
            names[name], data = _translate(name, Variables(name, defaults | variables.get(name, {}), folder))
            if names[name] in hosts:
                raise InventoryError("a second host has ansible_connection=local, and both would be this machine")
        except InventoryError as error:
            names[name], data, refused[name] = name, {}, str(error)
        hosts[names[name]] = names[name], data
    groups: Groups = {group: ([names[name] for name in each], {}) for group, each in members.items() if each}
    return {"all": (list(hosts.values()), {}), **groups}, refused


def _folder_of(*paths: Path) -> Path | None:
    """Ansible does not tell which inventory a host came from, so with several folders there is no `inventory_dir`."""
    first, *others = {(path if path.is_dir() else path.parent).absolute() for path in paths}
    return None if others else first


def _list(plugins: Mapping[Path, str | None], options: list[str]) -> Data:
    settings = {}
    if all(plugins.values()):
        # Else a failed script is read as INI, and hosts.YML is passed over.
        names = {name for each in plugins.values() for name in str(each).split(",")}
        settings["ANSIBLE_INVENTORY_ENABLED"] = ",".join(name for name in _PLUGIN_ORDER if name in names)
        if suffixes := [path.suffix for path, each in plugins.items() if path.suffix and "yaml" in str(each)]:
            settings["ANSIBLE_INVENTORY_PLUGIN_EXTS"] = ",".join(suffixes)
    with ExitStack() as mirrors:
        sources = {path: mirrors.enter_context(_without_bom(path.absolute())) for path in plugins}
        arguments = ["--list", *(f"--inventory={source}" for source in sources.values()), *options]
        try:
            output = ansible_programs.run("ansible-inventory", *arguments, settings=settings)
        except InventoryError as error:
            raise InventoryError(_explained(str(error), sources)) from None
    listing: Data = json.loads(output)
    return listing


def _explained(cause: str, sources: Mapping[Path, Path]) -> str:
    for path, source in sources.items():
        cause = cause.replace(str(source), str(path))
    title = " and ".join(map(str, sources))
    cause = cause.replace(f" ({title})", "")
    if re.search("YAML parsing failed|JSON nor YAML", cause) and ", line " not in cause:
        cause += "".join(_broken_variables(path if path.is_dir() else path.parent) for path in sources)
    return f"cannot read the Ansible inventory {title}: {cause}"


def _broken_variables(folder: Path) -> str:
    """Ansible does not say which file of variables it could not parse."""
    for file in sorted([*folder.glob("group_vars/**/*"), *folder.glob("host_vars/**/*")]):
        try:
            yaml.compose(file.read_bytes(), yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            return f" ({file}, line {error.problem_mark.line + 1})" if error.problem_mark else f" ({file})"
        except (OSError, yaml.YAMLError):
            continue
    return ""


def _configured() -> Data:
    """The SSH settings in ansible.cfg and the environment, as the variables that would override them."""
    has_file = any(Path(file).expanduser().exists() for file in _CONFIG_FILES)
    if not (has_file or any(name.startswith("ANSIBLE_") for name in os.environ)):
        return {}
    dump = ansible_programs.run("ansible-config", "dump", "--only-changed", "--format=json", "--type=connection", "ssh")
    settings = (setting for plugin in json.loads(dump) for setting in plugin.get("ssh", ()))
    return {"ansible_" + setting["name"].removeprefix("remote_"): setting["value"] for setting in settings}


@contextmanager
def _without_bom(path: Path) -> Iterator[Path]:
    """Ansible takes the mark that Windows editors put first for a part of an INI file's first word."""
    files = [file for file in ([*path.iterdir()] if path.is_dir() else [path]) if file.is_file()]
    marked = {file: content for file in files if (content := file.read_bytes()).startswith(codecs.BOM_UTF8)}
    if not marked:
        yield path
        return
    folder = path if path.is_dir() else path.parent
    with tempfile.TemporaryDirectory() as mirror:
        for entry in folder.iterdir():
            if entry in marked:
                Path(mirror, entry.name).write_bytes(marked[entry].removeprefix(codecs.BOM_UTF8))
            else:
                Path(mirror, entry.name).symlink_to(entry)
        yield Path(mirror, path.relative_to(folder))


def _members(group: str, listing: Data) -> list[str]:
    """Those of its children too."""
    queue, seen = [group], {group}
    hosts: dict[str, None] = {}
    for name in queue:
        entry = listing.get(name, {})
        hosts |= dict.fromkeys(map(_plain, entry.get("hosts", ())))
        children = [child for child in map(_plain, entry.get("children", ())) if child not in seen]
        seen.update(children)
        queue += children
    return list(hosts)


def _plain(name: Any) -> str:
    return str(name["__ansible_unsafe"] if isinstance(name, dict) else name)


def _translate(name: str, variables: Variables) -> tuple[str, Data]:
    """The host's name and data in pyinfra."""
    if name.startswith("@"):
        raise InventoryError("that is no host name; for this machine, set ansible_connection=local")
    data = {
        key: variables.resolved(key) if is_policy_key(key) or key in _IN_USE else value
        for key, value in variables.items()
        if not key.startswith("ansible_") and key not in _ROLE_VARIABLES
    }
    if (method := variables.text("ansible_become_method") or "sudo").rpartition(".")[2] != "sudo":
        raise InventoryError(f"ansible_become_method is {method}, but profready becomes root only with sudo")
    if password := variables.text(*_SUDO_PASSWORD):
        data["_sudo_password"] = password
    match (connection := variables.text("ansible_connection") or "ssh").rpartition(".")[2]:
        case "local":
            return "@local", data
        case "ssh" | "smart" | "paramiko" | "paramiko_ssh":
            return name, data | _ssh_data(variables)
    raise InventoryError(f"ansible_connection is {connection}, but only ssh and local work; leave out such hosts")


def _ssh_data(variables: Variables) -> Data:
    for key in _UNSUPPORTED:
        if variables.text(key):
            raise InventoryError(f"{key} is not supported; use ansible_private_key_file or an SSH agent")
    data: Data = {key: value for key, names in _KEYS.items() if (value := variables.text(*names))}
    if port := data.get("ssh_port"):
        if not (port.isdecimal() and 0 < int(port) < 65536):
            raise InventoryError(f"the port {port!r} is no number from 1 to 65535")
        data["ssh_port"] = int(port)
    if checking := variables.text("ansible_host_key_checking", "ansible_ssh_host_key_checking"):
        data["ssh_strict_host_key_checking"] = "no" if checking.lower() in ("false", "no", "off", "0") else "yes"
    try:
        arguments = [word for key in _SSH_ARGUMENTS for word in shlex.split(variables.text(key) or "")]
    except ValueError as error:
        raise InventoryError(f"cannot use its SSH arguments: {error}") from None
    return data | {"ssh_arguments": arguments} if arguments else data
