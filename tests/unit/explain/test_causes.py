import re
import textwrap
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
import troubleshooting
from hypothesis import given
from hypothesis import strategies as st

from profready.explain import causes_of
from profready.explain.patterns import Haystack
from profready.explain.reading import BLOCK
from profready.explain.signatures import signatures

MESSAGES = tomllib.loads(Path(__file__).with_name("messages.toml").read_text(encoding="utf-8"))
KINDS = tomllib.loads(Path(__file__).with_name("kinds.toml").read_text(encoding="utf-8"))
CASES = [(cause, text) for cause, texts in MESSAGES.items() for text in texts]
PREFIXES = [
    "[rank3]: ",
    "[1,0]<stderr>:",
    " 12: ",
    "gpu01: ",
    "trainer-1  | ",
    "2026-03-01T10:00:00.1234567Z ",
    "2026-03-01 10:00:00,123 ",
    "Mar  1 10:00:00 gpu01 job[4242]: ",
    "\x1b[36m(RayWorkerWrapper pid=77, ip=10.0.0.2)\x1b[0m ",
    "(EngineCore_0 pid=9) ERROR 03-01 10:00:00 [core.py:7] ",
    "#12 3.456 ",
    "> ",
]
BUSY = "==ERROR== Profiling failed because a driver resource was unavailable."


def first(text):
    return next((cause.id for cause in causes_of(text)), "none")


def test_every_cause_has_a_message():
    assert set(MESSAGES) == {*signatures().causes, "none"}


@pytest.mark.parametrize(("cause", "text"), CASES)
def test_the_right_cause_comes_first(cause, text):
    assert first(text) == cause


@pytest.mark.parametrize(("cause", "text"), [(cause, text) for cause, texts in KINDS.items() for text in texts])
def test_a_kind_of_trouble_is_known_in_other_words(cause, text):
    assert first(text) == cause
    assert first("step 1\n" * 5000 + text) == cause


def test_words_on_two_lines_about_a_profiler_are_not_joined():
    assert first("ncu says no\npermission is what ncu has") == "none"


@given(st.sampled_from(CASES), st.sampled_from(PREFIXES), st.integers(50, 120), st.sampled_from(["\n", "\r\n", "\r"]))
def test_a_logger_changes_nothing(case, prefix, width, newline):
    cause, text = case
    lines = [part for line in text.split("\n") for part in textwrap.wrap(line, width)]
    assert first("".join(f"{prefix}\x1b[1;31m{line}\x1b[0m{newline}" for line in lines)) == cause


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_line_may_break_anywhere(prefix):
    for at in range(len(BUSY)):
        assert first(f"{prefix}{BUSY[:at]}\n{prefix}{BUSY[at:]}") == "counters-busy"


@pytest.mark.parametrize("before_edge", [0, 1, 2, 3, 45, 69])
def test_a_message_is_found_across_the_edge_of_a_block(before_edge):
    assert first("\n".rjust(BLOCK - before_edge, "x") + BUSY + "\nstep 1" * 5000) == "counters-busy"


@given(st.text("abc \n", min_size=1, max_size=30), st.integers(0, 7))
def test_the_index_of_a_long_text_hides_nothing(needle, offset):
    assert Haystack("x" * (30_000 + offset) + needle).has("x" * 5 + needle)


@given(st.text())
def test_no_text_upsets_it(noise):
    assert "counters-busy" in [cause.id for cause in causes_of(f"{noise}\n{BUSY}\n{noise}")]


def test_a_cause_quotes_its_line_and_names_its_check():
    (cause,) = causes_of(f"İİİ step 1\n[rank0]: {BUSY}\n==WARNING== No kernels were profiled.\n")
    assert (cause.line, cause.check, cause.likely) == (BUSY, "contention", True)
    assert "dcgmi profile --pause" in cause.advice


@given(st.integers(0, 100), st.booleans(), st.sampled_from([(" ", "unknown"), ("\n", "none")]))
def test_a_profiler_and_a_failure_count_only_on_one_line(words, failure_first, case):
    between, cause = case
    halves = ["calling cuptiFinalize", "x " * words + "unable to go on"]
    assert first("CUPTI 18\n" + between.join(halves[:: -1 if failure_first else 1])) == cause


def test_two_problems_are_both_named():
    causes = causes_of(f"{BUSY}\nsudo: nsys: command not found")
    assert {cause.id for cause in causes if cause.likely} == {"counters-busy", "sudo-path"}


def test_every_list_is_defined_and_used():
    assert {name for sign in signatures().signs for name in [*sign.when, *sign.unless]} == set(signatures().lists)


def test_every_family_is_defined_and_used():
    source = files("profready.explain").joinpath("signatures.toml").read_text(encoding="utf-8")
    assert set(re.findall("<[a-z-]+>", source.partition("[families]")[2])) == set(signatures().families)


def test_every_pattern_matches_its_own_text():
    for pattern in [pattern for patterns in signatures().lists.values() for pattern in patterns]:
        assert pattern.find(Haystack(troubleshooting.example(pattern))), pattern.text


def test_the_troubleshooting_page_is_current():
    assert troubleshooting.PAGE.read_text(encoding="utf-8") == troubleshooting.page(), f"run {troubleshooting.__file__}"
