"""sudo-path and sudo-env, judged by the real sudo and sudo-rs."""

import pytest
from lab import Part, hosts, packages
from lab.standins import ncu, script
from scenarios import Scenario, each, verify

ENV = "/home/alice/miniconda3/envs/train"
SITE = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
RHEL = "/sbin:/bin:/usr/sbin:/usr/bin"
FIRST, LAST = "/usr/local/lib/profready/sudo-first", "/usr/local/lib/profready/sudo-last"
PROGRAMS = {
    "/srv/programs/uname": script('[ "$(id -u)" != 0 ] || echo HELPER RAN AS ROOT >&2'),
    "/srv/programs/torchrun": script('echo torchrun "$@"'),
    "/srv/programs/tee": script("echo from the env"),
}
IN_ENV = Part(PROGRAMS, f"install -o alice /srv/programs/* {ENV}/bin")
BOTH = ("sudo-path", "sudo-env")


def active(command, variable="CONDA_PREFIX"):
    return f"export {variable}={ENV} PATH={ENV}/bin:$PATH; {command} 2>&1"


def sudo_path(host, user="alice"):
    return host.sh("sudo printenv PATH", user)


def env_works(host):
    for variable in ("CONDA_PREFIX", "VIRTUAL_ENV"):
        for profiler in ("nsys profile -t nvtx,cuda", "ncu"):
            assert host.sh(active(f"sudo {profiler} python -c 'import torch'", variable), "alice") == ""
    assert host.sh(active("sudo nsys profile -t cuda torchrun 'a b' torchrun"), "alice") == "torchrun a b torchrun"
    for profiler in ("nsys profile -f true -o test", "ncu --set full -f"):
        assert host.sh(active(f"sudo {profiler} tee"), "alice") == "from the env"
    assert ENV not in host.sh(active("sudo nsys profile printenv PATH"), "alice")
    assert not host.succeeds(active("sudo python3 -c 'import torch'"), "alice")
    assert not host.succeeds(active("sudo printenv CONDA_PREFIX"), "alice")
    assert host.sh(f"find {ENV}/lib -user root") == ""
    assert not host.succeeds("sudo -n nsys --version", "bob")


def extended(site, user="alice"):
    def proof(host):
        assert sudo_path(host, user) == f"{FIRST}:{site}:{LAST}"
        assert host.sh("sudo sh -c 'command -v python3'", user) in ("/usr/bin/python3", "/bin/python3")
        host.sh("sudo nsys --version; sudo ncu --version; sudo python -c 1; sudo conda", user)

    return proof


def untouched(site):
    def proof(host):
        assert sudo_path(host) == site

    return proof


def bob_gains_nothing(host):
    assert not host.succeeds(f"test -e {FIRST}/nsys")
    for command in ("nsys profile id", "ncu id", "python -c 1", f"{LAST}/python -c 1"):
        assert not host.succeeds(f"sudo -n {command}", "bob")


def bob_keeps_his_nsys(host):
    host.sh("sudo -n nsys --version", "bob")
    assert not host.succeeds(f"test -e {FIRST}/nsys")


def bob_cannot_steer_the_script(host):
    assert host.sh("VIRTUAL_ENV=/home/bob sudo /opt/bench", "bob") == "1"


def keeps_the_sites_settings(host):
    assert host.sh("TICKET=7 sudo nsys profile sh -c 'echo $TICKET; umask'", "alice").split() == ["7", "0077"]
    assert host.sh("TICKET=7 sudo ncu sh -c 'echo x$TICKET'", "alice") == "x"
    assert host.succeeds("grep -r sudo-first/nsys /var/log/sudo-io")


def no_sudo_python(host):
    assert not host.succeeds("sudo python -c 1", "alice")


def case(name, additions, before, proof, after=None, says="", **data):
    host = hosts.workstation(name, hosts.conda_env(), IN_ENV, *additions, **data)
    return Scenario(
        host,
        dict(zip(BOTH, before.split(), strict=True)),
        after and dict(zip(BOTH, after.split(), strict=True)),
        says,
        proof,
    )


def rule(text, name="50-site"):
    return {f"/etc/sudoers.d/{name}": f"{text}\n"}


NSYS_LINK = "ln -s /usr/local/cuda/bin/nsys /usr/local/bin/nsys"
SCENARIOS = [
    case("own-env", [], "drift drift", env_works),
    case("own-env-sudo-rs", [packages.sudo_rs()], "drift drift", env_works),
    case(
        "secure-path-for-commands",
        [rule(f'Defaults!ALL secure_path="{RHEL}"')],
        "drift manual",
        lambda host: host.sh("sudo nsys --version", "alice"),
        says="Defaults!ALL",
    ),
    case(
        "secure-path-for-another-command",
        [rule(f'Defaults!/usr/bin/id secure_path="{RHEL}"')],
        "drift drift",
        env_works,
    ),
    case(
        "site-path-is-kept",
        [rule(f'Defaults secure_path="/opt/a b:{RHEL}"')],
        "drift drift",
        extended(f"/opt/a b:{RHEL}"),
    ),
    case(
        "path-for-one-user",
        [rule(f"Defaults:alice secure_path={RHEL}".replace(":/", r"\:/"))],
        "drift drift",
        extended(RHEL),
    ),
    case(
        "path-for-some-only",
        ["sed -i /secure_path/d /etc/sudoers", rule(f'Defaults:alice secure_path="{RHEL}"')],
        "drift drift",
        extended(RHEL),
    ),
    case(
        "rhel-with-bash-and-a-huge-backup",
        [
            rule(f"Defaults    secure_path = {RHEL}:/opt/x/bin  # ours\nDefaults umask=0077"),
            "ln -sf bash /bin/sh; truncate -s 20M /etc/sudoers.d/backup.tar",
        ],
        "drift drift",
        extended(f"{RHEL}:/opt/x/bin"),
    ),
    case(
        "path-over-three-lines",
        [rule(f'Defaults secure_path="/opt/a:\\\n\t/opt/b//:\\\n  {RHEL}:/snap/bin"')],
        "drift drift",
        extended(f"/opt/a:/opt/b//:{RHEL}:/snap/bin"),
    ),
    case(
        "limited-script-runs-nsys",
        [
            rule("Defaults env_keep += VIRTUAL_ENV\nbob ALL=NOPASSWD: /opt/bench"),
            {"/opt/bench": script("nsys profile python3 -c 'print(1)'"), "/home/bob/bin/python": script("echo bobs")},
        ],
        "drift drift",
        bob_cannot_steer_the_script,
    ),
    case(
        "included-from-elsewhere",
        [
            rule("@include ../../opt/./site/sudoers"),
            {"/opt/site/sudoers": "#includedir more\n"},
            {"/opt/site/more/path": f'Defaults secure_path="/opt/x:{RHEL}"\n'},
        ],
        "drift drift",
        extended(f"/opt/x:{RHEL}"),
    ),
    case("default-acl", ["setfacl -d -m u:bob:rwx,o::- /usr/local/lib /etc/sudoers.d"], "drift drift", env_works),
    case("site-file-with-lax-mode", [rule("# nothing"), "chmod 644 /etc/sudoers.d/50-site"], "drift drift", env_works),
    case("outranked", [rule(f'Defaults secure_path="{RHEL}"', "zzz")], "manual manual", untouched(RHEL), says="zzz"),
    case(
        "set-after-the-include",
        [f"echo 'Defaults secure_path=\"{RHEL}\"' >>/etc/sudoers"],
        "manual manual",
        untouched(RHEL),
    ),
    case(
        "drop-ins-unread",
        ["cat /etc/sudoers.d/*lab* >>/etc/sudoers; sed -i /includedir/d /etc/sudoers"],
        "manual manual",
        untouched(SITE),
        says="includedir",
    ),
    case("syntax-error", [rule("bob ALL = = oops")], "manual manual", None, says="50-site:1"),
    case(
        "users-folder-on-the-path",
        [rule(f'Defaults secure_path="{SITE}:/home/bob/bin"')],
        "manual manual",
        untouched(f"{SITE}:/home/bob/bin"),
        says="bob can write",
    ),
    case(
        "usr-local-is-noexec",
        ["mount --bind /usr/local /usr/local; mount -o remount,bind,noexec /usr/local"],
        "drift manual",
        lambda host: host.sh("sudo nsys --version", "alice"),
        says="noexec",
    ),
    case("exempt-group", [rule("Defaults exempt_group=profilers")], "drift drift", None, "ok note"),
    case("no-secure-path", ["sed -i /secure_path/d /etc/sudoers"], "ok note", None),
    case("usr-local-lib-is-a-users", ["chown bob /usr/local/lib"], "manual manual", untouched(SITE)),
    case("conda-is-a-users", ["chown -hR bob /opt/conda"], "drift drift", no_sudo_python, "note ok"),
    case(
        "conda-has-a-writable-corner",
        ["install -d -m 777 /opt/conda/lib/site-packages"],
        "drift drift",
        no_sudo_python,
        "note ok",
    ),
    case(
        "roots-group-has-a-member",
        ["install -d -m 775 /opt/conda/lib; usermod -aG root bob"],
        "drift drift",
        no_sudo_python,
        "note ok",
    ),
    case(
        "conda-has-an-acl",
        ["mkdir /opt/conda/lib; setfacl -m u:bob:rwx /opt/conda/lib"],
        "drift drift",
        no_sudo_python,
        "note ok",
    ),
    case(
        "conda-links-to-a-user",
        ["ln -s /home/bob/later.pth /opt/conda/x.pth"],
        "drift drift",
        no_sudo_python,
        "note ok",
    ),
    case(
        "conda-links-to-a-loose-folder",
        ["install -Dm 666 /dev/null /srv/lib/x; mkdir /opt/conda/lib; ln -s ../../../srv/lib /opt/conda/lib/more"],
        "drift drift",
        no_sudo_python,
        "note ok",
    ),
    case("conda-has-users-envs", ["install -d -o bob /opt/conda/envs/bobs"], "drift drift", extended(SITE)),
    case(
        "conda-elsewhere",
        ["mv /opt/conda /srv/py", "install -d -o bob /srv/py/envs/bobs"],
        "drift drift",
        extended(SITE),
        profready_conda="/srv/py/",
    ),
    case(
        "conda-on-users-path",
        ["mv /opt/conda /srv/py", {"/etc/profile.d/conda.sh": 'PATH="/srv/py/condabin:$PATH"\n'}],
        "drift drift",
        extended(SITE),
    ),
    case("conda-misnamed", [], "drift drift", None, "manual ok", profready_conda="/srv/none"),
    case(
        "rule-by-name",
        [NSYS_LINK, rule("bob ALL=(root) NOPASSWD: /usr/local/bin/nsys")],
        "drift manual",
        bob_keeps_his_nsys,
        says="bob",
    ),
    case(
        "rule-by-alias",
        [NSYS_LINK, rule("Cmnd_Alias P = /usr/local/bin/n*\n%video ALL=NOPASSWD: P")],
        "drift manual",
        bob_keeps_his_nsys,
    ),
    case("rule-by-folder", [rule("bob ALL=NOPASSWD: /usr/local/bin/")], "drift manual", bob_gains_nothing),
    case(
        "rule-reaches-our-folders", [rule("bob ALL=NOPASSWD: /usr/local/lib/*/*/*")], "manual manual", bob_gains_nothing
    ),
    case(
        "settings-for-the-profiler",
        [
            NSYS_LINK,
            rule("Cmnd_Alias P = /opt/nvidia/*/*/*/nsys\nDefaults!P env_keep += TICKET, umask=0077, log_output"),
        ],
        "drift drift",
        keeps_the_sites_settings,
    ),
    case(
        "noexec-for-the-profiler",
        [NSYS_LINK, rule("Defaults!/usr/local/bin/nsys noexec")],
        "drift manual",
        None,
        says="noexec",
    ),
    case("profiler-is-exempt", [NSYS_LINK, rule("Defaults!ALL,!/usr/local/bin/nsys log_output")], "drift manual", None),
    case(
        "tags-for-the-profiler",
        [NSYS_LINK, rule("alice ALL=NOPASSWD:LOG_OUTPUT: /usr/local/bin/nsys")],
        "drift manual",
        None,
        says="tags",
    ),
    case("unrelated-rule", [rule("bob ALL=NOPASSWD: /usr/bin/id")], "drift drift", env_works),
    case(
        "passwordless-for-a-sudoer",
        [NSYS_LINK, rule("carol ALL=NOPASSWD: /usr/local/bin/nsys")],
        "drift manual",
        lambda host: host.sh("sudo -n nsys --version", "carol"),
    ),
    case(
        "rules-in-ldap",
        ["echo 'sudoers: files sss' >>/etc/nsswitch.conf", {"/etc/sssd/sssd.conf": ""}],
        "drift manual",
        None,
        says="sss",
    ),
]


@pytest.mark.slow
@each(SCENARIOS)
def test_scenario(scenario, played):
    verify(scenario, played)


def test_a_host_without_sudo_still_gets_its_profilers(fleet):
    lab = fleet(hosts.workstation("gpu", "rm -r /usr/bin/sudo /etc/sudoers /etc/sudoers.d", ssh_user="root"))
    lab.profready("apply", "--yes")
    findings = lab.audit()["gpu"]
    assert [findings[check]["status"] for check in ("nsys", *BOTH)] == ["ok", "skipped", "skipped"]
    lab["gpu"].sh("nsys --version; ncu --version", "bob")


@pytest.fixture
def fixed(fleet):
    lab = fleet(hosts.workstation("gpu", hosts.conda_env(), IN_ENV))
    lab.profready("apply", "--yes")
    return lab


def test_a_later_change_to_the_sites_path_is_drift_and_is_followed(fixed):
    fixed["gpu"].write(rule(f'Defaults secure_path="{RHEL}"'))
    finding = fixed.audit()["gpu"]["sudo-path"]
    assert finding["status"] == "drift" and "keeps /usr/local/sbin, /usr/local/bin on root's PATH" in finding["summary"]
    fixed.profready("apply", "--yes")
    extended(RHEL)(fixed["gpu"])


def test_a_later_path_for_one_user_is_named_and_followed(fixed):
    fixed["gpu"].write(rule(f'Defaults:alice secure_path="{RHEL}"'))
    assert "overrides `Defaults:alice secure_path`" in fixed.audit()["gpu"]["sudo-path"]["summary"]
    fixed.profready("apply", "--yes")
    extended(RHEL)(fixed["gpu"])


def test_it_claims_no_sudo_nsys_where_there_is_none(fleet):
    lab = fleet(hosts.workstation("gpu", tools=ncu()))
    lab.profready("apply", "--yes")
    assert lab.audit()["gpu"]["sudo-env"]["summary"].startswith("`sudo ncu` gets")


def test_a_conda_that_a_user_takes_over_is_unlinked(fixed):
    fixed["gpu"].sh("chown -R bob /opt/conda")
    assert fixed.audit()["gpu"]["sudo-path"]["status"] == "drift"
    fixed.profready("apply", "--yes")
    no_sudo_python(fixed["gpu"])


def test_a_later_narrow_rule_turns_the_launchers_off(fixed):
    fixed["gpu"].write(rule("bob ALL=(root) NOPASSWD: /usr/local/bin/nsys"))
    fixed.profready("apply", "--yes")
    assert fixed.audit()["gpu"]["sudo-env"]["status"] == "manual"
    bob_gains_nothing(fixed["gpu"])


@pytest.mark.parametrize("undone", BOTH)
def test_either_check_works_when_the_other_is_undone(fixed, undone):
    assert fixed.profready("rollback", "--yes", "--check", undone).returncode == 0
    host = fixed["gpu"]
    assert host.succeeds("sudo python -c 1", "alice") == (undone == "sudo-env")
    assert host.succeeds(active("sudo nsys profile python -c 'import torch'"), "alice") == (undone == "sudo-path")
    fixed.profready("rollback", "--yes")
    assert host.sh("find /etc /usr/local /var/lib -name '*profready*'") == ""
