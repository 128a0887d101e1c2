import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.explain import explain
from profready.explain.reading import BLOCK
from profready.explain.scan import scan

NSYS_EXE = r'"C:\Program Files\NVIDIA Corporation\Nsight Systems 2022.4.2\target-windows-x64\nsys.exe"'


def corrected(text, version=None):
    return [correction.corrected for correction in explain(scan([text]), lambda: version).corrections]


@pytest.mark.parametrize(
    ("given", "right"),
    [
        ("nsys profile -o out train.py --lr 1", "nsys profile -o out python3 train.py --lr 1"),
        ("(ml) u@h:~/nsys$ nsys profile --stats true run.sh", "nsys profile --stats true bash run.sh"),
        ("$ nsys profile \\\n  -tcuda \\\n  -- 'my dir/a.py'", "nsys profile -tcuda -- python3 'my dir/a.py'"),
        ("I ran `nsys profile a.py` twice", "nsys profile python3 a.py"),
        ("$ nsys profile ./a.py\nNot executable", "nsys profile python3 ./a.py"),
        ('nsys profile "-t nvtx,cuda" python a.py', "nsys profile -t nvtx,cuda python a.py"),
        ("nsys profile '--trace=nvtx -o x' ./app \"-t 1\"", 'nsys profile --trace=nvtx -o x ./app "-t 1"'),
        (
            rf'C:\Users\u>{NSYS_EXE} profile "-t nvtx,cuda" "C:\My Code\a.py"',
            rf'{NSYS_EXE} profile -t nvtx,cuda python.exe "C:\My Code\a.py"',
        ),
        (
            f"PS C:\\w> & {NSYS_EXE} profile `\n  --trace=cuda,osrt .\\a.bat",
            rf"& {NSYS_EXE} profile --trace=cuda cmd.exe /c .\a.bat",
        ),
        ("sudo nsys profile --run-as u ./app\nunrecognised option '--run-as'", "nsys profile ./app"),
        (
            "NVIDIA Nsight Systems version 2023.4.4.54\nnsys profile --gpu-metrics-devices=0 ./app",
            "nsys profile --gpu-metrics-device=0 ./app",
        ),
        (
            "/opt/nvidia/nsight-systems/2021.5.1/bin/nsys profile --run-as=u ./app",
            "/opt/nvidia/nsight-systems/2021.5.1/bin/nsys profile ./app",
        ),
    ],
)
def test_a_command_is_corrected(given, right):
    assert corrected(given, (2025, 1)) == [right]


@pytest.mark.parametrize(
    "text",
    [
        "nsys profile -o a.py python3 a.py",
        "nsys profile --stats python a.py",
        'nsys profile "--output=my report" -t osrt ./app',
        "sudo nsys profile --run-as=u ./app",
        "ansys profile a.py",
        "$ nsys profile ./a.py\nERR_NVGPUCTRPERM",
        "usage: nsys profile [<args>] [application] [<application args>]",
    ],
)
def test_a_good_command_is_left_alone(text):
    assert corrected(text) == []


@pytest.mark.parametrize(("version", "right"), [((2021, 5), ["nsys profile ./app"]), ((2022, 1), [])])
def test_run_as_arrived_in_2022_1(version, right):
    assert corrected("sudo nsys profile --run-as=u ./app", version) == right


def test_the_installed_version_is_asked_only_when_it_matters():
    assert explain(scan(["nsys profile a.py"]), pytest.fail).corrections


def test_a_command_across_the_edge_of_a_block_is_corrected_once():
    text = "x\n" * (BLOCK // 2 - 18) + 'sudo nsys profile "-t cuda" ./app --size 1000\n'
    (correction,) = explain(scan([text[:BLOCK], text[BLOCK:]])).corrections
    assert correction.corrected == "sudo nsys profile -t cuda ./app --size 1000"


@given(st.lists(st.text("ab $'\";-\\*", max_size=8), max_size=4))
def test_the_arguments_reach_the_program_unchanged(arguments):
    (command,) = corrected(shlex.join(["nsys", "profile", "a.py", *arguments]))
    assert shlex.split(command) == ["nsys", "profile", "python3", "a.py", *arguments]
    assert corrected(command) == []
