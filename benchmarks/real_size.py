"""Hosts with as many files and sudo rules as real ones have."""

import os
import shlex

from contenders import profready
from fleets import in_turns
from lab import Fleet, Part, hosts
from lab.cache import cached
from lab.fleet import KERNEL
from timing import measure, ratio

OPEN = {"/etc/modprobe.d/site.conf": "options nvidia NVreg_RestrictProfilingToAdminUsers=0\n"}
BARE_READING = (
    "find /opt/conda /opt/nvidia -printf '%m %U %G %p\\n' >/dev/null; "
    "for image in /boot/initrd.img-*; do zstd -dc <$image | cpio -tv -C 65536 >/dev/null 2>&1; done"
)
# From the host's own libraries, for the running kernel and a newer one.
BOOT_IMAGES = f"""cd /; find etc/modprobe.d usr/lib/modules usr/lib/x86_64-linux-gnu | cpio -o -H newc --quiet |
    zstd -q -1 >/boot/initrd.img-{KERNEL}
mkdir /lib/modules/99.0.0; ln /boot/initrd.img-{KERNEL} /boot/initrd.img-99.0.0"""


def conda_of(count):
    """As conda-forge's packages leave it, two files in three can be written by root's group."""

    def build(folder):
        for number in range(count):
            path = folder / f"opt/conda/lib/site-packages/package{number // 2000}/module{number // 20}/file{number}.py"
            path.parent.mkdir(0o755, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT))
            path.chmod(0o664 if number % 3 else 0o644)

    return Part(layers=(cached("large-conda", count, build),))


def server():
    for count in (40_000, 400_000):
        with Fleet([hosts.workstation("gpu", OPEN, conda_of(count), BOOT_IMAGES)]) as lab:
            bare = [*lab.ssh_command("gpu"), f"sudo sh -c {shlex.quote(BARE_READING)}"]
            times = in_turns([(lab, profready(lab).audit), (lab, bare)], 5)
        ratio(f"audit / a bare reading, one host with {count:,} files and two boot images", *times)


def sudo_rules():
    def rules(site):
        rule = "Cmnd_Alias C{0} = /usr/bin/systemctl stop app{0}, /opt/{1}/app{0}/*\nu{0} ALL=(root) NOPASSWD: C{0}\n"
        return {"/etc/sudoers.d/50-site": "".join(rule.format(number, site) for number in range(2000))}

    costs = {}
    for kind, files in {"plain": lambda _: {}, "shared": lambda _: rules("all"), "different": rules}.items():
        with Fleet(hosts.workstation(f"gpu{number}", files(number)) for number in range(60)) as lab:
            costs[kind] = measure(lab, profready(lab).audit, 1).processor
    for kind in ("shared", "different"):
        ratio(f"the controller's time, 60 hosts with 2,000 {kind} sudo rules / plain ones", costs[kind], costs["plain"])
