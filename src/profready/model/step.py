"""A change is a step from one state of a thing to another, so its undo is the same step backwards."""

from typing import ClassVar

from msgspec import Struct

from profready.model.script import Script
from profready.model.snapshot import Snapshot

Command = tuple[str, ...]


class State(Struct, frozen=True, tag_field="kind", tag=str.lower):
    """One way that one thing on a host can be. Journals store these: keep each class's name and fields."""

    script: ClassVar[Script]  # holds its shell functions
    is_live: ClassVar[bool] = False  # it is the running system's, and does not last a boot
    seconds: ClassVar[int] = 30  # the longest that bringing it about may take
    journalled: ClassVar[bool] = True  # else its check's `undo_more` takes it back

    @property
    def key(self) -> str:
        """Names the thing, whatever its state."""
        raise NotImplementedError

    def observe(self, snapshot: Snapshot) -> "State":
        """The state that the same thing is in on that host."""
        raise NotImplementedError

    def command(self) -> Command:
        """The shell function, and its arguments, that brings this state about from any other."""
        raise NotImplementedError

    def revert(self) -> Command:
        """How to come back to this state when a fix that left it fails."""
        return self.command()

    def is_one_of(self, states: tuple["State", ...]) -> bool:
        """Whether this is still what profready made, and no one's later work."""
        return self in states

    def is_restored_by(self, found: "State") -> bool:
        """Whether an undo that aimed at this state has done all that it can."""
        return found.is_one_of((self,))

    def describe(self) -> str:
        """A line for the plan, in the imperative."""
        raise NotImplementedError

    def content(self) -> str:
        """The text that the plan's diff compares."""
        return ""


class Step(Struct, frozen=True):
    before: State
    after: State

    @property
    def changes(self) -> bool:
        """False for a thing that a fix relies on and that is already so."""
        return self.before != self.after


class Fix(Struct, frozen=True):
    """One check's steps, which are taken all or not at all."""

    check: str
    steps: tuple[Step, ...]
    remark: str | None = None  # what the reader of the plan should know
    kept: tuple[str, ...] = ()  # what an undo leaves, because someone else has changed it since
