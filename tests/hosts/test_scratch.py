import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import Link, hosts, packages

from profready.checks.scratch import DROP_IN, _mount
from profready.model.script import source
from profready.resources.scratch import NCU_FOLDER, NSYS_FOLDER, OLD_NCU_LOCK, TOP, Shared

pytestmark = pytest.mark.xdist_group("scratch")

GPU_LOCK = f"{NCU_FOLDER}/lock.45af34ad-0c74-74d0-ef3a-652090d837ae"
PROTECTED = {"/proc/sys/fs/protected_regular": "2\n"}
UNPROTECTED = {"/proc/sys/fs/protected_regular": "0\n"}
SECRET = "install -m 600 /dev/null /tmp/secret; install -d -m 700 /tmp/vault"
SITE_RULE = "/etc/tmpfiles.d/site.conf"
ALICE_PROFILES = f"""
    mkdir -p {NSYS_FOLDER}/hers {NCU_FOLDER}/hers; rmdir {TOP}/*/hers
    for lock in {OLD_NCU_LOCK} $(find {TOP} -name '*lock*'); do : >>$lock; done"""


def folders(mode, *paths):
    return f"install -d -o bob -m {mode} {' '.join(paths or (TOP, NSYS_FOLDER, NCU_FOLDER))}"


def lock(mode, path=OLD_NCU_LOCK, owner="bob"):
    return f"install -o {owner} -m {mode} /dev/null {path}"


# The status before a fix, the cause, and the host.
CASES = {
    "untouched": ("ok", None, [PROTECTED]),
    "as-the-profilers-leave-it": ("ok", None, [PROTECTED, folders(777), lock(666, GPU_LOCK)]),
    "nothing-left-to-make": ("ok", None, [folders(777), f"chmod 755 {TOP}"]),
    "unprotected-old-lock": ("ok", None, [UNPROTECTED, lock(666)]),
    "a-look-alike": ("ok", None, [lock(600, f"{OLD_NCU_LOCK}.bak"), folders(777), f"touch '{NCU_FOLDER}/lock\n'"]),
    "closed-top": ("drift", "tmp-permission", [folders(755, TOP)]),
    "private-top": ("drift", "tmp-permission", [folders(700), lock(600, GPU_LOCK)]),
    "closed-nsys-lock": (
        "drift",
        "tmp-permission",
        [folders(777), lock(644, f"{NSYS_FOLDER}/SessionManager-2022.4.2.1.lock")],
    ),
    "roots-old-lock": ("drift", "ncu-lock", [lock(644, owner="root")]),
    "protected-old-lock": ("drift", "ncu-lock", [PROTECTED, lock(666)]),
    "protected-new-lock": ("drift", "ncu-lock", [PROTECTED, folders(1777), lock(666, GPU_LOCK, "carol")]),
    "linked-folder": ("manual", "tmp-permission", [SECRET, f"ln -s vault {TOP}; chown -h bob {TOP}"]),
    "linked-subfolder": ("manual", "ncu-lock", [SECRET, folders(755, TOP), f"ln -s ../vault {NCU_FOLDER}"]),
    "linked-lock": ("manual", "ncu-lock", [SECRET, f"ln -s secret {OLD_NCU_LOCK}"]),
    "hard-linked-lock": ("manual", "ncu-lock", [SECRET, f"ln /tmp/secret {OLD_NCU_LOCK}"]),
    "a-file-with-data": ("manual", "ncu-lock", [lock(600), f"echo data >{OLD_NCU_LOCK}"]),
    "roots-link": ("note", None, [folders(1777, "/srv/big"), {TOP: Link("/srv/big")}]),
    "site-closes-it": ("manual", "tmp-permission", [{SITE_RULE: f"d {TOP} 0755 root root -\n"}]),
    "site-opens-it": ("ok", None, [{SITE_RULE: f"#d {TOP} 0700\nd {TOP} 1777 root root -\n"}]),
    "masked-rule": ("ok", None, [{"/usr/lib/tmpfiles.d/site.conf": f"d {TOP} 0700\n", SITE_RULE: Link("/dev/null")}]),
    "closed-tmp": ("manual", "tmp-permission", ["chmod 755 /tmp"]),
    "tmp-not-sticky": ("manual", "tmp-permission", ["chmod 777 /tmp", folders(755, TOP)]),
    "read-only": ("manual", "tmp-permission", ["mount -t tmpfs -o ro tmp /tmp"]),
    "full": ("manual", "tmp-permission", ["mount -t tmpfs -o size=64k tmp /tmp; head -c 64k /dev/zero >/tmp/big"]),
    "small": ("note", "tmp-permission", ["mount -t tmpfs -o size=50m tmp /tmp"]),
    "noexec": ("note", "tmp-noexec", ["mount -t tmpfs -o noexec,size=1g tmp /tmp"]),
    "flooded": ("unknown", None, [f"seq -f {OLD_NCU_LOCK}.%032g 1200 | xargs touch"]),
}


def state(host, places="/tmp /etc/tmpfiles.d /var/lib/profready"):
    return host.sh(f"find {places} -printf '%p %y %m %u %g %n %s %l\\n' 2>&1 | sed '/ d /s/ [0-9]* [0-9]* $//' | sort")


def apply(lab):
    return lab.profready("apply", "--yes", "--check", "scratch", "--format", "json")


@pytest.fixture(scope="module")
def played(module_fleet):
    lab = module_fleet(*(hosts.workstation(name, *additions) for name, (_, _, additions) in CASES.items()))
    original = {host.name: state(host) for host in lab}
    before = lab.audit("--check", "scratch")
    after = json.loads(apply(lab).stdout)["hosts"]
    return lab, original, before, {host["name"]: host["findings"][0] for host in after}


@pytest.mark.parametrize("name", CASES)
def test_only_a_real_lockout_is_fixed(played, name):
    lab, original, before, after = played
    status, cause, _ = CASES[name]
    assert (before[name]["scratch"]["status"], before[name]["scratch"]["cause"]) == (status, cause), before[name]
    if status == "drift":
        assert after[name]["status"] == "ok"
        lab[name].sh(ALICE_PROFILES, "alice")
        assert lab[name].sh("find /tmp ! -user root -o -name '.profready*'") == ""
    else:
        assert state(lab[name]) == original[name]


def test_each_boot_makes_them_again_and_rollback_ends_that(fleet):
    lab = fleet(hosts.workstation("a", folders(755)))
    host, original = lab["a"], state(lab["a"], "/etc/tmpfiles.d /var/lib/profready")
    assert apply(lab).returncode == 0
    fixed = state(host)
    host.sh(f"rm -rf /tmp/*; systemd-tmpfiles --create {DROP_IN}")
    assert host.sh("ls /tmp") == ""  # not while users are there to race it
    assert host.sh(f"systemd-tmpfiles --create --remove --boot {DROP_IN} 2>&1") == ""
    assert state(host) == fixed

    host.write({SITE_RULE: "d /tmp 1777 root root 0\n"})
    host.sh(f"touch {NSYS_FOLDER}/stale; systemd-tmpfiles --clean {SITE_RULE} {DROP_IN}; rm {SITE_RULE}")
    assert state(host) == fixed

    assert lab.profready("rollback", "--yes").returncode == 0
    assert state(host, "/etc/tmpfiles.d /var/lib/profready") == original


def test_a_held_lock_stays_held(fleet):
    hold = f"setpriv --reuid=bob flock {OLD_NCU_LOCK} sleep infinity & while flock -n {OLD_NCU_LOCK} true; do :; done"
    lab = fleet(hosts.workstation("a", lock(644), hold))
    assert apply(lab).returncode == 0
    assert lab["a"].run(f": >>{OLD_NCU_LOCK} && flock -n -E 7 {OLD_NCU_LOCK} true", "alice").returncode == 7


@pytest.mark.parametrize(
    ("path", "swap"),
    [
        (TOP, "ln -s vault"),
        (OLD_NCU_LOCK, "ln -s secret"),
        (OLD_NCU_LOCK, "ln -s absent"),
        (OLD_NCU_LOCK, "ln /tmp/secret"),
        (OLD_NCU_LOCK, "mkfifo"),
    ],
)
@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_a_path_that_is_swapped_after_the_plan_is_not_followed(fleet, shell, path, swap):
    host = fleet(hosts.workstation("a", SECRET, f"{swap} {path}"))["a"]
    original = state(host)
    step = source(Shared.script) + " ".join(Shared(path).command())
    done = host.run(shell, input=step)
    assert (done.returncode, f"{path} is no longer" in done.stdout) == (1, True)
    assert state(host) == original


def test_the_real_nsys_agrees(fleet):
    lab = fleet(hosts.workstation("a", packages.ncu_2026()))
    host, profile = lab["a"], f"cd; {packages.NCU_NSYS} profile -t none -s none --cpuctxsw=none -f true -o run true"

    def verdicts():
        return lab.audit("--check", "scratch")["a"]["scratch"]["status"], host.succeeds(profile, "alice")

    host.sh(profile, "bob")
    assert verdicts() == ("ok", True)
    host.sh(f"chmod 644 {NSYS_FOLDER}/*.lock*", "bob")
    assert verdicts() == ("drift", False)
    apply(lab)
    assert verdicts() == ("ok", True)


@given(st.integers(0, 1023), st.sampled_from(list(zip("BKMGT", range(-2, 3), strict=True))), st.text())
def test_the_mount_on_top_counts(number, unit, below):
    assert _mount(f"{below}\n{number}.5{unit[0]} rw,noexec") == ((number + 0.5) * 1024.0 ** unit[1], ["rw", "noexec"])
