"""Turns fixes into the one script that carries them out, and reads what became of each."""

import functools
import shlex
from collections.abc import Iterable, Sequence

from profready.model.finding import Outcome
from profready.model.records import Output, outputs
from profready.model.script import Script, call, compact
from profready.model.snapshot import Snapshot
from profready.model.step import Command, Fix, Step
from profready.resources import files, journal
from profready.resources.files import File, PathState
from profready.transport.errors import HostError, StalePlan

SCRIPT = Script.beside(__file__, "transaction.sh", files.CHANGE)
_LOCK_SECONDS = 70
_NOTHING = (":",)


def in_turn(snapshot: Snapshot, commands: str, *scripts: Script) -> str:
    """Runs the commands under the host's lock, unless another run has come between since the snapshot."""
    return compact(SCRIPT, *scripts) + call("take_turn", snapshot.value("profready", "turn")) + commands + "end_turn\n"


def script(snapshot: Snapshot, fixes: Sequence[Fix]) -> str:
    return in_turn(snapshot, _commands(tuple(fixes)), *_scripts(fixes))


def _scripts(fixes: Sequence[Fix]) -> Iterable[Script]:
    return dict.fromkeys(state.script for step in _changes(fixes) for state in (step.before, step.after))


@functools.lru_cache(maxsize=16)
def _commands(fixes: tuple[Fix, ...]) -> str:
    numbers = {step: str(number) for number, step in enumerate(_changes(fixes))}

    def taken(steps: Iterable[Step]) -> list[str]:
        return [word for step in steps for word in _words(numbers[step], step.after.command(), step.before.revert())]

    lines = []
    if journals := [step for step in numbers if journal.is_written_by(step)]:
        # All at once, so that one sync puts them on the disk before any of the changes that they tell of.
        sync = _words("sync", ("sync_files", *(step.after.key for step in journals)), _NOTHING)
        lines += [_tidy(journals), call("write_journals", *taken(journals), *sync)]
    for fix in fixes:
        written = [step for step in fix.steps if step in journals]
        own = [step for step in _changes([fix]) if step not in written]
        unwrite = [word for step in written for word in _words(numbers[step], _NOTHING, step.before.revert())]
        # Undoing needs the old files that earlier steps kept, and no leftovers of a run that was cut off.
        lines.append(_tidy(step for step in fix.steps if step not in written))
        lines += [call("fix", fix.check, *unwrite, *taken(own)), _tidy(fix.steps)]
    if written_files := [step.after.path for step in numbers if isinstance(step.after, File) and step not in journals]:
        lines.append(call("sync_files", *written_files))  # else a power cut could leave one empty
    return "".join(lines)


def seconds(fixes: Sequence[Fix]) -> int:
    return _LOCK_SECONDS + sum(step.after.seconds + step.before.seconds for step in _changes(fixes))


def require_turn(stream: bytes) -> None:
    refusals = outputs(stream, "transaction")
    if "stale" in refusals:
        raise StalePlan
    if "refused" in refusals:
        raise HostError(f"nothing was changed: {_last_words(refusals['refused'])}")


def outcomes(stream: bytes, fixes: Sequence[Fix]) -> list[Outcome]:
    require_turn(stream)
    cut_off = Output(1, "it was cut off; run this again to finish it")
    ended = outputs(stream, "outcome")
    results = ((fix.check, ended.get(fix.check, cut_off)) for fix in fixes)
    return [Outcome(check, not result.status, _last_words(result)) for check, result in results]


def _changes(fixes: Sequence[Fix]) -> list[Step]:
    return list(dict.fromkeys(step for fix in fixes for step in fix.steps if step.changes))


def _words(number: str, do: Command, undo: Command) -> tuple[str, str, str]:
    return number, shlex.join(do), shlex.join(undo)


def _tidy(steps: Iterable[Step]) -> str:
    return call("tidy", *(step.after.path for step in steps if isinstance(step.after, PathState)))


def _last_words(output: Output) -> str:
    words = " ".join(output.text.rpartition("\x1e")[2].split())[-600:]
    return words or ("a step failed and did not say why" if output.status else "")
