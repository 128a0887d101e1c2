import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import Link, Tree, saved_as

from profready.resources import sysctl

KEY = "kernel.perf_event_paranoid"
SITE, OURS, CONF = "/etc/sysctl.d/site.conf", "/etc/sysctl.d/zz-profready.conf", "/etc/sysctl.conf"
LINK, CMDLINE = "/etc/sysctl.d/99-sysctl.conf", "/proc/cmdline"


def both(entries):
    files = Tree(entries, sysctl.PATHS)
    return sysctl.at_boot(files, KEY), sysctl.on_reload(files, KEY)


@pytest.mark.parametrize(
    ("entries", "at_boot", "on_reload"),
    [
        ({}, None, None),
        ({CONF: f"{KEY}=4\n", LINK: Link(CONF)}, (4, LINK), (4, CONF)),
        ({CONF: f"{KEY}=4\n", LINK: Link(CONF), OURS: f"{KEY}=2\n"}, (2, OURS), (4, CONF)),
        ({CONF: f"{KEY}=4\n"}, None, (4, CONF)),
        ({SITE: Link("/dev/null"), "/usr/lib/sysctl.d/site.conf": f"{KEY}=4\n"}, None, None),
        ({SITE: f"{KEY}=1\n", OURS: "kernel.perf_*=3\n"}, (1, SITE), (1, SITE)),
        ({SITE: "kernel.perf_*=3\n"}, (3, SITE), (3, SITE)),
        ({SITE: f"kernel.perf_*=3\n-{KEY}\n"}, None, None),
        ({SITE: f"{KEY}=1\n", OURS: f"{KEY}=two\n"}, None, (1, SITE)),
        ({SITE: f"{KEY}=2\n", OURS: f"{KEY}=2\n"}, (2, OURS), (2, OURS)),
        ({SITE: saved_as(f"{KEY}=2\n", "utf-8-sig")}, None, None),
        ({SITE: saved_as(f"{KEY}=2\n", "utf-16")}, None, None),
        ({CMDLINE: f"ro sysctl.{KEY}=1 sysctl/kernel/perf_event_paranoid=0\n"}, (0, CMDLINE), None),
        ({CMDLINE: f"ro sysctl.{KEY}=1\n", SITE: f"{KEY}=3\n"}, (3, SITE), (3, SITE)),
        ({CMDLINE: f"ro -- sysctl.{KEY}=1\n"}, None, None),
    ],
)
def test_the_file_that_wins_is_named(entries, at_boot, on_reload):
    assert both(entries) == (at_boot, on_reload)


@given(
    st.sampled_from([KEY, f"-{KEY}", KEY.replace(".", "/"), f"\t{KEY} "]),
    st.integers(-(2**31), 2**31 - 1),
    st.sampled_from(["{}", " {} ", "{:#x}", "{}\r", "{} # why"]),
)
def test_every_spelling_of_the_last_line_wins(key, value, spelling):
    assert both({SITE: f"{KEY}=7\n", OURS: f"{key}={spelling.format(value)}\n"}) == ((value, OURS), (value, OURS))


@given(st.lists(st.sampled_from([KEY, "kernel", "\udcff", *"-=./*[]\\#; \r\n\0129x"])).map("".join))
def test_any_text_is_outranked_by_a_later_file(text):
    assert both({SITE: text, CMDLINE: text, OURS: f"{KEY}=2\n"}) == ((2, OURS), (2, OURS))
