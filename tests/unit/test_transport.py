"""Time limits, known_hosts and ssh_config, with no host."""

import subprocess
import time

import gevent
import pytest
from gevent.event import Event
from hypothesis import given
from hypothesis import strategies as st

from profready.model.target import Ssh
from profready.transport.known_hosts import KnownHosts
from profready.transport.patience import within
from profready.transport.ssh_config import settings_of

KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
NAMES = ["gpu1", "gpu2", "board", "gpu1.lab"]


def test_a_wait_ends_at_its_limit():
    answer = Event()
    with pytest.raises(TimeoutError):
        within(0.01, answer.wait, abort=answer.set)
    assert answer.is_set()


def test_the_controllers_own_work_does_not_count():
    def other_hosts():
        start = time.thread_time()
        while time.thread_time() - start < 1.5:
            sum(range(10_000))
            gevent.sleep(0.000001)

    assert within(1.4, gevent.spawn(other_hosts).get, abort=pytest.fail) is None


@given(st.lists(st.lists(st.sampled_from([*NAMES, "gpu*", "!gpu1", "#x"]), min_size=1).map(",".join)), st.booleans())
def test_a_key_is_vouched_for_only_where_ssh_finds_it(tmp_path_factory, lines, is_hashed):
    path = tmp_path_factory.mktemp("keys") / "known_hosts"
    path.write_text("".join(f"{names} ssh-ed25519 {KEY}\n" for names in lines))
    if is_hashed:
        subprocess.run(["ssh-keygen", "-H", "-f", path], capture_output=True)
    hosts = KnownHosts((str(path),))
    for name in NAMES:
        is_found = not subprocess.run(["ssh-keygen", "-F", name, "-f", path], capture_output=True).returncode
        assert hosts.vouches_for(name, KEY) <= is_found
        assert hosts.vouches_for(name, KEY) >= (name in lines)


BLOCKS = st.builds(
    "{}\n {}\n".format,
    st.sampled_from(
        ["Host *", "Host gpu*", "Host=gpu? !gpu2", 'host "board" # x', "Match host *.lab", "Match final all"]
    ),
    st.sampled_from(["User ops", "Port 2222", "HostName gpu1", "HostName %h.lab", "ProxyJump gate", "HostKeyAlias a"]),
)


@given(st.lists(BLOCKS, max_size=4))
def test_hosts_share_an_answer_only_where_ssh_gives_the_same(tmp_path_factory, blocks):
    config = tmp_path_factory.mktemp("ssh") / "config"
    config.write_text("".join(blocks))
    for name in NAMES:
        real = subprocess.run(["ssh", "-G", "-F", config, name], capture_output=True, text=True).stdout
        settings = settings_of(Ssh(name, ("-F", str(config))))
        assert all(f"\n{option} {settings.one(option)}\n" in real for option in ("hostname", "user", "port"))
        assert settings.is_plain == ("proxyjump" not in real and "hostkeyalias" not in real)
