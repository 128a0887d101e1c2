"""The profiling group and its members. Directory services are asked, and only /etc/group is changed."""

from typing import NamedTuple

from profready.model.evidence import Evidence, Section
from profready.model.files import Unread
from profready.model.policy import Policy
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import COMMON, PROBING

_GROUPS = "/etc/group"
_NOT_FOUND = 2  # getent's exit status

_CHANGE = Script.beside(__file__, "change.sh", COMMON)


def _names(policy: Policy) -> tuple[str, ...]:
    return (policy.group, *policy.members) if policy.counters == "group" or policy.new_node or policy.members else ()


SECTION = Section("accounts", Script.beside(__file__, "read.sh", PROBING), "read_accounts", _names)
EVIDENCE = Evidence(read=(_GROUPS,), sections=(SECTION,))


class GroupEntry(NamedTuple):
    gid: int
    members: tuple[str, ...]  # without those whose primary group it is


def _entry(lines: str, group: str) -> GroupEntry | None:
    for line in lines.split("\n"):
        match line.split(":"):
            case [name, _, gid, members] if name == group and gid.isdecimal():
                return GroupEntry(int(gid), tuple(filter(None, members.split(","))))
    return None


def local_entry(snapshot: Snapshot, group: str) -> GroupEntry | None:
    """A group that has none belongs to a directory service, if it exists, and we cannot add to it."""
    return _entry(snapshot.text(_GROUPS) or "", group)


def entry(snapshot: Snapshot, group: str) -> GroupEntry | None:
    """The policy's group, as programs on the host see it."""
    snapshot.require("accounts", "looking up the group and its members")
    answer = snapshot.outputs("group").get(group)
    if answer is None and (local := local_entry(snapshot, group)):  # one that only our own files told of
        return local
    if answer is None or answer.status not in (0, _NOT_FOUND):
        raise Unread(f"cannot look up the group {group}")
    return _entry(answer.text, group)


def gid_of(snapshot: Snapshot, group: str) -> int | None:
    found = entry(snapshot, group)
    return found.gid if found else None


def gids_of(snapshot: Snapshot, member: str) -> frozenset[int] | None:
    """The groups that one of the policy's members gets at login; None where there is no such user."""
    snapshot.require("accounts", "looking up the group and its members")
    answer = snapshot.outputs("member").get(member)
    if answer is None:
        raise Unread(f"the snapshot lacks the user {member}")
    return frozenset(int(gid) for gid in answer.text.split() if gid.isdecimal()) or None


class Group(State, frozen=True):
    """A group in /etc/group."""

    script = _CHANGE
    name: str
    present: bool
    has_members: bool = False

    @property
    def key(self) -> str:
        return f"the group {self.name}"

    def observe(self, snapshot: Snapshot) -> State:
        found = local_entry(snapshot, self.name)
        return Group(self.name, found is not None, bool(found and found.members))

    def is_one_of(self, states: tuple[State, ...]) -> bool:
        # As with a folder, an undo leaves one that others have come to use.
        return self.has_members or self in states

    def command(self) -> Command:
        return "add_group" if self.present else "remove_group", self.name

    def describe(self) -> str:
        return f"create {self.key}" if self.present else f"remove {self.key}, unless it has other members"


class Membership(State, frozen=True):
    script = _CHANGE
    group: str
    user: str
    present: bool

    @property
    def key(self) -> str:
        return f"{self.user} in the group {self.group}"

    def observe(self, snapshot: Snapshot) -> State:
        found = local_entry(snapshot, self.group)
        return Membership(self.group, self.user, found is not None and self.user in found.members)

    def command(self) -> Command:
        return "add_member" if self.present else "remove_member", self.group, self.user

    def describe(self) -> str:
        return f"add {self.user} to the group {self.group}" if self.present else f"take {self.user} out of {self.group}"


def wanted(snapshot: Snapshot, group: str, members: tuple[str, ...]) -> list[State]:
    """What is lacking and can be added. The members for whom it cannot are `left_out`."""
    exists = entry(snapshot, group) is not None
    if exists and not local_entry(snapshot, group):
        return []
    joining = [user for user in _outside(snapshot, group, members) if gids_of(snapshot, user)]
    return [*([] if exists else [Group(group, True)]), *(Membership(group, user, True) for user in joining)]


def left_out(snapshot: Snapshot, group: str, members: tuple[str, ...]) -> dict[str, str]:
    """The members whom profready cannot add, and why."""
    in_directory = entry(snapshot, group) and not local_entry(snapshot, group)
    return {
        user: f"{group} is a directory service's group" if gids_of(snapshot, user) else "there is no such user"
        for user in _outside(snapshot, group, members)
        if in_directory or not gids_of(snapshot, user)
    }


def _outside(snapshot: Snapshot, group: str, members: tuple[str, ...]) -> list[str]:
    gid = gid_of(snapshot, group)
    return [user for user in dict.fromkeys(members) if gid not in (gids_of(snapshot, user) or ())]
