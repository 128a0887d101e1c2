"""Packs a profiler's parts once, whatever they came in, and streams the archive to each host that needs it."""

import gzip
import hashlib
import io
import os
import posixpath
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path
from tarfile import TarInfo
from typing import IO, NamedTuple

from profready.model.records import outputs
from profready.model.script import call, compact
from profready.nvidia import archives
from profready.nvidia.archives import BadPackage
from profready.nvidia.installers import once
from profready.resources.files import parents
from profready.resources.installs import UPLOAD, Part, Uploaded
from profready.transport.shell import Shell

_PIECE = 1 << 18
_SECONDS = 180  # for one piece, or for a checksum of the whole
_SYSTEM_FOLDERS = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/share/")
# NVIDIA's own launcher chooses by `uname -m`, which cannot tell a Tegra from an Arm server.
_NCU_LAUNCHER = '#!/bin/sh\nexec "$(dirname "$(readlink -f -- "$0")")"/target/*/ncu "$@"\n'


class _Packed(NamedTuple):
    file: IO[bytes]
    sha256: str
    size: int
    kilobytes: int  # once unpacked


def send(shell: Shell, tool: Uploaded) -> str | None:
    """Why the archive is not on the host, if it is not. The host is then as it was."""
    packed = once(_pack, tool.parts, tool.name.startswith("ncu"))
    if isinstance(packed, str):
        return packed
    script, archive = compact(UPLOAD), (tool.archive, packed.sha256, packed.size)
    answer = _answer(shell.run(script + call("prepare_upload", *archive, packed.kilobytes), _SECONDS))
    if answer == "wanted":
        pieces = (os.pread(packed.file.fileno(), _PIECE, start) for start in range(0, packed.size, _PIECE))
        answer = _answer(shell.feed(script + call("receive_upload", *archive), pieces, _SECONDS))
    return None if answer == "there" else answer


def _answer(stream: bytes) -> str:
    answer = outputs(stream, "upload").get("")
    return answer.text if answer and answer.text else "the upload was cut off"


def _pack(parts: tuple[Part, ...], is_ncu: bool) -> _Packed | str:
    """The same parts always give the same bytes, so a host can tell that it has them."""
    try:
        file = tempfile.TemporaryFile()  # noqa: SIM115 # it serves every host of the run
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as tar:
            for source in dict.fromkeys(part.source for part in parts):
                with archives.reading(Path(source)):
                    _copy(source, parts, tar)
            if is_ncu:
                launcher = TarInfo("ncu")
                launcher.mode, launcher.size = 0o755, len(_NCU_LAUNCHER)
                tar.addfile(launcher, io.BytesIO(_NCU_LAUNCHER.encode()))
            kilobytes = sum(entry.size // 1024 + 4 for entry in tar.getmembers())
        size = file.tell()
        file.seek(0)
        return _Packed(file, hashlib.file_digest(file, "sha256").hexdigest(), size, kilobytes)
    except BadPackage as error:
        return str(error)
    except OSError as error:
        return f"cannot write to the controller's {tempfile.gettempdir()}: {error.strerror}"


def _copy(source: str, parts: tuple[Part, ...], tar: tarfile.TarFile) -> None:
    """Owners, set-id bits, others' write bits and devices are left behind."""
    links: set[str] = set()
    for entry, content in archives.members(Path(source)):
        place = _place(entry.name, [part for part in parts if part.source == source])
        if place is None or not (entry.isfile() or entry.isdir() or entry.issym() or entry.islnk()):
            continue
        if links.intersection([entry.name, *parents(entry.name)]):
            raise BadPackage(f"{source} writes {entry.name} through a link")
        copy = TarInfo(place)
        copy.mode, copy.mtime = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644, int(entry.mtime)
        if entry.isfile():
            copy.size = entry.size
            with content() as stream:
                tar.addfile(copy, stream)
            continue
        copy.type = entry.type
        if not entry.isdir():
            links.add(entry.name)
            copy.linkname = _link_target(entry, place, source, parts)
        tar.addfile(copy)


def _place(path: str, parts: Iterable[Part]) -> str | None:
    inside = (part for part in parts if f"{path}/".startswith(f"{part.folder}/"))
    return next((part.place + path.removeprefix(part.folder) for part in inside), None)


def _link_target(link: TarInfo, place: str, source: str, parts: tuple[Part, ...]) -> str:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(link.name), link.linkname))
    if moved := _place(target, parts):
        return moved if link.islnk() else posixpath.relpath(f"/{moved}", posixpath.dirname(f"/{place}"))
    if link.issym() and target.startswith(_SYSTEM_FOLDERS):
        return target
    raise BadPackage(f"in {source}, {link.name} is a link to {target}, which is no part of the profiler")
