"""The workload runs under the real loader of each architecture, and NVIDIA's assembler takes its PTX."""

import re
import shutil
import subprocess

import pytest
from lab.cache import need
from lab.controller import PROJECT

from profready.nvidia import workload

RUNNERS = {"x86_64": [], "aarch64": ["qemu-aarch64-static", "-L", "/usr/aarch64-linux-gnu"]}
PTX = re.search(rb"\.version[^\0]*", workload.program("x86_64"))[0].decode()
each_architecture = pytest.mark.parametrize("architecture", workload.ARCHITECTURES)


@pytest.fixture
def run(architecture, libcuda, tmp_path):
    need(*RUNNERS[architecture][:1])
    program = tmp_path / "workload"
    program.write_bytes(workload.program(architecture))
    program.chmod(0o700)
    environment = {"LD_LIBRARY_PATH": libcuda(architecture).parent, "LAUNCH_LOG": tmp_path / "log"}
    command = [*RUNNERS[architecture], program]
    return lambda **more: subprocess.run(command, env=environment | more, capture_output=True, text=True)


@each_architecture
def test_it_launches_the_kernel_and_ends_properly(run, tmp_path):
    done = run()
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "log").read_text() == PTX


@each_architecture
def test_it_stops_at_a_failed_call_and_names_it(run, tmp_path):
    for function in ("cuInit", "cuLaunchKernel", "cuCtxSynchronize"):
        done = run(CUDA_FAILS=function)
        assert (done.returncode, done.stderr) == (1, f"{function} failed with CUDA error 100\n")
    assert not (tmp_path / "log").exists()


def test_the_programs_are_what_their_source_builds(tmp_path):
    subprocess.run(["make", "--silent", "workload", f"INTO={tmp_path}"], cwd=PROJECT, check=True)
    for architecture in workload.ARCHITECTURES:
        assert (tmp_path / f"{architecture}.elf").read_bytes() == workload.program(architecture)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="the CUDA toolkit's ptxas is not installed")
@pytest.mark.parametrize("gpu", ["sm_75", "sm_87", "sm_90"])
def test_ptxas_compiles_the_kernel(gpu, tmp_path):
    (tmp_path / "kernel.ptx").write_text(PTX)
    subprocess.run(
        ["ptxas", "--warning-as-error", f"--gpu-name={gpu}", "kernel.ptx", "-o", "kernel.cubin"],
        cwd=tmp_path,
        check=True,
    )
    assert b".text.profready_verify" in (tmp_path / "kernel.cubin").read_bytes()
