"""Finding the configuration file of a run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cfgcheck.core.files import Files, PathKind
from cfgcheck.engine.storage import read_text
from cfgcheck.engine.usage import UsageError

if TYPE_CHECKING:
    from cfgcheck.engine.config.file import Configuration

_PYPROJECT = "pyproject.toml"
_OUR_TABLE = r"""tool["']?[ \t]*+(?:[]=]|\.[ \t"']*+cfgcheck)"""
_NAMES = (".cfgcheck.toml", "cfgcheck.toml", _PYPROJECT)


def find_configuration(paths: Sequence[str], files: Files) -> Configuration | None:
    """One serves a whole run. That of the working directory comes first, so naming fewer files changes nothing."""
    above_paths = list(_upwards(Path(os.path.commonpath([files.absolute(path) for path in paths]))))
    above_directory = list(_upwards(files.directory))
    above_both = [folder for folder in above_directory if folder in above_paths]
    for folder in dict.fromkeys([*above_both, *above_paths, *above_directory]):
        for name in _NAMES:
            if files.is_a(folder / name, PathKind.FILE) and (configuration := _load(folder / name, folder, files)):
                return configuration
    return None


def named_configuration(name: str, files: Files) -> Configuration:
    if configuration := _load(files.directory / name, files.directory, files):
        return configuration
    raise UsageError(f"{name} has no [tool.cfgcheck] table")


def _upwards(start: Path) -> Iterator[Path]:
    for folder in (start, *start.parents):
        yield folder
        if os.path.lexists(folder / ".git"):
            return


def _load(path: Path, folder: Path, files: Files) -> Configuration | None:
    text = read_text(path, files)
    is_shared = path.name == _PYPROJECT
    if is_shared and not re.search(_OUR_TABLE, text):
        return None
    from cfgcheck.engine.config.file import parse_configuration  # pydantic takes longer to import than a run takes

    return parse_configuration(files.name(path), text, folder, is_shared=is_shared)
