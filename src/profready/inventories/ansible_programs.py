"""Runs Ansible's own programs, and takes their warnings for the errors that they are."""

import locale
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from profready.inventories.groups import InventoryError

TIME_LIMIT = 600

_SETTINGS = {
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1",
    "ANSIBLE_INVENTORY_EXPORT": "0",
    "ANSIBLE_ASK_VAULT_PASS": "0",
    "ANSIBLE_DEPRECATION_WARNINGS": "0",
    "ANSIBLE_FORCE_COLOR": "0",
    "ANSIBLE_NOCOLOR": "1",
    "ANSIBLE_VERBOSITY": "0",
    "PYTHONWARNINGS": "ignore",
}
# Any other warning may mean that hosts or variables were left out.
_HARMLESS = re.compile(
    "Invalid characters were found in group names|Found both group and host with same name|using reserved name"
    "|world writable directory|does not support Ansible version|development version of Ansible|log file at"
    "|no root 'plugin' key found|could not be verified by inventory plugin|Exec format error"
)
_NO_VAULT_PASSWORD = "no password opens the vault; name its file in ANSIBLE_VAULT_PASSWORD_FILE or in ansible.cfg"


def run(program: str, *arguments: str, text: str = "", settings: Mapping[str, str] = {}) -> str:
    """Its standard output."""
    beside_python = str(Path(sys.executable).parent)
    found = shutil.which(program, path=os.pathsep.join([beside_python, *os.get_exec_path()]))
    if not found:
        raise InventoryError(
            f"this takes {program}, which is not installed: {sys.executable} -m pip install ansible-core"
        )
    # Ansible refuses to start in another encoding, as under cron.
    utf8 = {} if locale.getencoding().upper() == "UTF-8" else {"LC_ALL": "C.UTF-8"}
    try:
        done = subprocess.run(
            [found, *arguments],
            input=text.encode(),
            capture_output=True,
            env={**os.environ, **_SETTINGS, **utf8, **settings},
            timeout=TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise InventoryError(f"{program} did not finish in {TIME_LIMIT} s") from None
    stderr = done.stderr.decode(errors="replace")
    _, *messages = re.split(r"(?m)^(?:\[WARNING\]:|\[ERROR\]:|ERROR!)", stderr)
    causes = [cause for cause in map(_cause, messages) if not _HARMLESS.search(cause)]
    if causes or done.returncode:
        cause = causes[0] if causes else " ".join(stderr.split())[-500:] or f"{program} exited with {done.returncode}"
        if re.search("(?i)vault (secret|password|encrypted)", cause):
            raise InventoryError(_NO_VAULT_PASSWORD)
        raise InventoryError(
            cause if done.returncode else f"hosts or variables may be missing, as Ansible says: {cause}"
        )
    return done.stdout.decode(errors="surrogateescape")


def _cause(message: str) -> str:
    """One line, without the excerpt from the file, which may show a password."""
    first = re.split(r"\n\n|\nOrigin: |The\s+offending\s+line", message.strip())[0]
    cause = re.sub(r"^(Failed to parse inventory( with '\w+' plugin)?: )+", "", " ".join(first.split()))
    if script_stderr := " ".join(message.partition("Standard error from inventory script:")[2].split()):
        cause = f"{cause.rstrip('.')}: {script_stderr[-300:]}"
    place = re.search(r"(?m)^Origin: (/.*?)(?::(\d+))?(?::\d+)?$", message)
    return cause.rstrip(".") + (f" ({place[1]}{f', line {place[2]}' if place[2] else ''})" if place else "")
