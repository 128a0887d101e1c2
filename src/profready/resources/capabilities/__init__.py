"""The device nodes that grant profiling: the capabilities of drivers from R610, and Tegra's tool nodes."""

import re
from typing import NamedTuple

from profready.model.evidence import Evidence, Section
from profready.model.files import Unread
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.resources import PROBING
from profready.resources.files.acls import has_acl

FOLDER = "/dev/nvidia-caps"
COUNTERS = "profiler-device"  # includes profiler-context, and is all that ncu needs
CAPABILITIES = (COUNTERS, "profiler-context", "trace-device")
_SETTINGS = "/proc/driver/nvidia/capabilities"
EVIDENCE = Evidence(
    read=tuple(f"{_SETTINGS}/{name}" for name in CAPABILITIES),
    sections=(Section("device-nodes", Script.beside(__file__, "read.sh", PROBING), "read_device_nodes"),),
)

_LAST_MAJOR = 0xFFF

EVERYONE = ("other", 0)
Reader = tuple[str, int]  # EVERYONE, or "user" or "group" with its number


class DeviceNode(NamedTuple):
    mode: int
    uid: int
    gid: int
    device: tuple[int, int]
    owners: str  # as chown takes them
    acl: str = ""  # as setfacl takes it; empty where the mode says it all

    @property
    def readers(self) -> frozenset[Reader]:
        """Who can read it, besides root."""
        entries = [entry.split(":") for entry in self.acl.split(",") if entry] or [["group", "", "r"]]
        own = {"user": self.uid, "group": self.gid}
        # With an ACL, the mode's group bits are its mask.
        masked = {
            (kind, int(number or own[kind]))
            for kind, number, rights in entries
            if self.mode & 0o040 and "r" in rights and (kind == "group" or (kind == "user" and number))
        }
        if self.mode & 0o004:
            return frozenset({EVERYONE})
        return frozenset(reader for reader in {("user", self.uid), *masked} if reader[1])

    def name(self, reader: Reader) -> str:
        user, _, group = self.owners.partition(":")
        known = {EVERYONE: "everyone", ("user", self.uid): user, ("group", self.gid): f"the group {group}"}
        return known.get(reader, f"{reader[0]} {reader[1]}")


def device_node(snapshot: Snapshot, path: str) -> DeviceNode | None:
    snapshot.require("device-nodes", "looking at the GPU's device nodes")
    found = re.search(rf"^{re.escape(path)} (.*)", snapshot.value("profiling-nodes"), re.MULTILINE)
    if not found:
        return None
    mode, uid, gid, major, minor, names = found[1].split(" ", 5)
    user, _, group = names.partition(":")
    owners = f"{uid if user == 'UNKNOWN' else user}:{gid if group == 'UNKNOWN' else group}"
    return DeviceNode(int(mode, 8), int(uid), int(gid), _device(major, minor), owners, _acl(snapshot, path))


def _device(major: str, minor: str) -> tuple[int, int]:
    """uutils' stat splits the kernel's number after its low byte, as if minors ended at 255."""
    if int(major, 16) <= _LAST_MAJOR:
        return int(major, 16), int(minor, 16)
    number = int(major, 16) << 8 | int(minor, 16)
    return number >> 8 & _LAST_MAJOR, number >> 20 << 8 | number & 0xFF


def _acl(snapshot: Snapshot, path: str) -> str:
    if any(has_acl(line) and line.endswith(f" {path}") for line in snapshot.lines("profiling-modes")):
        raise Unread(f"{path} has an ACL, and getfacl is not installed")
    blocks = snapshot.value("profiling-acls").split("\n\n")
    block = next((block for block in blocks if block.startswith(f"# file: {path}\n")), "")
    return ",".join(line for line in block.split("\n") if line and not line.startswith("#"))


def offered(snapshot: Snapshot) -> dict[str, str]:
    """The node's path for each that the loaded driver offers."""
    names = [name for name in CAPABILITIES if snapshot.node(f"{_SETTINGS}/{name}")]
    if names:
        snapshot.require("device-nodes", "looking at the GPU's device nodes")
    minors = _minors(snapshot)
    if missing := [name for name in names if name not in minors]:
        raise Unread(f"the driver does not say which device node {missing[0]} has")
    return {name: f"{FOLDER}/nvidia-cap{minors[name]}" for name in names}


def _minors(snapshot: Snapshot) -> dict[str, str]:
    return dict(re.findall(r"^(\S+) +(\d+)$", snapshot.value("capability-minors"), re.MULTILINE))


def is_reset(snapshot: Snapshot, name: str) -> bool:
    """Whether nvidia-modprobe gives the capability's node back to root whenever it runs."""
    return not re.search(r"^DeviceFileModify: 0$", snapshot.text(f"{_SETTINGS}/{name}") or "", re.MULTILINE)


def capability_node(snapshot: Snapshot, path: str) -> DeviceNode | None:
    """None also for one that is left from an earlier load of the driver, under another major number."""
    node = device_node(snapshot, path)
    major = re.search(r"^ *(\d+) nvidia-caps$", snapshot.value("device-majors"), re.MULTILINE)
    return None if node and major and node.device != (int(major[1]), int(path.rpartition("cap")[2])) else node


def boot_files(snapshot: Snapshot) -> list[str]:
    """The units, rules and scripts that run at boot and name a profiling capability."""
    words = {*CAPABILITIES, *(f"nvidia-cap{minor}" for minor in _minors(snapshot).values())}
    mentions = (line.rpartition(":") for line in snapshot.lines("capability-mentions"))
    return list(dict.fromkeys(path for path, _, word in mentions if word in words))
