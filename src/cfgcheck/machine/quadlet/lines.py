"""Quadlet reads a file with a parser of its own, which joins lines otherwise than systemd's does."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.syntax.ini import BLANKS, UnitFile, read_unit
from cfgcheck.text.mapped import Text, concat


def read_quadlet(text: Text) -> UnitFile:
    return read_unit(text, _logical_lines)


def _logical_lines(text: Text) -> Iterator[tuple[Text, tuple[Text, ...]]]:
    """Each line is trimmed first, so a space may follow a backslash. An empty line does not end a continuation."""
    parts: list[Text] = []
    written: list[Text] = []
    for line in (line.strip(BLANKS) for line in text.lines()):
        if not line or line.raw.startswith(("#", ";")):
            continue
        written.append(line)
        parts.append(line[:-1] if line.raw.endswith("\\") else line)
        if not line.raw.endswith("\\"):
            yield concat(parts), tuple(written[1:])
            parts, written = [], []
    if parts and (rest := concat(parts).strip(BLANKS)):
        yield rest, tuple(written[1:])
