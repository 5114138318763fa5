"""The fingerprint by which a finding is known again after lines have moved."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from cfgcheck.engine.results.repository_paths import repository_path
from cfgcheck.engine.results.result import Excerpt, Result

LINE, CONTEXT = slice(0, 12), slice(12, 20)
"""The first two parts of a fingerprint."""


def fingerprinted(results: Iterable[Result], directory: Path) -> Iterator[Result]:
    """Three digests in a row: of the masked line, of what surrounds and feeds it, and of the file and a count."""
    seen: Counter[tuple[str, str]] = Counter()
    for result in results:
        path = repository_path(result.place.path, directory)
        start = _line_and_context(result, result.place.excerpts[0], result.context, directory)
        seen[path, start] += 1
        yield result._replace(fingerprint=start + _digest(path, start, str(seen[path, start]))[:12])


def fingerprint_in_0_1(result: Result, directory: Path) -> str:
    """As much of it as a baseline compares. That version masked less, so this may be a digest of a secret."""
    former = result.as_in_0_1
    return _line_and_context(result, former.first_line, former.context, directory) if former else result.fingerprint


def _line_and_context(result: Result, excerpt: Excerpt, context: tuple[str, ...], directory: Path) -> str:
    _, text, start, end = excerpt
    if result.origin:
        context = (*context, repository_path(result.origin.path, directory))
    return _digest(result.rule, text, text[start:end])[LINE] + _digest(*context)[CONTEXT]


def _digest(*parts: str) -> str:
    # Neither spacing nor the length of a masked secret counts.
    text = "\0".join(re.sub(r"\*+", "*", " ".join(part.split())) for part in parts)
    return sha256(text.encode("utf-8", "replace")).hexdigest()
