import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import Link, Tree

from profready.resources import vulkan
from profready.resources.vulkan import Manifest

SHARE, ETC = "/usr/share/vulkan/icd.d", "/etc/vulkan/icd.d"


def manifest(library, **style):
    return json.dumps({"file_format_version": "1.0.0", "ICD": {"library_path": library, "api_version": "1.3"}}, **style)


def found(entries):
    return vulkan.manifests(Tree(entries, vulkan.PATHS))


def test_only_json_files_count_and_etc_comes_first():
    entries = {
        f"{SHARE}/a.json": manifest("../../../lib/liba.so"),
        f"{SHARE}/lvp_icd.json.hidden": manifest("libvulkan_lvp.so"),
        f"{SHARE}/gone.json": Link("/nowhere"),
        f"{ETC}/z.json": manifest("libz.so"),
    }
    assert found(entries) == [(f"{ETC}/z.json", "libz.so"), (f"{SHARE}/a.json", "/usr/lib/liba.so")]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"ICD": 1}', "[" * 100_000, manifest(None), manifest("")], ids=len)
def test_a_broken_manifest_has_no_library(text):
    assert found({f"{ETC}/a.json": text}) == [(f"{ETC}/a.json", None)]


@pytest.mark.parametrize(
    ("name", "library", "is_lavapipe", "is_nvidia"),
    [
        ("lvp_icd.x86_64.json", None, True, False),
        ("software.json", "/usr/lib64/libvulkan_lvp.so", True, False),
        ("nvidia_icd.json", None, False, True),
        ("gpu.json", "libEGL_nvidia.so.0", False, True),
        ("nouveau_icd.json", "/opt/nvidia/libvulkan_nouveau.so", False, False),
        ("lvp_icd.json", "libGLX_nvidia.so.0", False, True),
    ],
)
def test_a_driver_is_known_by_its_library_or_its_name(name, library, is_lavapipe, is_nvidia):
    driver = Manifest(f"{SHARE}/{name}", library)
    assert (driver.is_lavapipe, driver.is_nvidia) == (is_lavapipe, is_nvidia)


@given(st.text(min_size=1).filter(lambda name: "/" not in name), st.sampled_from([None, 4, "\t"]), st.booleans())
def test_layout_does_not_change_the_library(library, indent, escaped):
    text = manifest(library, indent=indent, ensure_ascii=escaped).replace("\n", "\r\n")
    assert found({f"{ETC}/a.json": text}) == [(f"{ETC}/a.json", library)]
