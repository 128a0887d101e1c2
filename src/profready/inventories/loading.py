"""Loads inventories: pyinfra's, Ansible's, and lists of hosts with ranges."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from profready.inventories import hostlist, kinds, python_inventory
from profready.inventories.groups import Data, Groups, InventoryError, Member, merged, name_of
from profready.inventories.targets import targets_of
from profready.model import limits
from profready.model.target import Target
from profready.model.text import printable

_FILE_NAME = re.compile(r"[^@,]*(/[^,]*|\.(py|ya?ml|json|ini|toml|txt))")


def load_targets(
    sources: Sequence[str],
    overrides: Mapping[str, object] = {},
    limit: Sequence[str] = (),
    group_data: Sequence[str] = (),
    extra_vars: Sequence[str] = (),
) -> list[Target]:
    title = " and ".join(sources)
    try:
        files = [Path(source) for source in sources if _is_file_name(source)]
        if not files:
            _check_owners(*Path("group_data").glob("*.py"))
        defaults = _configured(is_trusted=bool(files))
        groups, refused = read_files(files, extra_vars=extra_vars)
        groups = merged([groups, *(_named_hosts(source) for source in sources if not _is_file_name(source))])
        if not groups["all"][0]:
            hint = '; a group is a list, such as gpus = ["gpu01", "gpu02"]' if title.endswith(".py") else ""
            raise InventoryError(f"the inventory {title} names no hosts{hint}")
        _add_group_data(groups, [Path("group_data"), *(file.parent / "group_data" for file in files)], group_data)
        by_name = {target.name: target for target in targets_of(groups, defaults, dict(overrides))}
        targets = _limited(list(by_name.values()), limit, groups)
        if not targets:
            raise InventoryError(f"the inventory {title} names no hosts")
        check_usable(title, {target.name: refused[target.name] for target in targets if target.name in refused})
    except InventoryError as error:
        raise InventoryError(printable(str(error))) from None
    except (Exception, SystemExit) as error:  # an inventory function or a connector can raise anything
        cause = getattr(error, "exception", error)
        raise InventoryError(printable(f"cannot load the inventory {title}: {type(cause).__name__}: {cause}")) from None
    return targets


def read_files(
    paths: Sequence[Path], limit: str | None = None, extra_vars: Sequence[str] = ()
) -> tuple[Groups, dict[str, str]]:
    """The groups, and why some hosts cannot be used. Ansible reads all of its own at once, as one inventory."""
    kind_of = {path: kinds.kind_of(path) for path in paths}
    ansibles = {path: kind for path, kind in kind_of.items() if kind not in ("python", "list")}
    others = [path for path in kind_of if path not in ansibles]
    if others and limit:
        raise InventoryError(f"{others[0]} is no Ansible inventory; choose among its hosts with --limit")
    if extra_vars and (others or not ansibles):
        raise InventoryError("-e is for Ansible's inventories; with others, use --data")
    groups: Groups = {"all": ([], {})}
    refused: dict[str, str] = {}
    if ansibles:
        from profready.inventories import ansible_inventory

        groups, refused = ansible_inventory.read(ansibles, limit, extra_vars)
    return merged([groups, *(_read_own(path, kind_of[path] == "python") for path in others)]), refused


def check_usable(source: str, refused: Mapping[str, str]) -> None:
    for name, why in refused.items():
        others = f" ({len(refused) - 1:,} more cannot be used either)" if len(refused) > 1 else ""
        raise InventoryError(f"{source}: {name}: {why}{others}")


def _read_own(path: Path, is_python: bool) -> Groups:
    if is_python:
        sys.path.append(str(Path.cwd()))  # as pyinfra does
        groups = python_inventory.read_groups(path)
    else:
        groups = {"all": ([*hostlist.hosts_in(kinds.text_of_list(path), str(path))], {})}
    names: list[Member] = [*dict.fromkeys(name_of(member) for members, _ in groups.values() for member in members)]
    groups.setdefault("all", (names, {}))
    groups.setdefault(path.stem, (groups["all"][0], {}))
    return groups


def _is_file_name(source: str) -> bool:
    return os.access(source, os.F_OK) or bool(_FILE_NAME.fullmatch(source))  # Path.exists raises on a long list


def _named_hosts(source: str) -> Groups:
    # What follows a lone connector is its own affair, such as a path with a blank in it.
    if re.fullmatch(r"@[^,\[]+", source):
        return {"all": ([source], {})}
    if _is_function(source):
        from profready.inventories import through_pyinfra

        return through_pyinfra.groups_of_function(source)
    return {"all": ([*hostlist.hosts_in(source)], {})}


def _is_function(source: str) -> bool:
    """`module.function` looks like a host's name, but for the module."""
    sys.path.append(str(Path.cwd()))
    parts = re.fullmatch(r"([A-Za-z_]\w*)(\.\w+)*[.:]\w+", source)
    return parts is not None and parts[1] not in sys.stdlib_module_names and find_spec(parts[1]) is not None


def _add_group_data(groups: Groups, usual: list[Path], given: Sequence[str]) -> None:
    for folder in [*{each.resolve(): each for each in usual}.values(), *map(Path, given)]:
        for group, values in python_inventory.read_group_data(folder, groups):
            members, data = groups.get(group, ([], {}))
            groups[group] = members, {**data, **values}


def _configured(is_trusted: bool) -> Data:
    """What a config.py sets, as data. Many a project has a config.py of its own, which is not ours to run."""
    path = Path("config.py")
    if not (path.is_file() and python_inventory.uses_pyinfra(path)):
        return {}
    if not is_trusted:
        _check_owners(path)
    from profready.inventories import through_pyinfra

    with through_pyinfra.context() as config:
        python_inventory.run(path)
        return {
            "_sudo_password": config.SUDO_PASSWORD,
            "ssh_paramiko_connect_kwargs": {"timeout": config.CONNECT_TIMEOUT},
        }


def _check_owners(*paths: Path) -> None:
    """With no inventory file, the working folder may be anyone's: think of `sudo profready doctor` in /tmp."""
    for path in paths:
        if str(path.stat().st_uid) not in ("0", str(os.getuid()), os.environ.get("SUDO_UID")):
            raise InventoryError(f"{path.absolute()} is another user's code; run profready from another folder")


def _limited(targets: list[Target], patterns: Sequence[str], as_written: Groups) -> list[Target]:
    if not patterns:
        return targets
    groups = defaultdict(list)
    for target in targets:
        for group in target.groups:
            groups[group].append(target.name)
    for group, (members, _) in as_written.items():
        if present := set(groups.get(group, ())):  # GROUP[0] is the first in the group's own order
            groups[group] = [
                name for name in dict.fromkeys([*map(name_of, members), *groups[group]]) if name in present
            ]
    try:
        chosen = limits.chosen(patterns, (target.name for target in targets), groups)
    except LookupError as error:
        raise InventoryError(str(error)) from None
    return [target for target in targets if target.name in chosen]
