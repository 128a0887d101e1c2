"""On a real kernel: the real nsys is denied and then allowed, and fs.protected_regular really locks users out."""

import json
import re
import subprocess

import pytest
from lab import Link, packages
from lab.cache import call

from profready.resources.scratch import NCU_FOLDER, OLD_NCU_LOCK

pytestmark = pytest.mark.vm

UNUSED = ("libcupti*", "libnvperf*", "*sqlite3*", "python", "CollectX", "plugins")


def nsys_archive():
    """nsys and its importer, without the gigabyte that CPU sampling does not need."""
    home = packages.ncu_folder()
    importer = next(home.glob("host/*/QdstrmImporter"))
    libraries = re.findall(rf"=> {re.escape(str(home))}/(\S+)", call("ldd", importer))
    parts = ["host/target-linux-x64", importer.relative_to(home), *libraries]
    tar = ["tar", "-ch", "--zstd", "-C", home, *(f"--exclude={name}" for name in UNUSED), *parts]
    return subprocess.run(tar, capture_output=True, check=True).stdout


def test_sampling_and_locks_are_denied_until_the_host_is_fixed(guest):
    lab = guest({"/usr/local/bin/nsys": Link(packages.NCU_NSYS)})
    host = lab["guest"]
    host.sh(f"mkdir -p {packages.NCU_HOME}; tar -x --zstd -C {packages.NCU_HOME}", input=nsys_archive())

    def sampling():
        done = lab.profready("verify", "--as", "bob", "--format", "json", "--time-limit", "200", "--timeout", "120")
        assert host.sh("find /tmp -user bob; pgrep -u bob || true") == ""
        return json.loads(done.stdout)["hosts"][0]["results"][0]

    denied = sampling()
    assert (denied["status"], denied["summary"]) == ("failed", "nsys records no CPU sample"), denied
    assert denied["causes"][0]["id"] == "perf-paranoid"

    take_locks = f"umask 0; mkdir -p {NCU_FOLDER}; : >>{OLD_NCU_LOCK}; : >>{NCU_FOLDER}/lock"
    host.sh("sysctl fs.protected_regular=2")
    host.sh(take_locks, "bob")
    assert [host.succeeds(take_locks, user) for user in ("alice", "root")] == [False, False]

    fixed = lab.profready("apply", "--yes", "--check", "cpu-sampling", "--check", "scratch", "--timeout", "120")
    assert fixed.returncode == 0, fixed.stdout
    assert [host.succeeds(take_locks, user) for user in ("alice", "root")] == [True, True]
    allowed = sampling()
    assert allowed["status"] == "passed", allowed
