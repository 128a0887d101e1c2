"""Each format, read by what its readers use."""

import json
import os
import stat
import subprocess
import sys
from xml.etree import ElementTree

import click
import jsonschema
import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from lab.cache import need
from lab.controller import PROJECT
from samples import EXAMPLE, HOSTILE, copy, hostile_fleet, hosts_of, run, varied_fleet

from profready.checks import CHECKS
from profready.cli.shared.output import FORMATS
from profready.model.finding import HostReport
from profready.model.text import printable
from profready.reports import json as json_report
from profready.reports import junit, prometheus, text
from profready.reports.audit import audit_of
from profready.reports.invocation import Invocation
from profready.reports.remarks import remarks_on

MONITORING = PROJECT / "examples/monitoring"
SCHEMA = json.loads((PROJECT / "docs/report.schema.json").read_text())


def accepts(*command, **options):
    need(command[0])
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@pytest.mark.parametrize("format_", FORMATS)
def test_every_format_has_the_same_exit_status(format_, tmp_path):
    statuses = []
    for header in ({"host": "gpu01"}, {"host": "gpu05"}, {"host": "gpu02", "error": "cannot connect"}):
        copy(tmp_path, **header)
        statuses.append(run("audit", "--from", tmp_path, "--format", format_).exit_code)
    assert statuses == [0, 1, 2]


@pytest.mark.parametrize("format_", FORMATS)
def test_every_format_has_the_waivers_and_the_remarks(format_):
    report = run("audit", "--from", EXAMPLE, "--format", format_).stdout
    assert "waived: benchmark node" in report
    assert "driver is 560.28.03, where 9 hosts in cluster have 560.35.03" in report
    assert "nsys 2023.2.3 cannot open the reports of nsys 2024.5" in report


def test_the_example_fleet_is_judged_in_full():
    """If a check needs new evidence, make the example again: see examples/README.md."""
    result = run("audit", "--from", EXAMPLE, "--format", "json")
    not_ready = {name for name, host in hosts_of(result).items() if host["exit"]}
    assert (result.exit_code, not_ready) == (1, {"gpu03", "gpu05", "gpu07", "gpu10", "pegasus1"})


def test_json_follows_its_schema_and_the_schema_names_every_key():
    closed = json.loads(json.dumps(SCHEMA).replace('"required":', '"additionalProperties": false, "required":'))
    jsonschema.validate(json.loads(run("audit", "--from", EXAMPLE, "--format", "json").stdout), closed)
    jsonschema.validate(json.loads(json_report.render(audit_of(hostile_fleet(), Invocation()))), closed)


@given(st.binary())
def test_json_is_strict_whatever_bytes_a_host_sent(sent):
    written = json_report.dumps(sent.decode(errors="surrogateescape"))
    assert written.isascii() and written.isprintable()
    assert msgspec.json.decode(written) == sent.decode(errors="backslashreplace")


def test_junit_counts_its_cases_and_keeps_text_as_text():
    root = ElementTree.fromstring(junit.render(audit_of(hostile_fleet(), Invocation())).encode())
    assert [root[0].get(count) for count in ("tests", "failures", "errors", "skipped")] == ["8", "3", "2", "1"]
    assert root.get("errors") == "3"
    assert root[0].get("name") == root.find(".//failure").get("message") == printable(HOSTILE)


def test_promtool_accepts_the_metrics():
    accepts("promtool", "check", "metrics", input=run("audit", "--from", EXAMPLE, "--format", "prometheus").stdout)
    accepts("promtool", "check", "metrics", input=prometheus.render(audit_of(hostile_fleet(), Invocation())))


def test_the_alerts_fire_on_real_metrics(tmp_path):
    for host in ("gpu01", "gpu05", "gpu09"):
        copy(tmp_path, host)
    copy(tmp_path, "gpu02", error="cannot connect")
    lines = run("audit", "--from", tmp_path, "--format", "prometheus").stdout.splitlines()
    samples = dict(line.rsplit(" ", 1) for line in lines if line[0] != "#") | {"profready_run_timestamp_seconds": 0}

    def firing(time, *labels):
        expression = 'count by (alertname, host, check) (ALERTS{alertstate="firing"})'
        return {"expr": expression, "eval_time": time, "exp_samples": [{"labels": each, "value": 1} for each in labels]}

    hosts = (
        '{alertname="ProfreadyHostNotReady", host="gpu05", check="counters"}',
        '{alertname="ProfreadyHostNotChecked", host="gpu02"}',
    )
    test = {
        "interval": "1m",
        "input_series": [{"series": series, "values": f"{value}+0x300"} for series, value in samples.items()],
        "promql_expr_test": [
            firing("1h"),
            firing("2h", *hosts),
            firing("4h", *hosts, '{alertname="ProfreadyAuditStopped"}'),
        ],
    }
    (tmp_path / "test.yml").write_text(yaml.dump({"rule_files": [str(MONITORING / "alerts.yml")], "tests": [test]}))
    accepts("promtool", "test", "rules", tmp_path / "test.yml")


def test_systemd_accepts_the_units(tmp_path):
    for unit in MONITORING.glob("profready-audit.*"):
        (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/local/bin/profready", sys.executable))
    accepts("systemd-analyze", "verify", *tmp_path.iterdir())


def test_hosts_cannot_steer_the_terminal():
    for fleet in (hostile_fleet(), hostile_fleet() * 3 + varied_fleet(1000)):
        report = text.render(audit_of(fleet, Invocation()))
        assert "\x1b[2J" not in report and click.unstyle(report).replace("\n", "").isprintable()


def test_a_thousand_varied_hosts_fit_two_screens():
    audit = audit_of(varied_fleet(1000), Invocation())
    short, full = (click.unstyle(text.render(audit, verbose)) for verbose in (False, True))
    assert sum(len(line) // 120 + 1 for line in short.splitlines()) <= 100 < full.count("\n")
    problems = {(f.status, f.check) for host in audit.hosts for f in host.findings if f.status != "ok"}
    assert all(f"{status:<8} {check} on " in short for status, check in problems)
    assert "not checked on 25 hosts" in short


def fleet_of(*kinds):
    return [
        HostReport(f"{name}{n}", facts=facts, groups=("site", *groups))
        for name, count, facts, *groups in kinds
        for n in range(count)
    ]


@pytest.mark.parametrize(
    ("kinds", "noted"),
    [
        ([("a", 47, {"driver": "550"}), ("b", 3, {"driver": "535"})], [("b0", "b1", "b2")]),
        ([("a", 5, {"driver": "550"}), ("b", 4, {"driver": "535"})], []),
        ([("a", 47, {"driver": "550"}, "new"), ("b", 3, {"driver": "535"}, "old")], []),
        ([("a", 9, {"nsys": "2025.1", "platform": "Ubuntu"}), ("b", 1, {"nsys": "2024.5", "platform": "Jetson"})], []),
        ([("a", 1, {"nsys": "2023.1"}), ("b", 1, {"nsys": "2024.5", "platform": "Jetson"})], [("a0",)]),
        ([("a", 1, {"nsys": "2024.5.1"}, "workstations"), ("b", 2, {"nsys": "2024.10.1"}, "nodes")], [("a0",)]),
        ([("a", 1, {"nsys": "2024.5.1"}, "workstations"), ("b", 2, {"nsys": "2024.5.4"}, "nodes")], []),
    ],
)
def test_remarks_name_only_the_hosts_that_stand_out(kinds, noted):
    assert [remark.hosts for remark in remarks_on(fleet_of(*kinds))] == noted


def test_output_replaces_a_file_whole_and_keeps_its_mode_and_links(tmp_path):
    file, link = tmp_path / "real", tmp_path / "report.json"
    file.write_text("old")
    file.chmod(0o640)
    link.symlink_to(file)
    with file.open() as reader:
        result = run("audit", "--from", EXAMPLE, "--output", link)
        assert reader.read() == "old"
    assert (result.exit_code, result.stdout, json.loads(file.read_text())["format"]) == (1, "", 1)
    assert (stat.S_IMODE(file.stat().st_mode), link.is_symlink(), len(list(tmp_path.iterdir()))) == (0o640, True, 2)


def test_output_goes_into_a_pipe_and_leaves_it_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE, text=True) as reader:
        run("audit", "--from", EXAMPLE, "--output", pipe)
        assert reader.stdout.read().startswith("drift    ")
    assert pipe.is_fifo()


def test_a_bad_output_is_refused_before_any_host_is_visited(tmp_path):
    result = run("audit", "no-such-inventory.py", "--output", tmp_path / "absent/report.html")
    assert result.exit_code == 2 and "absent is not a folder that you can write to" in result.stderr


def test_checks_lists_each_with_its_rationale():
    listing = " ".join(run("checks").stdout.split())
    assert all(f"{check.id} Holds when {check.holds}. Why: {check.rationale}" in listing for check in CHECKS.values())
    assert [row["id"] for row in json.loads(run("checks", "vulkan", "--format", "json").stdout)["checks"]] == ["vulkan"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pro", ["probe-script"]),
        ("audit --check sudo-", ["sudo-path", "sudo-env"]),
        ("apply hosts.py --format j", ["json", "junit"]),
        ("checks cpu", ["cpu-sampling"]),
    ],
)
def test_bash_completes(typed, offered):
    need("bash")
    script = f"""eval "$(_PROFREADY_COMPLETE=bash_source profready)"
        COMP_WORDS=(profready {typed}) COMP_CWORD={len(typed.split())}
        _profready_completion profready; echo "${{COMPREPLY[@]}}" """
    path = f"{sys.prefix}/bin:{os.environ['PATH']}"
    assert subprocess.check_output(["bash", "-c", script], env={"PATH": path}, text=True).split() == offered
