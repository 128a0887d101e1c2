"""The probe's records, written by the real shell, grep and find, and read back."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.engine.probe import IDENTIFY
from profready.model.files import Unread
from profready.model.records import records
from profready.model.script import call, compact
from profready.model.snapshot import FORMAT, BadSnapshot, Snapshot
from profready.model.text import decode, printable
from profready.resources import files

names = st.binary(min_size=1, max_size=12).filter(lambda n: not set(n) & set(b"/\0") and not n.startswith(b"."))
tricky = st.lists(st.sampled_from([b"\n", b"\0", b"\r", b"1:", b"output ended probe", b"/x", b"\xff"])).map(b"".join)


def probe(read, stat=""):
    globs = "\n".join([*read, "/proc/sys/kernel/osrelease"])
    collect = call("identify", FORMAT) + call("section", "files system", "read_files", "system", stat, globs)
    script = f"{compact(IDENTIFY, files.READ)}collect() {{\n{collect}}}\nprobe 60 collect"
    return subprocess.run(["sh", "-c", script], capture_output=True, start_new_session=True).stdout


@given(saved=st.dictionaries(names, tricky | st.binary(), max_size=4))
def test_any_name_and_content_comes_back_whole(tmp_path_factory, saved):
    folder = tmp_path_factory.mktemp("files")
    for name, content in saved.items():
        (folder / decode(name)).write_bytes(content)
    snapshot = Snapshot(probe([f"{folder}/*", f"{folder}/?*"]))
    assert snapshot.listdir(str(folder)) == [decode(name) for name in sorted(saved)]
    assert {name: snapshot.text(f"{folder}/{decode(name)}") for name in saved} == {
        n: decode(c) for n, c in saved.items()
    }


def test_absent_is_not_confused_with_unseen(tmp_path):
    (tmp_path / "listed").write_text("text")
    snapshot = Snapshot(probe([f"{tmp_path}/*.conf"], f"{tmp_path}/listed"))
    assert snapshot.text(f"{tmp_path}/none.conf") is None
    assert snapshot.node(f"{tmp_path}/listed").size == 4
    for path in (f"{tmp_path}/listed", f"{tmp_path}/other", f"{tmp_path}/below/x.conf"):
        with pytest.raises(Unread):
            snapshot.text(path)


def test_a_huge_file_is_refused_and_hides_no_other(tmp_path):
    (tmp_path / "a.conf").write_bytes(bytes(5 << 20))
    (tmp_path / "b.conf").write_text("text\n")
    snapshot = Snapshot(probe([f"{tmp_path}/*.conf"]))
    assert snapshot.text(f"{tmp_path}/b.conf") == "text\n"
    with pytest.raises(Unread, match="too large"):
        snapshot.text(f"{tmp_path}/a.conf")


def test_a_stream_that_is_cut_anywhere_gives_no_answer(tmp_path):
    (tmp_path / "a.conf").write_text("one\ntwo\n")
    stream = probe([f"{tmp_path}/*.conf"])
    for length in range(stream.index(b"output ended files system")):
        with pytest.raises((Unread, BadSnapshot)):
            Snapshot(stream[:length]).text(f"{tmp_path}/a.conf")


@given(tricky | st.binary())
def test_junk_is_refused_and_nothing_worse(junk):
    assert all("\0" not in key + value for key, value in records(junk))
    with pytest.raises(BadSnapshot):
        Snapshot(junk)


@given(st.binary())
def test_printable_text_is(data):
    assert printable(decode(data)).isprintable()
