"""The paths that a script names, as the real grep finds them."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from profready.model.records import outputs
from profready.model.script import call, source
from profready.resources import ownership
from profready.resources.ownership.mentions import by_file

paths = st.lists(st.sampled_from(["home", "bob", "é", "a.b", "x-1"]), min_size=1, max_size=3).map(
    lambda parts: "/" + "/".join(parts)
)
lines = st.sampled_from(["#!{}", "{}", 'exec "{}" "$@"', "PATH=$PATH:{}", "M = {{'a': '{}'}}", "x=$(cat {}); y"])


def named(file):
    script = source(ownership.MENTIONS) + 'record() { reply "$@" >&2; }\n' + call("read_mentions", "", file)
    done = subprocess.run(["sh", "-c", script], capture_output=True)
    return by_file(outputs(done.stderr, "mentions")[""].text).get(str(file), []), done.stdout.decode().split("\n")[:-1]


@given(st.lists(st.tuples(lines, paths), max_size=4))
def test_each_path_is_found_and_looked_at(tmp_path_factory, uses):
    file = tmp_path_factory.mktemp("script") / "nsys"
    file.write_text("".join(f"{line.format(path)}\n" for line, path in uses))
    assert named(file) == ([path for _, path in uses], [f"path {path}" for _, path in uses])


def test_a_relative_path_and_a_home_count_and_a_variables_tail_does_not(tmp_path):
    (tmp_path := tmp_path / "site-packages").mkdir()
    (file := tmp_path / "a.pth").write_text(
        '../../x\n./a/../../y\n~bob/y\n"$HERE/z" >/dev/null # https://example.org/w\n'
    )
    assert named(file)[0] == [str(tmp_path.parents[1] / "x"), str(tmp_path.parent / "y"), "~bob/y"]
