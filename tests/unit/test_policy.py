import datetime
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from profready.model.policy import KEYS, PREFIX, Policy, PolicyError, Waiver, parse_policy

PROJECT = Path(__file__).parents[2]
CHECKS = ("counters", "cpu-sampling", "vulkan")
DAY = datetime.date(2030, 6, 30)


def parse(**values):
    return parse_policy({PREFIX + name: value for name, value in values.items()}, CHECKS)


def refusal(data):
    with pytest.raises(PolicyError) as caught:
        parse_policy(data, CHECKS)
    return str(caught.value)


def test_other_data_gives_the_defaults():
    others = ("ssh_user", "prod_ready", "proofread_by", "profile", "profiler_group", "_profready_helper", 7)
    assert parse_policy(dict.fromkeys(others, "x"), CHECKS) == Policy()


def test_only_keys_with_a_value_count_as_stated():
    assert parse(counters="everyone", perf_event_paranoid=0, conda=None, nsys="").stated == {
        "counters",
        "perf_event_paranoid",
    }


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("counters", ["admin", "Admin", " admin\r"], "admin"),
        ("group", ["gpu-users"], "gpu-users"),
        ("members", [["a", "b"], {"b", "a"}, "a,b", "a, b,", "a b", "[a, b]", "['a', 'b']"], ("a", "b")),
        ("members", ["no", "[no]"], ("no",)),
        ("perf_event_paranoid", [-1, "-1", -1.0, " -1"], -1),
        ("nsys", [2024.5, "2024.5", "2024.5.x", "2024.5.*"], "2024.5"),
        ("nsys", ["2024.10", "2024.10.x"], "2024.10"),
        ("nsys", ["2024.1", "2024.1.x", 2024.1], "2024.1"),
        ("ncu", [2024, "2024"], "2024"),
        ("ncu", ["auto", "AUTO"], "auto"),
        ("packages", ["my debs", Path("my debs")], "my debs"),
        ("install", [True, 1, "1", "true", "True", "yes", "ON"], True),
        ("directory_sudoers_reviewed", [False, 0, "0", "false", "No", "off"], False),
        ("driver_packages", ["nvidia-open=1:580 dkms"], ("nvidia-open=1:580", "dkms")),
        ("search_paths", ["/a b,/c", "/a b:/c", "/a b, /c", "/a b /c", [Path("/a b"), "/c"]], ("/a b", "/c")),
        ("conda", ["/opt/conda", Path("/opt/conda")], "/opt/conda"),
        ("lavapipe", ["keep"], "keep"),
        ("templates", ["~/templates"], "~/templates"),
        ("releases", ["more.toml"], "more.toml"),
    ],
)
def test_each_way_to_type_a_value_means_the_same(name, typed, meant):
    assert [getattr(parse(**{name: value}), name) for value in typed] == [meant] * len(typed)


@pytest.mark.parametrize(
    ("name", "values", "right"),
    [
        ("counters", ["admins", True, None, ""], "everyone, group, admin"),
        ("lavapipe", [False], "auto, hide, keep"),
        ("group", ["a b", "-g", "a\nb", 100], "a name"),
        ("members", ["a;b", [["a"]], {"a": 1}, "[a", 5], "a list"),
        ("perf_event_paranoid", [5, -2, 1.5, True, "two"], "-1 to 4"),
        ("nsys", ["latest", "24.5", "2024,5", True, ["2024.5"]], "such as 2024.5"),
        ("install", ["maybe", 2], "true or false"),
        ("driver_packages", ["--force"], "package"),
        ("search_paths", ["apps", "/a,b"], "absolute path"),
        ("conda", ["~/conda", "/a\nb"], "absolute path"),
        ("skip", ["vulkan", ["vulkan"], {"vulkan": None}, {"vulkan": True}, {"vulkan": " "}], "reason"),
        ("skip", [{"vulkan": DAY}, {"vulkan": "2030-06-30"}, [{"check": "vulkan"}]], "no reason for vulkan"),
        ("skip", [{"cpu_sampling": "why"}], "did you mean cpu-sampling?"),
        ("skip", [{"vulkan": {"reason": "why", "expiry": DAY}}], "did you mean expires?"),
        ("skip", [{"vulkan": {"reason": "why", "expires": day}} for day in ("01/02/2030", "2030-02-30", 7)], "YYYY"),
        ("skip", [[{"vulkan": "one"}, {"check": "vulkan", "reason": "two"}]], "vulkan twice"),
    ],
)
def test_a_bad_value_is_refused_with_its_key_and_what_is_right(name, values, right):
    for value in values:
        message = refusal({PREFIX + name: value})
        assert PREFIX + name in message and right in message


@pytest.mark.parametrize(
    "text",
    [
        "{vulkan: {reason: render tests, expires: 2030-06-30}}",
        "{vulkan: {reason: render tests, expires: '2030-06-30'}}",
        "{vulkan: {reason: render tests, expires: 2030-06-30 12:00:00}}",
        '{vulkan: {reason: "render\\n tests", expires: 2030/06/30}}',
        "[{vulkan: {reason: render tests, expires: 2030-06-30}}]",
        "[{check: vulkan, reason: render tests, expires: 2030-06-30}]",
        "{check: vulkan, reason: render tests, expires: 2030-06-30}",
    ],
)
def test_each_form_of_a_waiver_means_the_same(text):
    assert parse(skip=yaml.safe_load(text)).skip == parse(skip=text).skip == {"vulkan": Waiver("render tests", DAY)}


def test_a_waiver_holds_through_its_last_day():
    waivers = parse(skip={"vulkan": "for good", "counters": {"reason": "for now", "expires": DAY}}).skip
    later = DAY + datetime.timedelta(1)
    assert waivers["counters"].holds(DAY) and not waivers["counters"].holds(later) and waivers["vulkan"].holds(later)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("profready_counter", "counters"),
        ("PROFREADY_COUNTERS", "counters"),
        ("profready-counters", "counters"),
        ("prof_ready_counters", "counters"),
        ("profreadyCounters", "counters"),
        ("profredy_conters", "counters"),
        ("profready_paranoid", "perf_event_paranoid"),
    ],
)
def test_a_mistyped_key_is_refused_with_the_right_one(typed, meant):
    assert f"unknown key {typed}; did you mean {PREFIX}{meant}?" in refusal({typed: "admin"})


@pytest.mark.parametrize("key", ["profready", "profready_stated", "profready_new_node"])
def test_an_unknown_key_is_refused_with_all_the_known(key):
    assert refusal({key: True}).endswith(", ".join(KEYS))


def test_no_single_slip_in_a_key_goes_unnoticed():
    for key in KEYS:
        for at in range(len(key) - 1):
            head, (this, following), tail = key[:at], key[at : at + 2], key[at + 2 :]
            for slip in {head + middle + tail for middle in (following, following + this, "z" + following)} - {key}:
                assert slip in refusal({slip: "admin"})


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.dates() | st.text("[]{}:,'&*!/ a2.-\n"),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["check", "vulkan", "reason", "expires", 1]), inner)
    ),
    max_leaves=6,
)


@given(ANYTHING)
def test_any_value_is_taken_or_refused_by_name(value):
    for key in KEYS:
        try:
            assert parse_policy({key: value}, CHECKS).stated <= {key.removeprefix(PREFIX)}
        except PolicyError as error:
            assert key in str(error)


def rows(heading):
    section = (PROJECT / "docs/policy.md").read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"(?m)^\| `(.*?)` \| (.*?) \|", section))


def test_the_manual_gives_every_key_and_its_default():
    defaults = {key: getattr(Policy(), key.removeprefix(PREFIX)) for key in KEYS}
    shown = {key: "none" if value in (None, (), {}) else f"`{str(value).lower()}`" for key, value in defaults.items()}
    assert rows("Keys") == shown


def test_the_manual_names_every_template():
    assert set(rows("Templates")) == {path.name for path in (PROJECT / "templates").glob("*/*.j2")}
