"""scratch: the profilers' shared paths in /tmp lock no user out."""

import posixpath
import re
import stat
from collections.abc import Collection, Iterator

from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.model.evidence import Evidence
from profready.model.files import Node, Unread
from profready.model.finding import Finding, Status
from profready.model.step import State
from profready.model.text import listed
from profready.resources import scratch
from profready.resources.files import Absent, File, dropins, writes
from profready.resources.scratch import FOLDER_MODES, NCU_FOLDER, NSYS_FOLDER, OLD_NCU_LOCK, TOP, ScratchPath, Shared

DROP_IN = "/etc/tmpfiles.d/zz-profready.conf"
_RULE_FOLDERS = dropins.folders("tmpfiles.d")
_RULE = re.compile(r"""\s*[dDfFvqQzZ][-+!=]*\s+["']?(/tmp/[\w./-]*?)/?["']?\s+:?(0?[0-7]{3,4})(?:\s|$)""")
_TMPFILES = ("/usr/bin/systemd-tmpfiles", "/bin/systemd-tmpfiles")
_TMP = "/tmp/."
_PROTECTED_REGULAR = "/proc/sys/fs/protected_regular"
_WANTED_MIB = 200  # what nsys asks for
_WORKAROUND = "Until then, each user can set TMPDIR to a folder of their own."


def judge(machine: Machine) -> Finding:
    entries, tmp = scratch.entries(machine.snapshot), machine.snapshot.node(_TMP)
    free_mib, options = _mount(machine.snapshot.value("tmp-mount").rstrip())
    if tmp is None or tmp.mode & 0o003 != 0o003:
        return _manual("ordinary users cannot write in /tmp", "/tmp", "Run `sudo chmod 1777 /tmp`.")
    if "ro" in options:
        return _manual("/tmp is mounted read-only", "/tmp", "Mount it for writing.")
    if free_mib < 1 or scratch.has_no_inodes(machine.snapshot):
        return _manual("/tmp is full", "/tmp", "Make room there.")
    lockouts = dict(_lockouts(machine, entries, tmp))
    if finding := _site_rule(machine) or _impostor(entries, lockouts):
        return finding
    if lockouts:
        return _mend(machine, entries, tmp, lockouts)
    for path in scratch.with_acl(machine.snapshot):
        advice = f"If a user cannot profile, look at it with `getfacl {path}`."
        return Finding(Status.NOTE, f"{path} has an ACL, which may lock a user out", path, advice, cause=_cause(path))
    if free_mib < _WANTED_MIB:
        summary = f"/tmp has less than the {_WANTED_MIB} MiB free that nsys asks for"
        advice = "Make room there, or set TMPDIR to a folder that has more."
        return Finding(Status.NOTE, summary, None, advice, f"{free_mib:.0f} MiB free", "tmp-permission")
    if "noexec" in options:
        advice = "If a profiler says `failed to map segment`, set TMPDIR to a folder that allows programs."
        return Finding(Status.NOTE, "/tmp is mounted noexec", advice=advice, cause="tmp-noexec")
    if TOP in entries and entries[TOP].kind == "l":
        advice = "Keep the folder that it leads to writable by every user."
        return Finding(Status.NOTE, f"root has made {TOP} a link, which profready does not follow", TOP, advice)
    return Finding(Status.OK, "the profilers' paths in /tmp lock no user out")


def _manual(summary: str, path: str, advice: str, source: str | None = None) -> Finding:
    return Finding(Status.MANUAL, summary, source or path, f"{advice} {_WORKAROUND}", cause=_cause(path))


def _cause(path: str) -> str:
    return "ncu-lock" if path.startswith((NCU_FOLDER, OLD_NCU_LOCK)) else "tmp-permission"


def _mount(findmnt: str) -> tuple[float, list[str]]:
    """The free MiB and the options. The last line is the mount on top."""
    found = re.fullmatch(r"(?:([0-9]+(?:\.[0-9]+)?)([BKMGTPE]?))? (\S+)", findmnt.rpartition("\n")[2])
    if not found:
        raise Unread("cannot tell how /tmp is mounted")
    options = found[3].split(",")
    if found[1] is None:
        return float("inf"), options
    return float(found[1]) * 1024.0 ** ("BKMGTPE".index(found[2]) - 2), options


def _closes(path: str, mode: int, existing: Collection[str]) -> bool:
    """Whether this mode keeps other users from doing there what the profilers do."""
    needed = 0o003 if path in FOLDER_MODES else 0o006
    if path == TOP and NSYS_FOLDER in existing and NCU_FOLDER in existing:
        needed = 0o001  # nothing is left to make in it
    return mode & needed != needed


def _site_rule(machine: Machine) -> Finding | None:
    """systemd-tmpfiles obeys the first line on a path, so ours can outrank none."""
    rules = [
        (source, rule[1], int(rule[2], 8))
        for source, line in machine.snapshot.excerpts()
        if posixpath.dirname(source) in _RULE_FOLDERS and (rule := _RULE.match(line))
    ]
    rules = [rule for rule in rules if rule[1] in (*FOLDER_MODES, OLD_NCU_LOCK)]
    made = {path for _, path, _ in rules}
    for source, path, mode in rules:
        if _closes(path, mode, made) and source in dropins.in_order(machine.snapshot, _RULE_FOLDERS):
            advice = f"Remove that line, or give it the mode {Shared(path).mode:04o}."
            return _manual(f"each boot closes {path} to other users", path, advice, source)
    return None


def _impostor(entries: dict[str, ScratchPath], lockouts: dict[str, str]) -> Finding | None:
    """Something that no profiler made has one of their names. It may be someone's data, or a trap for root."""
    for path, entry in entries.items():
        harmless = entry.kind == "f" and path not in FOLDER_MODES and path not in lockouts
        if not (_is_genuine(path, entry) or harmless or (path, entry.kind, entry.uid) == (TOP, "l", 0)):
            what = "a link, " if entry.kind == "l" or (entry.kind == "f" and entry.links > 1) else ""
            wanted = "folder" if path in FOLDER_MODES else "empty lock file"
            advice = f"Ask {entry.owner} why, and remove it; profready does not touch it."
            return _manual(f"{path} is {what}not the {wanted} that the profilers expect", path, advice)
    return None


def _is_genuine(path: str, entry: ScratchPath) -> bool:
    return entry.kind == "d" if path in FOLDER_MODES else (entry.kind, entry.links, entry.size) == ("f", 1, 0)


def _lockouts(machine: Machine, entries: dict[str, ScratchPath], tmp: Node) -> Iterator[tuple[str, str]]:
    """Paths, and why."""
    for path, entry in entries.items():
        folder = entries.get(posixpath.dirname(path), tmp)
        if _closes(path, entry.mode, entries):
            yield path, f"{path} is {entry.owner}'s, with mode {entry.mode:o}"
        # nsys opens its locks in a way that this setting allows.
        elif (
            entry.kind == "f"
            and not path.startswith(NSYS_FOLDER)
            and folder.mode & stat.S_ISVTX
            and entry.uid != folder.uid
            and (machine.snapshot.text(_PROTECTED_REGULAR) or "0").strip() != "0"
        ):
            yield path, f"{path} is {entry.owner}'s, and fs.protected_regular keeps even root out"


def _mend(machine: Machine, entries: dict[str, ScratchPath], tmp: Node, lockouts: dict[str, str]) -> Finding:
    first = next(iter(lockouts))
    if tmp.uid or not tmp.mode & stat.S_ISVTX or (TOP in entries and entries[TOP].kind == "l"):
        summary = f"{lockouts[first]}, and /tmp is not laid out so that profready can safely change that"
        return _manual(summary, first, f"Remove {first} once no profiler runs.")
    # Opening a folder can uncover a second lockout, as can making it root's, so every lock goes with it.
    paths = dict.fromkeys([*FOLDER_MODES, OLD_NCU_LOCK, *entries])
    wanted: list[State] = [Shared(path) for path in paths if path not in entries or _is_genuine(path, entries[path])]
    if any(map(machine.snapshot.node, _TMPFILES)):
        rules = machine.render("tmpfiles.conf", modes=tuple(FOLDER_MODES.items()), lock=OLD_NCU_LOCK)
        wanted.insert(0, File(DROP_IN, rules))
    return Finding(
        Status.DRIFT,
        "the first user of the profilers has locked the others out of their paths in /tmp",
        first,
        detail=listed(list(lockouts.values()), 3),
        cause=_cause(first),
        steps=machine.steps(*wanted),
        remark=f"Every user will be able to list {TOP}, as the profilers intend. What it holds keeps its modes.",
    )


CHECK = Check(
    id="scratch",
    order=90,
    holds="the profilers' shared paths in /tmp lock no user out",
    rationale="nsys and ncu keep folders and locks under fixed names in /tmp, which go to whoever runs them first.",
    evidence=scratch.EVIDENCE
    | writes(DROP_IN)
    | Evidence(
        read=(_PROTECTED_REGULAR,),
        stat=(_TMP, *_TMPFILES, *(f"{folder}/*.conf" for folder in _RULE_FOLDERS)),
        excerpts=tuple((f"{folder}/*.conf", "^[^#/]*/tmp/(nvidia|nsight-compute-lock)") for folder in _RULE_FOLDERS),
    ),
    judge=judge,
    owned=lambda _: [Absent(DROP_IN)],
    bears_on=("cpu-samples", "cuda-kernel", "gpu-counter"),
)
