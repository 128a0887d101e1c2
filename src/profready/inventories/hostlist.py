"""Lists of hosts, on the command line and in text files."""

import re

from profready.inventories.groups import InventoryError
from profready.model.hostnames import MAX_HOSTS, expand

_NAME = re.compile(r"@\w+(/\S+)?|\w[\w.:%-]*")


def hosts_in(text: str, file: str | None = None) -> list[str]:
    """Each name once, in order. Commas and blanks part them, and `#` starts a comment."""
    names: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            for name in expand(line.partition("#")[0], room=MAX_HOSTS - len(names)):
                if not _NAME.fullmatch(name):
                    raise ValueError(f"{name!r} is no host name" + "; name the user with --user" * ("@" in name))
                names.append(name)
        except ValueError as error:
            raise InventoryError(f"{file}, line {number}: {error}" if file else str(error)) from None
    return list(dict.fromkeys(names))
