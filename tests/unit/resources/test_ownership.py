"""What we read from the real namei is what the kernel does with the same path."""

import os
import subprocess
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from profready.resources.ownership.chains import chains

names = st.sampled_from(["a", "b", "two words", "x -> y", "f: z", "é"])
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
targets = st.builds("{}{}".format, st.sampled_from(["", "../", "./", "{top}/"]), paths)
modes = st.sampled_from([0o755, 0o775, 0o757, 0o1777, 0o2755])


def namei(*asked):
    done = subprocess.run(["namei", "-l", "--", *asked], capture_output=True, env=os.environ | {"LC_ALL": "C"})
    return os.fsdecode(done.stdout)


def walked(path):
    """Every folder and file that resolving an existing path passes."""
    here, seen = Path("/"), {Path("/")}
    for name in path.parts[1:]:
        if (here / name).is_symlink():
            seen |= walked(here / (here / name).readlink())
        here = (here / name).resolve()
        seen.add(here)
    return seen


@given(st.dictionaries(paths, modes, min_size=1, max_size=6), st.dictionaries(paths, targets, max_size=8))
def test_a_chain_passes_what_the_kernel_passes(folders, links):
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch).resolve()
        for folder, mode in folders.items():
            (top / folder).mkdir(parents=True, exist_ok=True)
            (top / folder).chmod(mode)
        for link, target in links.items():
            place = top / link
            if place.parent.is_dir() and place.parent.resolve().is_relative_to(top) and not os.path.lexists(place):
                place.symlink_to(target.format(top=top))
        asked = [path for path in dict.fromkeys(top / each for each in [*folders, *links]) if os.path.exists(path)]  # noqa: PTH110
        found = chains(namei(*asked))
        for path in asked:
            chain = found[str(path)]
            assert chain.end == str(path.resolve())
            assert {Path(hop.path) for hop in chain.hops} == walked(path)
            for hop in chain.hops:
                status = Path(hop.path).stat()
                assert bool(hop.writer) == bool(status.st_uid or status.st_mode & 0o022)


def test_a_path_that_does_not_exist_yet_ends_at_its_nearest_folder(tmp_path):
    assert chains(namei(tmp_path / "to/be"))[str(tmp_path / "to/be")].end == str(tmp_path.resolve())


def test_a_links_text_cannot_forge_another_paths_chain(tmp_path):
    (tmp_path / "link").symlink_to("x\nf: /usr\ndrwxr-xr-x root root /")
    assert "/usr" not in chains(namei(tmp_path / "link", "/usr"))
