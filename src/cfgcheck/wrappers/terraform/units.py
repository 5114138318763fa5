"""Finding the Terragrunt units that may run a module. Each of them reports what the module still lacks there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from cfgcheck.core.files import PathKind, Unreadable
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import LimitExceeded

_UNIT_FILE = "terragrunt.hcl"
_MOST_FOLDERS = 2000


def units_that_may_run(module: Path, reading: Reading) -> list[Path]:
    """The folders of those that have the module's name, or in which a path ends with it."""
    module = reading.files.absolute(module)
    units = (folder for folder in _folders(module, reading) if folder / _UNIT_FILE in reading.listing(folder))
    return [unit for unit in units if unit.name == module.name or _names(unit / _UNIT_FILE, module.name, reading)]


def _folders(inner: Path, reading: Reading) -> Iterator[Path]:
    """Of the repository that holds `inner`, from its top."""
    folders = [folder for folder in (inner, *inner.parents) if reading.allows(folder)][-1:]
    for folder in folders:  # it grows
        yield folder
        if len(folders) < _MOST_FOLDERS:
            paths = (path for path in reading.listing(folder) if not path.name.startswith("."))
            folders += (path for path in paths if reading.files.is_a(path, PathKind.DIRECTORY))


def _names(file: Path, folder_name: str, reading: Reading) -> bool:
    try:
        return re.search(rf'/{re.escape(folder_name)}[/.]{{0,3}}"', reading.read(file).raw) is not None
    except (Unreadable, LimitExceeded):
        return False
