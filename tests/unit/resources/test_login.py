"""What we read from a login's transcript is what the real bash did."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profready.model.files import Unread
from profready.resources.login import Login

START = "before-login PATH=/usr/bin:/bin\n"
lines = st.builds(
    str.format,
    st.sampled_from(['PATH="{}:$PATH"', 'export PATH="$PATH:{}/"', 'PATH+=":{}"', 'false && PATH="{}"', 'add "{}"']),
    st.sampled_from(["/a", "/b c", "/$(echo d)", "relative", "/usr/bin"]),
)


@given(st.lists(lines, max_size=6))
def test_the_folders_are_those_of_the_real_path(script):
    text = "\n".join(["PS4='+/etc/profile: '", 'add() { PATH="$1:$PATH"; }', "set -x", *script, 'echo "PATH=$PATH"'])
    done = subprocess.run(["/bin/bash", "-c", text], env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True)
    real = done.stdout.strip().removeprefix("PATH=").split(":")
    path = Login(START + done.stderr + done.stdout).path
    assert [each.folder for each in path] == list(dict.fromkeys(each.rstrip("/") for each in real if each[0] == "/"))
    assert all((each.source is None) == (each.folder in ("/usr/bin", "/bin")) for each in path)


def test_a_helper_acts_for_the_file_that_called_it():
    trace = "+/etc/profile: . /etc/profile.d/cuda.sh\n++/etc/profile: PATH=/cuda:/bin\nPATH=/cuda:/bin"
    assert Login(START + trace).path[0] == ("/cuda", "/etc/profile.d/cuda.sh")


@pytest.mark.parametrize(("is_late", "cause"), [(True, "hangs"), (False, "ends")])
def test_a_login_that_gives_no_shell_names_its_last_file(is_late, cause):
    login = Login(f"{START}+/etc/profile: . /etc/profile.d/quota.sh", is_late)
    assert [each.folder for each in login.plain_path] == ["/usr/bin", "/bin"]
    with pytest.raises(Unread, match=f"{cause}.*quota.sh"):
        _ = login.path
