"""The nsys and ncu checks, among the profilers that a host already has."""

from lab import Host, Link, hosts
from lab.hosts import workstation
from lab.standins import ncu, nsys, script
from scenarios import Scenario, each, verify

from profready.model.snapshot import Snapshot
from profready.snapshots import snapshot_file

HOME = "/opt/nvidia/nsight-systems/2023.1.2"
NSYS = f"{HOME}/target-linux-x64/nsys"
OLD_NSYS = "/opt/nvidia/nsight-systems/2021.5.1/target-linux-x64/nsys"
OLD = nsys("2021.5.1.77-4a17e7d")
THREE = OLD | nsys() | nsys("2025.3.2.474-253236389321v0")
ALTERNATIVE = "update-alternatives --quiet --install /usr/local/bin/nsys nsys"
IN_A_CASE = 'case ":$PATH:" in\n*:/sw:*) ;;\n*) export PATH="/sw:$PATH" ;;\nesac'
L4T_CORE = """cat >>/var/lib/dpkg/status <<END
Package: nvidia-l4t-core
Status: install ok installed
Architecture: all
Version: 36.4.3-20250107174145
END"""
LINK_TO_WRAPPER = {"/opt/w/real": Link(NSYS), "/usr/local/bin/nsys": Link("/opt/w/nsys")}
NPM_NCU = script("echo 16.14.20")


def gives(version, tool="nsys"):
    def proof(host):
        assert version in host.sh(f"bash -lc '{tool} --version'", "bob")
        assert version in host.sh(f"sudo {tool} --version", "alice")

    return proof


def keeps_the_packages_link(host):
    gives("2023.1.2")(host)
    assert host.sh("readlink /usr/local/bin/nsys") == "/etc/alternatives/nsys"


def has_no_link(host):
    assert not host.succeeds("ls -d /usr/local/bin/nsys")


def mended(name, *additions, version="2023.1.2", says="", tool="nsys", **options):
    return Scenario(workstation(name, *additions, **options), {tool: "drift"}, says=says, proof=gives(version, tool))


def left(name, says, *additions, status="manual", **options):
    return Scenario(workstation(name, *additions, **options), {"nsys": status}, says=says, proof=has_no_link)


def in_profile(line):
    return {"/etc/profile.d/cuda.sh": f"{line}\n"}


def in_environment(folder):
    return {"/etc/environment": f'PATH="{folder}:/usr/local/bin:/usr/bin:/bin"\n'}


SCENARIOS = [
    mended("nearest-of-three", tools=THREE),
    mended("pinned", tools=THREE, profready_nsys="2025.3", version="2025.3.2"),
    mended("ncu-too-new", tools=ncu() | ncu("2026.2.1"), tool="ncu", version="2023.1.1"),
    mended("search-path", nsys(home="/sw/apps/nsight/2023.1"), tools={}, profready_search_paths=["/sw/apps"]),
    mended("wrong-one-in-usr-bin", OLD, {"/usr/bin/nsys": Link(OLD_NSYS)}, says="major version behind"),
    mended("launcher-to-nowhere", {"/usr/bin/nsys": script("echo not installed; exit 1")}, says="not installed"),
    mended("cuda-last-on-path", OLD, {"/sw/bin/nsys": Link(OLD_NSYS)}, in_profile("PATH=$PATH:/sw/bin")),
    Scenario(
        workstation("alternative-chooses-wrongly", f"{ALTERNATIVE} {OLD_NSYS} 9; {ALTERNATIVE} {NSYS} 1", tools=THREE),
        {"nsys": "drift"},
        proof=keeps_the_packages_link,
    ),
    Scenario(
        workstation("alternative-lacks-it", f"{ALTERNATIVE} {OLD_NSYS} 0", tools=THREE),
        {"nsys": "drift"},
        proof=keeps_the_packages_link,
    ),
    Scenario(
        workstation("alternative-is-gone", f"{ALTERNATIVE} {OLD_NSYS} 0; rm {OLD_NSYS}", tools=THREE),
        {"nsys": "drift"},
        proof=keeps_the_packages_link,
    ),
    Scenario(workstation("right-by-profile", in_profile("export PATH=/usr/local/cuda/bin:$PATH")), {"nsys": "ok"}),
    Scenario(
        workstation("minor-gap", {"/usr/bin/nsys": Link(NSYS)}, driver="535.54.03"),
        {"nsys": "note"},
        says='"cause": "nsys-version-skew"',
    ),
    Scenario(
        workstation("best-is-doubtful", driver="535.54.03"),
        {"nsys": "drift"},
        {"nsys": "note"},
        f"the best one here is {NSYS}, though its CUPTI 12.1 is a minor version behind",
        gives("2023.1.2"),
    ),
    Scenario(workstation("npm-ncu", {"/usr/local/bin/ncu": NPM_NCU}), {"ncu": "manual"}, says="another program"),
    Scenario(workstation("npm-ncu-later", {"/usr/bin/ncu": NPM_NCU}), {"ncu": "manual"}, says="shadow /usr/bin/ncu"),
    Scenario(
        hosts.pegasus("board-without-importer", tools=nsys("2019.3.6", "target-linux-tegra-armv8", None)),
        {"nsys": "drift"},
        proof=gives("2019.3.6"),
    ),
    Scenario(
        hosts.orin("release-from-package", {"/etc/nv_tegra_release": None}, L4T_CORE),
        {"nsys": "drift"},
        proof=gives("2024.5.4"),
    ),
    Scenario(
        workstation("works-by-full-path-only", {"/opt/w/nsys": script('exec "${0%/*}/real" "$@"')}, LINK_TO_WRAPPER),
        {"nsys": "manual"},
        says="/usr/local/bin/real",
    ),
    left("pin-not-installed", "2024.5", profready_nsys="2024.5"),
    left("no-importer", "QdstrmImporter", tools=nsys(importer=None)),
    left(
        "shadowed",
        "/etc/profile.d/cuda.sh",
        OLD,
        {"/sw/nsys": Link(OLD_NSYS)},
        in_profile('PATH="/sw:${PATH}"'),
        status="note",
    ),
    left(
        "shadowed-by-profile",
        '"/etc/profile"',
        OLD,
        {"/sw/nsys": Link(OLD_NSYS)},
        "echo 'PATH=/sw:$PATH' >>/etc/profile",
        status="note",
    ),
    left("shadowed-in-a-case", "cuda.sh", OLD, {"/sw/nsys": Link(OLD_NSYS)}, in_profile(IN_A_CASE), status="note"),
    left("shadowed-without-login", "/etc/environment", OLD, {"/sw/nsys": Link(OLD_NSYS)}, in_environment("/sw")),
    mended("lost-at-login", in_environment("/usr/local/cuda/bin")),
    mended("closed-profile", in_profile("PATH=/usr/local/cuda/bin:$PATH"), "chmod 600 /etc/profile.d/cuda.sh"),
    left("closed-install", "/opt/nvidia is closed to them", "chmod -R go= /opt/nvidia"),
    mended("ncu-from-conda", ncu(home="/opt/conda/nsight-compute-2023.1.1"), tools={}, tool="ncu", version="2023.1.1"),
    Scenario(Host("desk-for-reports", nsys()), {"nsys": "drift", "ncu": "skipped"}, proof=gives("2023.1.2")),
    mended("closed-folder-on-path", in_profile("PATH=/usr/local/cuda/bin:$PATH"), "chmod 700 /usr/local/cuda/"),
    left("closed-bin", "users cannot enter /usr/local/bin", "chmod 700 /usr/local/bin"),
    mended("roots-group-may-write", "chmod 775 /opt /opt/nvidia /usr/local/bin"),
    left("users-program", "bob can write", f"chown bob {NSYS}"),
    left("users-parent", "bob can write /opt/nvidia", "chown bob /opt/nvidia"),
    left("group-parent", "the group video", "chgrp video /opt; chmod g+w /opt"),
    left("open-library", "libcupti", f"chmod o+w {HOME}/*/libcupti*"),
    left("acl-on-library", "libcupti", f"setfacl -m u:bob:w {HOME}/*/libcupti*"),
    left("acl-on-parent", "/opt/nvidia", "setfacl -m u:bob:rwx /opt/nvidia"),
    left("link-to-a-home", "lib.so", f"install -o bob /dev/null /home/bob/x; ln -s /home/bob/x {HOME}/lib.so"),
    left(
        "link-through-a-home",
        "not safe",
        f"install -d -o bob /srv/bob; touch /srv/bob/x; ln -s /srv/bob/x {HOME}/lib.so",
    ),
    mended("link-to-the-system", f"ln -s /usr/bin/env {HOME}/env; ln -s target-linux-x64 {HOME}/latest"),
    left("open-bin", "anyone can write /usr/local/bin", "chmod 777 /usr/local/bin"),
    left("rule-by-folder", "bob", {"/etc/sudoers.d/bob": "bob ALL=(root) /usr/local/bin/\n"}),
    left("rule-by-wildcard", "bob", {"/etc/sudoers.d/bob": "Cmnd_Alias N = /usr/local/*/n*\nbob ALL=(root) N\n"}),
]


@each(SCENARIOS)
def test_scenario(scenario, played):
    verify(scenario, played)


def test_a_hung_tool_is_unknown_and_hides_no_other(fleet):
    findings = fleet(workstation("a", {"/usr/bin/ncu": script("exec sleep 600")})).audit("--timeout", "10")["a"]
    assert (findings["ncu"]["status"], findings["nsys"]["status"]) == ("unknown", "drift")
    assert "/usr/bin/ncu did not answer" in findings["ncu"]["summary"]


def test_answers_do_not_mix_where_sh_is_bash(fleet):
    chatty = {f"/opt/nsight-{n}/nsys": script(f"yes {n} | head -n 900") for n in range(8)}
    lab = fleet(Host("a", chatty, "ln -sf bash /bin/sh"))
    lab.audit("--save", lab.folder / "saved")
    _, stream = snapshot_file.read(lab.folder / "saved/a.snapshot")
    answers = {path: answer.text for path, answer in Snapshot(stream).outputs("version").items()}
    assert answers == {path: f"{n}\n" * 900 + "\nexit 0" for n, path in enumerate(chatty)}


def test_our_link_goes_once_its_install_is_no_longer_roots_alone(fleet):
    lab = fleet(workstation("a"))
    lab.profready("apply", "--yes", "--check", "nsys")
    lab["a"].sh(f"test -L /usr/local/bin/nsys; chown -R bob {HOME}")
    lab.profready("apply", "--yes", "--check", "nsys")
    has_no_link(lab["a"])
