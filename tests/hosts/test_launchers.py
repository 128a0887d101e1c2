"""What the caller's job gets under `sudo nsys` and `sudo ncu`, and what root's profiler does not."""

import re
import subprocess

import pytest
from lab import hosts, packages
from lab.standins import nsys, script

from profready.checks.shared.secure_path import CACHE_VARIABLES, PROGRAM_VARIABLES
from profready.checks.shared.templates import render
from profready.nvidia.platform import Platform

pytestmark = pytest.mark.xdist_group("launchers")
NSYS = "/opt/nvidia/nsight-systems/2023.1.2/target-linux-x64/nsys"
CALLERS = "CUDA_VISIBLE_DEVICES=2,3 PYTHONPATH='/a b' HF_HOME=$HOME/hf"
WAITS = script(
    "trap 'echo INT; exit 5' INT; trap 'echo TERM; exit 6' TERM; touch /tmp/up; while :; do sleep 0.05; done"
)


@pytest.fixture(scope="module")
def host(module_fleet):
    tells_its_environment = {NSYS: nsys()[NSYS].replace("\n", '\n[ "$1" != profile ] || env >/tmp/profilers\n', 1)}
    lab = module_fleet(
        hosts.workstation("gpu", tells_its_environment, {"/srv/waits": WAITS, "/srv/a=b": script("env")})
    )
    lab.profready("apply", "--yes")
    return lab["gpu"]


@pytest.mark.parametrize("profiler", ["ncu --set full -f", "nsys profile -t cuda", "nsys profile --"])
def test_the_program_gets_the_callers_variables_and_the_profiler_none(host, profiler):
    for program in ("printenv", "/srv/a=b"):
        printed = host.sh(f"{CALLERS} sudo {profiler} {program}", "alice").split("\n")
        assert {"CUDA_VISIBLE_DEVICES=2,3", "PYTHONPATH=/a b", "HF_HOME=/home/alice/hf"} <= set(printed)
    if profiler.startswith("nsys"):
        assert not re.search("(?m)^(CUDA_VISIBLE|PYTHONPATH|HF_HOME)", host.sh("cat /tmp/profilers"))


def test_no_gpu_stays_no_gpu_and_other_commands_get_nothing(host):
    assert "CUDA_VISIBLE_DEVICES=" in host.sh("CUDA_VISIBLE_DEVICES= sudo ncu printenv", "alice").split("\n")
    assert "CUDA_VISIBLE_DEVICES" not in host.sh(f"{CALLERS} sudo printenv", "alice")


def test_input_and_exit_status_pass_through(host):
    done = host.run("echo typed | sudo nsys profile sh -c 'cat; exit 7'", "alice")
    assert (done.stdout, done.returncode) == ("typed\n", 7)


@pytest.mark.parametrize(("signal", "status"), [("INT", 5), ("TERM", 6)])
def test_a_signal_to_sudo_reaches_the_profiler(host, signal, status):
    host.sh("rm -f /tmp/up")
    send = (
        f"(until [ -e /tmp/up ]; do sleep 0.05; done; sleep 0.2; kill -{signal} $$) & exec sudo nsys profile /srv/waits"
    )
    done = host.run(send, "alice")
    assert (done.stdout, done.returncode) == (f"{signal}\n", status)


def test_new_files_in_the_callers_cache_are_theirs_and_no_others(host):
    host.sh("install -d -o alice /srv/cache; touch -d yesterday /srv/cache/roots; mkdir /srv/not-hers")
    writes = "mkdir $HF_HOME/model; touch $HF_HOME/model/weights $TORCH_HOME/new"
    host.sh(f"HF_HOME=/srv/cache TORCH_HOME=/srv/not-hers sudo ncu sh -c '{writes}'", "alice")
    assert host.sh("find /srv/cache /srv/not-hers -user root | sort").split() == [
        "/srv/cache/roots",
        "/srv/not-hers",
        "/srv/not-hers/new",
    ]


def test_only_the_report_that_was_named_becomes_the_callers(host):
    host.sh("cd /tmp; sudo nsys profile -o a.b%p touch a.b7.nsys-rep aXb7.nsys-rep a.b_of_root.nsys-rep", "alice")
    assert host.sh("find /tmp -name '*.nsys-rep' -user alice") == "/tmp/a.b7.nsys-rep"


@pytest.mark.parametrize(("program", "hint"), [("uv run x.py", "uv run sudo nsys"), ("torchrun x.py", "Activate")])
def test_it_says_why_a_program_is_not_found(host, program, hint):
    assert hint in host.run(f"sudo nsys profile {program}", "alice").stderr


def test_the_real_nsys_runs_the_callers_job_and_its_report_is_theirs(fleet):
    linked = f"ln -s {packages.NCU_NSYS} /usr/local/bin/nsys"
    lab = fleet(hosts.workstation("gpu", packages.ncu_2026(), linked, driver="595.58.03", tools={}))
    lab.profready("apply", "--yes")
    lab["gpu"].sh("touch /home/alice/roots.nsys-rep")
    profile = "sudo nsys profile -s none --cpuctxsw=none"
    printed = lab["gpu"].sh(f"cd; {CALLERS} {profile} -o run%p printenv CUDA_VISIBLE_DEVICES; {profile} true", "alice")
    assert "2,3" in printed.split("\n")
    explicit = f"{profile} -oa.b+c -e CUDA_VISIBLE_DEVICES=5 printenv CUDA_VISIBLE_DEVICES"
    assert "5" in lab["gpu"].sh(f"cd; {CALLERS} {explicit}", "alice").split("\n")
    owners = lab["gpu"].sh("cd /home/alice; stat -c %U report1.nsys-rep run*.nsys-rep a.b+c.* roots.nsys-rep")
    assert owners.split() == ["alice", "alice", "alice", "root"]
    clustered = lab["gpu"].run(f"cd; cp /bin/true gemm; {CALLERS} sudo ncu -fo gemm ./gemm", "alice")
    assert "failed to connect to the CUDA driver" in clustered.stderr, clustered  # so it has started the program


def test_the_launcher_knows_each_switch_of_the_real_ncu():
    usage = subprocess.run([packages.ncu_folder() / "ncu", "--help"], capture_output=True, text=True).stdout
    options = re.findall(r"(?m)^  (?:-\w \[ )?(--[\w-]+)(?: \])?( arg)?", usage)
    text = render("launch.sh", Platform(), None, stand_ins="/", variables=PROGRAM_VARIABLES, caches=CACHE_VARIABLES)
    function = re.search(r"(?ms)^takes_value.*?^}", text)[0]
    ask = f'{function}\ntool=ncu; for option; do takes_value "$option" && echo "$option"; done'
    valued = subprocess.run(["sh", "-c", ask, "sh", *dict(options)], capture_output=True, text=True).stdout.split()
    starts_nothing = re.compile("--(help|version|list-.*|query-metrics)")
    assert len(options) > 50
    assert [
        name for name, value in options if bool(value) != (name in valued) and not starts_nothing.fullmatch(name)
    ] == []
