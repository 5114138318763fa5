"""Which characters of one text are also those of others, however each was cut, joined, escaped or encoded."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cfgcheck.text.mapped import Concat, Deferred, Encoded, Marked, Replacement, Slice, Text


class _Run(NamedTuple):
    atom: Text
    """A file or a replacement."""
    start: int
    end: int
    offset: int
    """Where the run begins in the text that was taken apart."""
    secret: bool


def _runs(text: Text) -> Iterator[_Run]:
    pending = [_Run(text, 0, len(text), 0, False)]
    while pending:
        node, start, end, offset, secret = run = pending.pop()
        if start >= end:
            continue
        if isinstance(node, Slice):
            pending.append(_Run(node.parent, node.start + start, node.start + end, offset, secret))
        elif isinstance(node, Marked | Deferred):
            pending.append(_Run(node.parent, start, end, offset, secret or (isinstance(node, Marked) and node.secret)))
        elif isinstance(node, Concat):
            for index in range(bisect_right(node.starts, start) - 1, bisect_right(node.starts, end - 1)):
                part, first = node.parts[index], node.starts[index]
                low = max(start - first, 0)
                pending.append(_Run(part, low, min(end - first, len(part)), offset + first + low - start, secret))
        else:
            yield run


def _merged(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """In order, and apart."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


class Overlap:
    """The characters of some texts. With `declared`, also every value that its wrapper declares secret."""

    def __init__(self, texts: Iterable[Text], *, declared: bool = False) -> None:
        self._declared = declared
        self._ranges: dict[Text, list[tuple[int, int]]] = {}
        pending = list(texts)
        while pending:
            for atom, start, end, _, _ in _runs(pending.pop()):
                if isinstance(atom, Replacement) and atom not in self._ranges:
                    pending.append(atom.origin)
                self._ranges.setdefault(atom, []).append((start, end))
        self._ranges = {atom: _merged(ranges) for atom, ranges in self._ranges.items()}

    def within(self, text: Text) -> Iterator[tuple[int, int]]:
        """Their ranges in `text`. Base64 counts as a whole if they are anywhere in what it encodes."""
        for atom, start, end, offset, secret in _runs(text):
            if (secret and self._declared) or self._is_behind(atom):
                yield offset, offset + end - start
                continue
            ranges = self._ranges.get(atom, [])
            first = bisect_right(ranges, start, key=lambda each: each[1])
            for low, high in ranges[first : bisect_left(ranges, end, key=lambda each: each[0])]:
                yield offset + max(low, start) - start, offset + min(high, end) - start

    def _is_behind(self, atom: Text) -> bool:
        if isinstance(atom, Encoded):
            return any(self.within(atom.plain))
        # What a function such as upper() made of a secret is still one.
        return self._declared and isinstance(atom, Replacement) and any(run.secret for run in _runs(atom.origin))
