"""Installing from profready_packages, with no network."""

import json
import os
import random
import signal
import subprocess
import time

import installers
import pytest
from lab import Link, hosts
from lab.standins import ncu, nsys, script
from scenarios import Scenario, differences, each, play, state, verify

pytestmark = pytest.mark.slow

TOOLS = "/usr/local/lib/profready/tools"
RIGHT, OLD = nsys(), nsys("2021.5.1.77-4a17e7d")
TARGET = "/opt/nvidia/nsight-systems/2023.1.2/target-linux-x64"
RHEL_PATH = "sed -i 's|secure_path=.*|secure_path=/sbin:/bin:/usr/sbin:/usr/bin|' /etc/sudoers"
HOST_INSTALL = {
    **nsys("2019.3.6.30-3a2d1e7", "target-linux-tegra-armv8", None),
    **nsys("2019.3.6.30-3a2d1e7"),
}
ARM_ELF = b"\x7fELF\x02\x01\x01" + bytes(11) + b"\xb7\x00" + bytes(44)


def noise(size):
    return random.Random(0).randbytes(size)


def gives(tool, version):
    def proof(host):
        assert version in host.sh(f"{tool} --version", "bob")
        assert version in host.sh(f"sudo {tool} --version", "alice")
        assert host.sh(f"find {TOOLS} ! -type l \\( ! -user root -o ! -group root -o -perm /6022 \\)") == ""
        assert host.sh("ls -A /var/lib/profready | grep -v json$ || true") == ""

    return proof


def hides_lavapipe(host):
    gives("nsys", "2021.5.1")(host)
    assert not host.lavapipe_loads()


def takes_only_the_boards_part(host):
    gives("nsys", "2019.3.6")(host)
    assert host.sh(f"ls {TOOLS}/*") == "target-linux-tegra-armv8"


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[-len(data) // 8] ^= 1
    path.write_bytes(data)


def cut(path):
    os.truncate(path, path.stat().st_size - 600)


def damaged(build, name, harm):
    return lambda at: harm(build(at / name, RIGHT | {f"{TARGET}/lib.so": noise(50_000)}))


def loosely_owned(at):
    installers.folder(at, HOST_INSTALL)
    subprocess.run(f"chown -R 1001:1001 {at}; chmod -R a+w,u+s {at}", shell=True, check=True)


def wrong_sum(at):
    installers.deb(at / "nsight-systems.deb", RIGHT)
    (at / "SHA256SUMS").write_text(f"\ufeff{'0' * 64} *nsight-systems.deb\r\n")


def several(at):
    for version in ("2021.5.1.77-4a17e7d", "2025.3.2.474-253236389321v0", "2023.2.3.1004-33186433v0"):
        installers.deb(at / f"nsight-systems-{version[:8]}.deb", nsys(version))
    (at / "nsight-systems-half-downloaded.deb").write_text("<html>")


PACKAGES = {}


def case(name, fill, *additions, builder=hosts.workstation, check="nsys", status="drift", tools=None, **expected):
    PACKAGES[name] = fill
    options = {key: expected.pop(key) for key in list(expected) if key == "driver" or key.startswith("profready_")}
    host = builder(name, *additions, tools=tools or {}, **options)
    return Scenario(host, {check: status} | expected.pop("also", {}), **expected)


def in_deb(files, name="nsight-systems.deb", compression="xz"):
    return lambda at: installers.deb(at / name, files, compression)


def refused(name, fill, says, *additions, **options):
    return case(name, fill, *additions, status="manual", says=says, **options)


WORKS = gives("nsys", "2023.1.2")
SCENARIOS = [
    case("deb", in_deb(RIGHT), proof=WORKS),
    case("deb-of-ubuntu", in_deb(RIGHT, compression="zstd"), proof=WORKS),
    case("rpm", lambda at: installers.rpm(at / "nsight-systems.rpm", RIGHT), proof=WORKS),
    case("rpm-zstd", lambda at: installers.rpm(at / "nsight-systems.rpm", RIGHT, "w3.zstdio"), proof=WORKS),
    case("run", lambda at: installers.run(at / "NsightSystems it's.run", nsys(home="/pkg")), proof=WORKS),
    case(
        "ncu-run",
        lambda at: installers.run(at / "nsight-compute-linux-2023.1.1.4.run", ncu(home="/pkg")),
        check="ncu",
        proof=gives("ncu", "2023.1.1"),
    ),
    case("nearest-of-several", several, proof=gives("nsys", "2023.2.3")),
    case("pinned", several, profready_nsys="2025.3", proof=gives("nsys", "2025.3.2")),
    case("wrong-one-installed", in_deb(RIGHT), tools=OLD, proof=WORKS),
    case("doubtful-one-installed", several, tools=RIGHT, driver="535.54.03", proof=gives("nsys", "2023.2.3")),
    case("rhel-secure-path", in_deb(RIGHT), RHEL_PATH, also={"sudo-path": "drift"}, proof=WORKS),
    case("old-nsys", in_deb(OLD), driver="470.86", also={"vulkan": "ok"}, proof=hides_lavapipe),
    case("drive", loosely_owned, builder=hosts.pegasus, proof=takes_only_the_boards_part),
    refused("empty-folder", lambda at: at.mkdir(), "holds no nsys"),
    refused("too-old", in_deb(nsys("2020.3.2", cupti="10.2")), "2 major versions behind"),
    refused("arm-program", in_deb(RIGHT | {f"{TARGET}/nsys": ARM_ELF}), "built for aarch64"),
    refused("no-importer", in_deb(nsys(importer=None)), "without its QdstrmImporter"),
    refused("sbsa-on-drive", in_deb(nsys("2019.3.6", "target-linux-sbsa-armv8")), "SBSA", builder=hosts.pegasus),
    refused("deb-cut", damaged(installers.deb, "nsight-systems.deb", cut), "nsight-systems.deb is damaged"),
    refused("deb-flipped", damaged(installers.deb, "nsight-systems.deb", flip_a_byte), "is damaged"),
    refused("rpm-flipped", damaged(installers.rpm, "nsight-systems.rpm", flip_a_byte), "checksum"),
    refused("run-cut", damaged(installers.run, "nsight-systems.run", cut), "checksum"),
    refused("listed-checksum", wrong_sum, "SHA256SUMS"),
    refused("foreign-link", in_deb(RIGHT), "/usr/local/bin/nsys", {"/usr/local/bin/nsys": script("exit 1")}),
    refused("limited-rule", in_deb(RIGHT), "bob", {"/etc/sudoers.d/bob": "bob ALL=(root) /usr/local/bin/\n"}),
    refused("loose-folder", in_deb(RIGHT), "bob can write", f"install -d -o bob {TOOLS}"),
]


@pytest.fixture(scope="module")
def played(module_fleet, tmp_path_factory):
    top = tmp_path_factory.mktemp("packages")
    for name, fill in PACKAGES.items():
        (top / name).mkdir()
        fill(top / name / "packages")
    offered = (each.host.plus(profready_packages=str(top / each.host.name / "packages")) for each in SCENARIOS)
    return play(module_fleet(*offered), SCENARIOS)


@each(SCENARIOS)
def test_scenario(scenario, played):
    verify(scenario, played)


def apply_nsys(lab):
    done = lab.profready("apply", "--yes", "--check", "nsys", "--format", "json")
    return done.returncode, {host["name"]: host["outcomes"] for host in json.loads(done.stdout)["hosts"]}


def test_a_fix_that_fails_says_why_and_leaves_the_host_as_it_was(fleet, tmp_path):
    def offered(name, files, *additions):
        installers.deb(tmp_path / name / "nsight-systems.deb", RIGHT | files)
        return hosts.workstation(name, *additions, tools=OLD, profready_packages=str(tmp_path / name))

    lab = fleet(
        offered("full", {}, "mount -t tmpfs -o size=20m,mode=755 small /usr/local/lib"),
        offered("crashes", {f"{TARGET}/nsys": script("echo libdw.so.1: not found; exit 127")}),
        offered("escapes", {f"{TARGET}/lib.so": Link("/tmp/anyones.so")}),
    )
    before = {host.name: state(host) for host in lab}
    status, outcomes = apply_nsys(lab)
    assert status == 2
    for name, cause in {"full": "MB free", "crashes": "libdw.so.1", "escapes": "/tmp/anyones.so"}.items():
        assert cause in outcomes[name][0]["detail"]
        assert differences(before[name], state(lab[name])) == {}
    assert lab["full"].sh("ls -A /usr/local/lib") == ""


def test_the_plan_announces_what_follows_and_an_approved_plan_converges(fleet, tmp_path):
    installers.deb(tmp_path / "packages/nsight-systems.deb", OLD)
    options = {"driver": "470.86", "tools": ncu("2021.2.2"), "profready_packages": str(tmp_path / "packages")}
    lab = fleet(hosts.workstation("a", RHEL_PATH, **options))
    plan = lab.profready("apply", "--dry").stdout
    assert all(words in plan for words in ("upload", "sudo's PATH", "lavapipe is hidden"))
    lab.profready("apply", input="y\n")
    hides_lavapipe(lab["a"])
    assert "drift" not in {finding["status"] for finding in lab.audit()["a"].values()}


def test_a_second_deploy_uploads_nothing(fleet, tmp_path):
    lab = fleet(hosts.pegasus("a", profready_packages=str(installers.folder(tmp_path, HOST_INSTALL))))
    assert lab.pyinfra("deploys/profiling.py").returncode == 0
    takes_only_the_boards_part(lab["a"])
    commands, fixed = lab["a"].ssh_commands(), state(lab["a"])
    lab.profready("apply", "--yes")
    assert (lab["a"].ssh_commands() - commands, state(lab["a"])) == (1, fixed)


def test_an_interrupted_upload_leaves_the_old_tool_and_runs_none_of_its_bytes(fleet, tmp_path):
    commands = b"\ntouch /ran-as-a-command\n"
    files = RIGHT | {f"{TARGET}/lib.so": b"".join(noise(1 << 20)[n:] + commands for n in range(8))}
    stalls = script('/usr/bin/head.real -c 100000; touch /run/stalled; exec /usr/bin/head.real "$@"')
    slow = {"/usr/bin/head.slow": stalls.replace("; exec", "; until [ -e /run/go ]; do sleep 0.05; done; exec")}
    old_in_use = {"/usr/bin/nsys": Link("/opt/nvidia/nsight-systems/2021.5.1/target-linux-x64/nsys")}
    packages = str(installers.folder(tmp_path, files))
    lab = fleet(hosts.workstation("a", slow, old_in_use, tools=OLD, profready_packages=packages))
    host = lab["a"]
    before = state(host, "/run")
    host.sh("cd /usr/bin; mv head head.real; mv head.slow head")

    command = ["profready", "apply", lab.inventory_path, "--yes", "--check", "nsys"]
    with subprocess.Popen(command, env=lab.environment, stdin=subprocess.DEVNULL) as controller:
        while not host.succeeds("test -e /run/stalled"):
            assert controller.poll() is None
            time.sleep(0.05)
        controller.send_signal(signal.SIGKILL)
    host.sh("touch /run/go; timeout 60 sh -c 'while [ -e /var/lib/profready ]; do sleep 0.05; done'")
    host.sh("cd /usr/bin; mv head head.slow; mv head.real head")
    assert differences(before, state(host, "/run")) == {}
    assert "2021.5.1" in host.sh("nsys --version", "bob")

    assert apply_nsys(lab)[0] == 0
    WORKS(host)


def test_memory_does_not_grow_with_the_upload(fleet, tmp_path):
    def peak_megabytes(name):
        meter = "import os, sys; print(os.wait4(os.spawnvp(os.P_NOWAIT, 'profready', sys.argv[1:]), 0)[2].ru_maxrss)"
        apply = ("profready", "apply", lab.inventory_path, "--yes", "--check", "nsys", "--limit", name)
        kilobytes = lab.local("python", "-c", meter, *apply).stdout.split()[-1]
        WORKS(lab[name])
        return int(kilobytes) >> 10

    installers.folder(tmp_path / "small", RIGHT)
    installers.folder(tmp_path / "large", RIGHT | {f"{TARGET}/lib.so": noise(80 << 20)})
    lab = fleet(*(hosts.workstation(n, tools={}, profready_packages=str(tmp_path / n)) for n in ("small", "large")))
    assert peak_megabytes("large") < peak_megabytes("small") + 30


def test_rollback_removes_an_upload_that_was_never_unpacked(fleet):
    uploads = {f"/var/lib/profready/.{name}": "bytes" for name in ("nsys-2023.1.2.tar.gz", "ncu-2023.1.tar.gz.part77")}
    lab = fleet(hosts.workstation("a", uploads))
    assert "nsys-2023.1.2.tar.gz, which was never unpacked" in lab.profready("rollback", "--yes", "--check=nsys").stdout
    assert lab["a"].sh("ls -A /var/lib/profready") == ".ncu-2023.1.tar.gz.part77"
    assert lab.profready("rollback", "--yes").returncode == 0
    assert not lab["a"].succeeds("ls /var/lib/profready")
