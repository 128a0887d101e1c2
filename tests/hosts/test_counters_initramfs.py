"""Images made by the real initramfs-tools and dracut, and by hand in each layout that distributions use."""

import posixpath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import Link, Part, hosts, layers, packages
from lab.fleet import KERNEL
from lab.machine import OPTION

from profready.model.text import decode
from profready.resources.initramfs import Inside

pytestmark = pytest.mark.slow

OPEN = f"options nvidia {OPTION}=0\n"
SITE = {"/etc/modprobe.d/site.conf": OPEN}
IMAGE = f"/boot/initrd.img-{KERNEL}"
MODULE = f"usr/lib/modules/{KERNEL}/updates/dkms/nvidia.ko"
STALE = {MODULE: "", "etc/modprobe.d/other.conf": "blacklist nouveau\n"}
FRESH = STALE | {"etc/modprobe.d/site.conf": OPEN}
TREE = f"/var/tmp{IMAGE}/1"
MICROCODE = {"kernel/x86/microcode/GenuineIntel.bin": b"TRAILER!!!\0" * 99}


def image(*archives, compress="zstd", path=IMAGE, block=512):
    """The last archive is compressed."""
    files, setup = {}, ""
    for number, content in enumerate(archives, 1):
        tree = f"/var/tmp{path}/{number}"
        files |= {f"{tree}/{name}": text for name, text in content.items()}
        squeeze = compress if number == len(archives) else "cat"
        setup += f"(cd {tree}; find . | sort | cpio --quiet -o -H newc -C {block} | {squeeze}) >>{path}\n"
    return Part(files, setup)


def with_open_files(name, *additions, **options):
    return hosts.workstation(name, SITE, *additions, admin_only=0, **options)


LINKED = {
    "etc/modprobe.d/a b[1].conf": b"# caf\xe9\0",
    "etc/modprobe.d/site.conf": Link("../alternatives/glx--options"),
    "etc/alternatives/glx--options": Link("/lib/vendor/rules"),
    "usr/lib/vendor/rules": OPEN,
}
DEBIAN = {
    MODULE.replace("nvidia.ko", "nvidia-current.ko.xz"): "",
    "etc/modprobe.d/nvidia.conf": "install nvidia modprobe -i nvidia-current $CMDLINE_OPTS\n" + OPEN,
}
BYSTANDERS = {MODULE.replace("nvidia.ko", f"{name}.ko"): "" for name in ("nvidiafb", "typec_nvidia", "nvidia-wmi-ec")}
NEWER = {"/usr/lib/modules/99.10/modules.dep": "", "/usr/lib/modules/99.9/modules.dep": ""}
# These hosts have no tool to rebuild with, so a stale image is `manual`.
LAYOUTS = {
    "fresh": ("ok", image(FRESH)),
    "stale": ("manual", image(STALE)),
    "no-driver-inside": ("ok", image(BYSTANDERS)),
    "gzip": ("manual", image(MICROCODE, STALE, compress="gzip")),
    "xz": ("ok", image(MICROCODE, MICROCODE, FRESH, compress="xz --check=crc32")),
    "plain": ("ok", image(MICROCODE, FRESH, compress="cat")),
    "module-in-an-early-archive": ("manual", image(MICROCODE, STALE, {"init": ""}, block=4)),
    "option-after-the-module": ("ok", image(MICROCODE, STALE, {"etc/modprobe.d/site.conf": OPEN}, block=10240)),
    "links": ("ok", image(STALE | LINKED)),
    "twins": ("ok", f"cp -l {TREE}/etc/modprobe.d/site.conf {TREE}/etc/modprobe.d/zz.conf", image(FRESH)),
    "twin-elsewhere": (
        "ok",
        f"cp -l {TREE}/etc/modprobe.d/site.conf {TREE}/a",
        f"cp -l {TREE}/a {TREE}/z",
        image(FRESH),
    ),
    "masked": (
        "manual",
        image(STALE | {"usr/lib/modprobe.d/a.conf": OPEN, "etc/modprobe.d/a.conf": Link("/dev/null")}),
    ),
    "debian-by-alias": ("ok", image(DEBIAN)),
    "debian-by-file-name": ("manual", image(DEBIAN | {"conf/modules": "nvidia-current\n"})),
    "command-line-wins": ("ok", image(STALE), {"/proc/cmdline": f"nvidia.{OPTION}=0\n"}),
    "new-mtime": ("manual", image(STALE), f"touch -d tomorrow {IMAGE}"),
    "newest-kernel": ("manual", NEWER, image(FRESH), image(STALE, path="/boot/initramfs-99.10.img")),
    "other-kernel": ("ok", NEWER, image(FRESH, path="/boot/initrd-99.10"), image(STALE, path="/boot/initrd-99.9")),
    "bsdtar": ("ok", image(MICROCODE, STALE | LINKED), packages.pacman, "rm /usr/bin/cpio"),
    "no-reader": ("unknown", image(STALE), "rm /usr/bin/cpio"),
    "cut-short": ("unknown", image(FRESH, compress="cat"), f"truncate -s 600 {IMAGE}"),
    "not-an-image": ("unknown", {IMAGE: "hello"}),
}


def test_the_audit_reads_each_layout_and_writes_nothing(fleet):
    lab = fleet(
        *(
            with_open_files(name, *(part() if callable(part) else part for part in parts))
            for name, (_, *parts) in LAYOUTS.items()
        )
    )
    before = lab["links"].tree()
    findings = {name: checks["counters"] for name, checks in lab.audit("--check", "counters", "--timeout=60").items()}
    assert {name: f["status"] for name, f in findings.items()} == {name: s for name, (s, *_) in LAYOUTS.items()}, (
        findings
    )
    assert findings["newest-kernel"]["source"] == "/boot/initramfs-99.10.img"
    assert lab["links"].tree() == before


def test_a_slow_image_is_unknown_and_hides_no_other_check(fleet):
    lab = fleet(with_open_files("gpu", image(STALE), "printf '#!/bin/sh\\nsleep 600\\n' >/usr/bin/zstd"))
    findings = lab.audit("--timeout=10")["gpu"]
    assert (findings["counters"]["status"], findings["driver"]["status"]) == ("unknown", "ok")
    assert "--timeout" in findings["counters"]["summary"]


def test_rollback_names_an_image_that_it_cannot_look_inside(fleet):
    lab = fleet(hosts.workstation("gpu"))
    run(lab, "apply")
    lab["gpu"].write({IMAGE: "hello"})
    assert f"Rebuild {IMAGE} yourself" in run(lab, "rollback").stdout


class Builder:
    """A real tool, set to put the driver in a small image."""

    def __init__(self, package, settings, build, path):
        self.package, self.settings, self.build, self.path = package, settings, build, path

    def host(self, *additions):
        tool = Part(layers=(layers.installed(self.package.split("-core")[0], *self.package.split()),))
        indexes = f"cd /lib/modules/{KERNEL}; touch modules.order modules.builtin modules.builtin.modinfo; cd /"
        config = f"echo CONFIG_RD_ZSTD=y >>/boot/config-{KERNEL}"
        return hosts.workstation("gpu", tool, self.settings, indexes, config, self.build, *additions)

    def option_inside(self, host):
        """What modprobe makes of the unpacked image."""
        return host.sh(
            f"cd $(mktemp -d -p /dev/shm); zstd -dc {self.path} | cpio -id --quiet; "
            f"chroot . modprobe --showconfig | sed -n 's/^options nvidia {OPTION}=//p' | tail -n 1; rm -r $PWD"
        )


INITRAMFS_TOOLS = Builder(
    "initramfs-tools-core initramfs-tools",
    {
        "/etc/initramfs-tools/conf.d/lab": "MODULES=list\nBUSYBOX=n\nCOMPRESSLEVEL=1\nRESUME=none\nFSTYPE=none\n",
        "/etc/initramfs-tools/modules": "nvidia\n",
        "/etc/initramfs/post-update.d/copy": '#!/bin/sh\ncp "$2" /boot/copy-that-boots\n',
    },
    f"update-initramfs -c -k {KERNEL}",
    IMAGE,
)
GENERIC_DRACUT = Builder(
    "dracut-core",
    {
        "/etc/dracut.conf.d/lab.conf": 'hostonly=no\ndracutmodules="base kernel-modules"\n',
        "/etc/dracut.conf.d/small.conf": 'drivers="nvidia"\ncompress="zstd -1"\n',
    },
    f"dracut /boot/initramfs-{KERNEL}.img {KERNEL}",
    f"/boot/initramfs-{KERNEL}.img",
)
BUILDERS = pytest.mark.parametrize("builder", [INITRAMFS_TOOLS, GENERIC_DRACUT], ids=["initramfs-tools", "dracut"])


def run(lab, verb, *arguments):
    return lab.profready(verb, "--yes", "--check", "counters", "--timeout=60", *arguments)


def contents(host):
    """Times apart, and what the tools themselves leave."""
    return host.tree("/boot", "/run", "/var/cache"), host.sh("cd /boot; find . -type f | sort | xargs sha256sum")


@BUILDERS
def test_a_stale_image_is_rebuilt_and_its_bytes_come_back(fleet, builder):
    lab = fleet(builder.host())
    host = lab["gpu"]
    original = contents(host)
    assert f"rebuild {builder.path}" in run(lab, "apply").stdout
    assert builder.option_inside(host) == "0"
    assert lab.audit("--timeout=60")["gpu"]["counters"]["status"] == "pending"

    assert run(lab, "apply", "--data", "profready_counters=admin").returncode == 0
    assert builder.option_inside(host) == ""
    done = run(lab, "rollback")
    assert done.returncode == 0, done.stdout
    assert contents(host) == original


@BUILDERS
def test_rollback_takes_our_option_out_of_an_image_that_someone_rebuilt(fleet, builder):
    lab = fleet(builder.host())
    host = lab["gpu"]
    run(lab, "apply")
    host.sh(f"echo 'blacklist pcspkr' >/usr/lib/modprobe.d/new.conf; rm {builder.path}; {builder.build}")
    assert builder.option_inside(host) == "0"
    done = run(lab, "rollback")
    assert done.returncode == 0, done.stdout
    assert builder.option_inside(host) == ""
    assert "new.conf" in host.sh(f"zstd -dc {builder.path} | cpio -t")
    assert not host.succeeds("test -e /var/lib/profready")


HOOK = "/etc/initramfs-tools/hooks/zz"
FAULTS = {
    "update-initramfs failed": f"printf '#!/bin/sh\\n[ -n \"$1\" ] || exit 1\\n' >{HOOK}; chmod +x {HOOK}",
    "not complete": f"printf '#!/bin/sh\\n[ -n \"$1\" ] || rm $DESTDIR/init\\n' >{HOOK}; chmod +x {HOOK}",
    "see its settings": "echo update_initramfs=no >/etc/initramfs-tools/update-initramfs.conf",
    "MB free": "cp -a /boot /b; mount -t tmpfs -o size=$(($(du -sk /b | cut -f 1) + 500))k lab /boot; cp -a /b/. /boot",
}


@pytest.mark.parametrize("complaint", FAULTS)
def test_a_rebuild_that_fails_leaves_all_as_it_was(fleet, complaint):
    lab = fleet(INITRAMFS_TOOLS.host(FAULTS[complaint]))
    original = contents(lab["gpu"])
    done = run(lab, "apply")
    assert (done.returncode, complaint in done.stdout) == (2, True), done.stdout
    assert contents(lab["gpu"]) == original


@given(st.dictionaries(st.from_regex(r"[a-z][a-z .>-]{0,8}\.conf", fullmatch=True), st.binary(max_size=40)))
def test_files_are_cut_from_the_stream_at_their_sizes(files):
    line = "-rw-r--r--   1 0        0 {:12} Jan  4 15:08 {}\n".format
    listing = "".join(line(len(data), f"./etc/modprobe.d/{name}") + line(9, MODULE) for name, data in files.items())
    inside = Inside(listing, decode(b"".join(files.values())), None)
    found = {name: inside.text(posixpath.join("/etc/modprobe.d", name)) for name in inside.listdir("/etc/modprobe.d")}
    assert found == {name: decode(data) for name, data in files.items()}
