"""What a rule or a reader has to say about some text."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, IntEnum
from typing import NamedTuple

from cfgcheck.text.mapped import Text


class Severity(IntEnum):
    INFO = 0
    WARNING = 1
    ERROR = 2

    def __str__(self) -> str:
        return self.name.lower()


class Side(Enum):
    INSTEAD = "instead"
    BEFORE = "before"
    AFTER = "after"


class Edit(NamedTuple):
    """New text, in the language of `at`; it is escaped for every enclosing layer when it is applied."""

    at: Text
    text: str
    side: Side = Side.INSTEAD


class Fix(NamedTuple):
    """Edits that remove a finding. A fix is safe when it is the one right answer, unsafe when it picks for the user."""

    edits: tuple[Edit, ...]
    safe: bool = True

    @classmethod
    def replace(cls, at: Text, text: str, *, safe: bool = True) -> Fix:
        return cls((Edit(at, text),), safe)

    @classmethod
    def wrap(cls, at: Text, before: str = "", after: str = "", *, safe: bool = True) -> Fix:
        """Insert text on either side of `at`, or both."""
        edits = (Edit(at, before, Side.BEFORE), Edit(at, after, Side.AFTER))
        return cls(tuple(edit for edit in edits if edit.text), safe)


class Doubt(NamedTuple):
    """Something that cfgcheck cannot see, and that may make a finding untrue."""

    reason: str
    """Follows "because", as in "setup.sh may start it"."""
    at_most: Severity = Severity.INFO
    default: bool = False
    """The doubt is whether a variable's default stands, which a module's callers settle."""


RESTS_ON_A_DEFAULT = Doubt("it rests on a default that a caller may override", Severity.WARNING, default=True)


class Finding(NamedTuple):
    at: Text
    message: str
    """What will happen, in the user's own names."""
    help: str = ""
    """What to write instead."""
    severity: Severity | None = None
    """None for the rule's own."""
    related: Sequence[tuple[Text, str]] = ()
    """Other places that matter, each with a short label."""
    fix: Fix | None = None
    explains: Text | None = None
    """A text whose syntax error this finding is the cause of, so that only the cause is reported."""
    doubt: Doubt | None = None
    """Lowers the finding, and is shown as the reason."""


class Unchecked(NamedTuple):
    """Boot configuration that was recognised and not, or not wholly, checked."""

    at: Text
    reason: str
