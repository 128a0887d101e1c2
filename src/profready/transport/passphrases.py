"""Asks once for the passphrase of a key that the inventory names."""

import functools
import getpass
import subprocess
import sys
from pathlib import Path

from msgspec.structs import replace

from profready.model.target import Ssh, Target


def with_passphrase(target: Target) -> Target:
    route = target.route
    if isinstance(route, Ssh) and route.key and not route.key_password and (passphrase := _ask(route.key)):
        return replace(target, route=replace(route, key_password=passphrase))
    return target


@functools.cache
def _ask(key: str) -> str | None:
    if not (sys.stdin.isatty() and Path(key).is_file()):
        return None
    opened = subprocess.run(["ssh-keygen", "-y", "-P", "", "-f", key], capture_output=True)
    if b"passphrase" not in opened.stderr:
        return None
    is_in_agent = not subprocess.run(["ssh-add", "-T", f"{key}.pub"], capture_output=True).returncode
    return None if is_in_agent else getpass.getpass(f"passphrase of {key}: ")
