"""The real loader's log says which manifests it finds, and which libraries it tries."""

import posixpath
import re

from lab import Host
from trees import Link, Tree

from profready.resources import vulkan

TEXT = '{"file_format_version": "1.0.0", "ICD": {"library_path": "%s", "api_version": "1.3.0"}}'
ENTRIES = {
    "/etc/xdg/vulkan/icd.d/z.json": TEXT % "libfirst.so",
    "/etc/vulkan/icd.d/y.json": TEXT % "../lib/librelative.so" + " and more",
    "/etc/vulkan/icd.d/y.json.off": TEXT % "liboff.so",
    "/etc/vulkan/icd.d/upper.JSON": TEXT % "libupper.so",
    "/etc/vulkan/icd.d/null.json": Link("/dev/null"),
    "/etc/vulkan/icd.d/unversioned.json": TEXT.replace("file_format_", "") % "libunversioned.so",
    "/usr/local/share/vulkan/icd.d/x.json": Link("/opt/x"),
    "/opt/x": (TEXT % "/opt/liblinked.so").replace(" ", "\r\n"),
    "/usr/share/vulkan/icd.d/a.json": TEXT.replace("ICD", "icd") % "liblast.so",
}


def test_the_loader_tries_the_same_libraries_in_the_same_order(fleet):
    host = fleet(Host("vulkan"))["vulkan"]
    done = host.run(
        "rm /usr/share/vulkan/icd.d/*; tar -xC /; VK_LOADER_DEBUG=all vulkaninfo", input=Tree(ENTRIES).tar()
    )
    tried = re.findall(r"Searching for ICD drivers named (\S+)", done.stderr)
    ours = [each for each in vulkan.manifests(Tree(ENTRIES, vulkan.PATHS)) if each.library]
    assert len(ours) >= 3
    assert [posixpath.basename(each.library) for each in ours] == [*dict.fromkeys(map(posixpath.basename, tried))]


def test_of_mesas_own_manifests_only_lavapipes_is_lavapipe(fleet):
    host = fleet(Host("vulkan"))["vulkan"]
    paths = host.sh("ls /usr/share/vulkan/icd.d/*").split()
    found = vulkan.manifests(Tree({path: host.sh(f"cat {path}") for path in paths}))
    assert host.lavapipe_loads()
    (lavapipe,) = (each.path for each in found if each.is_lavapipe)
    host.sh(f"rm {lavapipe}")
    assert not host.lavapipe_loads()
