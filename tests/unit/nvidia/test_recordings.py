import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.nvidia.recordings import METRIC, counter, cpu_samples, kernels


def row(value):
    return f'"0","4242","a, b","Command line profiler metrics","{METRIC}","cycle","{value}"'


@given(st.integers(1, 10**15), st.text(), st.sampled_from(["{}", "{:,}", "{:,}.50"]))
def test_a_counter_is_found_among_other_output(value, noise, form):
    assert counter(f"{noise}\n{row(form.format(value))}\r\n{noise}") == value


@pytest.mark.parametrize("text", [row("n/a"), row("nan"), row(0), row(""), METRIC, f"Failed to find metric {METRIC}"])
def test_no_value_is_no_proof(text):
    assert counter(text) == 0


@pytest.mark.parametrize(
    ("script", "counts"),
    [
        ("CREATE TABLE StringIds (id)", (0, 0)),
        ("CREATE TABLE COMPOSITE_EVENTS AS SELECT 0 AS cpuCycles UNION ALL SELECT 1", (1, 0)),
        ("CREATE VIEW COMPOSITE_EVENTS AS SELECT 1 AS cpuCycles", (0, 0)),
        ('CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT 0 AS start, 0 AS "end" UNION ALL SELECT 5, 9', (0, 1)),
    ],
)
def test_only_real_records_count(script, counts, tmp_path):
    with closing(sqlite3.connect(tmp_path / "report")) as report:
        report.executescript(script)
    assert (cpu_samples(tmp_path / "report"), kernels(tmp_path / "report")) == counts
