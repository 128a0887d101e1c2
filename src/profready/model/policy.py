"""What the inventory asks of a host."""

import datetime
import difflib
import functools
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from os import PathLike
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from profready.model import DEFAULT_TIMEOUT

PREFIX = "profready_"

Name = Annotated[
    str, Meta(pattern=r"^[A-Za-z_][\w.@-]{0,63}\Z", description="a name of letters, digits, `_`, `.`, `@` and `-`")
]
HostPath = Annotated[str, Meta(pattern=r"^/[^\x00-\x1f]*\Z", description="an absolute path on the host")]
LocalPath = Annotated[str, Meta(min_length=1, description="a path on the controller")]
Package = Annotated[str, Meta(pattern=r"^[A-Za-z0-9@][\w.+:=~/-]*\Z", description="a package's name")]
Version = Annotated[
    str, Meta(pattern=r"^(auto|20\d\d(\.\d+){0,3})\Z", description="`auto` or the start of a version, such as 2024.5")
]
Level = Annotated[int, Meta(ge=-1, le=4, description="a whole number from -1 to 4")]
Seconds = Annotated[int, Meta(ge=2, le=86400, description="a whole number of seconds from 2 to 86400")]
Switch = Annotated[bool, Meta(description="true or false")]


class PolicyError(ValueError):
    pass


class Waiver(Struct, frozen=True, forbid_unknown_fields=True):
    reason: Annotated[str, Meta(min_length=1)]
    expires: datetime.date | None = None  # the last day on which it counts

    def holds(self, today: datetime.date) -> bool:
        return self.expires is None or today <= self.expires


Waivers = Annotated[
    dict[str, Waiver],
    Meta(description='{"CHECK": "the reason"} or {"CHECK": {"reason": "...", "expires": "YYYY-MM-DD"}}'),
]


class Policy(Struct, frozen=True, omit_defaults=True):
    """Each field but the last three is the inventory key `profready_FIELD`."""

    counters: Literal["everyone", "group", "admin"] = "everyone"
    group: Name = "profilers"
    members: tuple[Name, ...] = ()
    perf_event_paranoid: Level = 2
    nsys: Version = "auto"
    ncu: Version = "auto"
    packages: LocalPath | None = None
    install: Switch = False
    driver_packages: tuple[Package, ...] = ()
    search_paths: tuple[HostPath, ...] = ()
    conda: HostPath | None = None
    lavapipe: Literal["auto", "hide", "keep"] = "auto"
    directory_sudoers_reviewed: Switch = False
    templates: LocalPath | None = None
    releases: LocalPath | None = None
    skip: Waivers = {}
    timeout: Seconds = DEFAULT_TIMEOUT
    stated: frozenset[str] = frozenset()  # only a key that the inventory sets overrides a deliberate restriction
    recalled: frozenset[str] = frozenset()  # the keys that the host remembers from an earlier policy
    new_node: bool = False  # configure for a GPU and a driver that are not there yet

    def pin(self, tool: str) -> str | None:
        version: str = getattr(self, tool)
        return None if version == "auto" else version


_TYPES = {name: kind for name, kind in Policy.__annotations__.items() if name not in ("stated", "recalled", "new_node")}
KEYS = tuple(PREFIX + name for name in _TYPES)
_DEFAULTS = Policy()
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_BARE_RESTRICTIONS = {
    ("counters", "admin"),
    ("counters", "group"),
    ("perf_event_paranoid", "3"),
    ("perf_event_paranoid", "4"),
}
_MAX_TEXT = 10_000


def parse_policy(data: Mapping[str, object], checks: Collection[str]) -> Policy:
    """The policy in a host's pyinfra data."""
    values: dict[str, Any] = {}
    for key, value in data.items():
        if not is_policy_key(str(key)):
            if _is_bare_restriction(key, value) and PREFIX + key not in data:
                raise PolicyError(f"{key}={value} would restrict nothing; did you mean {PREFIX}{key}?")
            continue
        if key not in KEYS:
            raise PolicyError(_unknown(f"key {key}", key, KEYS))
        name = key.removeprefix(PREFIX)
        # A blank means the default, except where that would quietly open the counters to everyone.
        if value not in (None, "") or name == "counters":
            values[name] = _convert(name, value)
    for check in values.get("skip", ()):
        if check not in checks:
            raise PolicyError(_unknown(f"check {check} in {PREFIX}skip", check, tuple(checks)))
    return Policy(**values, stated=frozenset(values))


def _is_bare_restriction(key: str, value: object) -> bool:
    """Other data is the site's own, but to pass over one of these would open what it was meant to close."""
    return (key, str(value).lower()) in _BARE_RESTRICTIONS


@functools.lru_cache(maxsize=4096)
def is_policy_key(key: str) -> bool:
    """Also a key that was meant as one: a slip in the prefix must not turn `admin` into the default, `everyone`."""
    letters, prefix = _letters(key), _letters(PREFIX)
    if key.startswith("_") or not difflib.get_close_matches(letters[: len(prefix)], [prefix], cutoff=0.75):
        return False
    return letters.startswith(prefix) or bool(difflib.get_close_matches(letters, [*map(_letters, KEYS)], cutoff=0.87))


def _letters(key: str) -> str:
    return "".join(filter(str.isalnum, key.lower()))


@functools.lru_cache(maxsize=64)
def _unknown(what: str, typed: str, known: tuple[str, ...]) -> str:
    # The prefix alone would make every key look alike.
    endings = {name.removeprefix(PREFIX): name for name in known}
    ending = typed.lower().split("_", 1)[-1] if known == KEYS else typed.lower()
    guesses = difflib.get_close_matches(ending, endings, n=1) or [name for name in endings if ending in name]
    guess = f"; did you mean {endings[guesses[0]]}?" if guesses else "."
    return f"unknown {what}{guess} Known: {', '.join(known)}"


def _convert(name: str, value: object) -> object:
    try:
        return msgspec.convert(_as_meant(name, value), _TYPES[name], strict=False)
    except msgspec.ValidationError:
        shown = "blank" if value in (None, "") else f"{value!r:.200}"
        raise PolicyError(f"{PREFIX}{name} is {shown}, but must be {_expected(_TYPES[name])}") from None


def _as_meant(name: str, value: object) -> object:
    """Takes the short forms that people type, and what YAML, INI and `--data` make of them."""
    default = getattr(_DEFAULTS, name)
    value = _plain(value)
    if isinstance(default, tuple | dict) and isinstance(value, str) and value.startswith(("[", "{")):
        value = _flow(value)
    if name == "skip":
        return _waivers(value)
    if name in ("nsys", "ncu"):
        return _version(value)
    if isinstance(default, tuple):
        if isinstance(value, str):
            value = re.split(r",|[:;\s](?=/)" if name == "search_paths" else r"[,\s]", value)
        if isinstance(value, list | tuple | set):
            return [
                item for item in map(_plain, sorted(value, key=str) if isinstance(value, set) else value) if item != ""
            ]
    if isinstance(value, str) and isinstance(default, bool):
        return _SWITCHES.get(value.lower(), value)
    return value.lower() if isinstance(value, str) and get_origin(_TYPES[name]) is Literal else value


def _plain(value: object) -> object:
    return str(value).strip() if isinstance(value, str | PathLike) else value


def _flow(text: str) -> object:
    """`[alice, bob]` stays text in an INI file and after `--data`, since it is neither Python nor JSON."""
    import yaml

    with suppress(yaml.YAMLError, RecursionError):
        return yaml.load(text, yaml.BaseLoader) if len(text) <= _MAX_TEXT else text
    return text


def _version(value: object) -> object:
    return re.sub(r"\.[x*]\Z", "", str(value).lower()) if isinstance(value, str | int | float) else value


def _waivers(value: object) -> object:
    """A mapping by check, a list of such mappings, or rows that each name their `check`."""
    waivers: dict[str, Waiver] = {}
    for row in value if isinstance(value, list | tuple) else [value]:
        if not isinstance(row, Mapping):
            return value
        fields = {key: field for key, field in row.items() if key != "check"}
        for check, why in ({str(row["check"]): fields} if "check" in row else row).items():
            if check in waivers:
                raise PolicyError(f"{PREFIX}skip names {check} twice")
            waivers[check] = _waiver(check, why)
    return waivers


def _waiver(check: str, why: object) -> Waiver:
    fields = dict(why) if isinstance(why, Mapping) else {"reason": why}
    for field in fields:
        if field not in Waiver.__struct_fields__:
            raise PolicyError(
                _unknown(f"field {field} for {check} in {PREFIX}skip", str(field), Waiver.__struct_fields__)
            )
    reason, expires = _plain(fields.get("reason")), _plain(fields.get("expires"))
    # A date in the reason's place was meant as the expiry, and would waive the check for ever.
    if not isinstance(reason, str) or not any(map(str.isalpha, reason)):
        raise PolicyError(f"{PREFIX}skip gives no reason for {check}; it must be {_expected(Waivers)}")
    reason = " ".join(reason.split())
    if expires in (None, ""):
        return Waiver(reason)
    try:
        return Waiver(reason, datetime.datetime.fromisoformat(str(expires).replace("/", "-")).date())
    except ValueError:
        raise PolicyError(f"{PREFIX}skip: {check} expires {expires!r:.200}, which is no date as YYYY-MM-DD") from None


def _expected(kind: object) -> str:
    first, *rest = get_args(kind)
    if isinstance(first, str):
        return "one of " + ", ".join([first, *rest])
    if isinstance(rest[0], Meta):
        return str(rest[0].description)
    return ("a list, each item " if rest[0] is ... else "") + _expected(first)
