"""Tells what kind of inventory a file is, by its name or else by its content."""

import os
import re
from pathlib import Path

from profready.inventories.groups import InventoryError

MAX_LIST_BYTES = 16 << 20
_ANSIBLE_PLUGINS = {".yml": "auto,yaml", ".yaml": "auto,yaml", ".json": "auto,yaml", ".ini": "ini", ".toml": "toml"}


def kind_of(path: Path) -> str | None:
    """`python`, `list`, or the plugins that Ansible may try; None leaves that to Ansible."""
    if not path.exists():
        raise InventoryError(f"there is no file {path}")
    if path.is_dir():
        return None
    if not path.is_file():  # a pipe, as from <(sinfo -h -o %N), can be read only once
        return "list"
    content = path.read_bytes() if path.suffix == ".py" else _head(path)
    is_program = content.startswith((b"#!", b"\x7fELF")) and os.access(path, os.X_OK)
    if path.suffix == ".py":
        return "script" if is_program and re.search(rb"--list|_meta\b", content) else "python"
    if is_program:
        return "script"
    if path.suffix.lower() in _ANSIBLE_PLUGINS:
        return _ANSIBLE_PLUGINS[path.suffix.lower()]
    if content.startswith(b"$ANSIBLE_VAULT"):
        return None
    text = re.sub("#.*", "", content.decode("utf-8-sig", "replace"))
    if re.search(r"(?m)^[ \t]*\[[A-Za-z_][\w.:-]*\]\s*?$", text):
        return "ini"
    if re.search(r"(?m)^(\w+ *= *[\[(]|(from|import) )", text):
        return "python"
    if re.search(r"(?m)^[\w.-]+:\s", text):
        return "auto,yaml"
    has_variables = any((path.parent / folder).is_dir() for folder in ("group_vars", "host_vars"))
    is_ansibles = re.search(r"\b(ansible|profready)_\w+=|\[\w+:\w+(:\d+)?\]", text)
    return "ini" if is_ansibles or (has_variables and not path.suffix and not re.search(r"[\[,]", text)) else "list"


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_LIST_BYTES + 1)


def text_of_list(path: Path) -> str:
    content = _head(path)
    if len(content) > MAX_LIST_BYTES:
        raise InventoryError(f"{path} is larger than {MAX_LIST_BYTES >> 20} MB, the limit for a list of hosts")
    if b"\0" in content:
        raise InventoryError(f"{path} is not UTF-8 text; save it as that")
    return content.decode("utf-8-sig", "replace")  # a comment may be in any encoding; a name with a bad byte is refused
