"""pyinfra's own files: inventories, group_data and config.py. What pyinfra would pass over in silence is refused."""

import ast
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from profready.inventories.groups import Data, Groups, InventoryError, name_of

_SHAPE = 'A group is a list, such as ["gpu01", ("gpu02", {"ssh_port": 2222})], or a pair (list, data)'


def uses_pyinfra(path: Path) -> bool:
    return bool(re.search(rb"\b(from|import) +pyinfra\b", path.read_bytes()))


def run(path: Path, groups: Groups | None = None) -> tuple[Data, ast.Module]:
    """The file's variables and syntax. `groups` is what it gets as pyinfra's `inventory`."""
    try:
        tree = ast.parse(path.read_bytes(), path)  # as bytes, so that Python heeds a BOM or a coding line
        variables: Data = {"__file__": str(path)}
        with redirect_stdout(sys.stderr), ExitStack() as contexts:  # standard output is the report's
            if uses_pyinfra(path):
                from profready.inventories import through_pyinfra

                contexts.enter_context(through_pyinfra.context(groups))
            exec(compile(tree, path, "exec"), variables)
    except (Exception, SystemExit) as error:
        raise InventoryError(_explain(error, path)) from None
    return variables, tree


def _explain(error: BaseException, path: Path) -> str:
    if isinstance(error, SyntaxError) and error.lineno:
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(path)]
    place = f"{path}, line {lines[-1]}" if lines else path
    return f"{place}: {error}" if isinstance(error, InventoryError) else f"{place}: {type(error).__name__}: {error}"


def read_group_data(source: Path, groups: Groups) -> Iterator[tuple[str, Data]]:
    """Each group's data from a folder or one file. As in pyinfra, imported names are no data."""
    for path in sorted(source.glob("*.py")) if source.is_dir() else [source] * (source.suffix == ".py"):
        variables, tree = run(path, groups)
        imports = (node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom))
        imported = {alias.asname or alias.name.partition(".")[0] for node in imports for alias in node.names}
        keys = variables.get("__all__", variables.keys() - imported)
        yield path.stem, {key: value for key, value in variables.items() if key in keys and not key.startswith("__")}


def read_groups(path: Path) -> Groups:
    variables, tree = run(path)
    groups: Groups = {}
    for name, value in variables.items():
        is_data = isinstance(value, Iterable) and not isinstance(value, type)
        if name.startswith("_") or not (is_data or name.startswith(("profready_", "ssh_"))):
            continue
        group = value if isinstance(value, tuple) and len(value) == 2 else (value, {})
        if not (fault := _fault(*group)) and isinstance(value, list | tuple):
            groups[name] = list(group[0]), group[1]
        elif line := _line_if_meant(name, value, tree):
            raise InventoryError(
                f"{path}, line {line}: {name} is not a group of hosts: {fault}. {_SHAPE}. "
                f"Settings go in that data; call anything else _{name}"
            )
    if "all" in groups:
        _check_all_is_all(path, groups)
    return groups


def _fault(members: object, data: object) -> str | None:
    if not isinstance(members, list) and not (isinstance(members, tuple | set) and data):
        return "it is no list"
    if not isinstance(data, Mapping):
        return "its data is no dict"
    for number, member in enumerate(members, 1):
        name, own = member if isinstance(member, tuple) and len(member) == 2 else (member, {})
        if not (isinstance(name, str) and name.strip() and isinstance(own, Mapping)):
            return f"item {number} is neither a name nor a pair (name, dict)"  # the item may hold a password
    return None


def _line_if_meant(name: str, value: object, tree: ast.Module) -> int | None:
    """A variable is a helper if the file makes use of it, beyond filling it, or if it holds only numbers."""
    if isinstance(value, list | tuple | set | range) and all(isinstance(item, int | float) for item in value):
        return None
    filled, mentions = set(), []
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(target))) | ast.Subscript(target, ctx=ast.Store()):
                filled.add(target)
            case ast.Name(id=mentioned) if mentioned == name:
                mentions.append(node)
    is_used = any(isinstance(node.ctx, ast.Load) and node not in filled for node in mentions)
    has_names = isinstance(value, list | tuple) and any(isinstance(item, str) for item in value)
    return min((node.lineno for node in mentions), default=None) if has_names or not is_used else None


def _check_all_is_all(path: Path, groups: Groups) -> None:
    listed = set(map(name_of, groups["all"][0]))
    for group, (members, _) in groups.items():
        for name in map(name_of, members):
            if name not in listed:
                raise InventoryError(f"{path}: {name} is in {group} but not in `all`, so pyinfra would leave it out")
