"""The driver's option, in a host's files or in an initramfs's copy of them."""

from profready.model.files import Files
from profready.resources import modprobe

OPTION = "NVreg_RestrictProfilingToAdminUsers"
DROP_IN = "/etc/modprobe.d/zz-profready.conf"


def setting(files: Files, module: str = "nvidia") -> modprobe.Setting | None:
    return modprobe.parameter(files, module, OPTION)


def opens(found: modprobe.Setting | None) -> bool:
    """The driver restricts at 1, its default, and at no other value."""
    return found is not None and found.value not in (1, None)
