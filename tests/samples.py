"""Reports and snapshots for tests that need no host."""

import json
import random

from click.testing import CliRunner
from lab.controller import PROJECT
from msgspec.structs import replace

from profready.checks import CHECKS
from profready.cli import main
from profready.model.finding import Finding, HostReport, Outcome, Status
from profready.snapshots import snapshot_file

EXAMPLE = PROJECT / "examples/fleet"
FROZEN = PROJECT / "tests/fixtures/format-1.snapshot"
HOSTILE = "</script><img src=x onerror=window.hacked=1>]]>&amp;\"'\\{{7*7}}\n\x00\x1b[2J\u202e\udcff\ufffe"


def run(*arguments, input=None):
    """profready, in this process: not for commands that load pyinfra."""
    return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False, prog_name="profready")


def hosts_of(result):
    return {host["name"]: host for host in json.loads(result.stdout)["hosts"]}


def copy(folder, host="gpu01", *edits, **header):
    """An example host's snapshot, saved with another header and with (old, new) bytes replaced."""
    old_header, stream = snapshot_file.read(snapshot_file.path_for(EXAMPLE, host))
    for old, new in edits:
        assert old in stream
        stream = stream.replace(old, new)
    folder.mkdir(exist_ok=True)
    snapshot_file.save(folder, replace(old_header, **header), stream)
    return snapshot_file.path_for(folder, header.get("name", host))


def hostile_fleet():
    text = HOSTILE
    findings = tuple(
        Finding(status, text, text, text, text, remark=text, check=check, since=1e18)
        for status, check in zip(Status, CHECKS, strict=False)
    )
    return [
        HostReport(text, None, findings, {"driver": text}, (text,), (Outcome("counters", False, text),)),
        HostReport(f"down{text}", text),
        *(HostReport(f"gpu{n}", None, findings[-2:], {"driver": "550.54"}, (text,)) for n in range(4)),
    ]


def varied_fleet(size):
    """One host in three has something wrong, for any of hundreds of reasons."""
    chance = random.Random(size)

    def finding(check):
        if chance.random() > 0.04:
            return Finding(Status.OK, "as it should be", check=check)
        status, kind = chance.choice([Status.DRIFT, Status.MANUAL, Status.PENDING]), chance.randrange(20)
        return Finding(status, f"it is wrong in way {kind}", f"/etc/{kind}.conf", "Put it right.", check=check)

    return [
        HostReport(f"gpu{n:04}", f"cannot connect to 192.0.2.{n % 251}")
        if n % 40 == 7
        else HostReport(f"gpu{n:04}", None, tuple(map(finding, CHECKS)), {"driver": "550.54"}, (f"rack{n // 50}",))
        for n in range(size)
    ]
