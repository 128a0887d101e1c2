"""Runs shellcheck on all the shell that reaches a host: each script with those that it needs, and the templates."""

import gc
import importlib
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import profready
from profready.checks.shared.secure_path import CACHE_VARIABLES, PROGRAM_VARIABLES
from profready.checks.shared.templates import render
from profready.model.script import Script, source
from profready.nvidia.platform import Platform

SOURCE = Path(profready.__file__).parent
TEMPLATES = {
    "launch.sh": {"stand_ins": "/env", "variables": PROGRAM_VARIABLES, "caches": CACHE_VARIABLES},
    "launcher.sh": {"tool": "nsys", "launch": "/env/launch.sh"},
    "python.sh": {},
}

for module in pkgutil.walk_packages(profready.__path__, "profready."):
    importlib.import_module(module.name)
scripts = {path: Script(path) for path in SOURCE.rglob("*.sh")}
scripts |= {each.path: each for each in gc.get_objects() if isinstance(each, Script) and each.needs}

with tempfile.TemporaryDirectory() as folder:
    texts = {name: render(name, Platform(), None, **values) for name, values in TEMPLATES.items()}
    Path(folder, "launcher.sh").write_text(texts["launcher.sh"].replace(". /env/launch.sh", texts["launch.sh"]))
    Path(folder, "python.sh").write_text(texts["python.sh"])
    for path, script in scripts.items():
        Path(folder, "-".join(path.relative_to(SOURCE).parts)).write_text(source(script))
    # dash stands for what the sh of every Linux has beyond POSIX: `local`, `test -ef` and `test -O`.
    sys.exit(subprocess.run(["shellcheck", "--shell=dash", *sorted(Path(folder).iterdir())]).returncode)
