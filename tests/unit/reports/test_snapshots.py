"""Snapshot files, `audit --from` and `diff`, with no host."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import EXAMPLE, FROZEN, copy, hosts_of, run

from profready.model.snapshot import BadSnapshot, Snapshot
from profready.snapshots import format_1, offline, snapshot_file
from profready.snapshots.snapshot_file import Header

DAY = 24 * 3600
WHOLE = (EXAMPLE / "gpu01.snapshot").read_bytes()
NAMES = st.binary(min_size=1, max_size=300).map(os.fsdecode) | st.sampled_from([".", "..", "../x", "-rf", "@ssh/a"])


def run_apart(*arguments, first="pass"):
    start = f"{first}; from profready.cli import main; main()"
    return subprocess.run([sys.executable, "-c", start, *arguments], capture_output=True, text=True)


def audited(folder, *options):
    return hosts_of(run("audit", "--from", folder, "--format", "json", *options))


def errors(folder, *options):
    return {name: host["error"] for name, host in audited(folder, *options).items()}


def test_a_format_1_snapshot_always_opens():
    """Never make this file again: it stands for those that users have kept."""
    host = audited(FROZEN)["gpu03"]
    assert (host["error"], host["groups"], host["facts"]["driver"]) == (None, ["cluster"], "560.35.03")
    sampling = next(finding for finding in host["findings"] if finding["check"] == "cpu-sampling")
    assert (sampling["status"], sampling["source"]) == ("manual", "/etc/sysctl.d/zzz-hardening.conf")
    # It tells nothing of a real login, of whether the importer starts, or of whether sudo is installed.
    unknown = {finding["check"] for finding in host["findings"] if finding["status"] == "unknown"}
    assert unknown == {"nsys", "ncu", "sudo-path", "sudo-env"}


@given(st.integers(0, 30000), st.binary(max_size=8))
def test_a_damaged_format_1_snapshot_is_refused_or_read(place, junk):
    stream = FROZEN.read_bytes().split(b"\n", 2)[2]
    with suppress(BadSnapshot):
        assert Snapshot(format_1.upgraded(stream[:place] + junk + stream[place + 1 :])).paths()


@given(st.sets(NAMES, min_size=1, max_size=4), st.binary())
def test_any_names_get_files_of_their_own(tmp_path_factory, names, stream):
    folder = tmp_path_factory.mktemp("names")
    for name in names:
        snapshot_file.save(folder, Header(name, 1), stream)
    entries = offline.index(folder)
    assert {name: snapshot_file.read(entry.path)[1] for name, entry in entries.items()} == dict.fromkeys(names, stream)


@given(st.integers(0, 300) | st.integers(1, 300).map(lambda lost: len(WHOLE) - lost) | st.integers(0, len(WHOLE) - 1))
def test_no_part_of_a_snapshot_passes_for_a_whole(tmp_path_factory, kept):
    (path := tmp_path_factory.getbasetemp() / "part").write_bytes(WHOLE[:kept])
    with pytest.raises(BadSnapshot, match="cut short"):
        snapshot_file.read(path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(WHOLE[:9000]), "cut short"),
        (lambda path: path.write_bytes(b"\x89PNG\r\n"), "not a profready snapshot"),
        (lambda path: path.write_bytes(WHOLE.replace(b"\n", b"\r\n")), "copied as text"),
        (lambda path: path.write_bytes(WHOLE.replace(b"snapshot 2", b"snapshot 3")), "format 3; upgrade"),
        (lambda path: path.write_bytes(b"profready snapshot 1\n" + b"[" * 99999 + b"\n"), "header is damaged"),
        (lambda path: path.write_bytes(WHOLE.replace(b"f f 644", b"f 644")), "evidence is damaged"),
        (lambda path: path.write_bytes(WHOLE.replace(b"profready_perf", b"profready_per")), "unknown key"),
        (lambda path: path.touch() or os.truncate(path, 1 << 32), "too large"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to("nowhere"), "No such file"),
    ],
)
def test_a_bad_file_is_that_hosts_error(tmp_path, damage, cause):
    copy(tmp_path, "gpu02")
    damage(tmp_path / "gpu01.snapshot")
    (tmp_path / "notes.txt").write_text("not about any host")
    found = errors(tmp_path)
    assert cause in found.pop("gpu01")
    assert found == {"gpu02": None}


def test_a_renamed_file_counts_and_two_of_one_host_are_an_error(tmp_path):
    copy(tmp_path).rename(tmp_path / "from-the-ticket")
    assert errors(tmp_path) == {"gpu01": None}
    copy(tmp_path)
    assert "both from-the-ticket and gpu01.snapshot" in errors(tmp_path)["gpu01"]


def test_an_empty_folder_is_trouble(tmp_path):
    for command in (("audit", "--from", tmp_path), ("diff", EXAMPLE, tmp_path)):
        result = run(*command)
        assert result.exit_code == 2 and "holds no snapshots" in result.stderr


@pytest.mark.parametrize(
    ("by_node", "days", "options", "bad"),
    [
        (False, (400, 400), (), []),
        (False, (400, 402), (), ["b"]),
        (False, (400, 400), ("--max-age", "7d"), ["a", "b"]),
        (True, (0, 2), (), ["b"]),
        (True, (2, 2), (), ["a", "b"]),
        (True, (0, -30), (), ["b"]),
        (True, (2, 400), ("--max-age", "never"), []),
    ],
)
def test_which_snapshots_are_stale(tmp_path, by_node, days, options, bad):
    for name, age in zip("ab", days, strict=True):
        copy(tmp_path, name=name, time=int(time.time()) - age * DAY, by_node=by_node)
    assert [name for name, error in errors(tmp_path, *options).items() if error] == bad


def test_a_host_is_matched_with_or_without_its_domain_but_never_by_guess():
    expected, found = ["a.lab", "b", "c.x", "c.y", "10.0.0.1", "d.x"], ["a", "b.lab", "c", "10.0.0.2", "d.y"]
    assert offline.matched(expected, found) == {"a.lab": "a", "b": "b.lab"}


def test_limit_and_check_choose_among_snapshots():
    options = "--limit", "boards", "--limit", "desk*,gpu[09-10]", "--check", "driver", "--format", "json"
    hosts = hosts_of(run_apart("audit", "--from", EXAMPLE, *options))
    assert list(hosts) == ["desk1", "desk2", "gpu09", "gpu10", "orin1", "pegasus1"]
    assert {finding["check"] for host in hosts.values() for finding in host["findings"]} == {"driver"}


def test_a_check_that_was_not_probed_is_not_judged(tmp_path):
    copy(tmp_path, checks=("ncu",))
    assert [finding["check"] for finding in audited(tmp_path)["gpu01"]["findings"]] == ["ncu"]
    assert errors(tmp_path, "--check", "driver") == {"gpu01": "the snapshot was taken without driver"}


def test_an_expired_waiver_counts_again(tmp_path):
    copy(tmp_path, "gpu09", policy={"profready_skip": {"cpu-sampling": {"reason": "tests", "expires": "2020-01-31"}}})
    result = run("audit", "--from", tmp_path)
    assert result.exit_code == 1 and "expired on 2020-01-31: tests" in result.stdout


def test_a_snapshot_cannot_make_the_controller_run_templates(tmp_path):
    (tmp_path / "modprobe.conf.j2").write_text(f"{{{{ cycler.__init__.__globals__.os.mkdir('{tmp_path}/ran') }}}}")
    copy(tmp_path, "gpu05", policy={"profready_templates": str(tmp_path)})
    assert "judged without profready_templates" in run("audit", "--from", tmp_path).stdout
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("command", [("audit", "--from", EXAMPLE), ("diff", EXAMPLE, EXAMPLE)])
def test_offline_commands_load_no_ssh_and_no_other_renderer(command):
    done = run_apart(*command, first="import atexit, sys; atexit.register(lambda: print(*sys.modules))")
    loaded = set(done.stdout.split())
    assert "profready.snapshots.offline" in loaded
    assert not loaded & {"pyinfra", "paramiko", "gevent", "profready.reports.html", "profready.reports.junit"}


def test_diff_ignores_times(tmp_path):
    copy(tmp_path / "old")
    stamp = re.search(rb"node /etc/sysctl.d/zz[^\0]*\0(\S+ ){6}(\S+)", WHOLE)[2]
    copy(tmp_path / "new", "gpu01", (stamp, b"1.0"), time=int(time.time()))
    assert run("diff", tmp_path / "old", tmp_path / "new").exit_code == 0


def test_diff_tells_verdicts_files_facts_and_hosts(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for name in ("a1", "a2", "b", "c", "gone", "same"):
        copy(old, name=name)
    for name, host in {
        "a1": "gpu03",
        "a2": "gpu03",
        "b": "gpu05",
        "c": "gpu08",
        "new": "gpu01",
        "same": "gpu02",
    }.items():
        copy(new, host, name=name)
    result = run("diff", old, new)
    assert result.exit_code == 1
    assert [line for line in result.stdout.splitlines() if line[:1].strip()] == [
        "a[1-2]: cpu-sampling ok -> manual, /etc/sysctl.d/zzz-hardening.conf appeared",
        "b: counters ok -> drift, /etc/modprobe.d/profiling.conf went",
        "c: driver 560.35.03 -> 560.28.03",
        "gone: only in OLD",
        "new: only in NEW",
        "7 hosts: 4 changed, 1 came, 1 went and 1 the same.",
    ]
    hosts = hosts_of(run("diff", old, new, "--format", "json"))
    assert hosts["b"]["verdicts"][0]["files"] == [{"path": "/etc/modprobe.d/profiling.conf", "change": "went"}]
    assert hosts["c"]["facts"] == {"driver": {"old": "560.35.03", "new": "560.28.03"}}


def test_diff_names_a_file_that_was_edited(tmp_path):
    copy(tmp_path / "old")
    copy(tmp_path / "new", "gpu01", (b"AdminUsers=0", b"AdminUsers=1"))
    assert "/etc/modprobe.d/profiling.conf changed" in run("diff", tmp_path / "old", tmp_path / "new").stdout


@pytest.mark.parametrize(
    ("header", "cause"), [({"error": "cannot connect"}, "in NEW, cannot connect"), ({"checks": ("ncu",)}, "--check")]
)
def test_what_cannot_be_compared_is_trouble(tmp_path, header, cause):
    result = run("diff", copy(tmp_path / "old"), copy(tmp_path / "new", **header), "--format", "json")
    assert result.exit_code == 2 and cause in json.loads(result.stdout)["hosts"][0]["error"]


def test_diff_tells_when_it_was_the_policy_that_changed(tmp_path):
    result = run("diff", copy(tmp_path / "old"), copy(tmp_path / "new", policy={"profready_counters": "admin"}))
    assert "gpu01: counters ok -> " in result.stdout
    assert "gpu01: profready_counters changed in the policy" in result.stdout


def test_a_secret_in_a_comment_is_not_saved(tmp_path):
    snapshot_file.save(tmp_path, Header("a", 1), b"/etc/sudoers\x001:# the BMC's password is hunter2\nbob ALL=ALL\n\0")
    saved = (tmp_path / "a.snapshot").read_bytes()
    assert b"hunter2" not in saved and b"\nbob ALL=ALL\n" in saved
