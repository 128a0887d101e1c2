"""The Vagrant fleet, as far as it goes without a hypervisor."""

import json
import shutil
import subprocess

import pytest
from lab import Host, Part, cache
from lab.controller import PROJECT
from lab.standins import script

MACHINES = {"ubuntu": "workstation", "debian": "workstation", "rocky": "workstation", "jetson": "jetson"}


@pytest.fixture
def machines(fleet):
    """Lab hosts that the Vagrantfile's script has provisioned, and a `vagrant` on PATH that lists them."""
    scripts = Part(mounts={"/srv/pretend": PROJECT / "tests/lab/programs"})
    lab = fleet(
        *(Host(name, scripts, f"sh /srv/pretend/pretend-gpu.sh install {gpu}") for name, gpu in MACHINES.items())
    )
    answers = {"--machine-readable": "\n".join(f"0,{name},state,running" for name in MACHINES)} | {
        host.name: f"Host {host.name}\nHostName {host.address}\nPort {host.port}\nUser ops\nIdentityFile {lab.key}"
        for host in lab
    }
    vagrant = lab.folder / "bin/vagrant"
    vagrant.parent.mkdir()
    vagrant.write_text(script("".join(f"[ $2 != {word} ] || echo '{answer}'\n" for word, answer in answers.items())))
    vagrant.chmod(0o755)
    return lab


def test_the_vagrantfile_is_valid(tmp_path):
    cache.need("vagrant")
    shutil.copy(PROJECT / "Vagrantfile", tmp_path)
    (tmp_path / "tests").symlink_to(PROJECT / "tests")
    offline = ["env", f"VAGRANT_HOME={tmp_path / 'home'}", "VAGRANT_CHECKPOINT_DISABLE=1"]
    done = subprocess.run(
        [*offline, "vagrant", "validate", "--ignore-provider"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("inventory", ["@vagrant", "inventories/vagrant.py"])
def test_the_pretend_gpus_drift_and_can_be_fixed(machines, inventory):
    def profready(*arguments):
        return machines.local("profready", *arguments, inventory, env={"PATH": path})

    def counters():
        report = json.loads(profready("audit", "--format", "json").stdout)
        findings = [(host["name"], finding) for host in report["hosts"] for finding in host["findings"]]
        return {name.removeprefix("@vagrant/"): f["status"] for name, f in findings if f["check"] == "counters"}

    path = f"{machines.folder / 'bin'}:{machines.environment['PATH']}"
    assert counters() == {"ubuntu": "drift", "debian": "drift", "rocky": "drift", "jetson": "note"}
    profready("apply", "--yes")
    machines["debian"].sh("pretend-gpu boot workstation")
    assert counters() == {"ubuntu": "pending", "debian": "ok", "rocky": "pending", "jetson": "note"}
