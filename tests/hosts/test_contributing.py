"""A check takes one new file: the one in docs/contributing.md, tried in a copy of the package."""

import re
import shutil
from pathlib import Path

from lab import hosts
from scenarios import differences, state

PROJECT = Path(__file__).parents[2]
LIVE = "/proc/sys/kernel/kptr_restrict"
LIMITS = "/etc/security/limits.d/zz-profready.conf"
WRITES_A_FILE = f"""
from profready.resources.files import File, writes
from profready.checks.shared.check import Check
from profready.model.finding import Finding, Status


def judge(machine):
    steps = machine.steps(File({LIMITS!r}, machine.render("limits.conf")))
    if any(step.changes for step in steps):
        return Finding(Status.DRIFT, "users can lock little memory", steps=steps)
    return Finding(Status.OK, "users can lock memory")


CHECK = Check("memlock", 36, "users can lock memory", "Sample buffers are locked.", writes({LIMITS!r}), judge)
"""


def with_trial_checks(folder):
    """The environment in which `profready` is a copy that has them."""
    package = shutil.copytree(PROJECT / "src/profready", folder / "profready")
    shutil.copytree(PROJECT / "templates", package / "templates")
    page = (PROJECT / "docs/contributing.md").read_text()
    (package / "checks/kernel_symbols.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    (package / "checks/memlock.py").write_text(WRITES_A_FILE)
    (package / "templates/common/limits.conf.j2").write_text("* - memlock unlimited\n")
    return {"PYTHONPATH": str(folder)}


def test_a_new_check_is_audited_fixed_and_undone(fleet, tmp_path):
    lab = fleet(hosts.workstation("desk"))
    host, env = lab["desk"], with_trial_checks(tmp_path)
    original = state(host)

    def run(*arguments, status):
        done = lab.profready(*arguments, "--check", "kernel-symbols", "--check", "memlock", env=env)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    assert re.findall(r"(?m)^drift +([\w-]+):", run("audit", status=1)) == ["kernel-symbols", "memlock"]

    assert "+* - memlock unlimited" in run("apply", "--yes", status=0)
    assert host.sh(f"cat {LIVE} {LIMITS}").splitlines() == ["0", "* - memlock unlimited"]

    without_them = lab.profready("rollback", "--yes")
    assert (without_them.returncode, "memlock: this release" in without_them.stdout) == (2, True), without_them.stdout
    assert lab.profready("rollback", "--yes", "--check=counters").returncode == 0

    run("rollback", "--yes", status=0)
    assert host.sh(f"cat {LIVE}").strip() == "1"
    assert not differences(original, state(host))
