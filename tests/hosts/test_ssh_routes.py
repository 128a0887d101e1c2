"""Where `ssh HOST` works without a prompt, profready works; where ssh refuses, so does profready."""

import json
import subprocess
import time

import pytest
from lab import PASSWORD, Host, hosts, image

OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
pytestmark = pytest.mark.xdist_group("ssh-routes")

# What comes first in ssh_config, what known_hosts holds, and whether ssh connects.
CASES = {
    "plain": ("IdentityFile {key}", "{name} {host_key}", True),
    "strict and unknown": ("IdentityFile {key}\nStrictHostKeyChecking yes", "", False),
    "changed key": ("IdentityFile {key}", "{name} {other_key}", False),
    "revoked": ("IdentityFile {key}", "{name} {host_key}\n@revoked * {host_key}", False),
    "negated pattern": ("IdentityFile {key}\nStrictHostKeyChecking yes", "{name},!*127* {host_key}", False),
    "alias": ("IdentityFile {key}\nHostKeyAlias node\nStrictHostKeyChecking yes", "node {host_key}", True),
    "wrong alias": ("IdentityFile {key}\nHostKeyAlias node", "{name} {host_key}\nnode {other_key}", False),
    "match gives the key": ('Match exec "true"\n IdentityFile {key}', "{name} {host_key}", True),
    "match does not": ('Match exec "false"\n IdentityFile {key}', "{name} {host_key}", False),
    "dead jump host": (
        "IdentityFile {key}\nMatch originalhost gpu\n ProxyJump 127.0.0.1:1",
        "{name} {host_key}",
        False,
    ),
    "proxy with a shell": (
        "IdentityFile {key}\nHost gpu\n ProxyCommand env A=$HOME ssh -F {config} -W %h:%p {address}",
        "{name} {host_key}",
        True,
    ),
    "keys are off": ("IdentityFile {key}\nPubkeyAuthentication no", "{name} {host_key}", False),
    "no common cipher": ("IdentityFile {key}\nCiphers 3des-cbc", "{name} {host_key}", False),
    "key type is off": ("IdentityFile {key}\nPubkeyAcceptedAlgorithms rsa-sha2-512", "{name} {host_key}", False),
}


@pytest.fixture(scope="module")
def lab(module_fleet):
    return module_fleet(hosts.workstation("gpu"), Host("gate"))


def configure(lab, first, known_hosts):
    config, address = lab.folder / ".ssh/config", lab["gpu"].address
    words = {"key": lab.key, "host_key": image.host_key(), "other_key": OTHER_KEY, "name": f"[{address}]:{lab.port}"}
    config.write_text(
        first.format(**words, config=config, address=address)
        + f"\nHost gpu\n HostName {address}\nHost *\n User ops\n Port {lab.port}\n"
    )
    (lab.folder / ".ssh/known_hosts").write_text(known_hosts.format(**words) + "\n")


def error_of(lab, inventory="gpu", **options):
    done = lab.local("profready", "audit", inventory, "--check=driver", "--format=json", **options)
    return json.loads(done.stdout)["hosts"][0]["error"]


@pytest.mark.parametrize("case", CASES)
def test_profready_agrees_with_ssh(lab, case):
    first, known_hosts, connects = CASES[case]
    configure(lab, first, known_hosts)
    assert (lab.local("ssh", "-oBatchMode=yes", "gpu", "true").returncode == 0) == connects
    error = error_of(lab)
    assert error is None if connects else error.startswith("cannot connect")


def test_only_a_plain_host_is_reached_without_ssh(lab):
    (lab.folder / "bin").mkdir(exist_ok=True)
    (lab.folder / "bin/ssh").write_text('#!/bin/sh\n[ "$1" = -G ] || exit 255\nexec /usr/bin/ssh "$@"\n')
    (lab.folder / "bin/ssh").chmod(0o755)
    without_ssh = {"PATH": f"{lab.folder}/bin:{lab.environment['PATH']}"}
    configure(lab, *CASES["plain"][:2])
    lab.local("ssh-keygen", "-H")
    assert error_of(lab, env=without_ssh) is None
    assert error_of(lab, "@openssh/gpu", env=without_ssh).startswith("cannot connect")


def test_a_shared_connection_spares_the_second_factor(lab):
    socket = lab.folder / "master"
    configure(lab, f"ControlPath {socket}", "{name} {host_key}")
    with subprocess.Popen([*lab.ssh_command("gpu"), "-M", "-N", "-S", socket]) as master:
        while not socket.exists() and master.poll() is None:
            time.sleep(0.05)
        logins = lab["gpu"].ssh_logins()
        error = error_of(lab)
        deployed = lab.local("pyinfra", "-y", "@openssh/gpu", "exec", "--", "true")
        is_still_open = master.poll() is None
        master.terminate()
    assert (error, deployed.returncode, lab["gpu"].ssh_logins(), is_still_open) == (None, 0, logins, True)


def test_an_agents_key_and_a_keys_passphrase(lab):
    locked = lab.folder / "locked"
    lab.local("sh", "-c", f"cp {lab.key} {locked}; ssh-keygen -p -N secret -f {locked}")
    configure(lab, "", "{name} {host_key}")
    in_agent = lab.local("ssh-agent", "sh", "-c", f"ssh-add -q {lab.key}; profready audit gpu --check=driver")
    assert in_agent.returncode == 0, in_agent.stdout
    for route in ("gpu", "@openssh/gpu"):
        done = lab.local(
            "profready", "audit", route, "--check=driver", "--key", locked, "--data=ssh_key_password=secret"
        )
        assert done.returncode == 0, done.stdout


def test_a_hosts_password_is_not_given_to_its_jump_host(lab):
    configure(lab, f"Host gpu\n ProxyJump carol@{lab['gate'].address}", "* {host_key}")
    lab.local("profready", "audit", "gpu", "--user=carol", f"--data=ssh_password={PASSWORD}")
    assert "Accepted password" not in lab["gate"].sshd_log()


def test_pyinfra_works_through_openssh_with_one_login(fleet):
    chatty = {"/home/carol/.bashrc": "echo welcome\n"}
    lab = fleet(hosts.workstation("gpu", chatty))
    configure(lab, "IdentityFile {key}\nHostKeyAlias node\nUser carol", "node {host_key}")
    (lab.folder / "up").write_bytes(bytes(range(256)))
    (lab.folder / "site.py").write_text(
        "from pyinfra.operations import files, server\nfrom profready.deploys import profiling\n"
        f"files.put('{lab.folder}/up', '/root/a b', _sudo=True)\n"
        f"files.get('/root/a b', '{lab.folder}/down', _sudo=True)\n"
        "server.shell('cat >/tmp/typed\\necho \\'\\\\\\' >/tmp/slash', _stdin='text')\nprofiling()\n"
    )
    done = lab.local("pyinfra", "-y", "@openssh/gpu", lab.folder / "site.py", f"--data=_sudo_password={PASSWORD}")
    assert done.returncode == 0, done.stderr
    assert (lab.folder / "down").read_bytes() == bytes(range(256))
    assert lab["gpu"].sh("cat /tmp/typed /tmp/slash") == "text\n\\"
    assert (lab["gpu"].boot_option(), lab["gpu"].ssh_logins()) == (0, 1)


def test_both_faces_reach_a_host_through_a_jump_host_with_a_sudo_password(fleet):
    lab = fleet(hosts.workstation("gpu01"), hosts.Host("gate"))
    target, gate = lab["gpu01"], lab["gate"]
    config = f"Host gate\nHostName {gate.address}\nPort {gate.port}\nUser ops\nIdentityFile {lab.key}\n"
    (lab.folder / "config").write_text(f"{config}UserKnownHostsFile {lab.known_hosts}\nBatchMode yes\n")
    arguments = f"-F {lab.folder}/config -o ProxyJump=gate -o UserKnownHostsFile={lab.known_hosts}"
    variables = {
        "ansible_host": target.address,
        "ansible_port": target.port,
        "ansible_user": "carol",
        "ansible_ssh_private_key_file": str(lab.key),
        "ansible_become_password": PASSWORD,
        "ansible_host_key_checking": True,
        "ansible_ssh_common_args": arguments,
        "profready_perf_event_paranoid": 1,
    }
    (source := lab.folder / "hosts.yml").write_text(json.dumps({"all": {"hosts": {"gpu01": variables}}}))

    deployed = lab.local("pyinfra", "-y", f"@ansible/{source}", "deploys/profiling.py", "--limit", "ungrouped")
    assert deployed.returncode == 0, deployed.stderr
    audited = lab.local("profready", "audit", source, "--check", "cpu-sampling")
    assert audited.returncode == 0, audited.stdout + audited.stderr
    assert target.live_paranoid() == 1
    assert gate.ssh_logins() == target.ssh_logins() == 2

    gate.stop()
    cut_off = lab.local("profready", "audit", source)
    assert (cut_off.returncode, cut_off.stderr, target.ssh_logins()) == (2, "", 2)
    assert "Connection refused" in " ".join(cut_off.stdout.split())
