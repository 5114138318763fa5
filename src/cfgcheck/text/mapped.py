"""Mapped text: a string that remembers, through every layer of wrapping, where its characters were written.

A `Text` is a node in a graph whose leaves are files. Slicing, joining and marking only add a node, so readers pay
almost nothing for positions; `cfgcheck.text.locate` walks the graph when a finding needs a place.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

from cfgcheck.text import limits
from cfgcheck.text.source import BOM, Source

HOLE = "\ufdd0"
"""Stands in `Text.raw` for text that is not known. As a Unicode noncharacter, it is a letter to every parser."""

_WORD = re.compile(r"\S+")

Escape = Callable[[str], str | None]
"""Writes new text so that one layer reads it back unchanged; None where that layer cannot hold it."""


class Text:
    """A string with origins. `raw` may hold HOLE marks; `known` is None when it does; `str()` shows holes by name."""

    __slots__ = ("raw",)
    raw: str

    @property
    def known(self) -> str | None:
        return None if HOLE in self.raw else self.raw

    def __len__(self) -> int:
        return len(self.raw)

    def __str__(self) -> str:
        """For messages, and for comparing: two texts that show the same holes have the same value."""
        if HOLE not in self.raw:
            return self.raw
        shown, *rest = self.raw.split(HOLE)
        index = len(shown)
        for part in rest:
            shown += self.label_at(index) + part
            index += len(part) + 1
        return shown

    def __repr__(self) -> str:
        return f"Text({str(self)!r})"

    def __getitem__(self, part: slice) -> Text:
        start, end, _ = part.indices(len(self.raw))
        return self.cut(start, end)

    def __add__(self, other: Text) -> Text:
        return concat((self, other))

    def cut(self, start: int, end: int) -> Text:
        """`self[start:end]` for offsets known to be in range; the fast path for parsers."""
        part = Slice()
        part.raw, part.parent, part.start = self.raw[start:end], self, start
        return part

    def group(self, match: re.Match[str], group: int | str = 0) -> Text:
        """The part that a match on `raw` covers."""
        return self.cut(match.start(group), match.end(group))

    def strip(self, characters: str | None = None) -> Text:
        raw = self.raw
        if len(kept := raw.strip(characters)) == len(raw):
            return self
        start = len(raw) - len(raw.lstrip(characters))
        return self.cut(start, start + len(kept))

    def without_bom(self) -> Text:
        return self[1:] if self.raw.startswith(BOM) else self

    def partition(self, separator: str) -> tuple[Text, Text | None]:
        """What stands before and after the first separator; None for the latter where there is none."""
        index = self.raw.find(separator)
        return (self, None) if index < 0 else (self.cut(0, index), self.cut(index + len(separator), len(self.raw)))

    def split(self, separator: str | None = None) -> list[Text]:
        if separator is None:
            return [self.group(match) for match in _WORD.finditer(self.raw)]
        parts, start = [], 0
        for part in self.raw.split(separator):
            parts.append(self.cut(start, start + len(part)))
            start += len(part) + len(separator)
        return parts

    def lines(self) -> list[Text]:
        """Each line without its LF or CRLF."""
        parts = self.split("\n")
        if not parts[-1].raw:
            parts.pop()
        return [part[:-1] if part.raw.endswith("\r") else part for part in parts]

    def becomes(self, raw: str) -> Text:
        """Other characters that this text stands for as a whole: an escape's value, a computed result."""
        return Replacement(raw, self)

    def unknown(self, label: str | None = None) -> Text:
        """A hole that this text stands for, shown as `label` or as it was written."""
        return Hole(self, label)

    def within(self, layer: str) -> Text:
        """The same text, entered as one more layer; findings list their layers as `via`."""
        return Marked(self, layer)

    def through(self, reference: Text, *, default: bool = False, secret: bool = False) -> Text:
        """The same value, as it arrives at a `reference` to it, perhaps from a default that a caller may override."""
        return Marked(self, None, reference, default, secret)

    def quoted(self, escape: Escape) -> Text:
        """The same text, noting how a fix must escape what it writes here."""
        return Marked(self, None, None, False, False, escape)

    def atom_at(self, index: int) -> tuple[Text, int]:
        """The file or replacement that one character comes from, and the character's offset in it."""
        node = self
        while True:
            if type(node) is Slice:
                index += node.start
                node = node.parent
            elif type(node) is Marked or type(node) is Deferred:
                node = node.parent
            elif type(node) is Concat:
                part = bisect_right(node.starts, index) - 1
                index -= node.starts[part]
                node = node.parts[part]
            else:
                return node, index

    def label_at(self, index: int) -> str:
        """How the hole at `index` was written."""
        atom, _ = self.atom_at(index)
        if isinstance(atom, Hole):
            return atom.label if atom.label is not None else str(atom.origin)
        return str(atom.origin) if isinstance(atom, Replacement) else "?"


class FileText(Text):
    """All of one file."""

    __slots__ = ("source",)

    def __init__(self, source: Source) -> None:
        self.raw = source.text
        self.source = source


class Slice(Text):
    """Made only by `cut`, which is called so often that an `__init__` would show in the profile."""

    __slots__ = ("parent", "start")
    parent: Text
    start: int

    def cut(self, start: int, end: int) -> Text:
        part = Slice()
        part.raw, part.parent, part.start = self.raw[start:end], self.parent, self.start + start
        return part


class Concat(Text):
    __slots__ = ("parts", "starts")

    def __init__(self, parts: list[Text]) -> None:
        raws = [part.raw for part in parts]
        self.starts = [0, *accumulate(map(len, raws))]
        if self.starts.pop() > limits.TEXT_CHARACTERS:
            raise LimitExceeded(parts[0], f"this text grows past {limits.TEXT_CHARACTERS:,} characters")
        self.raw = "".join(raws)
        self.parts = parts


class Replacement(Text):
    """Characters that were not written as such; any of them maps to the whole of `origin`."""

    __slots__ = ("origin",)

    def __init__(self, raw: str, origin: Text) -> None:
        self.raw = raw
        self.origin = origin


class Hole(Replacement):
    __slots__ = ("label",)

    def __init__(self, origin: Text, label: str | None) -> None:
        self.raw = HOLE
        self.origin = origin
        self.label = label


class Decoded(Replacement):
    """What a base64 or gzip blob holds. A finding in it points at the blob and names the inner line."""

    __slots__ = ()


class Encoded(Replacement):
    """Base64 that a wrapper computed from `plain`; decoding it gives `plain` back with its origins."""

    __slots__ = ("gzipped", "plain")

    def __init__(self, raw: str, origin: Text, plain: Text, gzipped: bool) -> None:
        super().__init__(raw, origin)
        self.plain = plain
        self.gzipped = gzipped


class Marked(Text):
    __slots__ = ("default", "escape", "layer", "parent", "reference", "secret")

    def __init__(
        self,
        parent: Text,
        layer: str | None = None,
        reference: Text | None = None,
        default: bool = False,
        secret: bool = False,
        escape: Escape | None = None,
    ) -> None:
        self.raw = parent.raw
        self.parent = parent
        self.layer = layer
        self.reference = reference
        self.default = default
        self.secret = secret
        self.escape = escape


class Deferred(Text):
    """Text whose characters are known now and whose origins are worked out only if someone asks."""

    __slots__ = ("_build", "_built")

    def __init__(self, raw: str, build: Callable[[], Text]) -> None:
        self.raw = raw
        self._build = build
        self._built: Text | None = None

    @property
    def parent(self) -> Text:
        if self._built is None:
            self._built = self._build()
        return self._built


def concat(parts: Iterable[Text]) -> Text:
    """The parts in a row. There must be at least one, if only an empty one, so that the result has a place."""
    given = list(parts)
    kept = [part for part in given if part.raw] or given[:1]
    return kept[0] if len(kept) == 1 else Concat(kept)


def join(separator: str, parts: Iterable[Text]) -> Text:
    """Like `str.join`, for a separator that nobody wrote; each one maps to the end of the part before it."""
    joined: list[Text] = []
    for part in parts:
        if joined:
            end = len(joined[-1].raw)
            joined.append(Replacement(separator, joined[-1].cut(end, end)))
        joined.append(part)
    return concat(joined)


def substitute(text: Text, pattern: str | re.Pattern[str], replace: Callable[[re.Match[str]], Text | str]) -> Text:
    """Like `re.sub`. A replacement given as a plain string stands for the characters that it replaces."""
    parts: list[Text] = []
    start = 0
    for match in re.finditer(pattern, text.raw):
        new = replace(match)
        if new != match[0]:
            if len(parts) > 2 * limits.VALUES:
                raise LimitExceeded(text.group(match), f"the text has more than {limits.VALUES:,} values")
            parts += [text.cut(start, match.start()), text.group(match).becomes(new) if isinstance(new, str) else new]
            start = match.end()
    return concat([*parts, text[start:]]) if parts else text


class ParseError(Exception):
    """Text that its consumer could not read. It is reported as `syntax-error`."""

    def __init__(self, at: Text, message: str, help: str = "") -> None:
        super().__init__(message)
        self.at = at
        self.message = message
        self.help = help


class LimitExceeded(ParseError):
    """Input past one of `cfgcheck.text.limits`. It is reported as `limit-exceeded`."""
