"""Whether known_hosts surely vouches for a host's key. Every other case is left to ssh.

Lines are looked up by their key, so a hashed file costs no more than a plain one.
"""

import base64
import functools
import hmac
from collections import defaultdict
from contextlib import suppress
from pathlib import Path


class KnownHosts:
    def __init__(self, paths: tuple[str, ...]) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)  # by key, in base64
        self._hashed: dict[str, list[tuple[bytes, bytes]]] = defaultdict(list)
        self._revoked: set[str] = set()
        for path in paths:
            with suppress(OSError):
                for line in Path(path).read_text("latin-1").split("\n"):
                    self._add(line.split())

    def _add(self, fields: list[str]) -> None:
        match fields:
            case ["@revoked", _, _, key, *_]:
                self._revoked.add(key)
            case [names, _, key, *_] if names.startswith("|1|"):
                with suppress(ValueError):
                    salt, digest = map(base64.b64decode, names.removeprefix("|1|").split("|"))
                    self._hashed[key].append((salt, digest))
            case [names, _, key, *_] if names[0] not in "#@" and "!" not in names:
                self._names[key].update(names.lower().split(","))

    def vouches_for(self, name: str, key: str) -> bool:
        if key in self._revoked:
            return False
        if name in self._names[key]:
            return True
        for salt, digest in self._hashed[key]:
            if hmac.digest(salt, name.encode(), "sha1") == digest:
                # Hosts that were cloned from one image have one key, and each would search the others' lines.
                self._hashed[key].remove((salt, digest))
                self._names[key].add(name)
                return True
        return False


known_hosts = functools.cache(KnownHosts)
