"""What is inside the initramfs images that a host may boot with."""

import posixpath
import re
from typing import NamedTuple

from profready.model.evidence import Evidence, Section
from profready.model.files import Files, Node, Unread
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.text import decode, encode
from profready.resources import COMMON, PROBING, kernel

ARCHIVES = Script.beside(__file__, "archives.sh", COMMON)
EVIDENCE = Evidence(
    sections=(Section("initramfs", Script.beside(__file__, "read.sh", PROBING, ARCHIVES), "read_images"),)
)

# A line of `cpio -tv` or `bsdtar -tv`: the kind, the links, the size, the name, and a link's target.
_ENTRY = re.compile(r"([-dlh])\S{9,10} +(\d+) +\S+ +\S+ +(\d+) \S+ +\S+ +\S+ (.*?)(?: (->|link to) (.*))?")
_DRIVER = re.compile(r"/(nvidia(?:[-_](?:current|open|tesla|legacy|\d+(?:xx)?))*)\.ko(\.[a-z]+)?$")
_MODULE = re.compile(r"\.ko(\.[a-z]+)?$")
_EARLY_MODULES = "/conf/modules"  # what initramfs-tools loads by name
_MAX_LINKS = 8


class Image(NamedTuple):
    path: str
    kernel: str
    may_boot: bool  # it is the running kernel's, or the newest one's
    is_ours: bool  # profready made it, and has kept the one before it


class Inside:
    """An image's modprobe.d as Files, with the host's kernel command line."""

    def __init__(self, listing: str, contents: str, host: Files) -> None:
        """`contents` has the files that are listed, but for modules, end to end."""
        self._host = host
        self._links: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._twins: list[str] = []  # of a file with several names, as dracut makes, only the last has the content
        self._modules: list[str] = []
        data, position = encode(contents), 0
        for entry in filter(None, map(_ENTRY.fullmatch, listing.split("\n"))):
            kind, links, size, name, _, target = entry.groups()
            path = posixpath.normpath(f"/{name}")
            if module := _DRIVER.search(path):
                self._modules.append(module[1])
            elif kind == "l":
                self._links[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), target or ""))
            elif kind != "d" and not _MODULE.search(name):
                self._texts[path] = decode(data[position : position + int(size)])
                position += int(size)
                if int(links) > 1:
                    self._note_twin(path, int(links))
        if position != len(data):
            raise ValueError("its files are not as long as it says")

    def _note_twin(self, path: str, names: int) -> None:
        if len(self._twins) < names - 1 and not self._texts[path]:
            self._twins.append(path)
        elif len(self._twins) == names - 1:
            self._texts |= dict.fromkeys(self._twins, self._texts[path])
            self._twins.clear()

    @property
    def driver_names(self) -> list[str]:
        """The names that the boot may load the driver by; none where the image lacks it."""
        early = re.sub("#.*", "", self._texts.get(_EARLY_MODULES, "")).replace("_", "-")
        direct = [name for name in self._modules if name.replace("_", "-") in early]
        return list(dict.fromkeys(["nvidia", *direct])) if self._modules else []

    def node(self, path: str) -> Node | None:
        return Node("f") if path in self._texts or path in self._links else None

    def text(self, path: str) -> str | None:
        if path == kernel.CMDLINE:
            return self._host.text(path)
        for _ in range(_MAX_LINKS):
            path = path if self.node(path) else f"/usr{path}"  # /lib is a link into /usr
            if path not in self._links:
                break
            path = self._links[path]
        if path == "/usr/dev/null":
            return ""
        if path in self._twins:
            raise Unread(f"in the initramfs, {path} is a hard link whose content cannot be found")
        return self._texts.get(path)

    def listdir(self, path: str) -> list[str]:
        entries = map(posixpath.split, {*self._texts, *self._links})
        return sorted((name for folder, name in entries if folder == path and name[0] != "."), key=encode)


def images(snapshot: Snapshot) -> list[Image]:
    """As many as the probe got to: see `require_all`."""
    found = ((path, output.text.split()) for path, output in sorted(snapshot.outputs("image").items()))
    return [Image(path, release, "boots" in roles, "ours" in roles) for path, (release, *roles) in found]


def require_all(snapshot: Snapshot) -> None:
    snapshot.require("initramfs", "looking inside the initramfs")
    for path in snapshot.unfinished("image"):
        raise snapshot.timed_out(f"looking inside {path}")


def inside(snapshot: Snapshot, path: str) -> Inside:
    snapshot.require(f"image {path}", f"looking inside {path}")
    # Where modprobe.d has links, the probe went through the image again for what they lead to.
    records = "image-linked" if path in snapshot.outputs("image-linked-files") else "image"
    listing = snapshot.outputs(f"{records}-files").get(path)
    try:
        if listing is None:  # only names were to be had, which is enough where the driver is not among them
            if any(map(_DRIVER.search, snapshot.lines("image-names", path))):
                raise ValueError("that takes cpio or bsdtar")
            return Inside("", "", snapshot)
        if listing.status:
            raise ValueError(listing.text)
        return Inside(listing.text, snapshot.value(f"{records}-text", path), snapshot)
    except ValueError as error:
        raise Unread(f"cannot look inside {path}: {error}") from None


def builder(snapshot: Snapshot, image: Image) -> str | None:
    """The installed tool that makes this image."""
    name = posixpath.basename(image.path)
    if name == f"initrd.img-{image.kernel}":
        fitting = ["update-initramfs", "dracut"]
    elif name.startswith("initramfs-") and image.kernel not in name:
        fitting = ["mkinitcpio", "dracut"]
    else:
        fitting = ["dracut"]
    return next((tool for tool in fitting if tool in snapshot.outputs("image-builder")), None)
