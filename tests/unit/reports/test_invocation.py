import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.reports.invocation import Invocation

FLEET = Invocation.of("hosts.yml", {"limit": ("a",), "ssh_port": 2222})
HERE = Invocation.of("@local", {"data": ("profready_nsys=2024",)})


@pytest.mark.parametrize(
    ("invocation", "advice", "spelled_out"),
    [
        (FLEET, "`profready doctor --fix`", "`profready apply hosts.yml --limit a --port 2222`"),
        (FLEET, "`profready activate INVENTORY --dry`", "`profready activate hosts.yml --limit a --port 2222 --dry`"),
        (FLEET, "`profready doctor --fix` on the host", "`profready doctor --fix` on the host"),
        (HERE, "`profready apply`", "`profready doctor --fix --data profready_nsys=2024`"),
        (HERE, "`profready activate`", "`profready activate @local --data profready_nsys=2024`"),
        (HERE, "`profready audit --save DIR`", "`profready audit @local --data profready_nsys=2024 --save DIR`"),
        (Invocation.of("/dev/fd/63", {}), "`profready verify`", "`profready verify INVENTORY`"),
    ],
)
def test_advice_names_the_users_own_hosts(invocation, advice, spelled_out):
    assert invocation.spelled_out(advice) == spelled_out


@pytest.mark.parametrize("key", ["_sudo_password", "ssh_password", "ssh_key_password", "api_token"])
def test_a_secret_is_not_repeated(key):
    assert Invocation.of("gpu", {"data": (f"{key}=hunter2",)}).fix == "profready apply gpu"


@given(st.text(min_size=1))
def test_a_shell_reads_back_what_the_user_gave(limit):
    assert shlex.split(Invocation.of("gpu[1-2]", {"limit": (limit,)}).fix)[2:] == ["gpu[1-2]", "--limit", limit]
