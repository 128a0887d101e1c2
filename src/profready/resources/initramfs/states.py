"""Initramfs images. They are too large for the journal: the host keeps the original beside it instead."""

from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State, Step
from profready.resources import files, initramfs
from profready.resources.files import PathState
from profready.resources.initramfs import Image

_CHANGE = Script.beside(__file__, "change.sh", files.CHANGE, initramfs.ARCHIVES)


class ImageState(PathState, frozen=True):
    script = _CHANGE
    journalled = False
    kernel: str


class ImageAsFound(ImageState, frozen=True):
    seconds = 300

    def revert(self) -> Command:
        return "put_image_back", self.path, self.kernel


class RebuiltImage(ImageState, frozen=True):
    """It has the drop-in just as the host has it, or lacks it as the host does."""

    seconds = 1200
    builder: str
    drop_in: str
    keeps_original: bool

    def observe(self, snapshot: Snapshot) -> State:
        inside = initramfs.inside(snapshot, self.path)
        is_current = not inside.driver_names or inside.text(self.drop_in) == snapshot.text(self.drop_in)
        return self if is_current else ImageAsFound(self.path, self.kernel)

    def command(self) -> Command:
        keep = "yes" if self.keeps_original else "no"
        return "rebuild_image", self.path, self.kernel, self.builder, self.drop_in, keep

    def describe(self) -> str:
        return f"rebuild {self.path} with {self.builder}"


class OriginalImage(ImageState, frozen=True):
    seconds = 400

    def observe(self, snapshot: Snapshot) -> State:
        ours = [image.path for image in initramfs.images(snapshot) if image.is_ours]
        return ImageAsFound(self.path, self.kernel) if self.path in ours else self

    def command(self) -> Command:
        return "restore_image", self.path, self.kernel

    def describe(self) -> str:
        return f"bring back the {self.path} from before profready"


class KeptImages(State, frozen=True):
    """The originals that wait for a rollback, also those whose kernel is gone."""

    script = _CHANGE
    journalled = False
    present: bool

    @property
    def key(self) -> str:
        return "the copy of the old initramfs"

    def observe(self, snapshot: Snapshot) -> State:
        return KeptImages(bool(snapshot.outputs("kept-image")))

    def command(self) -> Command:
        return (":",) if self.present else ("forget_all_originals",)

    def describe(self) -> str:
        return f"remove {self.key}"


def rebuild(image: Image, builder: str, drop_in: str, keep_original: bool) -> Step:
    rebuilt = RebuiltImage(image.path, image.kernel, builder, drop_in, keep_original)
    return Step(ImageAsFound(image.path, image.kernel), rebuilt)


def restore(image: Image) -> Step:
    return Step(ImageAsFound(image.path, image.kernel), OriginalImage(image.path, image.kernel))
