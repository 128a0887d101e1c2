"""profready in someone's own deploy: the fact, the result, and pyinfra's global arguments."""

import json
import re

import pytest
from lab import PASSWORD, Host, hosts
from lab.standins import script
from scenarios import state

IMPORTS = """import json, sys
from pyinfra import host
from pyinfra.operations import files, python
from profready.deploys import audit, profiling
from profready.facts import Readiness
"""


def deploy(lab, text, *arguments, **options):
    (lab.folder / "site.py").write_text(IMPORTS + text)
    return lab.pyinfra(lab.folder / "site.py", *arguments, **options)


def test_the_fact_has_the_json_reports_findings_and_shows_no_password(fleet):
    spy = {"/usr/local/bin/sudo": script('echo "$@" $(env) >>/dev/shm/seen; exec /usr/bin/sudo "$@"')}
    lab = fleet(hosts.workstation("gpu", spy, ssh_user="carol", _sudo=True, _sudo_password=PASSWORD))
    findings = json.loads(deploy(lab, "print(json.dumps(host.get_fact(Readiness)))").stdout)
    reported = lab.audit()["gpu"]
    assert {check: each | {"evidence": []} for check, each in reported.items()} == findings
    later = deploy(lab, "def show(): print(len(host.get_fact(Readiness)))\npython.call(function=show)", "-vvv")
    assert (int(later.stdout), "PYINFRA_SUDO_PASSWORD" in later.stderr) == (len(reported), False)
    assert "ecret" not in lab["gpu"].sh("cat /dev/shm/seen")


def test_the_fact_is_fresh_after_a_fix_and_says_why_it_is_unknown(fleet):
    lab = fleet(hosts.workstation("gpu"), Host("no-sudo", ssh_user="bob"))
    show = "def show(): print(host.name, *map(host.get_fact(Readiness)['nsys'].get, ['status', 'summary']))\n"
    printed = deploy(lab, f"{show}profiling(_ignore_errors=True)\npython.call(function=show)").stdout
    assert "gpu ok nsys" in printed and "no-sudo unknown sudo wants a password" in printed


@pytest.mark.parametrize("options", [{}, {"input": "\n"}], ids=["-y", "asked"])
def test_the_result_tells_whether_anything_changed(fleet, options):
    lab = fleet(hosts.workstation("gpu"))
    text = "result = profiling(checks=['cpu-sampling'], timeout=60)\nfiles.file('/tmp/changed', _if=result.did_change)"
    for changes in (True, False):
        done = deploy(lab, text, **options)
        assert lab["gpu"].succeeds("rm /tmp/changed") == changes, done.stderr
    assert (lab["gpu"].live_paranoid(), lab["gpu"].boot_option()) == (2, None)


def test_a_run_with_nothing_to_do_takes_a_line(fleet):
    lab = fleet(hosts.r610("gpu"))
    lab.profready("apply", "--yes")
    operations = lab.pyinfra("deploys/profiling.py").stderr.partition("Starting operation")[2]
    assert re.findall(r"\[gpu\] +(.*)", operations) == ["No changes"]


def test_global_arguments_are_honoured_or_refused(fleet):
    lab = fleet(hosts.workstation("gpu"))
    original = state(lab["gpu"])
    for call, cause in {
        "profiling(_sudo=False)": "_sudo=False forbids sudo",
        "profiling(_sudo_user='bob')": "not with _sudo_user",
        "profiling(_doas=True)": "not with _doas",
        "profiling(_chdir='/tmp')": "does not take _chdir",
        "audit(_if=lambda: False)": "does not take _if",
        "profiling(checks=['nsight'])": "there is no check nsight",
        "profiling(timeout=0)": "profready_timeout is 0",
    }.items():
        done = deploy(lab, call)
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr, done.stderr
    assert deploy(lab, "profiling(_if=lambda: False)").returncode == 0
    assert state(lab["gpu"]) == original

    lab["gpu"].write({"/usr/sbin/sync": script('echo "$http_proxy" >/dev/shm/proxy')})
    assert deploy(lab, "profiling(_sudo=False, _env={'http_proxy': 'a $b'})", "--user=root").returncode == 0
    assert (lab["gpu"].boot_option(), lab["gpu"].sh("cat /dev/shm/proxy")) == (0, "a $b")
