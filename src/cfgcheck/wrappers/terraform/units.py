"""Finding the Terragrunt units that may run a module. Each of them reports what the module still lacks there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from cfgcheck.core.files import PathKind, Unreadable
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import LimitExceeded
from cfgcheck.wrappers.terraform.callers import UNIT_FILE

_MOST_FOLDERS = 2000
_SOURCE_WITH_A_WRITTEN_END = r'(?m)^[ \t]*+source *+= *+"[^\n]{0,300}\w/?"[ \t\r]*+$'


def units_that_may_run(module: Path, reading: Reading) -> list[Path]:
    """The folders of those in which a path ends with the module's name, or whose source may be made from their own."""
    module = reading.files.absolute(module)
    units = (folder for folder in _folders(module, reading) if folder / UNIT_FILE in reading.listing(folder))
    return [unit for unit in units if _may_run(unit, module, reading)]


def _folders(inner: Path, reading: Reading) -> Iterator[Path]:
    """Of the repository that holds `inner`, from its top."""
    folders = [folder for folder in (inner, *inner.parents) if reading.allows(folder)][-1:]
    for folder in folders:  # it grows
        yield folder
        if len(folders) < _MOST_FOLDERS:
            paths = (path for path in reading.listing(folder) if not path.name.startswith("."))
            folders += (path for path in paths if reading.files.is_a(path, PathKind.DIRECTORY))


def _may_run(unit: Path, module: Path, reading: Reading) -> bool:
    try:
        text = reading.read(unit / UNIT_FILE).raw
    except (Unreadable, LimitExceeded):
        return False
    if re.search(rf'/{re.escape(module.name)}[/.]{{0,3}}"', text):
        return True
    return unit.name == module.name and not re.search(_SOURCE_WITH_A_WRITTEN_END, text)
