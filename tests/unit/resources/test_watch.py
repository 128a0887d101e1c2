"""The watch on a host and the controller agree on which of the site's lines count."""

import subprocess
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from trees import FOLDER, Tree

from profready.resources.sudoers import watch

pieces = st.sampled_from(
    ["Defaults secure_path=/a", "Defaults!/x y", "# ", "@include x", "\\\n", "\\ \r\n", "\n", "'", "é"]
)
files = st.dictionaries(st.sampled_from(["a", "B", "c.bak", "d~"]), st.lists(pieces).map("".join))


def keeps_the_drop_in(before, after):
    with tempfile.TemporaryDirectory() as folder:
        host = Tree({folder: FOLDER} | {f"{folder}/{name}": text for name, text in before.items()})
        program = watch.program(host, [folder], f"{folder}/ours")
        for name, text in (after | {"ours": "Defaults secure_path=/ours"}).items():
            Path(folder, name).write_bytes(text.encode())
        subprocess.run(["sh", "-c", f"sleep() {{ :; }}\n{program}"], capture_output=True, check=True)
        return Path(folder, "ours").exists()


@given(files)
def test_it_stays_while_only_other_lines_change(site):
    assert keeps_the_drop_in(site, site | {"users": "bob ALL=ALL\n"})


@given(files)
def test_it_goes_with_a_new_secure_path(site):
    assert not keeps_the_drop_in(site, site | {"new": "Defaults:#1000 \\\n secure_path=/b\n"})
