"""A host to judge: how it is reached, what it runs, and what about it is being judged."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

System = Literal["linux", "windows"]
# A running host, an image that has yet to boot, or what one user without sudo meets.
View = Literal["host", "image", "user"]


class Local(Struct, frozen=True):
    """This machine."""


class Chroot(Struct, frozen=True):
    folder: str


class Container(Struct, frozen=True):
    engine: str  # docker or podman
    name: str


class Ssh(Struct, frozen=True):
    """What the inventory says. All else comes from ssh_config."""

    destination: str
    arguments: tuple[str, ...] = ()  # for ssh's command line
    program: str = "ssh"
    key: str | None = None
    key_password: str | None = None
    password: str | None = None
    always_openssh: bool = False

    def __repr__(self) -> str:
        return f"Ssh({self.destination!r})"  # no password may reach a log


Route = Local | Chroot | Container | Ssh


class Target(Struct, frozen=True):
    name: str
    route: Route | None = None  # None for a saved snapshot's host
    groups: tuple[str, ...] = ()
    data: Mapping[str, Any] = {}  # the inventory's
    system: System = "linux"
    view: View = "host"

    def __repr__(self) -> str:
        return f"Target({self.name!r})"  # no password may reach a log

    @property
    def sudo_password(self) -> str | None:
        return revealed(self.data.get("_sudo_password"))


def revealed(password: object) -> str | None:
    """pyinfra's HiddenValue prints as a mask."""
    return str(getattr(password, "raw_value", password)) if password else None
