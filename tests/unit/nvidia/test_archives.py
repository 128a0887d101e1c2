"""A package gives the files that went into it, or an error that names it."""

import random

import installers
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.nvidia import archives
from profready.nvidia.installers import survey, version_in

FILES = {
    "/opt/n/target-linux-x64/nsys": b"#!/bin/sh\n# 2023.1.2.43-32377213v0\n",
    "/opt/n/empty": b"",
    **{f"/opt/n/{'é ' * size}x": random.Random(size).randbytes(size * 301) for size in range(1, 6)},
}
BUILDERS = {"deb": installers.deb, "rpm": installers.rpm, "run": installers.run}


@pytest.fixture(scope="module", params=BUILDERS)
def package(request, tmp_path_factory):
    return BUILDERS[request.param](tmp_path_factory.mktemp("built") / f"packages/nsys.{request.param}", FILES)


def contents(path):
    with archives.reading(path):
        found = {}
        for entry, content in archives.members(path):
            if entry.isfile() or entry.islnk():
                found[entry.name] = found[entry.linkname] if entry.islnk() else content().read()
    return {name: found.get(name) for name in FILES}


def test_every_file_comes_out_whole(package):
    assert contents(package) == FILES


@given(st.floats(0, 1, exclude_max=True), st.none() | st.integers(1, 255))
def test_damage_never_gives_other_content(package, where, flip):
    data = bytearray(package.read_bytes())
    at = int(where * len(data))
    data[at:] = b"" if flip is None else bytes([data[at] ^ flip]) + data[at + 1 :]
    damaged = package.with_stem("damaged")
    damaged.write_bytes(data)
    try:
        assert contents(damaged) == FILES
    except archives.BadPackage as error:
        assert str(damaged) in str(error)


def test_the_programs_own_version_outranks_its_files_name(tmp_path):
    (find,) = survey(installers.deb(tmp_path / "packages/nsight-systems-2025.1.1.deb", FILES)).finds
    assert find.version == "2023.1.2"


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("NsightSystems-linux-nda-2024.7.2.98-3515348.deb", "2024.7.2"),
        ("nsight-systems-target_2022.4.2.1~11.8.0-5~deb12u1_amd64.deb", "2022.4.2"),
        ("nsight-compute-linux-2019.5.0.14-27346997.run", "2019.5.0"),
        ("/srv/2027.01/nsight-systems/2019.3/target-linux-tegra-armv8", "2019.3"),
        ("nsight-systems.deb", None),
    ],
)
def test_versions_in_names(name, version):
    assert version_in(name) == version
