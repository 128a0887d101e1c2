"""Fifty hosts are deployed from a YAML inventory, and three are then broken by hand."""

import json
import re
from xml.etree import ElementTree

import pytest
import yaml
from browser import Page
from lab import hosts
from samples import hosts_of, run

pytestmark = pytest.mark.xdist_group("drift")

OPEN = {"/etc/modprobe.d/site.conf": "options nvidia NVreg_RestrictProfilingToAdminUsers=0\n"}
BREAKAGES = {
    "gpu07": "echo kernel.perf_event_paranoid=3 >/etc/sysctl.d/zzz-local.conf",
    "gpu23": "rm /etc/modprobe.d/site.conf",
    "gpu41": "ln -sf libcuda.so.535.183.01 /usr/lib/x86_64-linux-gnu/libcuda.so.1; "
    "touch /usr/lib/x86_64-linux-gnu/libcuda.so.535.183.01",
}
CAUSES = {
    "gpu07": ("cpu-sampling", "perf_event_paranoid", "/etc/sysctl.d/zzz-local.conf appeared"),
    "gpu23": ("counters", "after the next boot", "/etc/modprobe.d/site.conf went"),
    "gpu41": ("driver", "libraries are 535.183.01", "/usr/lib/x86_64-linux-gnu/libcuda.so.1 changed"),
}


@pytest.fixture(scope="module")
def saved(module_fleet):
    """A folder with the snapshots from `before` and `after`."""
    lab = module_fleet(*(hosts.workstation(f"gpu{n:02}", OPEN, admin_only=0) for n in range(1, 51)))
    access = {
        "ansible_user": "ops",
        "ansible_port": lab.port,
        "ansible_ssh_private_key_file": str(lab.key),
        "ssh_known_hosts_file": str(lab.known_hosts),
        "profready_perf_event_paranoid": 2,
    }
    members = {host.name: {"ansible_host": host.address} for host in lab}
    lab.inventory_path = lab.folder / "hosts.yml"
    lab.inventory_path.write_text(yaml.dump({"gpus": {"hosts": members, "vars": access}}))
    for command in (("apply", "--yes"), ("audit", "--save", lab.folder / "before")):
        done = lab.profready(*command, "--timeout", "120")
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    for name, command in BREAKAGES.items():
        lab[name].sh(command)
    assert lab.profready("audit", "--save", lab.folder / "after", "--timeout", "120").returncode == 1
    return lab.folder


def from_text(file):
    entries = (re.match(r"\w+ +(\S+): (.*)\n +hosts: (.*)", block) for block in file.read_text().split("\n\n")[:-1])
    return [(entry[3], entry[1], entry[2]) for entry in entries]


def from_json(file):
    report = json.loads(file.read_text())
    findings = ((host["name"], finding) for host in report["hosts"] for finding in host["findings"])
    return [(name, f["check"], f["summary"]) for name, f in findings if f["status"] not in ("ok", "skipped")]


def from_junit(file):
    cases = ElementTree.parse(file).iter("testcase")
    return [(c.get("classname"), c.get("name"), c[0].get("message")) for c in cases if len(c) and c[0].tag != "skipped"]


def from_prometheus(file):
    return re.findall(r'finding_info\{host="(.*?)",check="(.*?)",status="\w+",summary="(.*?)"', file.read_text())


def from_html(file):
    with Page(file) as page:
        cells = "document.querySelectorAll('td .mark:not(.ok, .skipped)')"
        return page.js(f"[...{cells}].map(cell => [...cell.ariaLabel.split(/, |: /, 2), cell.title])")


@pytest.mark.parametrize("read", [from_text, from_json, from_junit, from_prometheus, from_html])
def test_each_format_names_exactly_those_three(saved, read, tmp_path):
    format_, file = read.__name__.removeprefix("from_"), tmp_path / "report.html"
    assert run("audit", "--from", saved / "after", "--format", format_, "--output", file).exit_code == 1
    named = sorted(read(file))
    assert [(host, check) for host, check, _ in named] == [(host, cause[0]) for host, cause in CAUSES.items()]
    assert all(CAUSES[host][1] in summary for host, _, summary in named)


def test_diff_names_exactly_those_three_and_their_files(saved):
    result = run("diff", saved / "before", saved / "after")
    assert result.exit_code == 1
    lines = re.findall(r"^(\S+): (\S+) ok -> \w+, (.*)", result.stdout, re.MULTILINE)
    assert lines == [(host, check, file) for host, (check, _, file) in CAUSES.items()]
    assert hosts_of(run("diff", saved / "before", saved / "after", "--format", "json")).keys() == CAUSES.keys()
