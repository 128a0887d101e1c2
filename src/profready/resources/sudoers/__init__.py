"""What sudo makes of a host's sudoers: the files that it reads, and the settings that result."""

import posixpath
from functools import cached_property, lru_cache
from typing import NamedTuple

from profready.model.evidence import Evidence
from profready.model.files import Files, Unread
from profready.model.script import Script
from profready.resources import files
from profready.resources.files.patterns import wildcard_matches
from profready.resources.sudoers.contents import Span, contents_of, includes_in
from profready.resources.sudoers.folders import included_files
from profready.resources.sudoers.rules import Rule, Rules
from profready.resources.sudoers.syntax import Default, Include, quote

__all__ = [
    "EVIDENCE",
    "GLOBS",
    "PATHS",
    "READ",
    "CommandSetting",
    "Rule",
    "SecurePath",
    "Sudoers",
    "is_installed",
    "load",
    "quote",
]

_MAIN_FILES = ("/etc/sudoers-rs", "/etc/sudoers", "/usr/etc/sudoers")
_GROUPS = "/etc/group"
_HOSTNAME = "/proc/sys/kernel/hostname"
GLOBS = (*_MAIN_FILES, "/etc/sudoers.d/*")
PATHS = (*GLOBS, "/etc/sudoers.d", _GROUPS, _HOSTNAME)
_PROGRAMS = ("/usr/bin/sudo", "/bin/sudo", "/usr/local/bin/sudo")
EVIDENCE = Evidence(read=PATHS, stat=_PROGRAMS)
READ = Script.beside(__file__, "read.sh", files.READ)

_MAX_DEPTH = 128  # sudo's own
_MAX_FILES = 20_000
_shared_rules = lru_cache(maxsize=16)(Rules)  # most hosts of a fleet have the same
_KEPT_BY_DEFAULT = "COLORS DISPLAY HOSTNAME KRB5CCNAME LS_COLORS PATH PS1 PS2 XAUTHORITY XAUTHORIZATION"


class SecurePath(NamedTuple):
    scope: str  # what follows `Defaults`: "", ":%sudo", "@host", ">root" or "!command"
    folders: tuple[str, ...] | None  # None for `!secure_path`
    source: str


class CommandSetting(NamedTuple):
    default: Default
    source: str
    is_sure: bool  # else it depends on the arguments, or on what cannot be told from here

    @property
    def text(self) -> str:
        """As sudoers has it, after `Defaults!COMMAND`."""
        name, operator, value = self.default.name, self.default.operator, self.default.value
        return f"{operator}{name}" if operator in ("", "!") else f"{name}{operator}{quote(value)}"


def is_installed(host: Files) -> bool:
    """A sudo that was removed and not purged leaves its sudoers behind."""
    return any(map(host.node, _PROGRAMS))


def load(host: Files) -> "Sudoers":
    return Sudoers(host, next((path for path in _MAIN_FILES if host.text(path) is not None), None))


class Sudoers:
    """The main file with all that it includes. A host without sudo has no `files`."""

    def __init__(self, host: Files, main: str | None) -> None:
        self.files: list[str] = []
        self.sources: list[str] = [main] if main else []  # with the files and folders that it includes
        self.errors: list[str] = []
        self._host = host
        self._spans: list[Span] = []
        if main:
            if why := self._distrust(main):
                raise Unread(f"sudo refuses {main}, which {why}")
            self._read(main, ())
        self._contents = contents_of(tuple(self._spans))
        self.errors += self._contents.errors

    @property
    def secure_paths(self) -> list[SecurePath]:
        """Every setting of secure_path, in the order that sudo applies them."""
        return [
            SecurePath(default.scope, tuple(default.value.split(":")) if default.value else None, source)
            for source, default in self._contents.defaults
            if default.name == "secure_path" and default.operator in ("=", "!")
        ]

    @property
    def exempt_group(self) -> str | None:
        """The group whose members need no password and keep their own PATH."""
        return self._rules.setting("exempt_group")

    def secure_path_of(self, command_path: str) -> SecurePath | None:
        """One that is set for that command, which sudo hands to it in place of the one that it searched."""
        applied = self._rules.defaults("secure_path", command=command_path)
        scopes = {default.scope for default in applied if default.scope.startswith("!")}
        return next((setting for setting in reversed(self.secure_paths) if setting.scope in scopes), None)

    def settings_for(self, command_path: str) -> list[CommandSetting]:
        """The `Defaults!` settings that apply to that command, or may."""
        found = (
            (source, default, self._rules.names(default, command_path))
            for source, default in self._contents.defaults
            if default.scope.startswith("!")
        )
        return [
            CommandSetting(default, source, bool(applies)) for source, default, applies in found if applies is not False
        ]

    @property
    def has_command_settings(self) -> bool:
        return any(default.scope.startswith("!") for _, default in self._contents.defaults)

    @property
    def forbids_exec(self) -> bool:
        """Whether, for everyone, a command under sudo can start no other."""
        return [default.operator for default in self._rules.defaults("noexec")][-1:] == [""]

    def tagged_rules(self, path: str) -> list[Rule]:
        """The rules that name `path`, other than by ALL, with a tag or an option such as LOG_OUTPUT or CWD."""
        return self._rules.tagged(path)

    def keeps(self, command_path: str, *variables: str) -> bool:
        """Whether env_keep lets these variables through to that command, whoever runs it as root."""
        patterns = set(_KEPT_BY_DEFAULT.split())
        for default in self._rules.defaults("env_keep", command=command_path):
            words = set(default.value.split())
            match default.operator:
                case "+=":
                    patterns |= words
                case "-=":
                    patterns -= words
                case "=" | "!":
                    patterns = words
        return all(name in patterns or any(wildcard_matches(each, name) for each in patterns) for name in variables)

    def limited_rules(self, path: str) -> list[Rule]:
        """The rules by which someone who is not a full sudoer could run `path`, if it existed."""
        return self._rules.limited(path)

    def passwordless_rules(self, path: str) -> list[Rule]:
        """The NOPASSWD rules that name `path`, other than by ALL, for someone who otherwise needs a password."""
        return self._rules.passwordless(path)

    @cached_property
    def _hostname(self) -> str:
        return (self._host.text(_HOSTNAME) or "").strip()

    @cached_property
    def _rules(self) -> Rules:
        hostname = self._hostname if self._contents.names_hosts else ""
        return _shared_rules(self._contents, hostname, self._host.text(_GROUPS) or "")

    def _read(self, path: str, parents: tuple[str, ...]) -> None:
        if len(self.files) == _MAX_FILES:
            raise Unread(f"sudoers includes more than {_MAX_FILES} files")
        self.files.append(path)
        text, start = self._host.text(path) or "", 0
        for place, include in includes_in(text):
            self._spans.append(Span(path, text, start, place))
            self._include(include, (*parents, path))
            start = place + 1
        self._spans.append(Span(path, text, start, None))

    def _include(self, include: Include, chain: tuple[str, ...]) -> None:
        target = include.path
        if "%h" in target:
            target = target.replace("%h", self._hostname.partition(".")[0].replace("/", "_"))
        target = posixpath.normpath(posixpath.join(posixpath.dirname(chain[-1]), target))
        where = f"{chain[-1]}:{include.line}"
        if target not in self.sources:
            self.sources.append(target)
        for path in self._folder(target) if include.is_folder else [target]:
            why = self._distrust(path) or ("is no file" if self._host.text(path) is None else None)
            if path in chain or len(chain) > _MAX_DEPTH:
                self.errors.append(f"{where}: too many levels of includes")
            elif not why:
                self._read(path, chain)
            elif not include.is_folder:
                self.errors.append(f"{where}: {path} {why}")

    def _folder(self, folder: str) -> list[str]:
        if self._distrust(folder):
            return []
        return included_files(self._host, folder)

    def _distrust(self, path: str) -> str | None:
        """Why sudo will not read this. A link's target is not known here, and is taken to be sound."""
        node = self._host.node(path)
        if node is None or node.kind == "l":
            return None
        if node.uid != 0:
            return "is not owned by root"
        if node.mode & 0o002 or (node.mode & 0o020 and node.gid != 0):
            return "is writable by others than root"
        return None
