import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.nvidia.fit import Build, Level, best, judge, wanted
from profready.nvidia.platform import Gpu, Platform
from profready.nvidia.releases import load

WRONG, DOUBTFUL, RIGHT = Level
TABLE = load()
X64, TEGRA, SBSA = "target-linux-x64", "target-linux-tegra-armv8", "target-linux-sbsa-armv8"


def server(*generations, arch="x86_64", bound="nvidia"):
    gpus = tuple(Gpu(f"0000:0{slot}:00.0", name, bound) for slot, name in enumerate(generations))
    return Platform(arch=arch, gpus=gpus, has_gpu=True, driver="999.1" if bound == "nvidia" else None)


def board(kind, release, generation="Ampere", nvgpu=True):
    gpus = (Gpu("tegra", generation, "nvgpu" if nvgpu else "nvidia"),)
    return Platform(kind=kind, arch="aarch64", release=release, nvgpu=nvgpu, gpus=gpus, has_gpu=True)


def nsys(version, target="", cupti=None):
    return Build("nsys", version, target, cupti)


def ncu(version, target=""):
    return Build("ncu", version, target)


AMPERE, VOLTA = server("Ampere"), server("Volta")
ORIN, PEGASUS = board("jetson", "36.4.3"), board("drive", "5.1.6", "Volta")
THOR = board("jetson", "38.4.0", "Blackwell", nvgpu=False)


@pytest.mark.parametrize(
    ("build", "platform", "cuda", "level", "words"),
    [
        (nsys("2023.1.2", X64, "12.1"), AMPERE, "12.1", RIGHT, "CUPTI 12.1 covers"),
        (nsys("2023.1.2", X64, "12.1"), AMPERE, "12.10", DOUBTFUL, "minor version behind"),
        (nsys("2023.1.2", X64, "12.1"), AMPERE, "13.0", DOUBTFUL, "12.1 is a major version behind the driver's"),
        (nsys("2023.1.2", X64, "12.1"), Platform(kind="wsl2", has_gpu=True), "13.0", WRONG, "a major version behind"),
        (nsys("2022.4.2", X64, "11.8"), AMPERE, "13.0", WRONG, "CUPTI 11.8"),
        (nsys("2025.3.2"), AMPERE, "12.2", RIGHT, "CUPTI 13.0"),
        (nsys("2026.3.1"), AMPERE, "11.4", DOUBTFUL, "ahead"),
        (nsys("2022.4.2.1"), AMPERE, "12.0", DOUBTFUL, "CUPTI 11.8"),
        (nsys("2022.4.2.50"), AMPERE, "12.0", RIGHT, "CUPTI 12.0"),
        (nsys("2022.4.2", cupti="11.8"), AMPERE, "12.0", DOUBTFUL, "CUPTI 11.8"),
        (nsys("2018.3.1"), VOLTA, "12.2", WRONG, "predates"),
        (nsys("2031.1.1"), AMPERE, "15.0", DOUBTFUL, "newer than the release table"),
        (nsys("2025.3.2"), AMPERE, None, DOUBTFUL, "not known"),
        (ncu("2026.2.1"), AMPERE, "12.7", WRONG, "needs a CUDA 13 driver"),
        (ncu("2025.3.0"), AMPERE, "12.9", WRONG, "needs a CUDA 13 driver"),
        (ncu("2024.3.2"), AMPERE, "12.7", RIGHT, "12.6"),
        (ncu("2023.1.1"), AMPERE, "13.0", DOUBTFUL, "major version behind"),
        # GPUs
        (nsys("2025.3.2"), VOLTA, "13.0", RIGHT, "covers"),
        (nsys("2025.5.2"), VOLTA, "13.0", WRONG, "dropped Volta GPUs in 2025.4"),
        (nsys("2025.5.2"), server("Pascal", "Hopper"), "13.0", DOUBTFUL, "Pascal"),
        (nsys("2025.5.2"), server("Volta", bound="vfio-pci"), None, RIGHT, "no driver"),
        (nsys("2025.5.2"), server("Volta", bound=None), None, WRONG, "Volta"),
        (nsys("2023.4.4"), server("Blackwell"), "12.8", WRONG, "predates Blackwell"),
        (ncu("2025.3.1"), VOLTA, "13.0", WRONG, "dropped Volta"),
        (ncu("2019.5.0"), server("Maxwell"), "10.2", WRONG, "no ncu supports"),
        (ncu("2024.3.2"), server("Blackwell"), "12.8", WRONG, "predates Blackwell"),
        (ncu("2026.1.0"), server(None), "13.2", RIGHT, "suits"),
        # Architectures and editions
        (nsys("2019.3"), Platform(), None, RIGHT, "no GPU"),
        (nsys("2025.3.2", SBSA), Platform(), None, WRONG, "built for aarch64"),
        (nsys("2025.3.2", "target-windows-x64"), AMPERE, "13.0", WRONG, "Windows"),
        (ncu("2025.3.1", "linux-desktop-t210-a64"), server("Hopper", arch="aarch64"), "13.0", RIGHT, "suits"),
        (nsys("2025.3.2", TEGRA), server("Hopper", arch="aarch64"), "13.0", WRONG, "Tegra build"),
        # Boards
        (nsys("2024.5.4", TEGRA, "12.6"), ORIN, None, RIGHT, "JetPack 6"),
        (nsys("2024.5.4", SBSA), ORIN, None, WRONG, "needs the Tegra"),
        (nsys("2025.1.1", TEGRA), ORIN, None, DOUBTFUL, "newer than 2024.5.4"),
        (nsys("2023.2.4", TEGRA), ORIN, None, WRONG, "older than 2024.5.4"),
        (nsys("2023.2.4", TEGRA), board("jetson", "35.6.0"), None, DOUBTFUL, "older than 2024.5.4"),
        (ncu("2024.3.1", "linux-v4l_l4t-t210-a64"), ORIN, None, RIGHT, "JetPack 6"),
        (ncu("2025.3.0", "linux-v4l_l4t-t210-a64"), ORIN, None, WRONG, "CUDA 13 driver"),
        (nsys("2020.5.3", "target-linux-armv8"), board("jetson", "32.5.1", "Maxwell"), None, RIGHT, "JetPack 4.5"),
        (nsys("2025.6.1", SBSA), THOR, None, RIGHT, "JetPack 7.1"),
        (nsys("2025.6.1", TEGRA), THOR, None, WRONG, "SBSA"),
        (nsys("2026.3.1", SBSA), board("jetson", "39.2.0"), None, RIGHT, "JetPack 7.2"),
        (nsys("2026.3.1", SBSA), board("jetson", "36.9.0"), None, WRONG, "needs the Tegra"),
        (nsys("2026.3.1", SBSA), board("jetson", "45.1.0"), None, DOUBTFUL, "L4T 45.1.0 is not known"),
        (nsys("2019.3.6", TEGRA), PEGASUS, None, RIGHT, "DRIVE Software 10.0"),
        (nsys("2021.4.1", SBSA), PEGASUS, None, WRONG, "needs the Tegra"),
        (nsys("2021.5.4", TEGRA), PEGASUS, None, WRONG, "newer than 2019.3"),
        (nsys("2023.1.3", SBSA), board("drive", None), None, WRONG, "needs the Tegra"),
    ],
)
def test_verdicts(build, platform, cuda, level, words):
    fit = judge(build, platform, TABLE, cuda, None)
    assert fit.level is level
    assert words in fit.reason


@pytest.mark.parametrize(
    ("build", "cuda", "cause"),
    [
        (nsys("2023.1.2"), "13.0", "nsys-version-skew"),
        (ncu("2026.2.1"), "12.7", "ncu-driver-skew"),
        (nsys("2026.3.1"), "13.0", "unsupported-gpu"),
        (nsys("2025.3.2"), "13.0", None),
    ],
)
def test_causes(build, cuda, cause):
    assert judge(build, VOLTA, TABLE, cuda, None).cause == cause


@pytest.mark.parametrize(
    ("build", "pin", "level"),
    [
        (nsys("2025.3.2"), "2025.3", RIGHT),
        (nsys("2025.3.2"), "2025.3.2.474", RIGHT),
        (nsys("2025.3.2.367"), "2025.3.2.474", WRONG),
        (nsys("2025.30.1"), "2025.3", WRONG),
        (nsys("2023.1.2"), "2023", DOUBTFUL),
        (nsys("2025.3.2", SBSA), "2025.3", WRONG),
    ],
)
def test_pins(build, pin, level):
    assert judge(build, AMPERE, TABLE, "13.0", pin).level is level


@pytest.mark.parametrize(
    ("builds", "platform", "cuda", "pin", "chosen"),
    [
        ([ncu("2026.2.1"), ncu("2025.1.1"), ncu("2024.3.2"), ncu("2023.1.1")], AMPERE, "12.7", None, "2024.3.2"),
        ([nsys("2026.3.1"), nsys("2024.6.2"), nsys("2024.5.1")], AMPERE, "12.7", None, "2024.6.2"),
        ([nsys("2024.6.2"), nsys("2023.1.2")], AMPERE, "12.7", "2023", "2023.1.2"),
        ([nsys("2026.3.1", SBSA), nsys("2025.1.1", TEGRA), nsys("2024.5.4", TEGRA)], ORIN, None, None, "2024.5.4"),
        ([nsys("2025.3.2", SBSA), nsys("2025.6.1", SBSA)], THOR, None, None, "2025.6.1"),
        ([nsys("2023.1.2"), nsys("2024.6.2")], Platform(), None, None, "2024.6.2"),
        ([nsys("2023.1.2")], AMPERE, "13.0", None, "2023.1.2"),
        ([nsys("2021.5.1")], AMPERE, "13.0", None, None),
        ([], AMPERE, "13.0", None, None),
    ],
)
def test_the_best_build_in_either_order(builds, platform, cuda, pin, chosen):
    for ordered in (builds, builds[::-1]):
        found = best(ordered, platform, TABLE, cuda, pin)
        assert (found and found.version) == chosen


@pytest.mark.parametrize(
    ("tool", "platform", "cuda", "pin", "version", "words"),
    [
        ("nsys", AMPERE, "13.0", None, "2025.3.2", "CUDA 13.0"),
        ("nsys", AMPERE, "12.7", None, "2024.6.2", "nsight-systems-2024.6.2"),
        ("ncu", AMPERE, "12.7", None, "2024.3.2", "nsight-compute-2024.3.2"),
        ("ncu", VOLTA, "13.0", None, "2025.2.1", "though"),
        ("ncu", server("Pascal"), "12.2", None, "2019.5.0", "though"),
        ("ncu", server("Maxwell"), "12.2", None, None, "Maxwell"),
        ("nsys", AMPERE, "19.0", None, None, "CUDA 19.0"),
        ("nsys", AMPERE, None, None, None, "not known"),
        ("nsys", AMPERE, "12.2", "2024.5", "2024.5.1", "CUDA 12.6"),
        ("nsys", AMPERE, "12.2", "2024.7", "2024.7", "pinned"),
        ("nsys", server("Volta", arch="ppc64le", bound=None), None, None, "2023.4.4", "CUDA 12.4"),
        ("nsys", ORIN, None, None, "2024.5.4", "JetPack 6"),
        ("nsys", THOR, None, "2025.3", "2025.3.2", "JetPack 7.1"),
        ("nsys", PEGASUS, None, None, "2019.3", "SDK Manager's host install"),
        ("ncu", PEGASUS, None, None, None, "not known"),
        ("nsys", board("drive", "7.2.5"), None, None, None, "DRIVE OS 7.2.5 is not known"),
    ],
)
def test_what_to_get(tool, platform, cuda, pin, version, words):
    answer = wanted(tool, platform, TABLE, cuda, pin)
    assert answer.version == version
    assert words in answer.origin


@pytest.mark.parametrize("tool", ["nsys", "ncu"])
def test_what_is_wanted_is_never_wrong_once_installed(tool):
    hosts = [(server(gpu.name), row.cuda) for gpu in TABLE.generation for row in TABLE.driver]
    hosts += [(board(row.kind, row.release), None) for row in TABLE.board]
    answers = [(wanted(tool, host, TABLE, cuda, None).version, host, cuda) for host, cuda in hosts]
    levels = {judge(Build(tool, got), host, TABLE, cuda, None).level for got, host, cuda in answers if got}
    assert levels == {DOUBTFUL, RIGHT}


odd_versions = st.text(max_size=12) | st.from_regex(r"[0-9]{1,4}(\.[0-9]{1,2}){0,3}", fullmatch=True)


@given(
    st.builds(Build, st.sampled_from(["nsys", "ncu"]), odd_versions, st.text(), st.none() | odd_versions),
    st.sampled_from([AMPERE, VOLTA, ORIN, PEGASUS, Platform()]),
    st.none() | odd_versions,
)
def test_whatever_a_host_reports_gets_a_verdict(build, platform, cuda):
    fit = judge(build, platform, TABLE, cuda, None)
    assert fit.reason
    assert (best([build], platform, TABLE, cuda, None) is None) == (fit.level is WRONG)
