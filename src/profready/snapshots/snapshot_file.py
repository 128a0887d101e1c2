"""A snapshot on disk: a line that names the format, a line of JSON, the probe's records, and an end mark."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, BinaryIO
from urllib.parse import quote, unquote

import msgspec
from msgspec import Meta, Struct

from profready import atomic
from profready.checks import CHECKS, Job
from profready.model import snapshot
from profready.model.policy import PREFIX, Policy
from profready.model.snapshot import HIDDEN, BadSnapshot
from profready.model.text import encode
from profready.snapshots import format_1

MAGIC = "profready snapshot "
FORMAT = snapshot.FORMAT
END_MARK = "end of profready snapshot"
SUFFIX = ".snapshot"
MAX_BYTES = 17 << 20  # all that a connection takes from a host, and the longest header
_MAX_HEADER = 1 << 20
_MAX_STEM = 200
_ENDING = f"\0\n{END_MARK}\n".encode()
_FIRST_LINES = {f"{MAGIC}{version}\n": version for version in range(1, FORMAT + 1)}
_CUT_SHORT = "the snapshot is cut short: its end mark is missing"

# Patterns and their replacements. Python and `sed -E` read these alike.
SECRETS = {
    r"""((secret|password|passphrase|token|_key|psk) *= *["']?)[!#-&(-+.-~-]+""": rf"\1{HIDDEN}",
    r"""((SECRET|PASSWORD|TOKEN|_KEY)=["']?)[!#-&(-+.0-~-][!#-&(-+.-~-]*""": rf"\1{HIDDEN}",  # not an alias's path
    r"(# [ -~]{0,200}([Pp]assw|[Pp]assphrase|[Ss]ecret|[Tt]oken|[Cc]redential))[ -~]+": rf"\1 {HIDDEN}",  # in a comment
    r":[!-9;-~]{13,}(:[0-9]+:[!-9;-~]*)$": rf":{HIDDEN}\1",  # a password's hash in /etc/group
}
_SECRETS = [(re.compile(pattern.encode(), re.MULTILINE), hidden.encode()) for pattern, hidden in SECRETS.items()]


class Header(Struct, frozen=True):
    name: Annotated[str, Meta(min_length=1)]
    time: Annotated[int, Meta(ge=0, lt=10**11)]
    policy: dict[str, Any] = {}  # the inventory's keys
    groups: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()  # none stands for all
    error: str | None = None  # why there is no evidence
    by_node: bool = False  # written by the standalone script, which is expected to write again


def header_for(job: Job, time: int) -> Header:
    checks = () if job.checks == tuple(CHECKS) else job.checks
    return Header(job.name, time, _stated_keys(job.policy), job.target.groups, checks)


def _stated_keys(policy: Policy) -> dict[str, Any]:
    return {PREFIX + key: msgspec.to_builtins(getattr(policy, key)) for key in sorted(policy.stated - {"timeout"})}


def _hide_secrets(stream: bytes) -> bytes:
    for secret, hidden in _SECRETS:
        stream = secret.sub(hidden, stream)
    return stream


def path_for(folder: Path, host: str) -> Path:
    stem = re.sub(r"^[.-]", lambda first: f"%{ord(first[0]):X}", quote(encode(host), safe=""))
    if len(stem) > _MAX_STEM:
        stem = f"{stem[:_MAX_STEM]}+{hashlib.sha256(encode(host)).hexdigest()[:16]}"
    return folder / f"{stem}{SUFFIX}"


def host_of(path: Path) -> str:
    """A guess, for a file that does not say. `clush --rcopy` puts the node's name at the end."""
    stem, _, node = path.name.partition(f"{SUFFIX}.")
    return node or unquote(stem.removesuffix(SUFFIX), errors="surrogateescape") or path.name


def save(folder: Path, header: Header, stream: bytes = b"") -> None:
    # The standard library's JSON, unlike msgspec's, carries names that are not UTF-8.
    head = f"{MAGIC}{FORMAT}\n{json.dumps(msgspec.structs.asdict(header))}\n"
    atomic.replace(path_for(folder, header.name), head.encode() + _hide_secrets(stream) + _ENDING, 0o600)


def is_snapshot(path: Path) -> bool:
    """By its name, or else by its first bytes."""
    if path.name.endswith(SUFFIX) or f"{SUFFIX}." in path.name:
        return True
    try:
        with _opened(path) as file:
            return file.read(len(MAGIC)) == MAGIC.encode()
    except BadSnapshot:
        return False


def read_header(path: Path) -> Header:
    with _opened(path) as file:
        return _header(file)[1]


def read(path: Path) -> tuple[Header, bytes]:
    with _opened(path) as file:
        (version, header), rest = _header(file), file.read(MAX_BYTES)
    if not rest.endswith(_ENDING):
        raise BadSnapshot(_CUT_SHORT)
    stream = rest.removesuffix(_ENDING)
    return header, format_1.upgraded(stream) if version == 1 else stream


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        # Opening a pipe would wait for its writer.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode):
                raise BadSnapshot("the snapshot is not a regular file")
            if found.st_size > MAX_BYTES:
                raise BadSnapshot(f"the file is too large for a snapshot: over {MAX_BYTES >> 20} MB")
            yield file
    except OSError as error:
        raise BadSnapshot(f"cannot read the snapshot: {error.strerror}") from None


def _header(file: BinaryIO) -> tuple[int, Header]:
    first = file.readline(64).decode(errors="replace")
    if first not in _FIRST_LINES:
        raise BadSnapshot(_what_else(first))
    line = file.readline(_MAX_HEADER)
    if not line.endswith(b"\n") and len(line) < _MAX_HEADER:
        raise BadSnapshot(_CUT_SHORT)
    try:
        return _FIRST_LINES[first], msgspec.convert(json.loads(line), Header)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadSnapshot(f"the snapshot's header is damaged: {error}") from None


def _what_else(first_line: str) -> str:
    if any(line.startswith(first_line) for line in _FIRST_LINES):
        return _CUT_SHORT
    if version := re.fullmatch(rf"{MAGIC}(\d+)\n", first_line):
        return f"the snapshot has format {version[1]}; upgrade profready to read it"
    if MAGIC in first_line.replace("\0", ""):
        return "the snapshot was saved or copied as text, which damaged it; copy it byte for byte"
    return "the file is not a profready snapshot"
