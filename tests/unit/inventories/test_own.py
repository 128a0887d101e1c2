"""Lists of hosts and pyinfra's own inventories. Nothing here connects to a host."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inventory_loading import load, names, refusal, write

from profready.inventories import through_pyinfra
from profready.inventories.hostlist import hosts_in
from profready.inventories.loading import InventoryError
from profready.model import limits
from profready.model.hostnames import MAX_HOSTS
from profready.reports.names import fold

PROJECT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("gpu[08-10],login1", "gpu08 gpu09 gpu10 login1"),
        ("gpu[9-10, 12].example.org, a,", "gpu9.example.org gpu10.example.org gpu12.example.org a"),
        ("r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2"),
        ("a b,a,@local,2001:db8::1", "a b @local 2001:db8::1"),
    ],
)
def test_a_list_on_the_command_line(typed, meant):
    assert list(names(typed)) == meant.split()


NAME = st.builds("{}{}{}".format, *map(st.sampled_from, (["gpu", "r1n", "10.0.0."], ["", "0", "00"], range(105))))


@given(st.sets(st.builds(str.__add__, NAME, st.sampled_from(["", "-ib", ".example.org", ".dc2.example.org"]))))
def test_what_the_report_prints_can_be_pasted(hosts):
    assert sorted(hosts_in(fold(hosts))) == sorted(hosts)


@given(st.text("a01[],- #\n"))
def test_any_text_gives_plain_names_or_an_error(text):
    try:
        assert all(re.fullmatch(r"[a01][a01-]*", name) for name in hosts_in(text, "f"))
    except InventoryError as error:
        assert str(error).startswith("f, line ")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("gpu[01-04", "brackets"),
        ("gpu[4-1]", "backwards"),
        ("gpu[1-04]", "padded"),
        ("gpu[01:04]", "gpu[01-48]"),
        ("gpu[1-999999999999]", "100,000"),
        ("a[1-999]b[1-999]", "100,000"),
        ("ops@gpu01", "--user"),
        ("a," + "b" * 300, "longer than 255"),
        (",", "names no hosts"),
        ("hosts.yml", "there is no file hosts.yml"),
        ("inventory.py", "there is no file inventory.py"),
        ("@nonesuch", "Invalid connector"),
    ],
)
def test_a_bad_list_is_refused(typed, cause):
    assert cause in refusal(typed)


def test_the_limit_on_hosts_is_exact():
    assert len(hosts_in(f"n[1-{MAX_HOSTS}]")) == MAX_HOSTS
    assert "line 2: more than" in refusal(write("hosts.txt", f"n[1-{MAX_HOSTS}]\nlast"))


@pytest.mark.parametrize("file", ["hosts.txt", "nodes"])
def test_a_list_as_windows_saves_it(file):
    write(file, b"\xef\xbb\xbfgpu[1-2] # caf\xe9: [old]\r\n\r\n  login1\t\r\n# gone")
    assert list(names(file)) == ["gpu1", "gpu2", "login1"]


def test_a_bad_list_file_is_refused():
    assert "hosts.txt, line 2: 'slots=4' is no host name" in refusal(write("hosts.txt", "a\nb slots=4\n"))
    assert "UTF-8" in refusal(write("hosts.txt", "a\n".encode("utf-16")))
    assert "names no hosts" in refusal(write("hosts.txt", "# none\n"))


@pytest.mark.parametrize(
    ("limit", "chosen"),
    [
        (["odd"], "n1 n3"),
        (["n[10-11]", "n2"], "n2 n10 n11"),
        (["n1?"], "n10 n11"),
        (["n[13]"], "n1 n3"),
        (["odd,n2"], "n1 n2 n3"),
        (["all"], "n1 n2 n3 n10 n11"),
        (["all:!odd"], "n2 n10 n11"),
        (["!odd"], "n2 n10 n11"),
        (["!n1,odd"], "n3"),
        (["odd:n2"], "n1 n2 n3"),
        (["n1*:&odd"], "n1"),
        (["o*"], "n1 n3"),
        ([r"~n\d{2,}"], "n10 n11"),
        (["every[0]", "every[-1]"], "n1 n11"),
        (["every[1:2]"], "n2 n3"),
        (["@retry"], "n2 n11"),
    ],
)
def test_limit(limit, chosen):
    write("retry", "\ufeffn2\r\nn11\r\n")
    write("inventory.py", 'every = ["n1", "n2", "n3", "n10", "n11"]\nodd = ["n1", "n3"]')
    assert list(names("inventory.py", limit=limit)) == chosen.split()
    assert "--limit n4 matches no" in refusal("inventory.py", limit=[*limit, "n[3-4]"])


@given(st.text("n1,:!&~[]*-@( "))
def test_any_limit_gives_some_of_the_hosts_or_an_error(pattern):
    with suppress(LookupError):
        assert set() < limits.chosen([pattern], ["n", "n1"], {"nn": ["n1"]}) <= {"n", "n1"}


def test_a_limit_that_leaves_no_host_is_refused():
    assert "leaves no host" in refusal("a,b", limit=["a:&b"])


def test_several_inventories_are_one_fleet():
    write("one.py", 'gpus = ([("a", {"x": 1})], {"y": 1})')
    write("two.py", 'gpus = ["b", ("a", {"x": 2})]')
    assert names(["one.py", "two.py", "c"]) == {"a": {"x": 2, "y": 1}, "b": {"y": 1}, "c": {}}


def test_a_function_gives_the_hosts():
    write("cmdb_of_site.py", 'def hosts():\n    return {"gpus": (["a"], {"x": 1})}')
    assert names("cmdb_of_site.hosts", limit=["gpus"]) == {"a": {"x": 1}}


def test_a_setting_that_only_paramiko_knows_is_refused():
    assert "sock in ssh_paramiko" in refusal("a,", data={"ssh_paramiko_connect_kwargs": {"sock": 1}})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('gpus = ["a", ["b", {}]]', "item 2"),
        ('gpus = [("a", "ops")]', "item 1"),
        ('gpus = ["a", None]; count = len(gpus)', "item 2"),
        ('gpus = []; gpus.append(["a", {}])', "item 1"),
        ('gpus = ("a", "b")', "no list"),
        ('gpus = ("a", {"ssh_user": "ops"})', "no list"),
        ('gpus = ("a")', "no list"),
        ('gpus = {"a", "b"}', "no list"),
        ('gpus = {"a": {}}', "no list"),
        ('gpus = (f"n{i}" for i in range(3))', "no list"),
        ('gpus = (["a"], ["b"])', "no dict"),
        ('profready_counters = "admin"', "Settings go in"),
        ("profready_perf_event_paranoid = 1", "Settings go in"),
        ('gpus = ["a"', "never closed"),
        ("gpus = [a]", "NameError"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_group_that_was_meant_is_never_ignored(line, cause):
    message = refusal(write("inventory.py", f'good = ["ok"]\n{line}\n'))
    assert message.startswith("inventory.py, line 2: ") and cause in message


def test_a_host_missing_from_all_is_refused():
    assert "b is in gpus but not in `all`" in refusal(write("inventory.py", 'all = ["a"]\ngpus = ["a", "b"]'))


def test_a_mistyped_connection_value_names_its_host():
    message = refusal(write("inventory.py", 'gpus = [("gpu7", {"ssh_port": "22"})]'))
    assert "gpu7" in message and "ssh_port" in message


def test_hosts_groups_and_data_are_what_pyinfra_reads():
    from pyinfra_cli.inventory import make_inventory

    source = write(
        "site/prod.py",
        "from os import environ\ncommon = {'x': 1}\nracks = [1, 2]\n_spare = ['s']\n"
        "one = (['a', ('b', {'y': 'own'})], common)\ntwo = ['b', '@local'] + [f'r{n}' for n in racks]\nnone = []\n",
    )
    write("group_data/all.py", "from os import sep\nx = y = z = 'cwd'")
    write("site/group_data/all.py", "z = 'site'")
    write("site/group_data/two.py", "from pyinfra import inventory\nx = len(inventory)\n_sudo = True")
    write("more/prod.py", "__all__ = ['w']\nw = v = 'more'")
    ours = load(source, data={"o": 1}, group_data=["more"])
    with through_pyinfra.context():
        stock = make_inventory(source, {"o": 1}, str(Path.cwd()), ["more"])
    assert [(h.name, set(h.groups), h.data) for h in ours] == [
        (h.name, set(h.groups) - {"all"}, h.data.dict()) for h in stock
    ]


def test_python_files_as_windows_saves_them(capsys):
    write("group_data/gpus.py", b"\xef\xbb\xbfssh_user = 'ops'\r\n")
    write("inventory.py", b"\xef\xbb\xbfgpus = ['a']\r\nprint('chatter')\r\n")
    assert names("inventory.py") == {"a": {"ssh_user": "ops"}}
    assert not capsys.readouterr().out


def test_config_py_is_read_and_the_command_line_wins():
    write("config.py", "from pyinfra import config\nconfig.SUDO_PASSWORD = 'filed'\nconfig.CONNECT_TIMEOUT = 3")
    (host,) = load("a,")
    assert (host.sudo_password, host.route.arguments) == ("filed", ("-oConnectTimeout=3",))
    assert load("a,", data={"_sudo_password": "typed"})[0].sudo_password == "typed"


def test_another_programs_config_py_is_not_run():
    write("config.py", "open('ran', 'w')")
    assert load("@local") and not Path("ran").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("file", ["config.py", "group_data/all.py"])
def test_another_users_code_in_the_working_folder_is_not_run(file):
    os.chown(write(file, "import pyinfra\nopen('ran', 'w')"), 54321, 54321)
    assert "another user's" in refusal("@local") and not Path("ran").exists()


def test_the_cli_exits_2_with_one_line():
    command = [Path(sys.executable).with_name("profready"), "audit", write("inventory.py", "gpus = [a]")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "Error: inventory.py, line 1: NameError: name 'a' is not defined\n"


@pytest.mark.parametrize(
    ("example", "count", "host", "data"),
    [
        ("inventory.py", 1, "@local", {}),
        ("inventories/lab.py", 12, "gpu08.example.org", {"profready_conda": "/apps/miniforge3"}),
        ("inventories/boards.py", 4, "pegasus-b.example.org", {"ssh_user": "nvidia"}),
        ("inventories/hosts.txt", 9, "login.example.org", {}),
        ("inventories/ansible/hosts.yml", 5, "gpu04.example.org", {"ssh_user": "ops", "profready_nsys": "2024.5"}),
    ],
)
def test_the_examples_load_with_a_sound_policy(example, count, host, data):
    from profready.engine.fleet import policy_of

    hosts = names(PROJECT / example)
    assert len(hosts) == count and data.items() <= hosts[host].items()
    for each in hosts.values():
        assert len(policy_of(each).stated) == sum(key.startswith("profready_") for key in each)
