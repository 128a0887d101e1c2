"""The other commands, each at a usual size and at ten times that."""

import itertools
import shlex
import sys
import time

from fleets import workstations
from lab import Fleet, hosts, packages
from lab.controller import PROJECT
from msgspec.structs import replace
from timing import measure, ratio

from profready.checks import CHECKS
from profready.cli.shared.output import FORMATS
from profready.engine import probe
from profready.model.policy import Policy
from profready.snapshots import snapshot_file

OPEN_20_FILES = "exec " + " ".join(f"{fd}</dev/null" for fd in range(3, 20))


def fastest_on(host, command, user="root"):
    """Timed from outside, less the time that it takes to enter the host."""

    def seconds(line):
        start = time.perf_counter()
        host.run(f"{line} >/dev/null", user)
        return time.perf_counter() - start

    return min(seconds(command) for _ in range(5)) - min(seconds(":") for _ in range(5))


def busy_host():
    script = {"/srv/probe": probe.script(tuple(CHECKS), Policy())}
    with Fleet([hosts.busy("busy", script)]) as lab:
        host = lab["busy"]
        host.sh("bash -c " + shlex.quote(f"{OPEN_20_FILES}; for _ in $(seq 5000); do sleep 600 & done"))
        assert int(host.sh("find /proc/[0-9]*/fd -type l 2>/dev/null | wc -l")) >= 100_000
        find = fastest_on(host, "find /proc/[0-9]*/fd -lname '/dev/nvidia*'")
        ratio("the probe / one find, 5,000 processes with 100,000 open files", fastest_on(host, "sh /srv/probe"), find)


def doctor():
    def drop_ins(count):
        lines = {"modprobe.d": "options m{} x=1", "sysctl.d": "vm.x{} = 1", "sudoers.d": "u{} ALL = /usr/bin/id"}
        return {
            f"/etc/{folder}/site{number}{'.conf' * (folder != 'sudoers.d')}": f"{line.format(number)}\n" * 10
            for folder, line in lines.items()
            for number in range(count)
        }

    with Fleet(hosts.workstation(f"n{count}", packages.profready(), drop_ins(count)) for count in (20, 200)) as lab:
        times = [fastest_on(host, "profready doctor") for host in lab]
    ratio("doctor, 600 drop-ins / 60", times[1], times[0])


def rollback():
    times = []
    for count in (10, 100):
        with workstations(count) as lab:
            lab.profready("apply", "--yes")
            times.append(measure(lab, ["profready", "rollback", lab.inventory_path, "--yes"], 1).seconds)
    ratio("rollback, 100 hosts / 10", times[1], times[0])


def explain():
    line = "[rank3] 2027-01-02 12:00:01 INFO step {} loss=0.4312 lr=3e-4 grad_norm=1.27 tokens/s=18234\n"
    with Fleet([]) as lab:
        runs = {}
        for megabytes in (0, 10, 100):
            log = lab.folder / "log"
            with log.open("w") as file:
                file.writelines(map(line.format, range(megabytes * 10**6 // len(line))))
                file.write("==ERROR== ERR_NVGPUCTRPERM\n")
            runs[megabytes] = measure(lab, ["profready", "explain", log], 3 if megabytes else 15)
        imports = measure(lab, [sys.executable, "-c", "import click, rich"], 15)
    ratio("explain, one line / importing click and rich", runs[0].seconds, imports.seconds)
    ratio(f"explain, 100 MB ({runs[100].megabytes:.0f} MB of memory) / 10 MB", runs[100].seconds, runs[10].seconds)


def snapshots():
    examples = [snapshot_file.read(path) for path in sorted((PROJECT / "examples/fleet").iterdir())]
    with Fleet([]) as lab:
        folders = [lab.folder / str(count) for count in (1000, 10_000)]
        for folder in folders:
            folder.mkdir()
            for number, (header, stream) in enumerate(itertools.islice(itertools.cycle(examples), int(folder.name))):
                name = f"node{number:05}"
                snapshot_file.save(
                    folder, replace(header, name=name), stream.replace(header.name.encode(), name.encode())
                )
        commands = {name: ["audit", "--from", "DIR", "--format", name] for name in FORMATS} | {
            "diff": ["diff", "DIR", "DIR"]
        }
        for name, words in commands.items():
            few, many = (measure(lab, ["profready", *(f if w == "DIR" else w for w in words)], 1) for f in folders)
            ratio(f"{name}, 10,000 snapshots ({many.megabytes:.0f} MB of memory) / 1,000", many.seconds, few.seconds)
