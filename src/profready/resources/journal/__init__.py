"""The record, kept on each host, of how things were before profready first touched them."""

import functools
import json
import operator
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from profready.model.evidence import Evidence
from profready.model.files import Unread
from profready.model.snapshot import Snapshot
from profready.model.step import Fix, State, Step
from profready.resources.files import Absent, File, bears_our_mark

FOLDER = "/var/lib/profready"
EVIDENCE = Evidence(read=(f"{FOLDER}/*.json",))
FORMAT = 1


class JournalEntry(Struct, frozen=True):
    """An entry is written before its step, so the thing may be in any of these states."""

    original: State
    written: tuple[State, ...]


class Journal:
    """One file for each check. A thing that two checks rely on is in both, and stays until both are undone."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.entries = {
            name.removesuffix(".json"): {entry.original.key: entry for entry in _load(snapshot, f"{FOLDER}/{name}")}
            for name in snapshot.listdir(FOLDER)
        }

    def is_ours(self, state: State) -> bool:
        """Whether it was profready that put the thing in this state."""
        entries = list(self._entries_of(state.key))
        return any(state.is_one_of(entry.written) for entry in entries) and state != entries[0].original

    def original(self, state: State) -> State:
        """The thing as it was before profready, if this state is of our making; else as it is."""
        return next(self._entries_of(state.key)).original if self.is_ours(state) else state

    def record(self, check: str, steps: Iterable[Step]) -> Step:
        """Notes steps that are about to be taken, and gives the step that writes this down on the host."""
        entries = self.entries.setdefault(check, {})
        for step in steps:
            known = list(self._entries_of(step.after.key))
            if step.after.journalled and (known or step.changes):
                written = dict.fromkeys([*(state for entry in known for state in entry.written), step.after])
                entries[step.after.key] = JournalEntry(
                    known[0].original if known else _without_ours(step.before), tuple(written)
                )
        stored = {"format": FORMAT, "entries": msgspec.to_builtins(list(entries.values()))}
        file = File(f"{FOLDER}/{check}.json", json.dumps(stored) + "\n", 0o600)
        return Step(file.observe(self._snapshot), file)

    def undo(self, checks: Sequence[str]) -> list[Fix]:
        """What rolling back these checks, in this order, takes. Each one's last step removes its journal."""
        staying = {key for check, entries in self.entries.items() if check not in checks for key in entries}
        undone = [check for check in checks if check in self.entries]
        last_user = {key: check for check in undone for key in self.entries[check]}
        return [
            self._undo(check, [key for key in self.entries[check] if key not in staying and last_user[key] == check])
            for check in undone
        ]

    def _undo(self, check: str, keys: list[str]) -> Fix:
        steps, kept = [], []
        for key in reversed(keys):
            original = _without_ours(self.entries[check][key].original)
            now = original.observe(self._snapshot)
            # A step that changes nothing still tidies up after a run that was cut off.
            if self.is_ours(now) or now == original:
                steps.append(Step(now, original))
            else:
                kept.append(key)
        gone = Absent(f"{FOLDER}/{check}.json")
        return Fix(check, (*steps, Step(gone.observe(self._snapshot), gone)), kept=tuple(kept))

    def _entries_of(self, key: str) -> Iterator[JournalEntry]:
        return (entries[key] for entries in self.entries.values() if key in entries)


def exists(snapshot: Snapshot, check: str) -> bool:
    return snapshot.is_root and snapshot.node(f"{FOLDER}/{check}.json") is not None


def require_sound(snapshot: Snapshot, check: str) -> None:
    """Raises Unread for a damaged journal, where the snapshot has it."""
    if exists(snapshot, check):
        _load(snapshot, f"{FOLDER}/{check}.json")


def _load(snapshot: Snapshot, path: str) -> tuple[JournalEntry, ...]:
    try:
        text = snapshot.text(path)
        return _parse(text) if text else ()
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        way_out = "Bring it back from a backup, or move it away: a rollback then still removes profready's own files"
        raise Unread(f"cannot read the undo journal {path}: {error}. {way_out}") from error


def _without_ours(found: State) -> State:
    """What we wrote under a journal that was lost since is no original."""
    return Absent(found.key) if bears_our_mark(found) else found


def is_written_by(step: Step) -> bool:
    return isinstance(step.after, File) and step.after.path.startswith(f"{FOLDER}/")


@functools.lru_cache(maxsize=64)
def _parse(text: str) -> tuple[JournalEntry, ...]:
    # The standard library's JSON, unlike msgspec's, carries file names that are not UTF-8.
    stored = json.loads(text)
    if stored["format"] != FORMAT:
        raise ValueError(f"it has format {stored['format']}; upgrade profready")
    any_state = functools.reduce(operator.or_, _kinds(State))
    return tuple(
        JournalEntry(
            msgspec.convert(entry["original"], any_state),
            tuple(msgspec.convert(state, any_state) for state in entry["written"]),
        )
        for entry in stored["entries"]
    )


def _kinds(base: type[State]) -> Iterator[type[State]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)
