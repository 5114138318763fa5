"""Whether git ignores a file that a wrapper names, which may then be made before the wrapper is run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cfgcheck.core.files import Unreadable
from cfgcheck.core.gitignore import IgnoreFile, ignore_file, is_ignored
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import LimitExceeded


def is_ignored_by_git(path: Path, reading: Reading) -> bool:
    file = reading.files.absolute(path)
    return is_ignored(str(file), _ignore_files_above(file, reading))


def _ignore_files_above(file: Path, reading: Reading) -> Iterator[IgnoreFile]:
    """Nearest first."""
    for folder in filter(reading.allows, file.parents):
        with suppress(Unreadable, LimitExceeded):
            yield ignore_file(folder, reading.read(folder / ".gitignore").without_bom().raw)
