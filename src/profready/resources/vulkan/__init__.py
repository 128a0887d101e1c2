"""The driver manifests that the Vulkan loader finds for every user."""

import json
import posixpath
from functools import lru_cache
from typing import NamedTuple

from profready.model.evidence import Evidence, Section
from profready.model.files import Files
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.resources import PROBING

# /usr/local/etc counts only for a loader that was built from source.
_FOLDERS = tuple(
    f"{prefix}/vulkan/icd.d" for prefix in ("/etc/xdg", "/usr/local/etc", "/etc", "/usr/local/share", "/usr/share")
)
PATHS = tuple(f"{folder}/*.json" for folder in _FOLDERS)
_READ = Script.beside(__file__, "read.sh", PROBING)
EVIDENCE = Evidence(
    read=PATHS, sections=(Section("vulkan", _READ, "read_vulkan_libraries", lambda _: ["\n".join(PATHS)]),)
)

_DRIVERS = {"libvulkan_lvp": "lvp_icd", "libGLX_nvidia": "nvidia_icd", "libEGL_nvidia": "nvidia_icd"}


class Manifest(NamedTuple):
    path: str
    library: str | None  # a path, or a bare name for the dynamic linker to find; None where the loader finds none

    @property
    def is_lavapipe(self) -> bool:
        return self._driver() == "lvp_icd"

    @property
    def is_nvidia(self) -> bool:
        return self._driver() == "nvidia_icd"

    def _driver(self) -> str | None:
        """The library says which it is; failing that, the file's name."""
        library = posixpath.basename(self.library or "").partition(".")[0]
        named = (driver for driver in _DRIVERS.values() if driver in posixpath.basename(self.path))
        return _DRIVERS.get(library) or next(named, None)


def manifests(files: Files) -> list[Manifest]:
    """In the loader's order of folders. Within one it follows the disk's order, for which this uses the names'."""
    found = []
    for folder in _FOLDERS:
        for name in files.listdir(folder):
            if name.endswith(".json") and (text := files.text(path := f"{folder}/{name}")) is not None:
                found.append(Manifest(path, _library(text, folder)))
    return found


def real_library(snapshot: Snapshot, manifest: str) -> str | None:
    """Where the library that one of NVIDIA's manifests names really is."""
    snapshot.require("vulkan", "looking for NVIDIA's Vulkan library")
    return snapshot.value("vulkan-library", manifest) or None


@lru_cache(maxsize=256)
def _library(text: str, folder: str) -> str | None:
    try:
        # The loader stops at the end of the first value, and newer ones skip a byte order mark.
        manifest, _ = json.JSONDecoder(strict=False).raw_decode(text.removeprefix("\ufeff").lstrip())
    except (ValueError, RecursionError):
        return None
    match manifest:
        case {"file_format_version": _, "ICD": {"library_path": str(library)}} if library:
            return posixpath.normpath(posixpath.join(folder, library)) if "/" in library else library
    return None
