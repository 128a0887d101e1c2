"""The real sudo, sudo-rs and visudo are asked about generated sudoers files."""

import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import Host
from lab.packages import sudo_rs
from lab.releases import RELEASES
from trees import Link, Owned, Tree

from profready.resources import sudoers

MAIN, NSYS = "/etc/sudoers", "/usr/local/bin/nsys"
USERS = ("alice", "bob")
STUB = '#!/bin/sh\necho "$PATH"; echo "${CONDA_PREFIX:-lost}"\n'
FILES = {NSYS: STUB, "/etc/hosts": "127.0.0.1 localhost\n127.0.1.1 gpu1\n"}


@pytest.fixture(scope="module", params=RELEASES)
def host(module_fleet, request):
    return module_fleet(Host("gpu1", RELEASES[request.param](), FILES))["gpu1"]


@pytest.fixture(scope="module")
def rust_host(module_fleet):
    return module_fleet(Host("gpu1", sudo_rs(), FILES))["gpu1"]


@functools.cache
def groups(host):
    return host.sh("cat /etc/group")


def both(host, text, command, others=()):
    """What we make of this sudoers, and what the command prints on a host that has it."""
    entries = {MAIN: Owned(text), **dict(others)}
    done = host.run(f"rm -rf /etc/sudoers*; tar -xC /; {command}", input=Tree(entries).tar())
    return sudoers.load(Tree(entries | {"/etc/group": groups(host), "/proc/sys/kernel/hostname": "gpu1\n"})), done


def lists(*members):
    return st.lists(st.sampled_from(members), min_size=1, max_size=2).map(", ".join)


ALIASES = (
    f"User_Alias LAB = %video, !alice\nCmnd_Alias INNER = {NSYS} : OUTER = /bin/ls, INNER\nHost_Alias GPU = gpu*\n"
)
PROGRAMS = [NSYS, "/usr/local/bin/", "/usr/local/*/n[[\\:lower\\:]]ys", "^/usr/.*/n(sys|cu)$", "OUTER"]
PROGRAMS += ["/usr/local/", "/usr/*", "/usr/bin/id"]
RULES = st.builds(
    "{} {} = {}{}{}\n".format,
    lists("alice", "bob", "%sudo", "%video", "LAB", "ALL", '"bob"', "!bob"),
    st.sampled_from(["ALL", "GPU", "gpu1", "ALL, !GPU", "far"]),
    st.sampled_from(["", "(ALL) ", "(root:ALL) ", "(ALL, !root) ", "(:video) "]),
    st.sampled_from(["", "NOPASSWD: ", "CWD=/tmp SETENV:\\\n"]),
    lists("ALL", "ALL", *PROGRAMS, "!ALL", "!OUTER"),
)


@settings(max_examples=80)
@given(rules=st.lists(RULES, min_size=1, max_size=4).map("".join))
def test_no_one_who_can_run_the_program_but_not_everything_is_missed(host, rules):
    asks = (f"sudo -l -U {user} {path} || echo no" for user in USERS for path in (NSYS, "/usr/sbin/sshd"))
    policy, done = both(host, f"{ALIASES}root ALL=(ALL) ALL\n{rules}", "; ".join(asks))
    assert (policy.errors, done.stderr) == ([], "")
    named = {rule.who for rule in policy.limited_rules(NSYS)}
    answers = done.stdout.split()
    for user, runs_it, runs_all in zip(USERS, answers[::2], answers[1::2], strict=True):
        if runs_it != "no" and runs_all == "no":
            assert named & {user, "ALL", "%video", *["%sudo"] * (user == "alice")}


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_rule_names_the_program_exactly_when_sudo_says_so(host, program):
    policy, done = both(host, f"{ALIASES}root ALL=ALL\nbob ALL={program}\n", f"sudo -l -U bob {NSYS}")
    assert bool(policy.limited_rules(NSYS)) == (done.returncode == 0)


SETTINGS = ["secure_path=/a:/b", 'secure_path = "/c:/d e"', "secure_path=/f\\,g\\x41", 'secure_path="/h:\\\n  /i"']
SETTINGS += ["!secure_path", "env_keep += CONDA_PREFIX", 'env_keep="A CONDA_*"', "env_keep -= CONDA_*", "!env_keep"]
DEFAULTS = st.builds(
    "Defaults{} {}{}\n".format,
    st.sampled_from(["", "", ":ALL", "@GPU", ">root", f"!{NSYS}", "!OUTER, /bin/id"]),
    lists(*SETTINGS),
    st.sampled_from(["", "", " # why", "\r", " a mistake"]),
)


@given(lines=st.lists(DEFAULTS, min_size=1, max_size=4).map("".join))
def test_settings_take_effect_in_the_same_order(host, lines):
    command = f"PATH=/own CONDA_PREFIX=kept /usr/bin/sudo {NSYS}"
    policy, done = both(host, f"{ALIASES}root ALL=ALL\n{lines}", command)
    folders = policy.secure_paths[-1].folders if policy.secure_paths else None
    fallback = "/own" if policy.keeps(NSYS, "PATH") else "/usr/bin:/bin:/usr/sbin:/sbin"
    expected = [":".join(folders or [fallback]), "kept" if policy.keeps(NSYS, "CONDA_PREFIX") else "lost"]
    assert done.stdout.splitlines() == expected
    assert len(policy.errors) == done.stderr.count("syntax error")


LINES = [
    'bob ALL = (ALL : ALL) NOPASSWD : /bin/a b\\,c --d=e, !!/bin/f : far = () /bin/g ""',
    '#1000, %#27, %:dom, "%domain users", %domain\\ users, dom\\\\bob, +net, bob@example.org ALL=ALL',
    "bob 10.0.0.0/8, !fe80::1, ::1/128, a.example.org, +net = sudoedit /etc/*, list",
    f"bob ALL = sha224:{'a' * 56}, sha256:{'A' * 43}= !/bin/a, /bin/b ^-[a,b]:$",
    "bob ALL=(#0) TIMEOUT=1h NOTAFTER=20300101000000Z CWD=* ROLE=r LOG_INPUT:NOEXEC: /bin/a\\ b *",
    "Runas_Alias OP = root, #1 : DB = %db",
    "Cmd_Alias A_1 = /bin/a, \\  \n /bin/b # why",
    'Defaults: bob, %sudo !lecture, passwd_tries=2, badpass_message="a \\"b\\" #c"',
    "Defaults!/bin/a,^/bin/(b|c)$ noexec",
    "Defaults env_keep += \u201cA B\u201d",
    "Defaults secure_path=/a /b",
    'Defaults secure_path=""',
    "Defaults !secure_path=/a",
    "Defaults:bob!/bin/a noexec",
    "Defaults",
    "Cmnd_Alias lower = /bin/a",
    "Cmnd_Alias ALL = /bin/a",
    "bob ALL=nsys",
    "bob ALL=/bin/ -l",
    "bob ALL=NOPASSWD /bin/a",
    "bob ALL=/bin/a,",
    "bob ALL=/bin/a = b",
    "bob ALL=/bin/chown a:b c",
    "bob ALL=(root /bin/a",
    "% ALL=ALL",
    "#1 is no comment",
    "\ufeff# a comment",
    "bob ALL=ALL\r",
    "bob ALL=/bin/a #1",
    "@includedir",
]


@pytest.mark.parametrize("line", LINES, ids=lambda line: ascii(line)[1:40])
def test_visudo_rejects_the_same_lines(host, line):
    policy, done = both(host, f"{line}\n", "visudo -c")
    assert bool(policy.errors) == bool(done.returncode), (policy.errors, done.stderr)


def test_the_same_files_are_included(host):
    names = ["sudoers.gpu1", "sudoers a", "sudoers b", "sudoers.indented", "sudoers.open/a", "sudoers.linked"]
    names += [f"sudoers.d/{name}" for name in ("b", "A", "10", "9", "c.conf", "d~")]
    owners = {"theirs": (0o440, 1000, 0), "world": (0o446, 0, 0), "group": (0o460, 0, 27), "wheel": (0o660, 0, 0)}
    others = {f"/etc/{name}": Owned(f"bob ALL=/{number}\n") for number, name in enumerate(names)}
    others |= {f"/etc/sudoers.d/{name}": Owned(f"bob ALL=/{name}\n", *owner) for name, owner in owners.items()}
    others |= {"/etc/sudoers.open": Owned(None, 0o777), "/etc/sudoers.d/link": Link("/etc/sudoers.linked")}
    text = (
        'root ALL=ALL\n#include sudoers.%h\n@include "/etc/sudoers a"\n  @include sudoers\\ b\n'
        " #include sudoers.indented\n@includedir /etc/sudoers.open\n@include /etc/gone\n#includedir /etc/sudoers.d\n"
    )
    policy, done = both(host, text, "sudo -l -U bob", others)
    granted = [f"bob ALL={line.split()[1]}\n" for line in done.stdout.splitlines() if "(root)" in line]
    assert [Tree(others).text(path) for path in policy.files[1:]] == granted


@settings(max_examples=20)
@given(text=st.text(st.sampled_from("/a :,\"#!=%$'\u00e9\u2028"), min_size=1) | st.just("a" * 1024))
def test_both_sudos_read_quoted_text_back(host, rust_host, text):
    for machine in (host, rust_host):
        _, done = both(machine, f"root ALL=ALL\nDefaults secure_path={sudoers.quote(text)}\n", f"sudo {NSYS}")
        assert done.stdout == f"{text}\nlost\n", done.stderr


@given(
    lines=st.lists(
        st.builds(
            "Defaults{} {}\n".format,
            st.sampled_from(["", ":ALL", "@gpu1", ">root", f"!{NSYS}", "!OUTER, /bin/id"]),
            lists("secure_path=/a:/b", 'secure_path = "/c:/d e"', 'env_keep += "A CONDA_*"', 'env_keep -= "CONDA_*"'),
        ),
        max_size=4,
    ).map("".join)
)
def test_sudo_rs_applies_settings_in_the_same_order(rust_host, lines):
    text = f"Cmnd_Alias OUTER = {NSYS}\nroot ALL=ALL\nDefaults secure_path=/first\n{lines}"
    policy, done = both(rust_host, text, f"CONDA_PREFIX=kept sudo {NSYS}")
    expected = [":".join(policy.secure_paths[-1].folders), "kept" if policy.keeps(NSYS, "CONDA_PREFIX") else "lost"]
    assert (done.stdout.splitlines(), done.stderr) == (expected, "")


def test_sudo_rs_prefers_a_file_of_its_own(rust_host):
    own = {"/etc/sudoers-rs": Owned("root ALL=ALL\nDefaults secure_path=/own\n")}
    policy, done = both(rust_host, "root ALL=ALL\nDefaults secure_path=/shared\n", f"sudo {NSYS}", own)
    assert done.stdout.split()[0] == policy.secure_paths[-1].folders[0] == "/own"
