"""Files that are not saved as UTF-8, which cfgcheck reads and their own readers refuse."""

from __future__ import annotations

from collections.abc import Iterable

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import FileText, Text


def check_charset(file: FileText, reader: str, reading: Reading, parts: Iterable[Text] | None = None) -> None:
    """`parts` are those that must be UTF-8, for a reader that overlooks its comments."""
    if finding := miscoded(file, reader, parts):
        reading.report(ReaderRule.SYNTAX_ERROR, finding)


def miscoded(file: FileText, reader: str, parts: Iterable[Text] | None = None) -> Finding | None:
    if file.source.encoding == "utf-8":
        return None
    hint = "save the file as UTF-8"
    if file.source.encoding != "latin-1":
        return Finding(file[1:2], f"this file is saved as UTF-16, which {reader} refuses", hint)
    if parts is None:
        parts = [file]
    for part in parts:
        try:
            part.raw.encode("latin-1").decode()
        except UnicodeDecodeError as error:
            at = part[error.start : error.start + 1]
            return Finding(at, f"the byte 0x{ord(at.raw):02X} is not UTF-8, so {reader} refuses the whole file", hint)
    return None
