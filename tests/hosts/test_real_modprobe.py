"""The real modprobe is asked what it would give the kernel. A lab host cannot load a module."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import Host
from lab.releases import RELEASES
from trees import FOLDER, Link, Tree

from profready.resources import kernel, modprobe

NAME = "NVreg_RestrictProfilingToAdminUsers"
FOLDERS = ["/etc/modprobe.d", "/run/modprobe.d", "/usr/local/lib/modprobe.d", "/usr/lib/modprobe.d"]
MODULES = "/lib/modules/$(uname -r)"

VALUES = st.sampled_from([*"0123456789", '"3"', "'4'", "0x5", '"6', "7 # why", "8;", "\\\n9", "\\1", "no", ""])
OPTIONS = st.one_of(
    st.builds(f"{NAME}={{}}".format, VALUES),
    st.builds(f"{NAME}={{}}".format, st.integers(10, 99)),
    st.sampled_from([f'"{NAME}=2"', f"{NAME.replace('_', '-')}=1", f'other="a {NAME}=5"', "other=1", f"\xa0{NAME}=6"]),
)
LINES = st.one_of(
    st.builds(
        "{}options{}{}{}{}".format,
        st.sampled_from(["", "", "", " ", "\t", "#", " #", "\ufeff", "# joined \\\n"]),
        st.sampled_from([" ", "\t ", " \\\n"]),
        st.sampled_from(["nvidia", "nvidia", "nvidia-current", "nvidia_current", "nvidia_drm", "nvidia*"]),
        st.sampled_from([" ", "\t "]),
        st.lists(OPTIONS, min_size=1, max_size=2).map(" ".join),
    ),
)
ROUTES = [
    "",
    "alias nvidia nvidia-current\n",
    "alias nvid* nvidia_current # why\n",
    "install nvidia modprobe -i nvidia-current $CMDLINE_OPTS\n",
    "install nvidia modprobe nvidia-current\n",
    f"install nvidia /sbin/modprobe --ignore-install nvidia {NAME}=100\n",
    f"install nvidi? true; modprobe -i nvidia '{NAME}=101' $CMDLINE_OPTS 2>/dev/null && true\n",
]
TEXTS = st.builds(str.join, st.sampled_from(["\n", "\r\n"]), st.lists(LINES, min_size=1, max_size=2))
FILES = st.dictionaries(
    st.builds("{}/{}".format, st.sampled_from(FOLDERS), st.sampled_from(["9.conf", "Z.conf", "a.conf", "z.conf", "b"])),
    st.one_of(TEXTS, TEXTS.map("{}\n".format), st.sampled_from([Link("/dev/null"), FOLDER])),
    min_size=1,
    max_size=5,
)
WORDS = ["ro", "--", f"nvidia.{NAME}=200", f'"nvidia-current.{NAME}=201"', f'x="nvidia.{NAME}=202 y"', f"{NAME}=203"]
CMDLINES = st.lists(st.sampled_from(WORDS), max_size=2).map(" ".join)


@pytest.fixture(scope="module", params=RELEASES)
def host(module_fleet, request):
    modules = f"mkdir -p {MODULES}; cd {MODULES}; echo | tee nvidia.ko >nvidia-current.ko; depmod 2>/dev/null"
    return module_fleet(Host("kmod", RELEASES[request.param](), modules))["kmod"]


@settings(max_examples=100)
@given(files=FILES, route=st.sampled_from(ROUTES), cmdline=CMDLINES)
def test_the_kernel_gets_the_value_that_modprobe_gives_it(host, files, route, cmdline):
    on_disk = files | {"/etc/modprobe.d/m.conf": route, "/tmp/cmdline": cmdline + "\n"}
    done = host.run(
        f"rm -rf {' '.join(FOLDERS)}; tar -xC /; cat /tmp/cmdline >/proc/cmdline; modprobe -v nvidia",
        input=Tree(on_disk).tar(),
    )
    setting = modprobe.parameter(Tree(on_disk | {"/proc/cmdline": cmdline + "\n"}, modprobe.PATHS), "nvidia", NAME)
    insmod = re.search(r"^insmod \S+(.*)", done.stdout, re.MULTILINE)
    if not insmod:
        assert "Syntax error" in done.stderr
        assert setting.value is None
        return
    given = kernel.arguments(kernel.as_bytes(insmod[1]))
    values = [kernel.integer(value or "") for name, value in given if name.replace("-", "_") == NAME]
    assert ([setting.value] if setting else []) == ([None] if None in values else values[-1:]), done.stdout
