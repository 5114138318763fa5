"""The syntax of systemd's unit and network files: lines, continuations, and words with quotes and C escapes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from cfgcheck.text.mapped import HOLE, Text, concat

BLANKS = " \t\r\n"
_ESCAPES = dict(zip("abfnrtvs\\\"'", "\a\b\f\n\r\t\v \\\"'", strict=True))
_MARKS = frozenset("\"'\\")
_ESCAPE = r"\\(?:x(?!00)[0-9a-fA-F]{2}|(?!000)[0-3][0-7]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|.|\Z)"
_WORD = r"""(?s)(?:[^ \t\r\n"'\\]++|\\.?|"(?:[^"\\]++|\\.?)*+"?|'(?:[^'\\]++|\\.?)*+'?)++"""


class Setting(NamedTuple):
    section: str
    key: Text
    value: Text
    continued: tuple[Text, ...] = ()
    """The further lines that backslashes joined to it, as they were written."""

    @property
    def comment(self) -> Text | None:
        """What looks like a comment at the end of the value, where systemd knows none."""
        if "#" not in self.value.raw:
            return None
        start = 0
        for word in split_words(self.value):
            start = self.value.raw.index(word.written.raw, start)
            if start and word.written.raw.startswith("#"):
                return self.value[start:]
            start += len(word.written)
        return None

    @property
    def meant(self) -> Text:
        """The value without that comment."""
        comment = self.comment
        return self.value if comment is None else self.value[: -len(comment)].strip()

    @property
    def words(self) -> list[Word]:
        return split_words(self.meant)

    @property
    def cut_short(self) -> bool:
        """White space follows its backslash, which therefore continues nothing."""
        return _ends_in_backslash(self.value.raw)


class Section(NamedTuple):
    name: Text
    header: Text


class Stray(NamedTuple):
    """A line that is neither a header nor a setting of some section."""

    line: Text
    kind: Literal["no assignment", "outside any section", "bad header"]
    after: Setting | None
    """The setting directly above it, which it may have been meant to continue."""

    @property
    def continues(self) -> Setting | None:
        """The setting that it was surely meant to be part of."""
        above = self.after if self.kind == "no assignment" else None
        return above if above and (above.cut_short or above.key.raw.startswith("Exec")) else None


class UnitFile(NamedTuple):
    text: Text
    sections: tuple[Section, ...]
    settings: tuple[Setting, ...]
    strays: tuple[Stray, ...]
    complete: bool
    """False where a hole, an include or a broken header may hide settings."""


class Word(NamedTuple):
    text: Text
    """Unquoted and unescaped."""
    written: Text
    unclosed: Text | None = None
    """The quote that opens in it and never closes."""
    unknown_escape: Text | None = None
    """The first backslash sequence that systemd does not know. It stays in `text` as written."""


Lines = Callable[[Text], Iterator[tuple[Text, tuple[Text, ...]]]]
"""Gives each logical line, with the further lines that were joined to it."""


def read_unit(text: Text, lines: Lines | None = None) -> UnitFile:
    sections: list[Section] = []
    settings: list[Setting] = []
    strays: list[Stray] = []
    complete, above = True, None
    for line, continued in (lines or _logical_lines)(text.without_bom()):
        key, value = line.partition("=")
        if line.raw.startswith("["):
            if not line.raw.endswith(("]", HOLE)):
                strays.append(Stray(line, "bad header", above))
            sections.append(Section(line[1:].partition("]")[0], line))
            complete &= line.raw.endswith("]") and HOLE not in line.raw
            above = None
        elif not key.raw.startswith("-") and (HOLE in key.raw or key.raw.startswith(".include ")):
            complete = False
        elif not sections:
            if complete:
                strays.append(Stray(line, "outside any section", None))
        elif value is None or not re.match(r"\w", key.raw):
            # After a value that ends in a hole, the hole may hold the backslash.
            if above is None or not above.value.raw.endswith(HOLE) or not re.match(r"[-\w]", line.raw):
                strays.append(Stray(line, "no assignment", above))
        else:
            above = Setting(sections[-1].name.raw, key.strip(BLANKS), value.strip(BLANKS), continued)
            settings.append(above)
    return UnitFile(text, tuple(sections), tuple(settings), tuple(strays), complete)


def _ends_in_backslash(raw: str) -> bool:
    return (len(raw) - len(raw.rstrip("\\"))) % 2 == 1


def _logical_lines(text: Text) -> Iterator[tuple[Text, tuple[Text, ...]]]:
    """Comment lines vanish even inside a continuation; an empty line ends one. To systemd a lone CR ends a line."""
    parts: list[Text] = []
    written: list[Text] = []
    lines = text.lines()
    if "\r" in text.raw:
        lines = [part for line in lines for part in line.split("\r")]
    for line in [*lines, text[len(text) :]]:
        if line.raw.lstrip(BLANKS).startswith(("#", ";")):
            continue
        written.append(line)
        if _ends_in_backslash(line.raw):
            parts += [line[:-1], line[-1:].becomes(" ")]
            continue
        if whole := (concat([*parts, line]) if parts else line).strip(BLANKS):
            yield whole, tuple(written[1:])
        parts, written = [], []


def split_words(value: Text) -> list[Word]:
    """Quotes may open anywhere in a word, and escapes count inside both kinds."""
    return [_word(value.group(match)) for match in re.finditer(_WORD, value.raw)]


def _word(written: Text) -> Word:
    if _MARKS.isdisjoint(written.raw):
        return Word(written.quoted(_QUOTING[""]), written)
    parts: list[Text] = []
    opened = unknown = None
    start = 0

    def keep(part: Text) -> None:
        parts.append(part.quoted(_QUOTING[opened.raw if opened else ""]))

    for match in re.finditer(f"(?s)[\"']|{_ESCAPE}", written.raw):
        mark = written.group(match)
        if mark.raw[0] == "\\":
            if (character := _unescape(mark.raw[1:])) is None:
                unknown = unknown or mark
                continue
            keep(written.cut(start, match.start()) + mark.becomes(character))
        elif opened is None or opened.raw == mark.raw:
            keep(written.cut(start, match.start()))
            opened = None if opened else mark
        else:
            continue
        start = match.end()
    keep(written[start:])
    return Word(concat(parts), written, opened, unknown)


def _unescape(code: str) -> str | None:
    if len(code) <= 1:
        return _ESCAPES.get(code)
    number = int(code, 8) if code[0].isdigit() else int(code[1:], 16)
    return chr(number) if number and not 0xD800 <= number < 0xE000 else None


def _escape_with(special: str, new: str) -> str:
    spelling = {character: f"\\{letter}" for letter, character in _ESCAPES.items() if character in special}
    return "".join(spelling.get(character, character) for character in new)


_QUOTING = {
    "": lambda new: None if re.search(r"\s", new) else _escape_with("\\\"'", new),
    '"': lambda new: _escape_with('\\"\n', new),
    "'": lambda new: _escape_with("\\'\n", new),
}
