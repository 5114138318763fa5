"""Telling whether a finding is one that was seen before, after lines have moved."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cfgcheck.engine.discovery import repository_path
from cfgcheck.engine.results.result import Excerpt, Result

_LINE, _CONTEXT = slice(0, 12), slice(12, 20)


class Mark(NamedTuple):
    """All that is kept of a finding."""

    path: str
    rule: str
    message: str
    fingerprint: str


def fingerprinted(results: Iterable[Result]) -> Iterator[Result]:
    """Three digests in a row: of the masked line, of what surrounds and feeds it, and of the file and a count."""
    seen: Counter[tuple[str, str]] = Counter()
    for result in results:
        path = repository_path(result.place.path)
        known_by = _known_by(result, result.place.excerpts[0], result.context)
        seen[path, known_by] += 1
        yield result._replace(fingerprint=known_by + _digest(path, known_by, str(seen[path, known_by]))[:12])


def fingerprint_in_0_1(result: Result) -> str:
    """As much of it as `compare` looks at. That version masked less, so this may be a digest of a secret."""
    return _known_by(result, *result.as_in_0_1) if result.as_in_0_1 else result.fingerprint


def _known_by(result: Result, excerpt: Excerpt, context: tuple[str, ...]) -> str:
    _, text, start, end = excerpt
    if result.origin:
        context = (*context, repository_path(result.origin.path))
    return _digest(result.rule, text, text[start:end])[_LINE] + _digest(*context)[_CONTEXT]


def _digest(*parts: str) -> str:
    from hashlib import sha256

    # Neither spacing nor the length of a masked secret counts.
    text = "\0".join(re.sub(r"\*+", "*", " ".join(part.split())) for part in parts)
    return sha256(text.encode("utf-8", "replace")).hexdigest()


def mark_of(result: Result, path: str) -> Mark:
    message = result.message
    for name in sorted(result.involves, key=len, reverse=True):  # how a file is shown depends on where we run
        message = re.sub(rf"(?<![\w/]){re.escape(name)}", posixpath.basename(name).replace("\\", r"\\"), message)
    return Mark(path, result.rule, message, result.fingerprint)


def _gist(mark: Mark) -> str:
    """The message without the figures that change when lines are added elsewhere."""
    return re.sub(r"(?<=line )\d+|\b[\d,.]++(?= (?:more|bytes|characters|over|times|K))", "", mark.message)


def compare(now: Sequence[Mark], before: Sequence[Mark], *, reworded: bool = False) -> tuple[list[int], list[Mark]]:
    """Which of `now` are new, and which of `before` are gone. Each earlier mark answers for one finding only.

    The closest pairs are made first, so that of two like findings the new one is blamed. The message must agree too, as
    it names what the line does not; with `reworded`, for marks of another version, the enclosing lines stand in for it.
    """
    likenesses: list[Callable[[Mark], Hashable]] = [lambda mark: (_gist(mark), mark.fingerprint[_CONTEXT]), _gist]
    if reworded:
        likenesses.append(lambda mark: mark.fingerprint[_CONTEXT])
    new, gone = list(range(len(now))), list(before)
    for likeness in likenesses:
        waiting: defaultdict[Hashable, list[Mark]] = defaultdict(list)
        for mark in gone:
            waiting[mark.path, mark.fingerprint[_LINE], likeness(mark)].append(mark)
        unpaired = []
        for index in new:
            if like := waiting[now[index].path, now[index].fingerprint[_LINE], likeness(now[index])]:
                like.pop()
            else:
                unpaired.append(index)
        new, gone = unpaired, [mark for marks in waiting.values() for mark in marks]
    return new, gone
