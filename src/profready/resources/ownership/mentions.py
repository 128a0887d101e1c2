"""The paths that a script or a .pth file names."""

import posixpath
import re
from collections import defaultdict

# The distribution's own folders, which a script may use as any program of root's does.
_SYSTEM = re.compile(r"/*$|/(usr(?!/local/(?!s?bin(/|$)))|s?bin|lib(32|64)?|etc)(/|$)")
# The kernel's files, and what follows the scheme of a URL.
_NO_FILES = re.compile(r"/(proc|sys|dev(?!/shm))(/|$)|//\w+\.")
# In a scratch folder a script keeps its data, unless the name shows that it is code.
_SCRATCH = re.compile(r"/(tmp|var/(tmp|lock|log)|dev/shm|run)(/|$)")
_CODE = re.compile(r".*(/(nsys|ncu|python[\d.]*|bin|lib)|\.(sh|py|so[\d.]*))$")


def by_file(grep_output: str) -> dict[str, list[str]]:
    """A relative path is taken from the file's folder, as Python takes it in a .pth file."""
    named = defaultdict(list)
    for line in grep_output.split("\n"):
        if found := re.fullmatch(r"(/.*?):\d+:[^\w/.~-]?(.*)", line):
            file, path = found.groups()
            if not path.startswith(("/", "~")) or path.startswith("/../"):  # the second follows a variable
                path = posixpath.normpath(f"{posixpath.dirname(file)}/{path}")
            if "/../" in path or _may_hold_code(file, path):
                named[file].append(path)
    return dict(named)


def _may_hold_code(file: str, path: str) -> bool:
    if _SCRATCH.match(path):
        return "/site-packages/" in file or bool(_CODE.match(path))
    return not _NO_FILES.match(path)


def is_the_systems(path: str) -> bool:
    return bool(_SYSTEM.match(path))
