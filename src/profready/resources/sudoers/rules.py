"""Who may run what under sudo.

Netgroups, addresses and directory services are out of sight, so a match can be None: not known.
Doubt never makes someone a full sudoer, and never hides a rule.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from profready.model.files import Unread
from profready.resources.files.patterns import glob_matches, regex_matches, wildcard_matches
from profready.resources.sudoers.contents import Contents
from profready.resources.sudoers.people import ALL, ROOT, Audience, groups_in
from profready.resources.sudoers.syntax import Command, Default, Member

_MAX_ALIAS_DEPTH = 128

_Members = tuple[Member, ...]


class Rule(NamedTuple):
    who: str  # a user, %group, +netgroup or ALL, with aliases resolved
    command: str
    source: str


class _Right(NamedTuple):
    """One command of one rule, with aliases resolved."""

    users: Audience
    hosts: _Members
    command: Member
    spec: Command
    source: str


class Rules:
    def __init__(self, contents: Contents, hostname: str, groups: str) -> None:
        self._defaults: dict[str, list[Default]] = defaultdict(list)
        for _, default in contents.defaults:
            self._defaults[default.name].append(default)
        self._grants, self._aliases = contents.grants, contents.aliases
        self._resolved: dict[tuple[str, str], _Members] = {}
        self._hostname = hostname.lower()
        self._groups = groups_in(groups)
        self._audiences: dict[tuple[str, _Members], Audience] = {}

    @cached_property
    def _rights(self) -> list[_Right]:
        return [
            _Right(self._audience("User", grant.users), self._resolve("Host", grant.hosts), command, spec, source)
            for source, grant in self._grants
            for spec in grant.commands
            for command in self._resolve("Cmnd", (spec.member,))
        ]

    @cached_property
    def _places_by_folder(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, right in enumerate(self._rights):
            places[_fixed_folder(right.command.name)].append(place)
        return places

    def _rights_near(self, path: str) -> list[_Right]:
        """In order, those whose command may stand for this path. Of thousands of rules, that is few."""
        parts = _without_usr(path).split("/")
        folders = ("/".join(parts[:length]) for length in range(1, len(parts)))
        places = (place for folder in folders for place in self._places_by_folder.get(folder, ()))
        return [self._rights[place] for place in sorted(places)]

    @cached_property
    def _refusals(self) -> list[tuple[int, _Right]]:
        return [(place, right) for place, right in enumerate(self._rights) if right.command.negated]

    def defaults(self, name: str, who: str = ALL, command: str = "") -> Iterator[Default]:
        """The settings of that name that surely apply when `who` runs `command` as root on this host."""
        for default in self._defaults[name]:
            if self._is_in_scope(default, who, command):
                yield default

    def setting(self, name: str) -> str | None:
        values = [default.value for default in self.defaults(name)]
        return values[-1] or None if values else None

    def limited(self, path: str) -> list[Rule]:
        if self._are_all_unlimited:
            return []
        banned = self._refused(lambda command: _bans(command, path))

        def is_limited(who: str, right: _Right) -> bool:
            if self._groups.overlapping(who, banned):
                return True
            return right.command.name != ALL and not self._full_right(who)

        return self._select(path, is_limited)

    def passwordless(self, path: str) -> list[Rule]:
        def is_spared(who: str, right: _Right) -> bool:
            return right.command.name != ALL and right.spec.needs_password is False and self._needs_password(who)

        return [] if self._are_all_unlimited else self._select(path, is_spared)

    def tagged(self, path: str) -> list[Rule]:
        return self._select(path, lambda _, right: right.command.name != ALL and right.spec.is_tagged)

    def names(self, default: Default, path: str) -> bool | None:
        """Whether a setting for commands applies to `path`."""
        commands = self._resolve("Cmnd", default.members)

        def matches(each: Member) -> bool | None:
            return _names(each.name, path) and (not each.arguments or None)

        return _surely(commands, matches) or (None if _possibly(commands, matches) else False)

    @cached_property
    def _are_all_unlimited(self) -> bool:
        """As on most hosts: no rule names a command."""
        return all(right.command.name == ALL and not right.command.negated for right in self._rights)

    def _select(self, path: str, wanted: Callable[[str, _Right], bool]) -> list[Rule]:
        """The wanted ones among the rules that may let someone other than root run `path`."""
        rules: list[Rule] = []
        # Walking backwards, this holds the users, hosts and run-as lists for which a later `!path` has the last word.
        refused = set()
        for right in reversed(self._rights_near(path)):
            command, audience = right.command, (right.users, right.hosts, right.spec.run_as)
            named = _names(command.name, path)
            if not _possibly(right.hosts, self._is_this_host):
                continue
            if command.negated:
                if named and not (command.arguments or command.has_digest or right.spec.is_timed):
                    refused.add(audience)
            elif named is not False and (command.name == ALL or audience not in refused):
                text = f"{command.name} {command.arguments}".rstrip()
                people = (who for who in reversed(right.users.names) if who not in ROOT)
                rules += (Rule(who, text, right.source) for who in people if wanted(who, right))
        return list(dict.fromkeys(reversed(rules)))

    def _refused(self, is_meant: Callable[[str], bool]) -> dict[str, int]:
        """Those who are refused such a command, each with the place of the last refusal."""
        return {
            who: place for place, right in self._refusals if is_meant(right.command.name) for who in right.users.names
        }

    def _audience(self, kind: str, members: _Members) -> Audience:
        if (kind, members) not in self._audiences:
            self._audiences[kind, members] = Audience(self._resolve(kind, members), self._groups)
        return self._audiences[kind, members]

    def _resolve(self, kind: str, members: _Members, depth: int = 0) -> _Members:
        """The same list without aliases. The last match in a list decides, so only a member's last mention is kept."""
        if depth > _MAX_ALIAS_DEPTH:
            raise Unread(f"sudoers nests aliases more than {_MAX_ALIAS_DEPTH} deep")
        flat: list[Member] = []
        for member in members:
            key = kind, member.name
            if member.is_word or key not in self._aliases:
                flat.append(member)
                continue
            if key not in self._resolved:
                self._resolved[key] = ()  # ends a cycle
                self._resolved[key] = self._resolve(kind, self._aliases[key], depth + 1)
            flat += (inner._replace(negated=inner.negated != member.negated) for inner in self._resolved[key])
        return tuple(dict.fromkeys(reversed(flat)))[::-1]

    def _is_in_scope(self, default: Default, who: str, command: str) -> bool:
        match default.scope[:1]:
            case ":":
                return self._audience("User", default.members).surely_includes(who)
            case ">":
                return self._is_as_root(default.members)
            case "@":
                return _surely(self._resolve("Host", default.members), self._is_this_host)
            case "!":
                return bool(self.names(default, command))
        return True

    @cached_property
    def _given_all(self) -> dict[str, list[int]]:
        """For each name, the places of the rules that give it every command as root on this host."""
        places = defaultdict(list)
        for place, (users, hosts, command, spec, _) in enumerate(self._rights):
            is_all = command == Member(ALL) and not spec.is_timed
            if is_all and _surely(hosts, self._is_this_host) and self._is_as_root(spec.run_as):
                for who in users.names:
                    places[who].append(place)
        return places

    @cached_property
    def _refused_all(self) -> dict[str, int]:
        return self._refused(ALL.__eq__)

    def _full_right(self, who: str) -> _Right | None:
        """The rule that makes a full sudoer of all whom `who` stands for."""
        refusals = (self._refused_all[name] for name in self._groups.overlapping(who, self._refused_all))
        last_refusal = max(refusals, default=-1)
        places = (place for name in self._groups.names_for(who) for place in self._given_all.get(name, ()))
        for place in sorted(places, reverse=True):
            if place > last_refusal and self._rights[place].users.surely_includes(who):
                return self._rights[place]
        return None

    def _needs_password(self, who: str) -> bool:
        if (exempt := self.setting("exempt_group")) and f"%{exempt}" in self._groups.names_for(who):
            return False
        if (full := self._full_right(who)) and full.spec.needs_password is not None:
            return full.spec.needs_password
        return [default.operator for default in self.defaults("authenticate", who)][-1:] != ["!"]

    def _is_as_root(self, run_as: _Members | None) -> bool:
        if run_as is None:
            return (self.setting("runas_default") or "root") in ROOT
        return self._audience("Runas", run_as).surely_includes("root")

    def _is_this_host(self, member: Member) -> bool | None:
        pattern, short_name = member.name.lower(), self._hostname.partition(".")[0]
        if (member.name == ALL and not member.is_word) or wildcard_matches(pattern, short_name):
            return True
        if "." in pattern and wildcard_matches(pattern, self._hostname):
            return True
        if pattern.startswith("+") or ":" in pattern or re.fullmatch(r"[\d./]+", pattern):  # a netgroup or an address
            return None
        # DNS may give this host any domain, but no other first name.
        first_name, dot, _ = pattern.partition(".")
        return None if dot and wildcard_matches(first_name, short_name) else False


def _surely(members: _Members, matches: Callable[[Member], bool | None]) -> bool:
    """Whether a list is sure to match. Its last match decides."""
    for member in reversed(members):
        match = matches(member)
        if member.negated and match is not False:
            return False
        if match:
            return True
    return False


def _possibly(members: _Members, matches: Callable[[Member], bool | None]) -> bool:
    for member in reversed(members):
        match = matches(member)
        if match or (match is None and not member.negated):
            return not member.negated
    return False


def _fixed_folder(command: str) -> str:
    """The folder that holds all that a command in sudoers can stand for; "" where that may be anywhere."""
    if not command.startswith("/"):
        return ""
    literal = re.split(r"[*?[\\]", _as_glob(command))[0]
    return _without_usr(literal).rpartition("/")[0]


def _without_usr(path: str) -> str:
    return re.sub(r"^(/usr)+(?=/)", "", path)


def _as_glob(command: str) -> str:
    return posixpath.normpath("/" + command.lstrip("/") + ("*" if command.endswith("/") else ""))


@lru_cache(maxsize=4096)
def _names(command: str, path: str) -> bool | None:
    """Whether a command in sudoers stands for `path`."""
    if command.startswith("^"):
        return regex_matches(command, path)
    if not command.startswith("/"):
        return command == ALL
    pattern = _as_glob(command)
    if glob_matches(pattern, path):
        return True
    # sudo compares files, and /bin is often a link to /usr/bin.
    return None if glob_matches(f"/usr{pattern}", path) or glob_matches(pattern, f"/usr{path}") else False


def _bans(command: str, path: str) -> bool:
    """Whether `!command` is aimed at `path`, or at a program of the same name elsewhere."""
    if command == ALL:
        return False
    program, aimed_at = posixpath.basename(path), posixpath.basename(command)
    if _names(command, path) is not False:
        return True
    if command.startswith("^"):
        return program in re.findall(r"[\w-]+", command)
    return bool(aimed_at.strip("*")) and wildcard_matches(aimed_at, program)
