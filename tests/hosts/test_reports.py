"""--save and the standalone probe, on lab hosts; Slurm and ClusterShell are the real ones."""

import base64
import json
import socket
import stat

import pytest
from lab import PASSWORD, Host, hosts, packages
from samples import copy, hosts_of, run

SECRETS = {
    "/etc/sysctl.d/90-net.conf": "net.ipv6.conf.default.stable_secret = 2001:db8::5ec2e7\n",
    "/etc/modprobe.d/storage.conf": 'options storage user=lab password="5ec2e7"\n',
    "/etc/sudoers.d/backup": "bob ALL=/usr/bin/mysqldump --password=5ec2e7, /usr/bin/id\n",
    "/etc/profile.d/site.sh": "export MODEL_DIR=/srv/models HF_TOKEN=5ec2e7\n",
    "/proc/cmdline": "ro iscsi_password=5ec2e7\n",
}
SECRETS_AT_RUN_TIME = """
echo 'club:$6$salt$5ec2e7:2000:bob' >>/etc/group
sh -c 'sleep infinity; :' --api-key 5ec2e7 3</dev/nvidia0 &
"""


@pytest.fixture(scope="module")
def lab(module_fleet):
    lab = module_fleet(
        hosts.workstation("fresh", SECRETS, SECRETS_AT_RUN_TIME, ssh_user="carol", _sudo_password=PASSWORD),
        hosts.busy("fixed", profready_skip={"vulkan": {"reason": "no display", "expires": "2999-01-01"}}),
        hosts.orin("../orin 1"),
        Host("down"),
    )
    assert lab.profready("apply", "--yes", "--limit", "fixed").returncode == 1
    lab["down"].stop()
    return lab


def probe_script(lab, *options):
    made = lab.local("profready", "probe-script", *options)
    assert made.returncode == 0, made.stderr
    return made.stdout


def fetch(host, remote, local):
    local.write_bytes(base64.b64decode(host.sh(f"base64 {remote}")))
    return local


def verdicts(host):
    return [(each["check"], each["status"], each["summary"], each["changes"]) for each in host["findings"]]


def test_saved_snapshots_are_private_hold_no_secret_and_give_the_same_verdicts(lab, tmp_path):
    folder = tmp_path / "saved"
    live = lab.profready("audit", "--save", folder, "--format", "json")
    replayed = run("audit", "--from", folder, "--format", "json")
    assert live.returncode == replayed.exit_code == 2
    live.stdout = live.stdout.replace(str(lab.inventory_path), "INVENTORY")  # which snapshots do not name
    assert {name: host | {"taken": None} for name, host in hosts_of(replayed).items()} == hosts_of(live)
    assert "cannot connect" in hosts_of(replayed)["down"]["error"]

    files = list(folder.iterdir())
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *files)] == [0o700] + [0o600] * 4
    assert not any(secret in file.read_bytes() for file in files for secret in (b"5ec2e7", PASSWORD.encode()))


def test_the_script_gives_the_audits_verdicts_and_changes_nothing_else(lab, tmp_path):
    host, before = lab["fresh"], lab["fresh"].tree()
    host.sh("sh -s /srv/snapshots", input=probe_script(lab, "--data", "profready_perf_event_paranoid=1"))
    assert {path for path, _ in host.tree().items() ^ before.items()} == {
        "/srv/snapshots",
        "/srv/snapshots/fresh.snapshot",
    }
    assert host.sh("stat -c %a /srv/snapshots /srv/snapshots/*") == "700\n600"
    file = fetch(host, "/srv/snapshots/fresh.snapshot", tmp_path / "fresh.snapshot")
    assert b"5ec2e7" not in file.read_bytes()
    live = lab.profready("audit", "--limit", "fresh", "--data", "profready_perf_event_paranoid=1", "--format", "json")
    replayed = run("audit", "--from", file, "--format", "json")
    assert verdicts(hosts_of(replayed)["fresh"]) == verdicts(hosts_of(live)["fresh"])


def test_a_full_disk_or_a_bad_name_leaves_the_last_snapshot(lab):
    host, script = lab["fixed"], probe_script(lab, "--into", "/mnt")
    host.sh("mount -t tmpfs -o size=16k small /mnt; echo last >/mnt/fixed.snapshot", may_mount=True)
    for arguments, cause in (("", "cannot write /mnt/fixed.snapshot"), ("/mnt ../x", "give a name")):
        done = host.run(f"sh -s {arguments}", input=script)
        assert done.returncode == 2 and cause in done.stderr
        assert host.sh("ls -A /mnt; cat /mnt/*") == "fixed.snapshot\nlast"


def test_an_inventory_brings_the_policy_and_the_expected_hosts(lab, tmp_path):
    folder, inventory = tmp_path / "saved", tmp_path / "site.py"
    for name in ("plain", "strict", "elsewhere", "stranger"):
        copy(folder, name=name)
    data = {"strict": {"profready_perf_event_paranoid": 1}, "elsewhere": {"profready_search_paths": ["/apps"]}}
    inventory.write_text(f"nodes = {['plain.example.org', 'silent', *data.items()]}")
    done = lab.local("profready", "audit", inventory, "--from", folder, "--format", "json")
    assert {name: (host["exit"], host["error"]) for name, host in hosts_of(done).items()} == {
        "plain.example.org": (0, None),
        "strict": (1, None),
        "silent": (2, "there is no snapshot of it"),
        "elsewhere": (2, "the snapshot was not taken with the inventory's profready_search_paths; take it again"),
    }
    assert [remark["hosts"] for remark in json.loads(done.stdout)["remarks"]] == [["stranger"]]


@pytest.fixture(scope="module")
def cluster(module_fleet):
    slurm = packages.slurm()
    lab = module_fleet(
        Host("head", slurm), hosts.workstation("gpu1", slurm), hosts.workstation("gpu2", slurm, admin_only=0)
    )
    addresses = "127.0.0.1 localhost\n" + "".join(f"{host.address} {host.name}\n" for host in lab)
    script = probe_script(lab, "--into", "/var/spool/profready")
    for host in lab:
        host.write({"/etc/hosts": addresses, "/usr/local/sbin/profready-probe": script})
    return lab


def assert_matches_an_audit(cluster, folder):
    live = hosts_of(cluster.profready("audit", "--limit", "gpu*", "--format", "json"))
    replayed = hosts_of(run("audit", "--from", folder, "--format", "json"))
    assert {name: verdicts(host) for name, host in replayed.items()} == {n: verdicts(h) for n, h in live.items()}
    assert verdicts(live["gpu1"]) != verdicts(live["gpu2"])


def test_slurm_runs_it_as_its_health_check(cluster, tmp_path):
    with socket.create_server((cluster["head"].address, 0)) as free:
        port = free.getsockname()[1]
    settings = f"""ClusterName=lab
        SlurmctldHost=head
        SlurmctldPort={port}
        SlurmdPort={port}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        StateSaveLocation=/var/lib/slurm/slurmctld
        SlurmdSpoolDir=/var/lib/slurm/slurmd
        ProctrackType=proctrack/linuxproc
        HealthCheckProgram=/usr/local/sbin/profready-probe
        HealthCheckInterval=1
        NodeName=gpu[1-2]
        PartitionName=all Nodes=ALL
        """
    munge = "install -d -o munge /run/munge; setpriv --reuid=munge --regid=munge --init-groups munged"
    for host in cluster:
        host.write({"/etc/slurm/slurm.conf": settings, "/etc/slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n"})
        host.sh(f"{munge}; {'slurmctld' if host.name == 'head' else 'slurmd'}")
    for name in ("gpu1", "gpu2"):
        file = f"/var/spool/profready/{name}.snapshot"
        # Twice: slurmd runs it as it starts, and then whenever slurmctld says so.
        appears = f"timeout 60 sh -c 'until [ -e {file} ]; do sleep 0.1; done'"
        cluster[name].sh(f"{appears}; rm {file}; {appears}")
        fetch(cluster[name], file, tmp_path / f"{name}.snapshot")
    cluster["head"].sh("scontrol shutdown")
    assert_matches_an_audit(cluster, tmp_path)


def test_clustershell_runs_it_and_gathers_the_snapshots(cluster, tmp_path):
    head = cluster["head"]
    ssh = {
        "config": f"User ops\nPort {cluster.port}\nCheckHostIP no\nHostKeyAlias lab\n",
        "id_ed25519": cluster.key.read_text(),
    }
    ssh["known_hosts"] = "lab " + cluster.known_hosts.read_text().splitlines()[0].partition(" ")[2]
    head.write({f"/root/.ssh/{name}": text for name, text in ssh.items()})
    head.sh("chmod 600 /root/.ssh/*; mkdir /srv/gathered")
    head.sh(
        "clush -S -w 'gpu[1-2]' 'sudo sh -s node.snapshot && sudo chown $USER node.snapshot'"
        " </usr/local/sbin/profready-probe; clush -w 'gpu[1-2]' --rcopy node.snapshot --dest /srv/gathered"
    )
    for name in head.sh("ls /srv/gathered").split():
        fetch(head, f"/srv/gathered/{name}", tmp_path / name)
    assert_matches_an_audit(cluster, tmp_path)
