"""The program that `verify` profiles. It is built from workload.c beforehand, so that no host needs a compiler."""

import functools
from pathlib import Path

ARCHITECTURES = ("x86_64", "aarch64")


@functools.cache
def program(architecture: str) -> bytes:
    return Path(__file__).with_name(f"{architecture}.elf").read_bytes()
