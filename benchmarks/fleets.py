"""profready beside its peers, on identical fresh fleets. Each time is that of a whole process."""

import contextlib
import socket
import statistics
import subprocess
import sys
from pathlib import Path

from contenders import bare_ssh, mitogen, our_deploy, profready, stock_pyinfra
from lab import Fleet, hosts
from timing import measure, ratio

ROUND_TRIP = 0.05


def workstations(count):
    return Fleet(hosts.workstation(f"gpu{number:04}", profready_lavapipe="hide") for number in range(count))


@contextlib.contextmanager
def slow_network(lab):
    with socket.create_server(("127.0.0.1", 0)) as reservation:
        port = reservation.getsockname()[1]
        relay = [sys.executable, Path(__file__).with_name("delay.py"), ROUND_TRIP, lab.port, port]
        words = [*map(str, relay), *(host.address for host in lab)]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            lab.known_hosts.write_text(lab.known_hosts.read_text().replace(f"]:{lab.port} ", f"]:{port} "))
            for host in lab:
                host.port = port
            lab.inventory()
            yield


def in_turns(runs, repeats):
    """The median seconds of each (lab, command). A machine's speed drifts, so they take turns."""
    turns = [[measure(lab, command, 1).seconds for lab, command in runs] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def first_fix(contender, lab):
    seconds = measure(lab, contender(lab).fix, 1).seconds
    assert all(host.boot_option() == 0 for host in (next(iter(lab)), list(lab)[-1]))
    return seconds


@contextlib.contextmanager
def fixed_by(contender, count, network=contextlib.nullcontext):
    with workstations(count) as lab, network(lab):
        first_fix(contender, lab)
        yield lab


def race(count, repeats, peer, ours, work="audit", network=contextlib.nullcontext):
    """The peer's seconds and ours, each on a fleet that it has fixed."""
    with fixed_by(peer, count, network) as peers, fixed_by(ours, count, network) as own:
        return in_turns([(peers, getattr(peer(peers), work)), (own, getattr(ours(own), work))], repeats)


def beside_bare_ssh(count, repeats):
    with fixed_by(profready, count) as lab:
        ratio(
            f"audit, {count} hosts / bare SSH", *in_turns([(lab, profready(lab).audit), (lab, bare_ssh(lab))], repeats)
        )


def fifty_hosts():
    beside_bare_ssh(50, 3)
    ratio("stock pyinfra / audit, 50 hosts", *race(50, 3, stock_pyinfra, profready))
    ratio("Mitogen / audit, 50 hosts", *race(50, 1, mitogen, profready))
    ratio("stock pyinfra / our deploy, nothing to change, 50 hosts", *race(50, 3, stock_pyinfra, our_deploy, "fix"))


def first_apply():
    times = {stock_pyinfra: [], profready: []}
    for contender in [*times] * 2:
        with workstations(50) as lab:
            times[contender].append(first_fix(contender, lab))
    ratio("stock pyinfra / first apply, 50 hosts", *map(statistics.median, times.values()))


def one_host():
    ratio("stock pyinfra / audit, one host", *race(1, 5, stock_pyinfra, profready))


def slow_links():
    for count in (20, 1):
        times = race(count, 3, stock_pyinfra, profready, network=slow_network)
        ratio(f"stock pyinfra / audit, {count} at a 50 ms round trip", *times)


def controller():
    with workstations(200) as lab:
        stock, ours = (measure(lab, each(lab).audit, 1).processor for each in (stock_pyinfra, profready))
    ratio("the controller's processor time a host, stock pyinfra / audit", stock / 200, ours / 200)


def through_openssh():
    for network, link in ((contextlib.nullcontext, "loopback"), (slow_network, "a 50 ms round trip")):
        with fixed_by(profready, 20, network) as lab:
            by_ssh = lab.folder / "by_ssh.py"
            by_ssh.write_text(lab.inventory_path.read_text().replace("('gpu", "('@openssh/gpu"))
            times = in_turns([(lab, ["profready", "audit", by_ssh]), (lab, profready(lab).audit)], 3)
        ratio(f"audit through OpenSSH / through paramiko, 20 hosts, {link}", *times)


def hashed_known_hosts():
    per_host = {}
    for count in (100, 1000):
        with workstations(count) as lab:
            lab.local("ssh-keygen", "-H", "-f", lab.known_hosts)
            lab.inventory(ssh_strict_host_key_checking="yes")
            run = measure(lab, ["prlimit", "--nofile=1024", *profready(lab).audit], 1)
            per_host[count] = run.seconds / count
    ratio("cost per host at 1,000 hosts / at 100, hashed known_hosts, 1,024 files", per_host[1000], per_host[100])
    print(f"the controller's peak memory at 1,000 hosts: {run.megabytes:.0f} MB")
