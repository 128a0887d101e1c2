from lab import Link, hosts
from lab.fleet import KERNEL
from lab.machine import PARANOID
from scenarios import Scenario, each, verify

OURS = "/etc/sysctl.d/zz-profready.conf"
UPSTREAM_KERNEL = {f"/boot/config-{KERNEL}": "CONFIG_PERF_EVENTS=y\n"}


def setting(level):
    return f"kernel.perf_event_paranoid = {level}\n"


def case(name, files, before, levels, after=None, says="", build=hosts.workstation, **data):
    def proof(host):
        assert (host.live_paranoid(), host.boot_paranoid()) == levels

    return Scenario(
        build(name, files, **data), {"cpu-sampling": before}, after and {"cpu-sampling": after}, says, proof
    )


LOCAL_4 = {"/etc/sysctl.d/local.conf": setting(4)}
SCENARIOS = [
    case("debian-default", {}, "drift", (2, 2)),
    case("upstream-default", UPSTREAM_KERNEL | {PARANOID: "2\n"}, "ok", (2, 2)),
    case("set-by-hand-until-boot", {PARANOID: "1\n"}, "drift", (1, 2), says="after a boot"),
    case("lower-is-left-alone", {PARANOID: "-1\n", "/etc/sysctl.d/60-perf.conf": setting(-1)}, "ok", (-1, -1)),
    case("set-in-run", {PARANOID: "2\n", "/run/sysctl.d/zzz.conf": setting(2)}, "drift", (2, 2), says="after a boot"),
    case("written-but-not-loaded", {"/etc/sysctl.d/60-perf.conf": setting(1)}, "drift", (2, 1)),
    case("restricted-on-purpose", LOCAL_4, "manual", (3, 4), says="local.conf"),
    case("restriction-overruled", LOCAL_4, "drift", (2, 2), says="local.conf", profready_perf_event_paranoid=2),
    case(
        "outranked",
        {"/etc/sysctl.d/zzz.conf": setting(4)},
        "manual",
        (3, 4),
        says="zzz.conf",
        profready_perf_event_paranoid=2,
    ),
    case(
        "masked-restriction",
        {"/usr/lib/sysctl.d/50-hard.conf": setting(4), "/etc/sysctl.d/50-hard.conf": Link("/dev/null")},
        "drift",
        (2, 2),
    ),
    case(
        "boot-and-reload-disagree",
        {"/etc/sysctl.conf": setting(4)},
        "drift",
        (2, 2),
        "note",
        profready_perf_event_paranoid=2,
    ),
    case("system-wide", {}, "drift", (0, 0), says="other users", profready_perf_event_paranoid=0),
    case("odd-files", {"/etc/sysctl.d/a b\n'$(x).conf": b"# caf\xe9\r\n" + setting(2).encode()}, "drift", (2, 2)),
    case("utf-16", {"/etc/sysctl.d/notepad.conf": setting(2).encode("utf-16")}, "drift", (2, 2)),
    case("waived", {}, "skipped", (3, 3), says="exam week", profready_skip={"cpu-sampling": "exam week"}),
    case(
        "waiver-expired",
        {},
        "drift",
        (2, 2),
        says="expired on 2020-01-31",
        profready_skip={"cpu-sampling": {"reason": "exam week", "expires": "2020-01-31"}},
    ),
    case("old-tegra", {}, "note", (3, 3), says="no sysctl helps", build=hosts.pegasus),
    case("orin", {}, "drift", (2, 2), build=hosts.orin),
    case("wsl2-without-systemd", {}, "ok", (2, 2), build=hosts.wsl2),
    case("container", {}, "manual", (3, 3), says="--cap-add", build=hosts.container),
]


@each(SCENARIOS)
def test_scenario(scenario, played):
    verify(scenario, played)


def test_a_new_policy_takes_back_what_the_old_one_wrote(fleet):
    lab = fleet(hosts.workstation("plain"), hosts.workstation("hardened", LOCAL_4))

    def levels(*data):
        lab.profready("apply", "--yes", "--check", "cpu-sampling", *data)
        return [(host.live_paranoid(), host.boot_paranoid()) for host in lab]

    assert levels("--data", "profready_perf_event_paranoid=0") == [(0, 0), (0, 0)]
    assert levels() == [(2, 2), (3, 4)]
    assert levels("--data", "profready_perf_event_paranoid=3") == [(3, 3), (3, 3)]
    assert not lab["plain"].succeeds(f"test -e {OURS}")
