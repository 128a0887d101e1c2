"""What brings people here, from the error to its cure. Commands that profready suggests are run as printed."""

import json
import re
import shlex

import installers
from lab import hosts, packages, standins
from lab.reloads import PRETEND, is_open
from samples import run
from scenarios import state

ENV = "/home/alice/miniconda3/envs/train"
NO_PERMISSION = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access NVIDIA GPU"
RELOADABLE = PRETEND, {"/etc/modprobe.d/site.conf": None}
NSYS_2021 = {"driver": "510.108.03", "tools": standins.nsys("2021.5.1") | standins.ncu("2022.1.1")}


def suggested(verb, text):
    """The first such command in the text."""
    found = re.search(rf"`(profready {verb}[^`]*)`|run: (profready {verb}.*)", text)
    assert found, text
    return found[1] or found[2]


def follow(lab, verb, text):
    words = shlex.split(suggested(verb, text))
    assert words[2] == str(lab.inventory_path)
    return lab.local(*words, input="y\n")


def explain(lab, error, *options):
    return lab.local("profready", "explain", "--host", lab.inventory_path, *options, input=error).stdout


def test_sudo_nsys_loses_the_conda_env(fleet):
    desk = fleet(hosts.workstation("desk", *RELOADABLE, hosts.conda_env(), packages.profready(), **NSYS_2021))["desk"]
    desk.sh("ln -s /usr/local/cuda/bin/nsys /usr/bin/nsys")

    def types(command, input=""):
        return desk.run(f"export CONDA_PREFIX={ENV} PATH={ENV}/bin:$PATH; {command} 2>&1", "alice", input=input).stdout

    profile = "sudo nsys profile python -c 'import torch; print(\"trained\")'"
    error = types(profile)
    assert "Program not found: python" in error
    assert "No module named 'torch'" in types(profile.replace("python", "python3"))
    assert "needs nsys 2022.1" in types("profready explain", types("sudo nsys profile --run-as=alice python3"))

    fixed = types(suggested("doctor --fix", types("profready explain", error)), "y\n")
    assert types(profile).strip() == "trained"
    assert "No module named 'torch'" in types("sudo python3 -c 'import torch'")
    types(suggested("activate", fixed), "y\n")
    assert is_open(desk)
    assert types("profready doctor").endswith("Ready.\n")


def test_a_shared_desktop_that_cannot_reboot(fleet):
    lab = fleet(hosts.busy("desktop", *RELOADABLE))
    desktop = lab["desktop"]
    error = desktop.run("sudo ncu true", "alice").stderr
    assert "ncu: command not found" in error

    fixed = follow(lab, "apply", explain(lab, error)).stdout
    desktop.sh("sudo ncu true", "alice")
    assert "train (pid" in follow(lab, "activate", fixed).stdout
    advice = explain(lab, NO_PERMISSION)
    assert "has not been reloaded" in advice
    assert not is_open(desktop)

    desktop.sh("pkill train; while pgrep -r RS train; do sleep 0.01; done; echo 0 >/sys/module/nvidia/refcnt")
    assert follow(lab, "activate", advice).returncode == 0
    assert is_open(desktop)


def test_a_pegasus_gets_the_one_nsys_that_suits_it(fleet, tmp_path):
    lab = fleet(hosts.pegasus("pegasus", tools=standins.nsys("2021.5.1", "target-linux-sbsa-armv8")))
    advice = explain(lab, "SKIPPED: report1.sqlite does not contain CUDA trace data.")
    assert all(words in advice for words in ("nsys 2019.3", "host install", "profready_packages"))
    assert "no sysctl helps" in explain(lab, "Sampling requires root privileges, disabling.")

    sdk = installers.folder(tmp_path, standins.nsys("2019.3.6", "target-linux-tegra-armv8") | standins.nsys("2019.3.6"))
    follow(lab, "apply", lab.profready("audit", "--data", f"profready_packages={sdk}").stdout)
    assert "2019.3" in lab["pegasus"].sh("sudo nsys --version", "alice")


def test_end_of_file_is_lavapipe(fleet):
    lab = fleet(hosts.workstation("gpu", **NSYS_2021))
    gpu, folder = lab["gpu"], "/usr/share/vulkan/icd.d"
    advice = explain(lab, "End of file")
    assert "vulkan-lavapipe (confirmed)" in advice
    control = "Package: mesa-vulkan-drivers\nVersion: 99\nArchitecture: amd64\nMaintainer: -\nDescription: -\n"
    gpu.write({"/srv/mesa/DEBIAN/control": control})
    gpu.sh(f"cp -a --parents {folder} /usr/lib/*/libvulkan_lvp.so /srv/mesa; dpkg-deb -Znone -b /srv/mesa /mesa.deb")
    assert gpu.lavapipe_loads()

    follow(lab, "apply", advice)
    assert not gpu.lavapipe_loads()
    gpu.sh("dpkg -i /mesa.deb")
    assert not gpu.lavapipe_loads()
    gpu.sh(f"test -e {folder}/radeon_icd.x86_64.json")


def test_a_script_given_to_nsys_on_windows():
    pasted = "C:\\work> nsys profile -t nvtx x.py\r\nUnknown executable format\r\nNo NVTX events collected\r\n"
    answer = json.loads(run("explain", "--format=json", input=pasted).stdout)
    assert [command["corrected"] for command in answer["commands"]] == ["nsys profile -t nvtx python.exe x.py"]
    assert answer["causes"][0]["id"] == "script-as-target"


def test_an_admins_day(fleet):
    lab = fleet(hosts.workstation("gpu01", *RELOADABLE), hosts.workstation("gpu02", *RELOADABLE))
    lab.inventory(profready_perf_event_paranoid=2)
    original = state(lab["gpu02"])
    monday, friday = lab.folder / "monday", lab.folder / "friday"

    provisioned = lab.pyinfra("deploys/new_node.py", "--limit", "gpu01")
    assert follow(lab, "activate", provisioned.stderr).returncode == 0
    assert lab.profready("audit", "--limit", "gpu01", "--save", monday).returncode == 0
    assert state(lab["gpu02"]) == original

    lab["gpu01"].write({"/etc/sysctl.d/zzz-hardening.conf": "kernel.perf_event_paranoid = 3\n"})
    lab["gpu01"].sh("touch -d 2024-03-05T12:00Z /etc/sysctl.d/zzz-hardening.conf")
    audit = lab.profready("audit", "--limit", "gpu01", "--save", friday).stdout
    assert "/etc/sysctl.d/zzz-hardening.conf (changed 2024-03-05)" in audit
    assert "gpu01: cpu-sampling ok -> manual" in lab.local("profready", "diff", monday, friday).stdout

    assert lab.profready("rollback", "--yes").returncode == 0
    assert lab["gpu01"].sh("find /etc /usr/local /var/lib -name '*profready*'") == ""


def test_a_suggested_command_goes_no_further_than_the_audit(fleet):
    lab = fleet(hosts.workstation("gpu01"), hosts.workstation("gpu02"))
    original = state(lab["gpu02"])
    narrowly = "--limit=gpu01", "--check=cpu-sampling", "--data=profready_perf_event_paranoid=1", "--user=alice"
    audit = lab.profready("audit", *narrowly, "--data=_sudo_password=hunter2").stdout
    assert "hunter2" not in audit
    assert follow(lab, "apply", audit).stdout.endswith("Ready. Only cpu-sampling was checked.\n")
    assert (lab["gpu01"].live_paranoid(), lab["gpu01"].boot_option()) == (1, None)
    assert state(lab["gpu02"]) == original
