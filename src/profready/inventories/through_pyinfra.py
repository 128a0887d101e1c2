"""The few inventories that take pyinfra itself. It is slow to load, so all others do without it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path

from pyinfra.api import Config, Inventory, State
from pyinfra.api.connectors import get_all_connectors
from pyinfra.context import ctx_config, ctx_inventory, ctx_state
from pyinfra_cli.inventory import make_inventory

from profready.inventories.groups import Data, Groups, InventoryError


@contextmanager
def context(groups: Groups | None = None) -> Iterator[Config]:
    """Gives a user's file the `config`, `state` and `inventory` that it imports from pyinfra."""
    with ExitStack() as contexts:
        if not ctx_config.isset():
            state = State()
            state.cwd = str(Path.cwd())
            contexts.enter_context(ctx_state.use(state))
            contexts.enter_context(ctx_config.use(Config()))
        if groups:
            others = {name: group for name, group in groups.items() if name != "all"}
            contexts.enter_context(ctx_inventory.use(Inventory(groups["all"], **others)))
        yield ctx_config.get()


def hosts_of_connector(connector: str, argument: str | None) -> list[tuple[str, Data, list[str]]]:
    """Their names, data and groups."""
    connectors = get_all_connectors()
    if connector not in connectors:
        raise InventoryError(f"Invalid connector: {connector}")
    with context(), redirect_stdout(sys.stderr):
        return list(connectors[connector].make_names_data(argument))


def groups_of_function(source: str) -> Groups:
    """For `module.function` and `module:function`."""
    with context(), redirect_stdout(sys.stderr):
        inventory = make_inventory(source, {}, str(Path.cwd()))
    groups: Groups = {
        name: ([host.name for host in hosts], inventory.group_data[name]) for name, hosts in inventory.groups.items()
    }
    return groups | {"all": ([(host.name, inventory.host_data[host.name]) for host in inventory], inventory.data)}
