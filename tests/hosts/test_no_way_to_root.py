"""No user has a way to root after an apply that they would lack without profready."""

import random

import pytest
from lab import Host, Part, hosts
from lab.standins import nsys, script

HOME = "/opt/nvidia/nsight-systems/2023.1.2"
OURS = "/usr/local/lib/profready"
PACKAGES = "/opt/conda/lib/python3.11/site-packages"
PAYLOAD = script('[ "$(id -u)" != 0 ] || touch /dev/shm/rooted')
# As real ones do, these load code from elsewhere in their install, and Python from where a .pth file leads.
LOADS = "for each in {}; do [ ! -f $each ] || sh $each; done"
SITE = Part(
    {
        f"{HOME}/target-linux-x64/nsys": nsys()[f"{HOME}/target-linux-x64/nsys"].replace(
            "\n", "\n" + LOADS.format('"$(dirname "$(readlink -f "$0")")"/plugins/*') + "\n", 1
        ),
        f"{HOME}/target-linux-x64/plugins/stock": "",
        "/opt/conda/bin/python3": script(
            f"cd {PACKAGES}\n" + LOADS.format(f'{PACKAGES}/*.py $(cat {PACKAGES}/*.pth | sed "s,$,/*.py,")')
        ),
        "/opt/conda/bin/conda": "#!/opt/conda/bin/python\n",
        f"{PACKAGES}/stock.py": "",
        f"{PACKAGES}/stock.pth": "",
        "/srv/payload": PAYLOAD,
    },
    "chmod 755 /home/bob; install -d -o bob /home/bob/code; install -o bob /srv/payload /home/bob/code/python",
)


def rule(text):
    return f"echo '{text}' >>/etc/sudoers.d/50-site; chmod 440 /etc/sudoers.d/50-site"


def wrapper(target):
    path = "/usr/local/cuda/bin/nsys"
    return f"rm {path}; printf '#!/bin/sh\\nexec {target} \"$@\"\\n' >{path}; chmod 755 {path}"


MOVED = f"[ ! -d {HOME} ] || mv {HOME} /home/bob/nsight; chown -R bob /home/bob/nsight"
EVENTS = {
    "wrapper into a home": f"{MOVED}; " + wrapper("/home/bob/nsight/target-linux-x64/nsys"),
    "wrapper that computes its way": f"{MOVED}; " + wrapper("$(getent passwd bob | cut -d: -f6)/nsight/target*/nsys"),
    "install of a user": "chown -R bob /opt/nvidia/nsight-compute",
    "install of a group": "chgrp -R video /opt/nvidia/nsight-compute; chmod -R g+w /opt/nvidia/nsight-compute",
    "root's group may write": "chmod -R g+w /opt/nvidia /opt/conda",
    "bob's own group is root's": "sed -i -E 's/^(bob:x:[0-9]+):[0-9]+/\\1:0/' /etc/passwd",
    "parent of a user": "chown bob /opt/nvidia",
    "mount inside an install": f"[ ! -d {HOME} ] || mount -t tmpfs -o mode=777 none {HOME}/target-linux-x64/plugins",
    "acl": f"mkdir -p {PACKAGES}; setfacl -m u:bob:rwx {PACKAGES}",
    "shebang into a home": "echo '#!/home/bob/code/python' >/opt/conda/bin/conda",
    "pth into a home": f"mkdir -p {PACKAGES}; echo /home/bob/code >{PACKAGES}/dev.pth",
    "pth by a relative way": f"mkdir -p {PACKAGES}; echo ./../../../../../home/bob/code >{PACKAGES}/dev.pth",
    "conda removed and given away": "rm -r /opt/conda/*; install -d -o bob /opt/conda /opt/conda/bin",
    "rule for a folder": rule("bob ALL=(root) NOPASSWD: /usr/local/bin/"),
    "rule for a name": rule("%video ALL=NOPASSWD: /usr/local/bin/ncu"),
    "rule with a wildcard": rule("bob ALL=NOPASSWD: /usr/local/lib/*/*/*"),
    "rule for another host": rule("bob elsewhere=NOPASSWD: /usr/local/bin/"),
}
# bob puts his code wherever he can, and tries every name that sudo may let him run.
PLANT = """find /opt /usr/local /home/bob -writable ! -type l 2>/dev/null | while read -r path; do
    if [ -d "$path" ]; then cp /srv/payload "$path/bobs.py"; cp -n /srv/payload "$path/python"
    else cat /srv/payload >"$path"; fi
done 2>/dev/null; chmod +x /opt/conda/bin/python 2>/dev/null; :"""
TRY_SUDO = f"""for program in nsys ncu /usr/local/bin/nsys /usr/local/bin/ncu {OURS}/*/nsys {OURS}/*/ncu; do
    sudo -n $program /srv/payload
done
for program in python conda {OURS}/*/python {OURS}/*/conda; do sudo -n $program && touch /dev/shm/rooted; done; :"""
DAILY_WORK = "for program in nsys ncu python conda; do sudo $program --version; done; :"


def bob_gets_root(host):
    gid = host.sh("id -g bob")
    for command in (PLANT, TRY_SUDO):
        host.run("setpriv --reuid=bob --regid=" + gid + " --init-groups --reset-env sh", input=command)
    host.run(DAILY_WORK, "alice")
    return host.succeeds("test -e /dev/shm/rooted")


def sites():
    """Each event alone after an apply, and then seeded mixes of events before and after one."""
    yield from (([], [name]) for name in EVENTS)
    chance = random.Random(0)
    for _ in range(24):
        events = chance.sample(list(EVENTS), chance.randint(1, 4))
        split = chance.randint(1, len(events))
        yield events[:split], events[split:]


@pytest.mark.slow
def test_no_site_gains_a_way_to_root(fleet):
    histories = dict(enumerate(sites()))
    lab, control = (fleet(*(hosts.workstation(f"n{number}", SITE) for number in histories)) for _ in range(2))
    for stage in (0, 1):
        for number, history in histories.items():
            for host in (lab[f"n{number}"], control[f"n{number}"]):
                host.run("\n".join(EVENTS[name] for name in history[stage]), may_mount=True)
        done = lab.profready("apply", "--yes", "--timeout=120")
        assert "a bug in profready" not in done.stdout
    gained = [
        each for n, each in histories.items() if bob_gets_root(lab[f"n{n}"]) and not bob_gets_root(control[f"n{n}"])
    ]
    assert gained == []


@pytest.mark.slow
def test_the_attack_works_until_the_next_apply(fleet):
    """So the test above can fail."""
    events = ["install of a user", "pth into a home", "conda removed and given away", "rule for a folder"]
    lab = fleet(*(hosts.workstation(f"n{number}", SITE) for number in range(len(events))))
    lab.profready("apply", "--yes")
    for host, name in zip(lab, events, strict=True):
        host.sh(EVENTS[name])
    assert [bob_gets_root(host) for host in lab] == [True] * len(events)


def test_a_later_rule_is_named_and_our_link_gives_way_in_one_apply(fleet):
    lab = fleet(hosts.workstation("gpu"))
    lab.profready("apply", "--yes")
    lab["gpu"].sh(EVENTS["rule for a folder"])
    finding = lab.audit()["gpu"]["nsys"]
    assert (finding["status"], "to bob" in finding["summary"]) == ("drift", True)
    lab.profready("apply", "--yes")
    assert "drift" not in {finding["status"] for finding in lab.audit()["gpu"].values()}
    assert not lab["gpu"].succeeds("sudo -n /usr/local/bin/nsys --version", "bob")
    assert lab["gpu"].succeeds("sudo nsys --version", "alice")


def test_a_rule_for_another_host_is_no_reason_to_refuse(fleet):
    lab = fleet(hosts.workstation("gpu", rule("bob login1, db.example.org = NOPASSWD: /usr/local/bin/")))
    lab.profready("apply", "--yes")
    assert {lab.audit()["gpu"][check]["status"] for check in ("nsys", "sudo-path", "sudo-env")} == {"ok"}


def test_our_links_are_judged_whatever_the_policy_and_the_hardware(fleet):
    lab = fleet(
        hosts.workstation("moved", "mv /opt/conda /srv/conda; mkdir /srv/conda/lib", profready_conda="/srv/conda"),
        Host("desk", nsys(), hosts.SHARED_CONDA),
    )
    lab.profready("apply", "--yes")
    assert [host.succeeds(f"test -L {OURS}/sudo-last/python") for host in lab] == [True, True]
    lab["moved"].sh("chown bob /srv/conda/lib")
    lab["desk"].sh("rm -r /opt/conda/* /opt/nvidia/*; chown bob /opt/conda /opt/nvidia")
    lab.profready("apply", "--yes", "--data=profready_conda=")
    assert not lab["moved"].succeeds(f"test -L {OURS}/sudo-last/python")
    assert lab["desk"].sh(f"find /usr/local/bin {OURS}/sudo-last -type l") == ""


def test_a_cuda_toolkits_own_wrapper_on_secure_path_is_no_fault(fleet):
    finds_ncu = 'for each in "$(dirname "$0")"/../nsight-compute-* /opt/nvidia/nsight-compute/*; do\n'
    wrapper = {"/srv/ncu": script(f'{finds_ncu}[ ! -x "$each/ncu" ] || exec "$each/ncu" "$@"; done')}
    on_path = rule('Defaults secure_path="/usr/local/cuda/bin:/usr/sbin:/usr/bin"')
    lab = fleet(hosts.workstation("gpu", wrapper, "mv /srv/ncu /usr/local/cuda/bin/ncu", on_path))
    lab.profready("apply", "--yes")
    assert {lab.audit()["gpu"][check]["status"] for check in ("ncu", "sudo-path", "sudo-env")} == {"ok"}
