"""A fault at every step of a transaction, two at once, a stale plan, and undo."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lab import hosts
from lab.controller import PROJECT
from lab.machine import PARANOID
from lab.standins import script
from scenarios import differences, state

JOURNAL = "/var/lib/profready"
MODPROBE, SYSCTL = "/etc/modprobe.d/zz-profready.conf", "/etc/sysctl.d/zz-profready.conf"
PROGRAMS = ("sync", "mv", "ln", "mkdir", "chmod", "dpkg-divert", "visudo")
FAULTS = {
    "fails": "echo injected fault >&2; exit 1",
    "connection drops": "pkill -KILL -u ops",
    "shell is killed": "pkill -KILL -f '^(sudo -n )?/bin/sh$'; exit 1",
}
OLD_FILE = {SYSCTL: "# someone's own\n"}


def sabotaged(name, step=0, fault=""):
    """A host where the fault strikes the STEPth program that changes something. /usr/sbin comes first on our PATH."""
    count = 'n=-9; [ -z "$SUDO_USER" ] || { read -r n </dev/shm/count; echo $((n + 1)) >/dev/shm/count; }'
    wrappers = {
        f"/srv/wrappers/{name}": script(
            f'{count}; [ $((n + 1)) != {step} ] || {{ :; {fault}\n}}; exec /usr/bin/{name} "$@"'
        )
        for name in PROGRAMS
    }
    setup = "echo 0 >/dev/shm/count; mv /usr/sbin/visudo /usr/bin; mv /srv/wrappers/* /usr/sbin"
    return hosts.workstation(name, OLD_FILE, wrappers, setup, profready_lavapipe="hide")


def our_places(host):
    """Cheaper than the whole tree, and enough for a fleet of one host per step."""
    places = "/etc/modprobe.d /etc/sysctl.d /etc/sudoers.d /usr/local/bin /usr/local/lib /usr/share/vulkan"
    # sudo-path links a profiler only if sudo does not find it yet, which depends on what a fault let through.
    files = f"find {places} ! -path '*/sudo-last/n*' -printf '\\n%p %y %m %l ' ! -type d -printf %s"
    listing = f"{files}; echo; grep -c lvp_icd /var/lib/dpkg/diversions || :; cat {PARANOID}"
    return set(host.sh(listing).splitlines())


def await_unlocked(host):
    host.sh("flock -w 60 /run/profready.lock true")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_a_fault_at_any_step_leaves_each_check_whole(fleet, fault):
    reference = fleet(sabotaged("sound"))
    original = our_places(reference["sound"])
    before = reference.audit()["sound"]
    reference.profready("apply", "--yes")
    steps = int(reference["sound"].sh("cat /dev/shm/count"))
    fixed, after = our_places(reference["sound"]), reference.audit()["sound"]
    assert steps > 20

    lab = fleet(*(sabotaged(f"step{step}", step, FAULTS[fault]) for step in range(1, steps + 1)))
    done = lab.profready("apply", "--yes", "--format", "json")
    assert done.returncode == 2
    reports = {host["name"]: host for host in json.loads(done.stdout)["hosts"]}
    for host in lab:
        await_unlocked(host)
        assert host.succeeds("sudo -n true", "ops")
        if fault == "connection drops":
            assert "finishes or undoes" in reports[host.name]["error"]
            assert our_places(host) == fixed, host.name
        elif fault == "fails":
            failed = {outcome["check"] for outcome in reports[host.name]["outcomes"] if not outcome["done"]}
            assert len(failed) <= 1
            if reports[host.name]["error"]:
                assert our_places(host) == original, host.name
            for finding in reports[host.name]["findings"]:
                expected = (before if finding["check"] in failed else after)[finding["check"]]
                assert finding["status"] == expected["status"], host.name
            assert not [line for line in our_places(host) if ".profready-" in line], host.name

    undone, finished = list(lab)[::2], list(lab)[1::2]
    assert lab.profready("rollback", "--yes", *(f"--limit={host.name}" for host in undone)).returncode == 0
    assert lab.profready("apply", "--yes", *(f"--limit={host.name}" for host in finished)).returncode == 1  # pending
    for host in finished:
        assert our_places(host) == fixed, host.name
    assert lab.profready("rollback", "--yes").returncode == 0
    for host in lab:
        assert our_places(host) == original, host.name
        assert host.sh(f"cat {SYSCTL}") == OLD_FILE[SYSCTL].strip()


@pytest.mark.parametrize(
    ("trouble", "failing", "says"),
    [
        (
            "mount -t tmpfs -o size=4k full /etc/modprobe.d; head -c 4096 /dev/zero >/etc/modprobe.d/x",
            {"counters"},
            "No space",
        ),
        ("mount --bind -o ro /usr/local /usr/local", {"nsys", "ncu", "sudo-path", "sudo-env"}, "Read-only"),
        (f"mount -o remount,bind,ro {PARANOID}", {"cpu-sampling"}, PARANOID),
        ("ln -sf /usr/bin/false /usr/sbin/visudo", {"sudo-path", "sudo-env"}, "visudo"),
    ],
)
def test_a_failed_fix_leaves_no_trace_and_the_others_are_made(fleet, trouble, failing, says):
    lab = fleet(hosts.workstation("broken", OLD_FILE, trouble), hosts.workstation("control", OLD_FILE, trouble))
    original = {host.name: state(host) for host in lab}
    done = lab.profready("apply", "--yes", "--format=json", "--limit=broken")
    outcomes = json.loads(done.stdout)["hosts"][0]["outcomes"]
    assert done.returncode == 2
    assert {outcome["check"] for outcome in outcomes if not outcome["done"] and says in outcome["detail"]} == failing

    lab.profready("apply", "--yes", "--limit=control", *(f"--check={o['check']}" for o in outcomes if o["done"]))
    broken, control = (differences(original[host.name], state(host)) for host in lab)
    assert broken == control


def test_nothing_changes_where_the_journal_cannot_be_written(fleet):
    lab = fleet(hosts.workstation("gpu", "mount --bind -o ro /var/lib /var/lib"))
    original = state(lab["gpu"])
    done = lab.profready("apply", "--yes")
    assert (done.returncode, "Read-only" in done.stdout) == (2, True)
    assert state(lab["gpu"]) == original


def test_applies_at_once_take_turns(fleet):
    slow_mv = {
        "/usr/sbin/mv": script(
            'mkdir /dev/shm/busy || touch /dev/shm/overlap; sleep 0.02; rmdir /dev/shm/busy; exec /usr/bin/mv "$@"'
        )
    }
    lab = fleet(hosts.workstation("gpu", slow_mv))
    original = state(lab["gpu"])
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: lab.profready("apply", "--yes"), range(3)))
    assert [run.returncode for run in runs] == [1, 1, 1]
    assert sum(run.stdout.count("\nfixed ") for run in runs) == 1
    lab.profready("rollback", "--yes")
    assert differences(original, state(lab["gpu"])) == {}


def start(lab, *command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = ("env", "--default-signal=INT", *command)  # a background job ignores it, as do its children
    return subprocess.Popen(command, cwd=PROJECT, env=lab.environment, text=True, start_new_session=True, **pipes)


def read_until(process, words):
    said = ""
    while not said.endswith(words):
        character = process.stdout.read(1)
        assert character, said
        said += character
    return said


@pytest.mark.parametrize("face", ["cli", "pyinfra"])
def test_a_plan_that_went_stale_while_it_was_read_is_refused(fleet, face):
    lab = fleet(hosts.workstation("edited"), hosts.workstation("calm"))
    command, question, answer = {
        "cli": (("profready", "apply", lab.inventory_path), "[y/N]: ", "y\n"),
        "pyinfra": (("pyinfra", lab.inventory_path, "deploys/profiling.py"), "execute...", "\n\n"),
    }[face]
    with start(lab, *command) as run:
        read_until(run, question)
        lab["edited"].write({"/etc/sysctl.d/local.conf": "kernel.perf_event_paranoid = 4\n"})
        edited = state(lab["edited"])
        said, _ = run.communicate(answer)
    assert run.returncode != 0
    assert "changed after the plan was made" in said
    assert state(lab["edited"]) == edited
    assert lab["calm"].boot_option() == 0


@pytest.mark.parametrize("signal", [2, 9], ids=["ctrl-c", "killed"])
def test_the_host_finishes_when_the_controller_stops(fleet, signal):
    lab = fleet(sabotaged("gpu", 5, "touch /dev/shm/waiting; until [ -e /dev/shm/go ]; do sleep 0.05; done"))
    with start(lab, "profready", "apply", lab.inventory_path, "--yes") as run:
        while not lab["gpu"].succeeds("test -e /dev/shm/waiting"):
            assert run.poll() is None, run.stdout.read()
            time.sleep(0.05)
        run.send_signal(signal)
        said, _ = run.communicate(timeout=30)
    assert run.returncode != 0
    assert signal == 9 or ("interrupted while changing" in said and "Traceback" not in said), said
    lab["gpu"].sh("touch /dev/shm/go")
    await_unlocked(lab["gpu"])
    assert "drift" not in {finding["status"] for finding in lab.audit()["gpu"].values()}


def test_rollback_restores_bytes_modes_owners_and_links(fleet):
    theirs = {MODPROBE: b"# caf\xe9 100% \\n\x00 no newline", "/etc/elsewhere.conf": "# linked\n"}
    lab = fleet(
        hosts.workstation(
            "gpu", theirs, f"chown bob:video {MODPROBE}; chmod 2750 {MODPROBE}; ln -s ../elsewhere.conf {SYSCTL}"
        )
    )
    original = state(lab["gpu"])
    lab.profready("apply", "--yes")
    assert lab["gpu"].sh(f"stat -c %a:%U {JOURNAL}") == "700:root"
    lab.profready("apply", "--yes", "--data", "profready_perf_event_paranoid=0")
    assert lab.profready("rollback", "--yes").returncode == 0
    assert differences(original, state(lab["gpu"])) == {}
    assert "nothing to undo" in lab.profready("rollback", "--yes").stdout


def test_rollback_keeps_and_names_what_someone_edited(fleet):
    lab = fleet(hosts.workstation("gpu"))
    original = state(lab["gpu"])
    lab.profready("apply", "--yes")
    lab["gpu"].sh(f"echo '# mine' >>{MODPROBE}")
    done = lab.profready("rollback", "--yes")
    assert (done.returncode, f"keep {MODPROBE}" in done.stdout) == (1, True)
    assert set(differences(original, state(lab["gpu"]))) == {MODPROBE}


@pytest.mark.parametrize(
    ("journal", "says"), [('{"format": 99}', "upgrade profready"), ('{"format": 1, "ent', "journal")]
)
def test_a_journal_that_cannot_be_read_is_never_overwritten(fleet, journal, says):
    lab = fleet(hosts.workstation("gpu", {f"{JOURNAL}/counters.json": journal}))
    original = state(lab["gpu"])
    for verb in ("apply", "rollback"):
        done = lab.profready(verb, "--yes")
        assert (done.returncode, says in done.stdout) == (2, True)
    assert state(lab["gpu"]) == original


def test_a_journal_of_format_1_is_undone(fleet):
    journal = (Path(__file__).parents[1] / "fixtures/journal-format-1.json").read_text()
    lab = fleet(hosts.workstation("gpu"))
    original = state(lab["gpu"])
    lab["gpu"].write({f"{JOURNAL}/cpu-sampling.json": journal, SYSCTL: "kernel.perf_event_paranoid = 2\n"})
    lab["gpu"].sh(f"echo 2 >{PARANOID}")
    assert lab.profready("rollback", "--yes").returncode == 0
    assert differences(original, state(lab["gpu"])) == {}


@pytest.mark.parametrize(
    "layout",
    [
        "mkdir /srv/etc; for d in modprobe.d sysctl.d; do mv /etc/$d /srv/etc; ln -s /srv/etc/$d /etc; done",
        "rmdir /usr/local/bin; mkfifo /etc/modprobe.d/pipe /etc/sysctl.d/pipe /etc/sudoers.d/pipe.d",
    ],
    ids=["linked-folders", "fifos-and-no-local-bin"],
)
def test_an_odd_layout_is_fixed_and_undone(fleet, layout):
    lab = fleet(hosts.workstation("gpu", layout))
    host = lab["gpu"]
    original = state(host)
    assert lab.profready("apply", "--yes").returncode == 1  # pending
    assert (host.boot_option(), host.boot_paranoid(), host.succeeds("sudo nsys --version", "alice")) == (0, 2, True)
    assert lab.profready("rollback", "--yes").returncode == 0
    assert differences(original, state(host)) == {}
