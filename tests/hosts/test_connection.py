"""Hosts that misbehave, sudo passwords, host keys and jump hosts."""

import json
import os
import pty
import socket
import subprocess

import pytest
from lab import PASSWORD, Host, hosts, image, layers
from lab.controller import PROJECT
from lab.parts import Part
from lab.standins import script

OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"


def at_login(commands):
    return {"/home/ops/.bashrc": f"{commands}\n"}


def reports(lab, *arguments):
    done = lab.profready("audit", "--format=json", *arguments)
    assert done.stderr == ""
    return done.returncode, {host["name"]: host for host in json.loads(done.stdout)["hosts"]}


def statuses(report):
    assert report["error"] is None
    return {finding["check"]: finding["status"] for finding in report["findings"]}


def test_each_bad_host_ends_as_its_own_error(fleet):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        lab = fleet(
            hosts.workstation("good"),
            hosts.workstation("chatty", at_login(r"printf 'Welcome \xff\0\n'; echo noise >&2")),
            hosts.workstation("root-without-sudo", "rm /usr/bin/sudo", ssh_user="root"),
            Host("refused"),
            Host("silent", ssh_hostname="127.0.0.1", ssh_port=silent.getsockname()[1]),
            Host("changed-key"),
            Host("no-such-user", ssh_user="nemo"),
            Host("no-such-key", ssh_key="/nonexistent/key"),
            Host("needs-password", ssh_user="carol"),
            Host("no-sudoer", ssh_user="bob"),
            Host("no-sessions", {"/etc/ssh/sshd_config.d/0.conf": "MaxSessions 0\n"}),
            Host("no-sudo", "rm /usr/bin/sudo"),
            Host("wants-a-terminal", {"/etc/sudoers.d/tty": "Defaults requiretty\n"}),
            Host("not-linux", "mount -t tmpfs none /proc/sys"),
            Host("endless", at_login("yes")),
            Host("stuck-login", at_login("sleep 600")),
            Host("cut-mid-run", {"/usr/sbin/find": script("pkill -KILL -u ops")}),
            hosts.workstation("hung-tool", {"/usr/local/bin/ncu": script("sleep 600")}),
            hosts.workstation("hung-mount", {"/usr/sbin/namei": script("sleep 600")}),
        )
        lab["refused"].stop()
        entry = f"[{lab['changed-key'].address}]:{lab.port} "
        lab.known_hosts.write_text(lab.known_hosts.read_text().replace(entry + image.host_key(), entry + OTHER_KEY))
        status, found = reports(lab)

    assert status == 2
    errors = {
        "refused": "cannot connect",
        "silent": "cannot connect",
        "changed-key": "Host key verification failed",
        "no-such-user": "Permission denied",
        "no-such-key": "/nonexistent/key",
        "needs-password": "sudo wants a password",
        "no-sudoer": "may not use it",
        "no-sessions": "connection was lost",
        "no-sudo": "sudo is not installed",
        "wants-a-terminal": "requiretty",
        "not-linux": "not Linux",
        "endless": "more than 16 MB",
        "stuck-login": "no answer",
        "cut-mid-run": "connection was lost",
    }
    assert {name: found[name]["error"] for name, says in errors.items() if says not in str(found[name]["error"])} == {}
    good = statuses(found["good"])
    assert statuses(found["chatty"]) == good
    assert statuses(found["root-without-sudo"]) == good | {"sudo-path": "skipped", "sudo-env": "skipped"}
    hung_tool, hung_mount = statuses(found["hung-tool"]), statuses(found["hung-mount"])
    assert (hung_tool["ncu"], hung_tool["nsys"], hung_tool["counters"]) == ("unknown", "drift", "drift")
    assert (hung_mount["ncu"], hung_mount["nsys"], hung_mount["counters"]) == ("unknown", "unknown", "drift")
    assert not lab["hung-tool"].succeeds("pgrep -f '^sleep 600'")


def test_an_audit_is_one_command_and_an_apply_two(fleet):
    lab = fleet(hosts.workstation("gpu"))
    lab.audit()
    assert lab["gpu"].ssh_commands() == 1
    lab.profready("apply", input="y\n")
    assert lab["gpu"].ssh_commands() == 3
    assert lab["gpu"].boot_option() == 0


SNOOP = "while sleep 0.01; do cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>&1 | grep -aFf /dev/shm/secret || :; done"


@pytest.mark.parametrize("face", ["cli", "pyinfra"])
def test_a_sudo_password_works_and_shows_nowhere(fleet, face):
    watched = {"/dev/shm/secret": PASSWORD, "/usr/sbin/mv": script('sleep 0.03; exec /usr/bin/mv "$@"')}
    lab = fleet(
        hosts.workstation("asks", watched, f"({SNOOP}) >/dev/shm/seen &", ssh_user="carol"),
        hosts.workstation("never-caches", {"/etc/sudoers.d/t": "Defaults timestamp_timeout=0\n"}, ssh_user="carol"),
        hosts.workstation("does-not-ask", _sudo_password="touch /dev/shm/ran"),
    )
    lab.inventory(_sudo_password=PASSWORD)
    done = lab.profready("apply", "--yes") if face == "cli" else lab.pyinfra("deploys/profiling.py", "-vvv")
    assert [host.boot_option() for host in lab] == [0, 0, 0]
    assert PASSWORD not in done.stdout + done.stderr + lab["asks"].sh("cat /dev/shm/seen")
    assert not lab["does-not-ask"].succeeds("test -e /dev/shm/ran")


def test_a_wrong_password_is_not_tried_on_every_host(fleet):
    lab = fleet(*(Host(f"gpu{n}", ssh_user="carol", _sudo_password="wrong") for n in range(5)))
    status, found = reports(lab)
    assert status == 2
    assert sorted("not tried here" in report["error"] for report in found.values()) == [False, False, True, True, True]


@pytest.mark.parametrize("command", ["profready apply {} --yes", "pyinfra {} deploys/profiling.py -y"])
def test_the_password_is_asked_for_once(fleet, command):
    lab = fleet(*(hosts.workstation(f"gpu{n}", ssh_user="carol") for n in range(3)))
    terminal, ours = pty.openpty()
    words = ["setsid", "--ctty", "--wait", *command.format(lab.inventory_path).split()]
    with subprocess.Popen(words, stdin=ours, stdout=ours, stderr=ours, cwd=PROJECT, env=lab.environment):
        os.close(ours)
        screen, answered = b"", 0
        with os.fdopen(terminal, "r+b", buffering=0) as stream, pytest.raises(OSError, match="Input/output"):  # its end
            while True:
                screen += stream.read(4096)
                if screen.count(b"sudo password") > answered:
                    answered += 1
                    stream.write(f"{PASSWORD}\n".encode())
    assert answered == 1, screen
    assert PASSWORD.encode() not in screen
    assert [host.boot_option() for host in lab] == [0, 0, 0]


def test_host_keys_are_verified_however_known_hosts_lists_them(fleet):
    lab = fleet(*map(Host, ("hashed", "hashed-wrong", "wildcard", "below-junk", "unlisted")))
    lab.inventory(ssh_strict_host_key_checking="yes")
    name, key = {host.name: f"[{host.address}]:{lab.port}" for host in lab}, image.host_key()
    lab.known_hosts.write_text(f"{name['hashed']} {key}\n{name['hashed-wrong']} {OTHER_KEY}\n")
    lab.local("ssh-keygen", "-H", "-f", lab.known_hosts)
    with lab.known_hosts.open("a") as file:
        file.write(
            f"{name['wildcard'][:-2]}* {key}\n@cert-authority * {OTHER_KEY}\njunk\nother,{name['below-junk']} {key}\n"
        )
    _, found = reports(lab)
    assert {name for name, report in found.items() if report["error"]} == {"hashed-wrong", "unlisted"}

    lab.known_hosts.write_text(f"@revoked * {key}\n{name['hashed']} {key}\n")
    assert "revoked" in reports(lab, "--limit=hashed")[1]["hashed"]["error"]


def test_a_jump_host_from_ssh_config(fleet):
    lab = fleet(Host("gateway"), hosts.workstation("inner"))
    (lab.folder / ".ssh/config").write_text(
        f"Host inner\n  HostName {lab['inner'].address}\n  ProxyJump gateway\n"
        f"Host gateway\n  HostName {lab['gateway'].address}\n"
        f"Host *\n  User ops\n  Port {lab.port}\n  IdentityFile {lab.key}\n  UserKnownHostsFile {lab.known_hosts}\n"
    )
    done = lab.local("profready", "audit", "inner,", "--format=json")
    assert statuses(json.loads(done.stdout)["hosts"][0])["counters"] == "drift"
    assert lab["gateway"].ssh_logins() == 1


def test_a_new_key_is_remembered_on_a_controller_that_never_used_ssh(fleet):
    lab = fleet(Host("new", ssh_known_hosts_file=""))
    (lab.folder / ".ssh").rmdir()
    assert reports(lab)[1]["new"]["error"] is None
    assert image.host_key() in (lab.folder / ".ssh/known_hosts").read_text()


def other_logins():
    return Part(layers=(layers.installed("logins", "dropbear-bin", "fish", "ksh93u+m", "tcsh", "zsh"),))


@pytest.mark.parametrize(("user", "password"), [("ops", None), ("carol", PASSWORD), ("root", None)])
def test_any_login_shell_leads_to_one_root_shell(fleet, user, password):
    shells = ["dash", "fish", "ksh93", "tcsh", "zsh"]
    as_on_rhel = {"/usr/bin/command": '#!/bin/bash\nbuiltin command "$@"\n'}
    counted = {"/usr/local/bin/sudo": script('echo >>/var/log/sudos; exec /usr/bin/sudo "$@"')}
    logins = {
        shell: f"sed -i '/^{user}:/s/bash$/{shell}/' /etc/passwd; install -m 666 /dev/null /var/log/sudos"
        for shell in shells
    }
    lab = fleet(*(hosts.workstation(shell, other_logins(), as_on_rhel, counted, logins[shell]) for shell in shells))
    lab.inventory(ssh_user=user, _sudo_password=password)
    assert [host.sh(f"getent passwd {user}").rpartition("/")[2] for host in lab] == shells
    lab.profready("apply", "--yes")
    assert [(host.boot_option(), int(host.sh("wc -l </var/log/sudos"))) for host in lab] == [(0, user != "root")] * 5


def test_a_server_that_is_not_openssh(fleet):
    lab = fleet(hosts.workstation("board", other_logins()))
    board = lab["board"]
    board.sh("install -D /etc/ssh/authorized_keys ~/.ssh/authorized_keys && chmod -R go-w ~", "ops")
    with socket.create_server(("127.0.0.1", 0)) as reservation:
        port = reservation.getsockname()[1]
        board.sh(f"mkdir -p /etc/dropbear; dropbear -R -p {board.address}:{port} >/dev/null 2>&1")
        lab.profready("apply", "--yes", f"--port={port}")
    assert (board.boot_option(), board.ssh_logins()) == (0, 0)


def test_the_next_key_or_a_password_follows_a_rejected_key(fleet):
    kinds = ("rsa", "ecdsa", "ed25519")  # in the order that they are tried
    by_password = Host("by-password", ssh_key="", ssh_user="carol", ssh_password=PASSWORD, _sudo_password=PASSWORD)
    lab = fleet(*(Host(kind, ssh_key="") for kind in kinds), by_password)
    for kind in kinds:
        lab.local("ssh-keygen", "-q", "-t", kind, "-N", "", "-f", key := lab.folder / f".ssh/id_{kind}")
        lab[kind].write({"/etc/ssh/authorized_keys": key.with_suffix(".pub").read_text()})
    assert [report["error"] for report in reports(lab)[1].values()] == [None] * 4
