import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import FOLDER, Link, Tree, saved_as

from profready.model.files import Unread
from profready.resources import modprobe
from profready.resources.modprobe import Setting

NAME = "NVreg_RestrictProfilingToAdminUsers"
SITE, OURS = "/etc/modprobe.d/site.conf", "/etc/modprobe.d/zz-profready.conf"
OPEN, SHUT = f"options nvidia {NAME}=0\n", f"options nvidia {NAME}=1\n"
DEBIAN = {"/etc/modprobe.d/nvidia.conf": "install nvidia modprobe -i nvidia-current $CMDLINE_OPTS\n"}


def setting(entries, module="nvidia"):
    return modprobe.parameter(Tree(entries, modprobe.PATHS), module, NAME)


def misses(entries):
    return modprobe.near_misses(Tree(entries, modprobe.PATHS), "nvidia", NAME)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(zero, 0) for zero in ("0", "00", "0x0", "0X00", "+0", "-0", '"0"', "0\r", "0 # open", "\\\n0", "0\0junk")],
        ("010", 8),
        ("-1", -1),
        ("0x7fffffff", 2**31 - 1),
        ("0 # was " + NAME + "=1", 1),
        ("0 -- " + NAME + "=1", 0),
        *[(bad, None) for bad in ("", "08", "0x", "'0'", "no", "0;", "0#", "0,", "2147483648", "\u201c0\u201d")],
        ("0\xa0", None),
        ("9" * 5000, None),
    ],
    ids=lambda each: ascii(each)[:20],
)
def test_a_value_is_read_as_the_kernel_reads_it(written, value):
    assert setting({SITE: f"options nvidia {NAME}={written}\n"}) == Setting(value, SITE)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({}, None),
        ({"/etc/modprobe.d/99-ours.conf": OPEN, SITE: SHUT}, (1, SITE)),
        ({OURS: OPEN, "/lib/modprobe.d/zzz.conf": SHUT}, (1, "/lib/modprobe.d/zzz.conf")),
        ({SITE: Link("/dev/null"), "/run/modprobe.d/site.conf": SHUT}, None),
        ({SITE: FOLDER, "/run/modprobe.d/site.conf": SHUT}, (1, "/run/modprobe.d/site.conf")),
        ({OURS: OPEN, "/proc/cmdline": f"ro -- nvidia.{NAME}=1\n"}, (1, "/proc/cmdline")),
        ({SITE: f"options nvidia {NAME}=no\n", OURS: OPEN}, (None, SITE)),
        ({SITE: 'options nvidia NVreg_RegistryDwords="a=1\n', OURS: OPEN}, None),
        ({SITE: "# a comment \\\n" + OPEN}, None),
        ({SITE: OPEN, OURS: f"options nvidia_current {NAME}=1\n", **DEBIAN}, (0, SITE)),
        ({OURS: f"options nvidia_current {NAME}=1\n", **DEBIAN}, (1, OURS)),
        ({SITE: "options nvidia a=1 # the shell drops the rest\n", OURS: OPEN, **DEBIAN}, None),
        ({SITE: f"install nvidia /sbin/modprobe --ignore-install nvidia {NAME}=1\n", OURS: OPEN}, (1, SITE)),
        ({SITE: f"install nvidia insmod /opt/nvidia.ko {NAME}=1\n", OURS: OPEN}, (1, SITE)),
        ({SITE: "install nvidia modprobe nvidia\n", OURS: OPEN}, (None, SITE)),
        ({SITE: "install nvidia /bin/false\n", OURS: OPEN}, (0, OURS)),
        ({SITE: f"alias nvidia nvidia_390\noptions nvidia-390 {NAME}=1\n"}, (1, SITE)),
    ],
)
def test_the_file_that_wins_is_named(entries, expected):
    assert setting(entries) == expected


def test_a_dangling_link_is_in_the_way_only_where_it_might_mask_a_file():
    assert setting({SITE: Link("/gone"), OURS: OPEN}) == (0, OURS)
    with pytest.raises(Unread, match="dangling link"):
        setting({SITE: Link("/gone"), "/lib/modprobe.d/site.conf": OPEN})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("alias char-major-195* nvidia\nalias nvidia off\n", ["nvidia"]),
        ("alias nvidia nvidia_390\nalias nvidia-uvm nvidia_390_uvm\n", ["nvidia", "nvidia_390"]),
        ("install nvidia modprobe -i nvidia-current $CMDLINE_OPTS\n", ["nvidia", "nvidia-current"]),
        ("install nvidia modprobe ipmi_devintf; modprobe -i nvidia && modprobe nvidia-uvm\n", ["nvidia"]),
        ("install nvidia modprobe -i 'nvidia x=$(reboot)'\n", ["nvidia"]),
        ("alias nvidia $(reboot)\n", ["nvidia"]),
    ],
)
def test_real_names(text, names):
    assert modprobe.real_names(Tree({SITE: text}, modprobe.PATHS), "nvidia") == names


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (f"\u201c{OPEN.strip()}\u201d\n", "curly quotes"),
        (f"options nvidia \u201c{NAME}=0\u201d\n", "curly quotes"),
        (f'"{OPEN.strip()}"\n', "whole line is in quotes"),
        (f"options nvidia '{NAME}=0'\n", "single quotes"),
        (f"option nvidia {NAME}=0\n", "`option`, not `options`"),
        (f"nvidia {NAME}=0\n", "does not start with `options`"),
        (f"{NAME}=0\n", "does not start with `options`"),
        (f"modprobe nvidia {NAME}=0\n", "does not start with `options`"),
        (f"options {NAME}=0\n", "module's name"),
        (f"options nvidia {NAME} = 0\n", "spaces around"),
        (f"options nvidia {NAME}= 0\n", "spaces around"),
        (f"options nvidia {NAME}\n", "no value"),
        (f"options nvidia {NAME}=false\n", "not a number"),
        (OPEN.lower(), "case matter"),
        (OPEN.replace("Users", "User"), "the parameter is called"),
        (OPEN.replace("NVreg_", ""), "the parameter is called"),
        ("options nvidia NVreg_RmProfilingAdminOnly=0\n", "the parameter is called"),
        ('options nvidia NVreg_RegistryDwords="a=1; RmProfilingAdminOnly=0"\n', "RegistryDwords"),
        (OPEN.replace("nvidia", "nvidia-drm"), "nvidia_drm"),
        (OPEN.replace(" ", "\xa0"), "no-break"),
        (saved_as(OPEN, "utf-8-sig"), "byte order mark"),
        (saved_as(OPEN, "utf-16"), "UTF-16"),
        (saved_as(OPEN, "utf-16-be"), "UTF-16"),
    ],
)
def test_a_near_miss_is_explained_and_sets_nothing(text, why):
    (miss,) = misses({SITE: text})
    assert miss.source == SITE
    assert why in miss.why
    assert setting({SITE: text}) in (None, Setting(None, SITE))


@pytest.mark.parametrize(
    ("entries", "source", "why"),
    [
        ({"/etc/modprobe.d/nvidia": OPEN}, "/etc/modprobe.d/nvidia", ".conf"),
        ({SITE: "", "/lib/modprobe.d/site.conf": OPEN}, "/lib/modprobe.d/site.conf", f"masked by {SITE}"),
        ({"/proc/cmdline": f"ro {NAME}=0\n"}, "/proc/cmdline", "module's name"),
    ],
)
def test_a_right_setting_in_the_wrong_place_is_a_near_miss(entries, source, why):
    (miss,) = misses(entries)
    assert miss.source == source
    assert why in miss.why


@pytest.mark.parametrize(
    "entries",
    [
        {SITE: OPEN.replace("\n", "\r\n")},
        {SITE: f"#{OPEN}  # {OPEN}"},
        {SITE: saved_as(f"# {OPEN}{OPEN}", "utf-8-sig")},
        {SITE: f'options nvidia "{NAME}=0"\n'},
        {SITE: f"options nvidia-current {NAME}=0\n", **DEBIAN},
        {OURS: OPEN + f"options nvidia-current {NAME}=0\noptions nvidia_390 {NAME}=0\n"},
        {SITE: "options nvidia NVreg_PreserveVideoMemoryAllocations=1 NVreg_RegistryDwords=RMProfiler=1\n"},
        {"/usr/lib/modprobe.d/a.conf": OPEN, "/lib/modprobe.d/a.conf": OPEN},
        {SITE + ".dpkg-old": OPEN, "/etc/modprobe.d/README": "Put options here.\n"},
        {"/proc/cmdline": f"ro nvidia.{NAME}=0\n"},
    ],
)
def test_what_works_or_is_put_aside_is_no_near_miss(entries):
    assert misses(entries) == []


PIECES = [NAME, "options", "install", "alias", "nvidia", "modprobe", "$CMDLINE_OPTS", "-i", *" \t\r\n\0\\\"'=#;[]*0."]
NOISE = st.lists(st.sampled_from([*PIECES, "\udcff", "\u0100", "\x1c", "options nvidia ", "install nvidia "])).map(
    "".join
)


@given(NOISE, NOISE)
def test_any_text_gives_an_answer_that_names_a_source(text, cmdline):
    entries = {SITE: text, "/proc/cmdline": cmdline}
    assert {found.source for found in (setting(entries), *misses(entries)) if found} <= set(entries)


@given(st.integers(-(2**31), 2**31 - 1), st.sampled_from(["{}", "{:#x}", '"{}"', "{:+}"]), st.booleans())
def test_the_last_value_wins_on_every_route(value, spelling, is_debian):
    entries = {SITE: SHUT, OURS: f"options nvidia {NAME}={spelling.format(value)}\n", **(DEBIAN if is_debian else {})}
    assert setting(entries) == (value, OURS)
