import gzip
import io
import sqlite3
import tracemalloc
from contextlib import closing

import pytest

from profready.explain import explain, reading
from profready.explain.reading import BLOCK, BadInput, read_file, read_stream
from profready.explain.scan import scan

NO_KERNELS = "No CUDA events collected. Does the process use CUDA?"


def causes(blocks):
    return explain(scan(blocks)).causes


def export(path, diagnostics, *filled_tables):
    with closing(sqlite3.connect(path)) as report, report:
        report.execute("CREATE TABLE DIAGNOSTIC_EVENT (text TEXT)")
        report.executemany("INSERT INTO DIAGNOSTIC_EVENT VALUES (?)", [(text,) for text in diagnostics])
        for table in filled_tables:
            report.execute(f"CREATE TABLE {table} AS SELECT 1")
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_log_with_a_byte_order_mark_reads_the_same(encoding):
    line = "José: sudo: ncu: command not found"
    cause, *_ = causes(read_stream(io.BytesIO(f"\ufeff{line}\r\n".encode(encoding))))
    assert (cause.id, cause.line) == ("sudo-path", line)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_a_log_in_an_unmarked_encoding_is_still_understood(encoding):
    cause, *_ = causes(read_stream(io.BytesIO("José\nsudo: ncu: command not found".encode(encoding))))
    assert cause.id == "sudo-path"


@pytest.mark.parametrize(
    ("content", "advice"),
    [(gzip.compress(b"x"), "zcat"), (b"NVIDIA Tegra Profiler Report 1", "nsys export"), (b"SQLite format 3\0", "name")],
)
def test_what_is_not_text_is_refused_with_advice(content, advice):
    with pytest.raises(BadInput, match=advice):
        read_stream(io.BytesIO(content))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "log").open("wb") as log:
        log.truncate((reading.MAX_MIB << 20) + 1)
    with pytest.raises(BadInput, match="larger than 256 MiB"):
        next(read_file(tmp_path / "log"))


def test_a_stream_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reading, "MAX_MIB", 1)
    with pytest.raises(BadInput, match="larger than 1 MiB"):
        list(read_stream(io.BytesIO(b"x" * (2 << 20))))


def test_memory_does_not_grow_with_one_endless_line(tmp_path):
    def peak(blocks):
        (tmp_path / "log").write_text("x" * blocks * BLOCK + " ERR_NVGPUCTRPERM")
        tracemalloc.start()
        try:
            assert causes(read_file(tmp_path / "log"))[0].line.endswith("ERR_NVGPUCTRPERM")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The short one goes first, so it bears the cost of the signatures if no other test has loaded them.
    short, long = peak(4), peak(40)
    assert long < 2 * short


def test_an_export_gives_up_its_diagnostics_and_stays_untouched(tmp_path):
    skew = "Installed CUDA driver version (13.0) is not supported by this build of Nsight Systems."
    path = export(tmp_path / "a #1?.sqlite", [NO_KERNELS, None, skew])
    before = path.read_bytes()
    assert causes(read_file(path))[0].line == skew
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_helper_process_without_kernels_is_no_problem(tmp_path):
    assert causes(read_file(export(tmp_path / "a", [NO_KERNELS], "CUPTI_ACTIVITY_KIND_KERNEL"))) == []


def test_cuda_calls_without_kernels_are_a_problem(tmp_path):
    found = causes(read_file(export(tmp_path / "a", [], "CUPTI_ACTIVITY_KIND_RUNTIME")))
    assert "wsl-timestamp" in [cause.id for cause in found]


def test_other_and_damaged_databases_are_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other")) as other:
        other.execute("CREATE VIEW DIAGNOSTIC_EVENT AS SELECT 'x' AS text")
    with pytest.raises(BadInput, match="no DIAGNOSTIC_EVENT table"):
        list(read_file(tmp_path / "other"))
    (tmp_path / "cut").write_bytes(export(tmp_path / "whole", [NO_KERNELS]).read_bytes()[:200])
    with pytest.raises(BadInput, match="cannot read"):
        list(read_file(tmp_path / "cut"))
