"""The real systemd-sysctl and procps are run on generated folders, and the real kernel is given the values."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import Host
from lab.cache import call
from lab.releases import RELEASES
from trees import Link, Tree

from profready.resources import sysctl

KEY = "kernel.perf_event_paranoid"
LIVE = "/proc/sys/kernel/perf_event_paranoid"
FOLDERS = ["/etc/sysctl.d", "/run/sysctl.d", "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d"]
UNSET = 9

KEYS = [KEY, KEY, "kernel/perf_event_paranoid", f"/{KEY}", "/kernel/perf_event_paranoid", "kernel.perf_event_p*"]
KEYS += ["kernel/perf_event_[p]aranoi?", "kernel.perf-event-paranoid", "kernel..perf_event_paranoid"]
LINES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "", "", " \t", "-", "- ", "#", " ;", "\ufeff"]),
    st.sampled_from(KEYS),
    st.builds(str.format, st.sampled_from(["={}", " = {} ", "\t=\t{}", "={} # why", " {}", ""]), st.integers(0, 8)),
)
TEXTS = st.builds(str.join, st.sampled_from(["\n", "\r\n"]), st.lists(LINES, min_size=1, max_size=3))
FILES = st.dictionaries(
    st.builds("{}/{}".format, st.sampled_from(FOLDERS), st.sampled_from(["9.conf", "Z.conf", "a.conf", "z.conf", "b"])),
    st.one_of(TEXTS, TEXTS.map("{}\n".format), st.sampled_from(["/dev/null", "/gone", "/etc/sysctl.conf"]).map(Link)),
    min_size=1,
    max_size=5,
)


@pytest.fixture(scope="module", params=RELEASES)
def host(module_fleet, request):
    return module_fleet(Host("sysctl", RELEASES[request.param]()))["sysctl"]


@given(files=FILES, conf=st.just("") | TEXTS)
def test_the_same_value_wins(host, files, conf):
    entries = files | {"/etc/sysctl.conf": conf}
    runs = (
        f"echo {UNSET} >{LIVE}; {program} >&2; head -c 1 {LIVE}"
        for program in ("/lib/systemd/systemd-sysctl", "sysctl --system")
    )
    done = host.run(f"rm -rf {' '.join(FOLDERS)}; tar -xC /; {'; '.join(runs)}", input=Tree(entries).tar())
    ours = (reader(Tree(entries, sysctl.PATHS), KEY) for reader in (sysctl.at_boot, sysctl.on_reload))
    assert [setting.value if setting else UNSET for setting in ours] == [*map(int, done.stdout)], done.stderr


@pytest.mark.parametrize(
    "value", ["2", "-1", "+2", "010", "08", "0x1F", "0x", "2 # why", "2#", "2;", '"2"', "two", "2.0", "4294967298", ""]
)
def test_the_kernel_takes_the_same_values(value):
    # This one is parsed as perf_event_paranoid is, and is private to a network namespace.
    private = "/proc/sys/net/ipv4/tcp_max_syn_backlog"
    script = f'echo {UNSET} >{private}; echo "$0" | tee {private} >/dev/null 2>&1; cat {private}'
    setting = sysctl.at_boot(Tree({"/etc/sysctl.d/a.conf": f"{KEY}={value}\n"}), KEY)
    assert (setting.value if setting else UNSET) == int(call("unshare", "--net", "sh", "-c", script, value))
