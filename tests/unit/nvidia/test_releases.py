import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.nvidia.releases import has_prefix, load, version_key

ROW = '[[driver]]\nbranch = "565"\ncuda = "12.9"\n'
numbers = st.lists(st.integers(0, 9999), min_size=1, max_size=5).map(tuple)


def saved(tmp_path, content):
    path = tmp_path / "extra.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


@given(numbers, st.sampled_from(["", "Version ", "v"]), st.sampled_from(["", "-32377213v0", "~12.1-2", " (build 3)"]))
def test_a_version_is_read_out_of_its_surroundings(key, before, after):
    assert version_key(before + ".".join(map(str, key)) + after) == key


@given(st.text())
def test_text_is_its_own_prefix_only_if_it_holds_a_version(text):
    assert has_prefix(text, text) == bool(re.search("[0-9]", text))


def test_prefixes_go_by_whole_components():
    assert has_prefix("2024.5.4", "2024.5")
    assert not has_prefix("2024.50.1", "2024.5")


@pytest.mark.parametrize(
    ("driver", "cuda"),
    [
        ("410.48", "10.0"),
        ("470.86", "11.4"),
        ("565.57.01", "12.7"),
        ("615.71.09", "13.4"),
        ("4700.1", None),
        ("", None),
    ],
)
def test_drivers(driver, cuda):
    assert load().cuda_of(driver) == cuda


@pytest.mark.parametrize(
    ("device", "generation"),
    [
        (0x102D, "Kepler"),  # K80
        (0x13F2, "Maxwell"),  # M60
        (0x15F8, "Pascal"),  # P100, between two runs of Maxwell
        (0x17C2, "Maxwell"),  # TITAN X
        (0x1DB4, "Volta"),  # V100
        (0x20B0, "Ampere"),  # A100
        (0x2184, "Turing"),  # GTX 1660, between two runs of Ampere
        (0x2330, "Hopper"),  # H100
        (0x2684, "Ada"),  # RTX 4090
        (0x2B85, "Blackwell"),  # RTX 5090
        (0x3000, None),
    ],
)
def test_generations(device, generation):
    assert load().generation_of_pci(device) == generation


def test_every_row_has_a_source():
    table = load()
    assert all(row.source for row in (*table.board, *table.driver, *table.toolkit, *table.generation))


def test_no_row_is_hidden_by_an_earlier_one():
    table = load()
    assert all(table.board_of(row.kind, row.release) is row for row in table.board)
    assert len(table.known_branches) == len(table.driver)
    ranges = sorted(span for row in table.generation for span in row.pci)
    assert all(low <= high < following for (low, high), (following, _) in pairwise(ranges))


def test_versions_rise_together():
    table = load()
    toolkits = [[version_key(getattr(row, field)) for row in table.toolkit] for field in ("cuda", "nsys", "ncu")]
    drivers = [version_key(table.cuda_of(branch)) for branch in table.known_branches]
    assert all(column == sorted(column) for column in (*toolkits, drivers))


@pytest.mark.parametrize("content", [ROW, "\ufeff" + ROW.replace("\n", "\r\n"), ROW.strip()])
def test_the_users_rows_win(tmp_path, content):
    table = load(saved(tmp_path, content))
    assert (table.cuda_of("565.57.01"), table.cuda_of("580.65.06")) == ("12.9", "13.0")
    assert table.known_branches == load().known_branches
    assert load().cuda_of("565.57.01") == "12.7"


def test_a_users_toolkit_replaces_ours(tmp_path):
    table = load(saved(tmp_path, '[[toolkit]]\ncuda = "12.6"\nnsys = "2024.4.1"\nncu = "2024.3.0"\n'))
    assert [row.nsys for row in table.toolkit if row.cuda == "12.6"] == ["2024.4.1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[[driver]\n", "line 1"),
        (ROW.replace('"12.9"', "12.9"), "driver[0].cuda"),
        (ROW.replace("12.9", "latest"), "driver[0].cuda"),
        (ROW.replace("branch", "brunch"), "brunch"),
        (ROW.replace("driver", "drivers"), "drivers"),
        ('[[board]]\nkind = "drive"\nname = "x"\n', "release"),
        (ROW.encode("utf-16"), "UTF-8"),
        pytest.param("a = " + "[" * 5000, "nested", id="deep"),
        pytest.param("#" * 1_000_001, "longer", id="long"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, cause):
    with pytest.raises(ValueError, match=rf"extra\.toml: .*{re.escape(cause)}"):
        load(saved(tmp_path, content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"gone\.toml: No such file"):
        load(str(tmp_path / "gone.toml"))


def test_the_manuals_example_loads(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/versions.md").read_text()
    table = load(saved(tmp_path, re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]))
    assert table.board_of("drive", "5.2.6.0").nsys == ("2021.2.1",)
