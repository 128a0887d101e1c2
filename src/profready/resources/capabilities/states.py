"""Who may open the device node of one of the driver's capabilities."""

from profready.model.script import Script, source
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import COMMON, capabilities

# Sets a node: at once, and from the rule and the unit that do it again.
PROGRAM = Script.beside(__file__, "set-capability.sh")


class Capability(State, frozen=True):
    script = Script.beside(__file__, "change.sh", COMMON)
    is_live = True
    name: str
    path: str
    mode: int | None = None  # None: there is no node, until nvidia-modprobe makes one for root
    owners: str = "root:root"
    acl: str = ""
    is_reset: bool = True

    @property
    def key(self) -> str:
        return f"the capability {self.name}"

    def observe(self, snapshot: Snapshot) -> "Capability":
        node = capabilities.capability_node(snapshot, self.path)
        is_reset = capabilities.is_reset(snapshot, self.name)
        if node is None:
            return Capability(self.name, self.path, is_reset=is_reset)
        return Capability(self.name, self.path, node.mode, node.owners, node.acl, is_reset)

    def is_one_of(self, states: tuple[State, ...]) -> bool:
        # The driver forgets `is_reset` when it unloads, and nvidia-modprobe makes root's node when it pleases.
        return any(isinstance(state, Capability) and state._access == self._access for state in states)

    @property
    def _access(self) -> tuple[int, str, str]:
        return 0o400 if self.mode is None else self.mode, self.owners, self.acl

    def command(self) -> Command:
        modify = str(int(self.is_reset))
        if self.mode is None:
            return "drop_capability", self.name, modify, self.path
        return "set_capability", source(PROGRAM), self.name, modify, f"{self.mode:o}", self.owners, self.acl

    def describe(self) -> str:
        if self.mode is None:
            return f"remove {self.path} ({self.name})"
        acl = f", ACL {self.acl}" if self.acl else ""
        return f"give {self.path} ({self.name}) to {self.owners}, mode {self.mode:o}{acl}"
