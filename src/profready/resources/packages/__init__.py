"""Packages from a host's own repositories."""

from profready.model.evidence import Evidence
from profready.model.files import Files
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command
from profready.model.text import listed
from profready.resources import COMMON, journal
from profready.resources.installs import Install

SCRIPT = Script.beside(__file__, "change.sh", COMMON)
# Each package manager, with the files that name its repositories.
_MANAGERS = {
    "apt-get": ("/etc/apt/sources.list", "/etc/apt/sources.list.d/*"),
    "dnf": ("/etc/yum.repos.d/*.repo",),
    "yum": ("/etc/yum.repos.d/*.repo",),
    "pacman": ("/etc/pacman.conf",),
}
_LIST_FOLDERS = ("/etc/apt/sources.list.d", "/etc/yum.repos.d")  # a packaged list comes with an old time of its own
_NONE_ON_OFFER = "(none on offer)"  # as change.sh notes it

EVIDENCE = Evidence(
    read=(f"{journal.FOLDER}/.*.packages",),
    stat=(*_LIST_FOLDERS, *(path for name, lists in _MANAGERS.items() for path in (f"/usr/bin/{name}", *lists))),
)


def has_repositories(snapshot: Snapshot) -> bool:
    return any(snapshot.node(f"/usr/bin/{name}") and any(map(snapshot.glob, at)) for name, at in _MANAGERS.items())


def repositories_changed_since(snapshot: Snapshot, path: str) -> bool:
    lists = [found for patterns in _MANAGERS.values() for pattern in patterns for found in snapshot.glob(pattern)]
    then = snapshot.node(path)
    return not then or any(node and node.mtime > then.mtime for node in map(snapshot.node, [*lists, *_LIST_FOLDERS]))


class Packaged(Install, frozen=True):
    """A package from the host's repositories. Its path lists what came with it."""

    script = SCRIPT
    product: str
    versions: tuple[str, ...]  # prefixes, the preferred one first

    @property
    def path(self) -> str:
        return f"{journal.FOLDER}/.{self.name}.packages"  # hidden, as it is no journal

    @property
    def key(self) -> str:
        return f"the package for {self.name}"

    def added(self, snapshot: Files) -> list[str]:
        return [line for line in self._record(snapshot) if line != _NONE_ON_OFFER]

    def was_not_on_offer(self, snapshot: Files) -> bool:
        """Whether the repositories, when last asked, had no version that suits."""
        return self._record(snapshot)[-1:] == [_NONE_ON_OFFER]

    def _record(self, snapshot: Files) -> list[str]:
        return (snapshot.text(self.path) or "").splitlines()

    def command(self) -> Command:
        if self.present:
            return "add_profiler", self.path, self.product, *self.versions
        return "remove_packages", self.path

    def describe(self) -> str:
        if not self.present:
            return f"remove the packages that were added for {self.product}, unless others need them"
        first, *others = self.versions
        fallback = f" (failing that, the first on offer of {listed(others)})" if others else ""
        return f"refresh the package lists, and install {self.product} {first}{fallback}"
