from pathlib import Path

import pytest
from lab.cache import call


@pytest.fixture(scope="session")
def libcuda(tmp_path_factory):
    """`libcuda(architecture)` compiles the stand-in driver."""

    def build(architecture="x86_64"):
        library = tmp_path_factory.mktemp(architecture) / "libcuda.so.1"
        source = Path(__file__).with_name("libcuda.c")
        call(f"{architecture}-linux-gnu-gcc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, source)
        return library

    return build
