"""What one .gitignore file says about a path."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

IgnoreFile = Callable[[str], bool | None]
"""Whether it ignores an absolute path, which for a directory ends in `/`. None where no pattern matches."""


def ignore_file(directory: Path, text: str) -> IgnoreFile:
    from pathspec import GitIgnoreSpec

    lines = text.splitlines()
    try:
        spec = GitIgnoreSpec.from_lines(lines)
    except ValueError:  # git skips a pattern that it cannot read
        spec = GitIgnoreSpec.from_lines(
            line for line in lines if line.strip("! /") and not line.rstrip().endswith("\\")
        )
    start = len(str(directory).rstrip(os.sep)) + 1
    return lambda path: spec.check_file(path[start:]).include


def is_ignored(path: str, nearest_first: Iterable[IgnoreFile]) -> bool:
    """The nearest file that says anything about a path decides."""
    for ignores in nearest_first:
        if (ignored := ignores(path)) is not None:
            return ignored
    return False
