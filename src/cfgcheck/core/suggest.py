"""Finding the name that a mistyped one was meant to be."""

from __future__ import annotations

import re
from collections.abc import Iterable


def closest(name: str, candidates: Iterable[str], edits: int | None = None) -> str | None:
    """The nearest other name within a few edits (by default one in four letters), ignoring case and `-` against `_`."""
    allowed = max(1, len(name) // 4) if edits is None else edits
    plain = _plain(name)
    near = [
        (distance, candidate)
        for candidate in candidates
        if candidate != name and (distance := _distance(plain, _plain(candidate), allowed)) <= allowed
    ]
    return min(near)[1] if near else None


def near_miss(name: str, candidates: Iterable[str]) -> str | None:
    """Stricter than `closest`, for when the typo itself is the finding. Names that are numbered apart are no typos."""
    others = [other for other in candidates if _numbers(other) == _numbers(name) and not _lettered_apart(name, other)]
    length = len(name.removesuffix(".service"))
    if length < 4:
        return closest(name, others, edits=0)
    return closest(name, others, edits=1 if length < 12 else 2)


def _numbers(name: str) -> list[str]:
    return re.findall(r"\d+", name)


def _lettered_apart(left: str, right: str) -> bool:
    """As `web-a` and `web-b`, or `db` and `lb` within longer names."""
    words = [set(re.split(r"[^a-z]+", _plain(name))) for name in (left, right)]
    return bool(words[0] ^ words[1]) and all(len(word) < 4 for word in words[0] ^ words[1])


def _plain(name: str) -> str:
    return name[:200].lower().replace("-", "_")


def _distance(left: str, right: str, most: int) -> int:
    """Edit distance, with a swap of neighbours as one edit; anything over `most` may come out as `most + 1`."""
    if abs(len(left) - len(right)) > most or len(set(left) ^ set(right)) > 2 * most:
        return most + 1
    before: list[int] = []
    above = list(range(len(right) + 1))
    for i, one in enumerate(left):
        row = [i + 1]
        for j, other in enumerate(right):
            replaced = above[j] if one == other else above[j] + 1
            cost = min(replaced, above[j + 1] + 1, row[j] + 1)
            if i and j and one == right[j - 1] and other == left[i - 1]:
                cost = min(cost, before[j - 1] + 1)
            row.append(cost)
        if min(row) > most:
            return most + 1
        before, above = above, row
    return above[-1]
