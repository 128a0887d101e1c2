"""Ansible inventories, read by the real ansible-inventory."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from inventory_loading import load, names, refusal, write

from profready.inventories import ansible_programs, ansible_variables, read
from profready.inventories.loading import read_files


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def as_yaml(**variables_by_host):
    return write("hosts.yml", json.dumps({"all": {"hosts": variables_by_host}}))


YAML = "site:\n  children:\n    gpu-nodes:\n      hosts:\n        n[1:2]: {ansible_port: 2222}\n"
INI = "[gpu-nodes]\nn[1:2] ansible_port=2222\n[site:children]\ngpu-nodes\n"
LISTING = {
    "site": {"children": ["gpu-nodes"]},
    "gpu-nodes": {"hosts": ["n1", "n2"], "vars": {"ansible_port": 2222}},
    "_meta": {"hostvars": {}},
}


@pytest.mark.parametrize(
    ("source", "file", "content"),
    [
        ("site/hosts.YML", "hosts.YML", YAML),
        ("site/hosts", "hosts", "\ufeff" + INI.replace("\n", "\r\n")),
        ("site/cloud.py", "cloud.py", f"#!{sys.executable}\nprint({json.dumps(LISTING)!r})"),
        ("site", "hosts.yml", YAML),
    ],
    ids=["yaml", "ini from Windows", "script", "folder"],
)
def test_each_kind_of_inventory_gives_the_same_hosts(source, file, content):
    write(f"site/{file}", content, 0o755 if content.startswith("#!") else 0o644)
    write("site/group_vars/site.yml", "ansible_user: ops\nrack: 1")
    write("site/host_vars/n2.yml", "rack: 2")
    assert {host.name: (sorted(host.groups), host.data) for host in load(source, limit=["site"])} == {
        f"n{n}": (["gpu-nodes", "site"], {"ssh_user": "ops", "ssh_port": 2222, "rack": n}) for n in (1, 2)
    }


def test_connection_variables_are_mapped(monkeypatch):
    monkeypatch.setenv("LOGIN", "ops")
    write("ansible.cfg", "[defaults]\nremote_port = 2200")
    source = as_yaml(
        plain={"ansible_host": "a.example.org", "ansible_port": "22", "ansible_ssh_pass": 1234, "ssh_user": "role"},
        options={"ansible_ssh_common_args": "-C -l ops -o 'StrictHostKeyChecking no'"},
        here={"ansible_connection": "local", "ansible_become_pass": {"__ansible_unsafe": "{{x"}},
        templated={
            "ansible_host": "{{ inventory_hostname }}.{{ domain }}",
            "ansible_user": "{{ lookup('env', 'LOGIN') }}",
            "domain": "{{ nonesuch | default('example.org') }}",
            "profready_members": "{{ ['a'] + [ansible_user] }}",
        },
    )
    found = names(source)
    del found["templated"]["domain"]
    assert found == {
        "plain": {"ssh_hostname": "a.example.org", "ssh_port": 22, "ssh_password": "1234"},
        "options": {"ssh_port": 2200, "ssh_arguments": ["-C", "-l", "ops", "-o", "StrictHostKeyChecking no"]},
        "@local": {"_sudo_password": "{{x"},
        "templated": {
            "ssh_hostname": "templated.example.org",
            "ssh_port": 2200,
            "ssh_user": "ops",
            "profready_members": ["a", "ops"],
        },
    }


def test_a_host_that_would_be_reached_another_way_is_refused_only_if_chosen():
    cases = {
        "winrm": {"ansible_connection": "winrm"},
        "doas": {"ansible_become_method": "doas"},
        "quotation": {"ansible_ssh_common_args": "-o 'User"},
        "65535": {"ansible_port": "ssh"},
        "'nobody' is undefined": {"ansible_user": "{{ nobody }}"},
        "'member' is undefined": {"profready_members": "{{ [member] }}"},
        "itself": {"ansible_user": "{{ ansible_user }}"},
        "hostvars": {"ansible_host": "{{ hostvars.a.ip | default('b') }}"},
        "pipe": {"ansible_password": "{{ lookup('pipe', 'true') }}"},
        "second host": {"ansible_connection": "local"},
    }
    good = {"ansible_connection": "local", "unused": "{{ nobody }}"}
    source = as_yaml(good=good, **{f"h{n}": case for n, case in enumerate(cases.values())})
    refused = read_files([Path(source)])[1]
    assert [cause for n, cause in enumerate(cases) if cause not in refused[f"h{n}"]] == []
    assert list(names(source, limit=["@local"])) == ["@local"]
    assert refusal(source).startswith("hosts.yml: h0: ansible_connection is winrm")


def test_a_vault_value_is_decrypted_or_refused(monkeypatch):
    secret = ansible_programs.run("ansible-vault", "encrypt", "--vault-pass-file", write("key", "k"), text="s3cret")
    write("group_vars/all.yml", f"vaulted: !vault {json.dumps(secret)}")
    source = as_yaml(a={"ansible_become_password": "{{ vaulted }}"})
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", write("wrong", "w"))
    assert "ANSIBLE_VAULT_PASSWORD_FILE" in refusal(source)
    ansible_variables._decrypt.cache_clear()
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", "key")
    assert names(source)["a"]["_sudo_password"] == "s3cret"


@pytest.mark.parametrize(
    ("source", "files", "cause"),
    [
        ("h.yml", {"h.yml": "all:\n  hosts:\n    a: {ansible_password: s3cret}\n   b: ["}, "line 4"),
        ("h.yml", {"h.yml": "one:\n  hosts: {a: }\ntwo:\n  host: {b: }"}, "unexpected key (host)"),
        ("h.yml", {"h.yml": "g:\n  hosts: {a: }\ng:\n  hosts: {b: }"}, "duplicate"),
        ("h.yml", {"h.yml": "all:\n  hosts:"}, "names no hosts"),
        ("h.yml", {"h.yml": YAML, "group_vars/all.yml": "a: b: c"}, "group_vars/all.yml, line 1"),
        ("h.ini", {"h.ini": "[g]\na\nb oops"}, "oops"),
        ("cloud", {"cloud": "#!/bin/sh\necho token expired >&2\nexit 1"}, "token expired"),
        ("site", {"site/good.yml": YAML, "site/bad.yml": "all: [\n"}, "bad.yml"),
    ],
)
def test_a_broken_inventory_is_an_error_that_names_the_cause(source, files, cause):
    for name, content in files.items():
        write(name, content, 0o755 if content.startswith("#!") else 0o644)
    message = refusal(source)
    assert source in message and cause in message and "s3cret" not in message


def test_an_ascii_locale_does_not_stop_ansible(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    script = "from profready.inventories import read; print(*read('hosts.ini')['site'][0])"
    write("hosts.ini", INI)
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "n1 n2\n"


def test_without_ansible_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(sys, "executable", str(Path("python").absolute()))
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert "pip install ansible-core" in refusal(write("hosts.yml", YAML))


def test_several_inventories_and_extra_vars_are_read_as_ansible_reads_them():
    write("a/hosts.yml", YAML)
    write("b/more.ini", "[boards]\norin\n[site:children]\nboards\n[site:vars]\nprofready_counters=everyone\n")
    write("policy.yml", "profready_counters: admin")
    found = names(["a/hosts.yml", "b/more.ini"], limit=["site:!n2"], extra_vars=["@policy.yml", "ansible_user=ops"])
    asked = {"profready_counters": "admin", "ssh_user": "ops"}
    assert found == {"n1": asked | {"ssh_port": 2222}, "orin": asked}
    assert "--data" in refusal("a,b", extra_vars=["x=1"])


@pytest.mark.parametrize("pattern", ["all:!b", "a:&b", "!a", "a,c", "a[0]", "a[1:]", "b[-1]:c", "~n[12]", "n*:!n4"])
def test_a_limit_chooses_what_ansible_chooses(pattern):
    source = write("hosts.ini", "[a]\nn[1:3]\n[b]\nn4\nn3\n[c]\nm\n")
    assert set(names(source, limit=[pattern])) == {name for name, _ in read(source, limit=pattern)["all"][0]}


def test_an_inventory_py_of_two_lines_and_the_connector_agree():
    write("hosts.ini", INI + "[site:vars]\nprofready_nsys=2024.5\n[desk]\nlocalhost ansible_connection=local\n")
    write("inventory.py", 'from profready.inventories import read\nglobals().update(read("hosts.ini"))')

    def summary(source):
        return {h.name: (type(h.route).__name__, "site" in h.groups, h.data) for h in load(source)}

    node = ("Ssh", True, {"ssh_port": 2222, "profready_nsys": 2024.5})
    expected = {"n1": node, "n2": node, "@local": ("Local", False, {})}
    assert summary("inventory.py") == summary("@ansible/hosts.ini") == expected
