"""The rule that modprobe.d and sysctl.d share: one order over several folders, where a name masks its later twins."""

from collections.abc import Callable

from profready.model.files import Files
from profready.resources.kernel import as_bytes


def folders(name: str) -> tuple[str, ...]:
    """The folders of that name, the strongest first."""
    return tuple(f"{prefix}/{name}" for prefix in ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"))


def in_order(files: Files, places: tuple[str, ...], counts: Callable[[str], bool] = bool) -> list[str]:
    """The paths that are read, first to last. A path that `counts` turns down masks nothing."""
    winners: dict[str, str] = {}
    for folder in places:
        for name in files.listdir(folder):
            if name.endswith(".conf") and name not in winners and counts(path := f"{folder}/{name}"):
                winners[name] = path
    return [winners[name] for name in sorted(winners, key=as_bytes)]
