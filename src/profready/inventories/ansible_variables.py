"""A host's Ansible variables. `ansible-inventory` leaves templates and vault values as they are written."""

import functools
import os
import re
from collections.abc import Callable, ItemsView, Mapping
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Undefined, meta
from jinja2.sandbox import SandboxedEnvironment

from profready.inventories import ansible_programs
from profready.inventories.groups import InventoryError

MAX_DEPTH = 20

_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)


class Variables:
    def __init__(self, host: str, written: Mapping[str, Any], folder: Path | None) -> None:
        self._written = written
        self._resolved: dict[str, Any] = {
            "inventory_hostname": host,
            "inventory_hostname_short": host.partition(".")[0],
        }
        if folder:
            self._resolved["inventory_dir"] = str(folder)

    def items(self) -> ItemsView[str, Any]:
        return self._written.items()

    def text(self, *keys: str) -> str | None:
        """The last of these that is set."""
        for key in reversed(keys):
            if key in self._written and (value := self.resolved(key)) is not None:
                if isinstance(value, dict | list):
                    raise InventoryError(f"{key} must be text; a value that starts with {{{{ needs quotes in YAML")
                return str(value)
        return None

    def resolved(self, key: str) -> Any:
        try:
            return self._variable(key, MAX_DEPTH)
        except Exception as error:  # a template can raise anything
            raise InventoryError(f"cannot work out {key}: {error}") from None

    def _variable(self, key: str, depth: int) -> Any:
        if not depth:
            raise ValueError(f"{key} refers to itself, or through more than {MAX_DEPTH} variables")
        if key not in self._resolved:
            self._resolved[key] = self._resolve(self._written[key], depth - 1)
        return self._resolved[key]

    def _resolve(self, value: Any, depth: int) -> Any:
        match value:
            case {"__ansible_unsafe": text}:
                return text
            case {"__ansible_vault": str(secret)}:
                plain = _decrypt(secret)
                if isinstance(plain, InventoryError):
                    raise plain.with_traceback(None)
                return plain
            case dict():
                return {key: self._resolve(item, depth) for key, item in value.items()}
            case list():
                return [self._resolve(item, depth) for item in value]
            case str() if "{{" in value or "{%" in value:
                names, render = _compile(value)
                known = (name for name in names if name in self._written or name in self._resolved)
                return _defined(render({name: self._variable(name, depth) for name in known}))
        return value


def _defined(value: Any) -> Any:
    """An undefined value raises only once it is used."""
    if isinstance(value, Undefined):
        str(value)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _defined(item)
    return value


@functools.cache
def _decrypt(secret: str) -> str | InventoryError:
    """A failure is remembered too, or each host of a group would wait for it again."""
    try:
        return ansible_programs.run("ansible-vault", "decrypt", "--output=-", text=secret)
    except InventoryError as error:
        return error


def _lookup(plugin: str, name: str, default: str = "") -> str:
    if plugin.removeprefix("ansible.builtin.") != "env":
        raise ValueError(f"of Ansible's lookups only env works here, not {plugin}")
    return os.environ.get(name, default)


_JINJA = SandboxedEnvironment(undefined=StrictUndefined)
_JINJA.globals["lookup"] = _lookup
# Ansible's other magic variables and facts are unknown here, and `default()` must not paper over that.
_ONLY_IN_ANSIBLE = re.compile("hostvars|groups|group_names|vars|omit|playbook_dir|inventory_file|ansible_facts")


@functools.cache
def _compile(template: str) -> tuple[set[str], Callable[[dict[str, Any]], Any]]:
    """The variables that it uses, and a function of them. A lone expression keeps its type, as in Ansible."""
    names = meta.find_undeclared_variables(_JINJA.parse(template))
    for name in filter(_ONLY_IN_ANSIBLE.fullmatch, names):
        raise ValueError(f"{name} is known only inside Ansible")
    if lone := _ONE_EXPRESSION.fullmatch(template):
        return names, _JINJA.compile_expression(lone[1], undefined_to_none=False)
    return names, _JINJA.from_string(template).render
