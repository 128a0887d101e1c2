import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import FOLDER, Owned, Tree

from profready.model.files import Unread
from profready.resources import sudoers

MAIN, NSYS = "/etc/sudoers", "/usr/local/bin/nsys"
HOST = {"/etc/group": "sudo:x:27:alice,dan\nlab:x:500:alice,bob\n", "/proc/sys/kernel/hostname": "gpu1.example.org\n"}
ADMINS = "root ALL=(ALL:ALL) ALL\n%sudo ALL=(ALL:ALL) ALL\n"


def load(text, others=()):
    return sudoers.load(Tree({MAIN: text, **HOST, **dict(others)}))


def test_a_stock_sudoers_needs_only_the_declared_paths():
    entries = {MAIN: ADMINS + "@includedir /etc/sudoers.d\n", "/etc/sudoers.d/a": f"bob ALL={NSYS} -h\n", **HOST}
    policy = sudoers.load(Tree(entries, sudoers.PATHS))
    assert policy.limited_rules(NSYS) == [("bob", f"{NSYS} -h", "/etc/sudoers.d/a")]


def test_the_main_file_is_the_first_that_exists():
    paths = ["/etc/sudoers-rs", MAIN, "/usr/etc/sudoers"]
    for first, path in enumerate(paths):
        assert sudoers.load(Tree(dict.fromkeys(paths[first:], ""))).files == [path]
    assert sudoers.load(Tree({})).files == []
    with pytest.raises(Unread, match="not owned by root"):
        sudoers.load(Tree({MAIN: Owned("", uid=1000)}))


def test_includes_are_followed_and_skipped_as_sudo_does():
    policy = load(
        '#include sudoers.%h\n@include "/etc/with space"\n #include /etc/comment\n#includedir /etc/sudoers.d/\n'
        "@includedir /etc/open\n@include /etc/gone\n@include /etc/sudoers\n",
        {
            **dict.fromkeys(["/etc/sudoers.gpu1", "/etc/with space", "/etc/comment", "/etc/open/a"], ""),
            **{f"/etc/sudoers.d/{name}": "" for name in ("b", "A", "c.conf", "d~")},
            "/etc/sudoers.d/folder": FOLDER,
            "/etc/sudoers.d/theirs": Owned("", uid=1000),
            "/etc/sudoers.d/writable": Owned("", 0o666),
            "/etc/open": Owned(None, 0o777),
        },
    )
    assert policy.files == [MAIN, "/etc/sudoers.gpu1", "/etc/with space", "/etc/sudoers.d/A", "/etc/sudoers.d/b"]
    assert policy.errors == [f"{MAIN}:6: /etc/gone is no file", f"{MAIN}:7: too many levels of includes"]


def test_includes_and_aliases_that_multiply_are_bounded():
    with pytest.raises(Unread, match="more than"):
        load("@include /0\n", {f"/{n}": f"@include /{n + 1}\n" * 2 for n in range(40)})
    aliases = "".join(f"Cmnd_Alias A{n} = A{n + 1}, A{n + 1}\n" for n in range(100))
    assert len(load(f"{aliases}Cmnd_Alias A100 = {NSYS}, A0\nbob ALL=A0\n").limited_rules(NSYS)) == 1


def test_a_bad_line_is_named_and_the_next_is_read():
    policy = load('bob ALL=/a, \\\n  /b\nbob ALL nsys, \\\n  /c\nDefaults secure_path="/a\nDefaults secure_path=/b\n')
    assert policy.errors == [f"{MAIN}:3: expected `=`", f"{MAIN}:5: a quote is left open"]
    assert policy.secure_paths == [("", ("/b",), MAIN)]


def test_secure_paths_come_in_the_order_that_sudo_applies_them():
    policy = load(
        "Defaults!/bin/a,\\\n/bin/b !secure_path\nDefaults:%sudo, !bob secure_path = /a:/b # why\n"
        'Defaults\tenv_reset,secure_path="/c:\\\n   /d e"\r\nDefaults>root secure_path=/f\\,g, exempt_group=lab\n'
    )
    assert [(each.scope, each.folders) for each in policy.secure_paths] == [
        (":%sudo, !bob", ("/a", "/b")),
        ("", ("/c", "/d e")),
        (">root", ("/f,g",)),
        ("!/bin/a, /bin/b", None),
    ]
    assert policy.exempt_group == "lab"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("", False),
        ('Defaults env_keep += "A CONDA_*"', True),
        ("Defaults env_keep += CONDA_PREFIX, env_keep = A", False),
        ("Defaults env_keep += CONDA_*, env_keep -= CONDA_PREFIX", True),
        (f"Defaults!{NSYS} env_keep += CONDA_PREFIX\nDefaults !env_keep", True),
        ("Cmnd_Alias P = /usr/local/bin/*\nDefaults!P env_keep += CONDA_PREFIX", True),
        ("Defaults!/usr/bin/nsys env_keep += CONDA_PREFIX", False),
        ("Defaults:bob env_keep += CONDA_PREFIX", False),
    ],
)
def test_keeps(text, kept):
    assert load(text).keeps(NSYS, "CONDA_PREFIX") is kept


@pytest.mark.parametrize(
    ("rules", "who"),
    [
        ("", []),
        ("bob far, far.example.org, ALL, !gpu1=/usr/local/bin/\nbob far=/usr/local/bin/", []),
        (f"bob gpu1.elsewhere.org=(nobody) NOEXEC: sha224:{'a' * 56} {NSYS} --version", ["bob"]),
        ("%lab, +net ALL=/usr/local/bin/", ["%lab", "+net"]),
        ("bob ALL=/usr/local/", []),
        ("bob ALL=/usr/*/bin/n[[\\:alpha\\:]]y?", ["bob"]),
        ("bob ALL=/usr/*", []),
        ("bob ALL=^(?i)/usr/.*/(NSYS|ncu)$", ["bob"]),
        ("bob ALL=^/opt/.*$", []),
        ("bob ALL=^(.*)*x$", ["bob"]),
        (f"bob ALL=sudoedit {NSYS}, /bin/cat {NSYS}", []),
        (f"Cmnd_Alias A = B : B = {NSYS}\nUser_Alias U = bob, dan, eve, !eve\nU ALL=A", ["bob"]),
        (f"Cmnd_Alias A = !{NSYS}\nbob ALL=!A", ["bob"]),
        (f"bob ALL=/usr/local/bin/*, !{NSYS}", []),
        (f"bob ALL=/usr/local/bin/*, !{NSYS} profile *", ["bob"]),
        (f"bob ALL=!{NSYS}, /usr/local/bin/*", ["bob"]),
        (f"alice, root, #0, %sudo ALL={NSYS}", []),
        (f"ALL ALL={NSYS}", ["ALL"]),
        (f"bob GPU?=ALL\nbob ALL={NSYS}", []),
        (f"%#500 ALL=ALL\nbob ALL={NSYS}", []),
        (f"bob far=ALL\nbob ALL={NSYS}", ["bob"]),
        (f"bob ALL,!10.0.0.0/8=ALL\nbob ALL={NSYS}", ["bob"]),
        (f"bob ALL=(ALL,!root) ALL\nbob ALL={NSYS}", ["bob"]),
        (f"bob ALL=(:lab) ALL\nbob ALL={NSYS}", ["bob"]),
        (f"ALL,!%guests ALL=ALL\nbob ALL={NSYS}", ["bob"]),
        (f"alice ALL=!ALL, {NSYS}", ["alice"]),
        ("bob ALL=(www) ALL", []),
        ("bob ALL=ALL, !/usr/bin/su, !/usr/sbin/*", []),
        ("bob ALL=ALL, !/usr/bin/nsys", ["bob"]),
        ("dan ALL=!^/usr/bin/(nsys|ncu)$", ["%sudo"]),
        ("eve ALL=!/usr/bin/nsys", []),
    ],
)
def test_who_could_run_a_program_without_being_a_full_sudoer(rules, who):
    policy = load(f"{ADMINS}{rules}\n")
    assert policy.errors == []
    assert [rule.who for rule in policy.limited_rules(NSYS)] == who


@pytest.mark.parametrize(
    ("rules", "who"),
    [
        (f"alice, bob, root ALL=NOPASSWD: /bin/ls, {NSYS}", ["alice", "bob"]),
        (f"alice ALL=NOPASSWD: /bin/ls, PASSWD: {NSYS}", []),
        (f"alice ALL=NOPASSWD: ALL, {NSYS}", []),
        (f"Defaults:alice !authenticate\nalice ALL=NOPASSWD: {NSYS}", []),
        (f"Defaults exempt_group=sudo\nalice ALL=NOPASSWD: {NSYS}", []),
    ],
)
def test_who_is_spared_a_password_for_a_program(rules, who):
    assert [rule.who for rule in load(f"{ADMINS}{rules}\n").passwordless_rules(NSYS)] == who


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\\"), min_size=1, max_size=200))
def test_quoted_text_is_read_back(text):
    policy = load(f"Defaults secure_path={sudoers.quote(text)}\n")
    assert (policy.errors, policy.secure_paths) == ([], [("", tuple(text.split(":")), MAIN)])


@pytest.mark.parametrize("text", ["", "a\\b", "a\nb", "a\tb", "\udcff", "x" * 1025], ids=lambda text: ascii(text)[:9])
def test_what_the_two_sudos_would_not_read_back_is_refused(text):
    with pytest.raises(ValueError, match="sudoers cannot hold"):
        sudoers.quote(text)


PIECES = [
    "Defaults",
    "Cmnd_Alias ",
    "bob ALL=",
    "ALL",
    "A",
    "NOPASSWD:",
    NSYS,
    "@include ",
    *' \r\n\\"#%+!=:,()^$[*1\0',
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_hides_a_rule_in_the_lines_after_it(text):
    assert ("eve", NSYS, MAIN) in load(f"{text}\n\neve ALL={NSYS}\n").limited_rules(NSYS)
