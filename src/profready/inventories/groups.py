"""What every kind of inventory is read into: groups of hosts with their data, in pyinfra's shape."""

from collections.abc import Iterable
from typing import Any

Data = dict[str, Any]
Member = str | tuple[str, Data]
Groups = dict[str, tuple[list[Member], Data]]


class InventoryError(Exception):
    """Its message is for the user."""


def name_of(member: Member) -> str:
    return member if isinstance(member, str) else member[0]


def data_of(member: Member) -> Data:
    return {} if isinstance(member, str) else member[1]


def merged(inventories: Iterable[Groups]) -> Groups:
    """A host or a group that is in several is one, and a later inventory's data wins."""
    result: Groups = {}
    for groups in inventories:
        for name, (members, data) in groups.items():
            earlier, earlier_data = result.get(name, ([], {}))
            result[name] = [*earlier, *members], {**earlier_data, **data}
    return result
