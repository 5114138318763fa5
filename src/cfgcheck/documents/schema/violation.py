"""One way in which a document departs from its schema, in the terms that a rule needs to word it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from cfgcheck.core.finding import Severity
from cfgcheck.syntax.nodes import Node, Scalar
from cfgcheck.text.mapped import Text

Cause = Literal[
    "unknown key",
    "foreign key",  # something else would read it
    "missing key",
    "undocumented key",  # the code reads it, and upstream's schema lacks it
    "undocumented form",
    "type",
    "value",
    "empty",
    "repeat",
    "clash",  # keys that exclude each other
    "colon",  # a colon made a command a mapping
    "retyped",  # an unquoted scalar is no string
    "deprecated",
    "added",  # in a later release than the oldest
]


class Violation(NamedTuple):
    cause: Cause
    at: Text
    node: Node
    """For an unknown or missing key, the mapping."""
    path: tuple[str | int, ...]
    key: Scalar | None
    """The key that is wrong, or the one whose value is."""
    subject: str
    """Names the node, as in "`owner`" or "an item of `runcmd`"."""
    reader: str
    """The program that reads the document."""
    severity: Severity
    outcome: str
    """A clause that says what the reader does."""
    effect: Literal["taken", "tolerated", "uncertain", "ignored", "misread", "fails"]
    found: str = ""
    """The node's type, as a noun phrase."""
    wanted: str = ""
    """What would have been right, as a noun phrase."""
    choices: tuple[object, ...] = ()
    """The types, values or keys that would do."""
    meant: str | None = None
    """The key to write instead."""
    certain: bool = False
    """`meant` is the one right answer."""
    advice: str = ""
    since: str = ""
    """The release that added or deprecated the key."""
    release: str = ""
    """The release that the document itself asks for."""
