"""An installed profready has no checkout to fall back on."""

import shutil
import sys
import zipfile

from lab.cache import call
from lab.controller import PROJECT

PACKAGED = {"src/profready": "profready", "templates": "profready/templates"}


def test_the_wheel_has_every_module_template_script_and_table(tmp_path):
    source = tmp_path / "source"  # a copy, since a build leaves files in its source and reuses stale ones
    expected = set()
    for folder, package in PACKAGED.items():
        copy = shutil.copytree(PROJECT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        expected |= {f"{package}/{path.relative_to(copy)}" for path in copy.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, source)

    call(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("profready/")} == expected
        assert wheel.getinfo("profready/transport/askpass.sh").external_attr >> 16 & 0o100, "ssh must be able to run it"
