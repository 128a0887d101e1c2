"""`profready explain` with real hosts and the real nsys."""

import base64
import json
import re

import pytest
import samples
from lab import hosts, packages, standins

from profready.explain.commands import NEWER_OPTIONS

DENIED = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission"
RUN_AS = "nsys profile --run-as=u ./app"


def answer(*arguments, text=""):
    return json.loads(samples.run("explain", "--format=json", *arguments, input=text).stdout)


def test_each_host_keeps_the_cause_that_it_bears_out(fleet):
    option = {"/etc/modprobe.d/site.conf": "options nvidia NVreg_RestrictProfilingToAdminUsers=0\n"}
    old = standins.nsys("2021.5.1") | standins.ncu("2021.2.2")
    lab = fleet(
        hosts.workstation("fresh", "ln -s /opt/nvidia/nsight-systems/*/target*/nsys /usr/local/bin", tools=old),
        hosts.busy("waiting", option),
        hosts.workstation("open", option, admin_only=0),
        hosts.wsl2("wsl"),
        hosts.container("pod"),
        hosts.orin("orin"),
    )
    done = lab.local("profready", "explain", "--format=json", "--host", lab.inventory(), input=f"{RUN_AS}\n{DENIED}")
    result = json.loads(done.stdout)
    confirmed = {host["name"]: [cause for cause in host["causes"] if cause["check"]] for host in result["hosts"]}
    assert {name: [cause["id"] for cause in causes] for name, causes in confirmed.items()} == {
        "fresh": ["counter-permission"],
        "waiting": ["modprobe-not-applied"],
        "open": [],
        "wsl": ["windows-counter-permission"],
        "pod": ["container-privilege"],
        "orin": ["tegra-root-required"],
    }
    assert re.search(r"not been reloaded; .*train \(pid \d+", confirmed["waiting"][0]["summary"])
    assert result["commands"][0]["corrected"] == "nsys profile ./app"
    assert done.returncode == 0

    lab["open"].stop()
    done = lab.local("profready", "explain", "--host", lab.inventory(), "--limit", "open", input=DENIED)
    assert done.returncode == 2
    assert "Could not audit" in done.stdout
    assert "counter-permission" in done.stdout


@pytest.fixture
def real_nsys(fleet):
    return fleet(hosts.workstation("gpu01", packages.ncu_2026(), packages.nsys_2022()))["gpu01"]


@pytest.mark.parametrize(
    ("nsys", "arguments"),
    [
        (packages.NCU_NSYS, "-t nvtx /tmp/a.py"),
        (packages.NCU_NSYS, '"-t nvtx,cuda" python3 /tmp/a.py'),
        (packages.DEBIAN_NSYS, "-t nvtx --python-sampling=true python3 /tmp/a.py"),
    ],
)
def test_the_real_nsys_refuses_a_command_and_runs_its_correction(real_nsys, nsys, arguments):
    real_nsys.write({"/tmp/a.py": "ran\n", "/usr/local/bin/python3": '#!/bin/sh\ncp "$1" /tmp/proof\n'})
    command = f"{nsys} profile -s none --cpuctxsw=none -o /tmp/r {arguments}"
    refusal = real_nsys.run(f"{command} 2>&1").stdout
    assert not real_nsys.succeeds("test -e /tmp/proof")
    real_nsys.sh(answer(text=f"$ {command}\n{refusal}")["commands"][0]["corrected"])
    assert real_nsys.sh("cat /tmp/proof").strip() == "ran"


def test_the_real_nsys_2022_4_has_just_the_options_that_it_is_said_to(real_nsys):
    usage = real_nsys.run(f"{packages.DEBIAN_NSYS} profile --help 2>&1").stdout
    for option, (last_without, _) in NEWER_OPTIONS.items():
        assert (f"{option}=" in usage) == (last_without < (2022, 4)), option


def test_a_real_export_says_why_it_has_no_kernels(real_nsys, tmp_path):
    real_nsys.sh(f"{packages.NCU_NSYS} profile -t cuda -s none --cpuctxsw=none --export sqlite -o /tmp/r true")
    for suffix in ("sqlite", "nsys-rep"):
        (tmp_path / suffix).write_bytes(base64.b64decode(real_nsys.sh(f"base64 /tmp/r.{suffix}")))
    assert answer(tmp_path / "sqlite")["causes"][0]["line"].startswith("No CUDA events collected")
    assert "nsys export -t sqlite" in samples.run("explain", tmp_path / "nsys-rep").stderr
