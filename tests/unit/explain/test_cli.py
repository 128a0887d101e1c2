import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from profready.cli import main

DENIED = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission"
RUN_AS = "nsys profile --run-as=u ./app"


def run(*arguments, text=""):
    return CliRunner().invoke(main, ["explain", *map(str, arguments)], input=text)


def answer(*arguments, text=""):
    done = run("--format", "json", *arguments, text=text)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def test_text_gives_the_line_the_fix_and_the_check():
    done = run(text="sudo: ncu: command not found\x07")
    assert done.exit_code == 0
    for part in ("1. sudo-path (likely)", "not found\\x07", "command -v ncu", "`sudo-path` in `profready doctor`"):
        assert part in done.stdout


@pytest.mark.parametrize("text", ["", "Segmentation fault"])
def test_no_cause_is_an_answer(text):
    assert answer(text=text) == {"format": 1, "causes": [], "commands": []}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["no-such.log"], "no-such.log"), (["--nsys-version", "11"], "2021.5"), (["--here", "--host", "a"], "not both")],
)
def test_bad_input_exits_2(arguments, complaint):
    done = run(*arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_the_given_version_outranks_the_pasted_one():
    text = f"NVIDIA Nsight Systems version 2021.5.1\n{RUN_AS}"
    assert answer(text=text)["commands"][0]["corrected"] == "nsys profile ./app"
    assert answer("--nsys-version", "2022.1", text=text)["commands"] == []


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
def test_the_nsys_on_path_is_asked_but_not_as_root(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        nsys = Path(folder, "nsys")
        nsys.write_text('#!/bin/sh\n[ "$(id -u)" != 0 ] && echo NVIDIA Nsight Systems version 2021.5.1.77\n')
        for path in (nsys, nsys.parent):
            path.chmod(0o755)
        monkeypatch.setenv("PATH", folder, prepend=os.pathsep)
        assert answer(text=RUN_AS)["commands"][0]["corrected"] == "nsys profile ./app"


def test_it_loads_nothing_heavy_or_only_for_linux():
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys("pyinfra gevent paramiko msgspec rich pwd grp fcntl termios resource".split()))
        from profready.cli import main
        main(["explain"])"""
    done = subprocess.run([sys.executable, "-c", script], input=DENIED, capture_output=True, text=True)
    assert "counter-permission" in done.stdout, done.stderr
