"""What a run found, as plain values that reports print and worker processes send back."""

from __future__ import annotations

from typing import NamedTuple

from cfgcheck.text.finding import Severity


class Excerpt(NamedTuple):
    """One line of a file with its secrets masked, cut short if it is long, and the part of it to underline."""

    line: int
    text: str
    start: int
    end: int


class Place(NamedTuple):
    """Lines and columns count from 1, and the end is exclusive."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    excerpts: tuple[Excerpt, ...] = ()
    label: str = ""


class FileEdit(NamedTuple):
    place: Place
    start: int
    end: int
    """Offsets in the file's characters, a BOM included."""
    text: str


class Result(NamedTuple):
    rule: str
    severity: Severity
    message: str
    help: str
    place: Place
    via: tuple[str, ...] = ()
    related: tuple[Place, ...] = ()
    edits: tuple[FileEdit, ...] = ()
    safe_fix: bool = False
    inner_line: int | None = None
    """The line inside the encoded blob that `place` covers."""
    involves: frozenset[str] = frozenset()
    """Every file that it stands in or that its value passed through."""
    fingerprint: str = ""


class Report(NamedTuple):
    results: list[Result]
    """In order of place, of every severity."""
    files: dict[str, str]
    """What was checked, each with its kind."""
    errors: list[str]
    """Why the run itself failed."""
    notes: list[str]
    """What was passed over, and why."""
