"""The systemd path unit that withdraws our drop-in when the site changes the lines that it repeats."""

import re
from collections.abc import Iterator

from profready.model.evidence import Evidence
from profready.model.files import Files
from profready.model.script import Script, call, source
from profready.model.snapshot import Snapshot
from profready.model.step import Command, State
from profready.resources import COMMON
from profready.resources.files import OUR_FOLDER, writes
from profready.resources.sudoers.folders import included_files

PROGRAM = f"{OUR_FOLDER}/watch-sudoers"
SERVICE = "/etc/systemd/system/profready-sudoers.service"
_UNIT = "/etc/systemd/system/profready-sudoers.path"
_ENABLED = "/etc/systemd/system/multi-user.target.wants/profready-sudoers.path"
_INIT = "/proc/1/comm"
EVIDENCE = writes(PROGRAM, SERVICE, _UNIT) | Evidence(read=(_INIT,), stat=(_ENABLED,))

WITHDRAW = Script.beside(__file__, "withdraw.sh", COMMON)
# Python and `grep -E` read these alike. `#1000` is a user, and no comment.
_REPEATED = "^([^#]|#[0-9])*(secure_path|Defaults!)|^[#@]include"
_ALIASES = "^[^#]*Cmn?d_Alias"


def is_possible(host: Files) -> bool:
    return host.text(_INIT) == "systemd\n"


def program(host: Files, sources: list[str], drop_in: str, with_aliases: bool = False) -> str:
    """`sources` has the main file, and the files and folders that are included.

    Aliases count where a `Defaults!` line may use them.
    """
    pattern = f"{_REPEATED}|{_ALIASES}" if with_aliases else _REPEATED
    texts = (host.text(path) or "" for path in _files(host, sources) if path != drop_in)
    statements = (line for text in texts for line in re.sub(r"\\[ \t\r]*(\n|\Z)", "", text).split("\n"))
    expected = "\n".join(line for line in statements if re.search(pattern, line))
    return f"{source(WITHDRAW)}\n{call('withdraw_if_changed', drop_in, expected, pattern, *sources)}"


def _files(host: Files, sources: list[str]) -> Iterator[str]:
    for path in sources:
        node = host.node(path)
        if node and node.leads_to == "d":
            yield from included_files(host, path)
        else:
            yield path


class SudoersWatch(State, frozen=True):
    script = Script.beside(__file__, "change.sh", COMMON)
    seconds = 130
    unit: str | None  # the path unit's text, if it is enabled

    @property
    def key(self) -> str:
        return "the watch on sudoers"

    def observe(self, snapshot: Snapshot) -> State:
        return SudoersWatch(snapshot.text(_UNIT) if snapshot.node(_ENABLED) else None)

    def command(self) -> Command:
        return ("watch_sudoers", self.unit) if self.unit else ("unwatch_sudoers",)

    def describe(self) -> str:
        if self.unit:
            return f"start {_UNIT}, which removes our drop-in when the site's own settings change"
        return f"stop and remove {_UNIT}"

    def content(self) -> str:
        return self.unit or ""
