"""Makes examples/fleet and docs/report.png again, on lab hosts.

As root: PYTHONPATH=tests python -m make_example
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import browser
from lab import Fleet, Host, hosts
from lab.controller import PROJECT
from lab.fleet import KERNEL
from lab.standins import ncu, nsys
from msgspec.structs import replace

from profready.model.records import as_stream, records
from profready.snapshots import snapshot_file

FLEET = PROJECT / "examples/fleet"
PICTURE = PROJECT / "docs/report.png"
OPEN = {"/etc/modprobe.d/profiling.conf": "options nvidia NVreg_RestrictProfilingToAdminUsers=0\n"}
CURRENT = {"driver": "560.35.03", "tools": nsys("2024.5.1") | ncu("2024.3.2")}
OLDER = {"driver": "535.183.01", "tools": nsys("2023.2.3") | ncu("2023.2.2")}
WAIVER = {"cpu-sampling": "benchmark node, kept at the distribution's defaults"}


def node(name: str, **options: object) -> Host:
    return hosts.workstation(name, OPEN, admin_only=0, **CURRENT | options)


GROUPS = {
    "cluster": [
        *(node(f"gpu{number:02}", profready_perf_event_paranoid=2) for number in range(1, 8)),
        node("gpu08", driver="560.28.03"),
        node("gpu09", profready_skip=WAIVER),
        hosts.busy("gpu10", **CURRENT),
    ],
    "workstations": [node("desk1"), node("desk2", **OLDER)],
    "boards": [hosts.orin("orin1"), hosts.pegasus("pegasus1")],
}
# What happens to the fleet after it has been set up.
LATER = {
    "gpu03": "echo 'kernel.perf_event_paranoid = 3' >/etc/sysctl.d/zzz-hardening.conf",
    "gpu05": "rm /etc/modprobe.d/profiling.conf",
    "gpu07": "rm /usr/local/bin/ncu",
}


def tidied(stream: bytes) -> bytes:
    """Without the comments in Debian's files, which are not ours to publish."""

    def is_debians(key: str) -> bool:
        return bool(re.match(r"(?!.*profready)/.*(sudoers|\.conf)", key))

    pairs = records(stream)
    return as_stream((key, re.sub(r"(?m)^(1:)?#.*", r"\1", text) if is_debians(key) else text) for key, text in pairs)


def make_fleet() -> None:
    with Fleet(host for members in GROUPS.values() for host in members) as lab:
        groups = "".join(
            f"{group} = ([host for host in _hosts if host[0] in {[each.name for each in members]}], _data)\n"
            for group, members in GROUPS.items()
        )
        lab.inventory_path.write_text(lab.inventory_path.read_text().replace("lab =", "_hosts, _data =", 1) + groups)
        print(lab.profready("apply", "--yes").stdout.splitlines()[-1])
        for name, command in LATER.items():
            lab[name].sh(command)
        live = lab.profready("audit", "--save", lab.folder / "saved", "--format", "junit").stdout
        live = live.replace(str(lab.inventory_path), "INVENTORY")  # which snapshots do not name
        shutil.rmtree(FLEET, ignore_errors=True)
        FLEET.mkdir()
        for path in (lab.folder / "saved").iterdir():
            header, stream = snapshot_file.read(path)
            assert not header.error, header
            # Lab hosts run on the kernel of the machine that makes them.
            stream = stream.replace(KERNEL.encode(), b"6.1.0-28-amd64")
            snapshot_file.save(FLEET, replace(header, groups=header.groups[:1]), tidied(stream))
        replayed = lab.local("profready", "audit", "--from", FLEET, "--format", "junit").stdout
        assert sorted(replayed.splitlines()) == sorted(live.splitlines()), "tidying the snapshots changed a verdict"


def make_picture() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        subprocess.run([Path(sys.executable).with_name("profready"), "audit", "--from", FLEET, "-o", page], check=False)
        with browser.Page(page, 1440, 1010) as shown:
            PICTURE.write_bytes(shown.screenshot())


if __name__ == "__main__":
    make_fleet()
    make_picture()
