"""Whom a list of users in sudoers stands for. A "who" is a user, #uid, %group, +netgroup or ALL."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from profready.resources.sudoers.syntax import Member

ALL = "ALL"
ROOT = ("root", "#0")


class Groups:
    """The memberships in /etc/group. Primary groups and directory services can add others."""

    def __init__(self, text: str) -> None:
        self._of_user: dict[str, list[str]] = defaultdict(list, root=["#0"])
        self._members: dict[str, list[str]] = defaultdict(list)
        for name, gid, users in re.findall(r"(?m)^([^:\n#]+):[^:\n]*:([0-9]+):(.+)$", text):
            for group in (f"%{name}", f"%#{gid}"):
                for user in users.split(","):
                    self._of_user[user].append(group)
                    self._members[group].append(user)

    def names_for(self, who: str) -> tuple[str, ...]:
        """The names that surely cover all of `who`."""
        return (who, ALL, *self._of_user.get(who, ()))

    def overlapping(self, who: str, names: dict[str, int]) -> Iterable[str]:
        """Those of `names` that surely cover some of `who`."""
        if who == ALL:
            return names
        return [name for name in (*self.names_for(who), *self._members.get(who, ())) if name in names]


groups_in = lru_cache(maxsize=256)(Groups)


class Audience:
    """A list of users without aliases. Its last match decides."""

    def __init__(self, members: tuple[Member, ...], groups: Groups) -> None:
        self._groups = groups
        self._excluded = [(place, member.name) for place, member in enumerate(members) if member.negated]
        # In quotes, ALL is the name of a user.
        named = ((place, each) for place, each in enumerate(members) if not (each.is_word and each.name == ALL))
        last = {member.name: (place, member.negated) for place, member in named}
        self.names = {name: place for name, (place, negated) in last.items() if not negated}

    def surely_includes(self, who: str) -> bool:
        match = max(self.names.get(name, -1) for name in self._groups.names_for(who))
        return match >= 0 and all(place < match or _are_two_users(name, who) for place, name in self._excluded)


def _are_two_users(one: str, other: str) -> bool:
    return one.lower() != other.lower() and not any(name == ALL or name[0] in "%+#" for name in (one, other))
