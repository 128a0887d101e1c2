"""Each check's verdicts, on a ready host's snapshot with one thing changed."""

import pytest
from msgspec.structs import replace
from samples import EXAMPLE

from profready.checks import Job, judge
from profready.model.policy import Policy
from profready.model.records import as_stream, records
from profready.model.snapshot import Snapshot
from profready.model.target import Target
from profready.snapshots import snapshot_file

READY = dict(records(snapshot_file.read(EXAMPLE / "gpu01.snapshot")[1]))
NSYS_HOME = "/opt/nvidia/nsight-systems/2024.5.1"
OPTION = "options nvidia NVreg_RestrictProfilingToAdminUsers"


def file(path, text, mode=644):
    return {path: f"1:{text}", f"node {path}": f"f f {mode} 0 0 {len(text)} 1 r "}


def no_file(path):
    return {path: None, f"node {path}": None}


def output(name, subject, text, status=0):
    return {f"output {name} {subject}": f"{status}\n{text}"}


def hung(section):
    return output("began", section, "") | {f"output ended {section}": None}


def edited(key, old, new):
    assert old in READY[key]
    return {key: READY[key].replace(old, new)}


def findings(changes, target=Target("gpu01"), **policy):  # noqa: B008 # it is frozen
    stream = as_stream((key, value) for key, value in (READY | changes).items() if value is not None)
    report = judge(Job(target, Policy(**policy, stated=frozenset(policy))), Snapshot(stream)).report
    return {finding.check: finding for finding in report.findings}


def problems(changes, **policy):
    return {check: each for check, each in findings(changes, **policy).items() if each.status != "ok"}


CASES = {
    "driver upgraded": (
        edited("/proc/driver/nvidia/version", "560.35.03", "560.28.03"),
        {"driver": "manual"},
        "560.28",
    ),
    "option gone": (no_file("/etc/modprobe.d/profiling.conf"), {"counters": "drift"}, "after the next boot"),
    "option not live": (
        edited("/proc/driver/nvidia/params", "Only: 0", "Only: 1"),
        {"counters": "pending"},
        "reloaded",
    ),
    "closed on purpose": (file("/etc/modprobe.d/zzz.conf", f"{OPTION}=1\n"), {"counters": "manual"}, "on purpose"),
    "bad value": (file("/etc/modprobe.d/zzz.conf", f"{OPTION}=no\n"), {"counters": "manual"}, "kernel rejects"),
    "level raised": (file("/proc/sys/kernel/perf_event_paranoid", "4\n"), {"cpu-sampling": "drift"}, "is 4"),
    "importer broken": (
        output(
            "version", f"{NSYS_HOME}/host-linux-x64/QdstrmImporter", "error while loading shared libraries\nexit 127"
        ),
        {"nsys": "manual"},
        "does not start",
    ),
    "install writable": (
        output("tree", NSYS_HOME, "loose ./lib/x.so"),
        {"nsys": "drift", "sudo-path": "drift"},
        f"{NSYS_HOME}/lib/x.so",
    ),
    "conda hangs": (hung("tree /opt/conda"), {"sudo-path": "unknown"}, "/opt/conda"),
    "login hangs": (output("login", "", "before-login PATH=/bin", 1), {"nsys": "unknown", "ncu": "unknown"}, "hangs"),
    "unneeded place hangs": (hung("place /scratch"), {}, ""),
    "/tmp hangs": (hung("files /tmp") | hung("mount /tmp") | no_file("/tmp/."), {"scratch": "unknown"}, "mount /tmp"),
    "narrow rule": (
        file("/etc/sudoers.d/bob", "bob ALL=(root) /usr/local/lib/profready/*/*\n", 440),
        {"sudo-path": "drift", "sudo-env": "drift"},
        "to bob",
    ),
    "no vulkan driver": (
        edited("output login ", "\nPATH=", "\nVK_ICD_FILENAMES=\nPATH="),
        {"vulkan": "note"},
        "VK_ICD_FILENAMES",
    ),
    "locked out of /tmp": (output("scratch", "", "/tmp/nvidia d 700 1001 2 40 alice"), {"scratch": "drift"}, "locked"),
    "no inodes": (output("tmp-inodes", "", "65536 0"), {"scratch": "manual"}, "/tmp is full"),
    "acl": (output("scratch-modes", "", "drwxrwxrwx+ 2 0 0 40 Jan 4 15:08 /tmp/nvidia"), {"scratch": "note"}, "ACL"),
    "dcgm": (output("holder", "77", "root\nnv-hostengine"), {"contention": "note"}, "DCGM"),
}


def test_the_host_is_ready_as_it_was_saved():
    assert problems({}) == {}


@pytest.mark.parametrize("case", CASES)
def test_one_change_gives_its_verdict_and_no_other(case):
    changes, expected, words = CASES[case]
    found = problems(changes)
    assert {check: finding.status for check, finding in found.items()} == expected
    assert words in " ".join(finding.summary for finding in found.values())


def test_a_stated_policy_closes_the_counters_and_overrules_a_restriction():
    assert problems({}, counters="admin")["counters"].status == "drift"
    restricted = file("/etc/sysctl.d/50.conf", "kernel.perf_event_paranoid=3\n")
    assert problems(restricted)["cpu-sampling"].status == "drift"
    assert problems(restricted, perf_event_paranoid=2) == {}


def test_a_check_is_skipped_on_a_target_that_it_does_not_apply_to():
    assert {each.status for each in findings({}, replace(Target("pc"), system="windows")).values()} == {"skipped"}
