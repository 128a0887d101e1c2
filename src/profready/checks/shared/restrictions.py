"""A host remembers a restriction that a policy stated, so that a later run without a policy does not undo it."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from profready.model.evidence import Evidence
from profready.model.files import Unread
from profready.model.policy import PREFIX, Policy, PolicyError, parse_policy
from profready.model.snapshot import Snapshot
from profready.model.step import State, Step
from profready.resources import journal
from profready.resources.files import Absent, File

_STEM = f"{journal.FOLDER}/.policy."  # a file for each key, hidden as it is no journal
EVIDENCE = Evidence(read=(f"{_STEM}*",))


class Restriction(Struct, frozen=True):
    keys: tuple[str, ...]  # the first decides, and the others go with it
    is_narrow: Callable[[Policy], bool]
    in_our_files: Callable[[Snapshot], Mapping[str, str]]  # what those show of it, where the record is lost

    def recalled(self, snapshot: Snapshot, policy: Policy) -> Policy:
        """The policy with what the host remembers, unless it states the key itself."""
        if self.keys[0] in policy.stated:
            return policy
        values = self._recorded(snapshot) or self.in_our_files(snapshot)
        try:
            earlier = parse_policy({PREFIX + key: value for key, value in values.items()}, ())
        except PolicyError as error:
            raise Unread(f"what {_STEM}* remembers is damaged: {error}; state the key to replace it") from None
        if not self.is_narrow(earlier):
            return policy
        kept = {key: getattr(earlier, key) for key in values if key not in policy.stated}
        return replace(policy, **kept, recalled=policy.recalled | kept.keys())

    def steps(self, snapshot: Snapshot, policy: Policy) -> tuple[Step, ...]:
        """Those that bring the record in line with a stated policy."""
        if self.keys[0] not in policy.stated:
            return ()
        wanted: list[State] = [
            File(_STEM + key, f"{getattr(policy, key)}\n", 0o600) if self.is_narrow(policy) else Absent(_STEM + key)
            for key in self.keys
        ]
        steps = (Step(state.observe(snapshot), state) for state in wanted)
        return tuple(step for step in steps if step.changes)

    def forgotten(self) -> list[State]:
        return [Absent(_STEM + key) for key in self.keys]

    def _recorded(self, snapshot: Snapshot) -> dict[str, str]:
        with suppress(Unread):  # without sudo, or in an old snapshot, our other files still tell
            return {key: text.strip() for key in self.keys if (text := snapshot.text(_STEM + key))}
        return {}
