"""Terragrunt's functions that tell where a unit lies. They give absolute paths, as Terragrunt does."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from cfgcheck.core.files import repository_of
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.functions.call import Call, Function
from cfgcheck.wrappers.hcl.values import Undecided, Value
from cfgcheck.wrappers.terraform.callers import UNIT_FILE


class Place(NamedTuple):
    """Where a file is evaluated. An included file is evaluated in the place of the one that includes it."""

    unit: Path
    """The folder that Terragrunt is run in."""
    folder: Path
    """The same, but for a file that read_terragrunt_config() reads, whose own folder it is."""


Includes = Callable[[], Mapping[str, Path | None]]
"""The files that "the include" may mean, by label; None for one that is not known."""


def path_functions(place: Place, includes: Includes) -> dict[str, Function]:
    def parent(label: Value | None) -> Path:
        files = includes()
        if not files:
            return place.folder
        file = next(iter(files.values())) if len(files) == 1 else files.get(v.as_str(label) if label else "/")
        if file is None:
            raise Undecided
        return file.parent

    def repository() -> Path:
        if (top := repository_of(place.folder)) is None:
            raise Undecided
        return top

    def find_in_parent_folders(call: Call, name: Value | None = None, fallback: Value | None = None) -> Value:
        return _found_above(call, place.folder, (v.as_str(name) if name else "") or UNIT_FILE, fallback)

    return {
        "abspath": lambda call, path: _path(call, os.path.normpath(place.unit / v.as_str(path))),
        "find_in_parent_folders": find_in_parent_folders,
        "get_original_terragrunt_dir": lambda call: _path(call, place.unit),
        "get_parent_terragrunt_dir": lambda call, label=None: _path(call, parent(label)),
        "get_path_from_repo_root": lambda call: _way(call, repository(), place.folder.resolve()),
        "get_path_to_repo_root": lambda call: _way(call, place.folder.resolve(), repository()),
        "get_repo_root": lambda call: _path(call, repository()),
        "get_terragrunt_dir": lambda call: _path(call, place.folder),
        "path_relative_from_include": lambda call, label=None: _way(call, place.folder, parent(label)),
        "path_relative_to_include": lambda call, label=None: _way(call, parent(label), place.folder),
    }


def _path(call: Call, path: Path | str) -> Value:
    return v.string(call.at.becomes(Path(path).as_posix()))


def _way(call: Call, start: Path, end: Path) -> Value:
    return _path(call, os.path.relpath(end, start))


def _found_above(call: Call, folder: Path, name: str, fallback: Value | None) -> Value:
    """One that is not found may lie above the repository, or above wherever a stack copies this unit to."""
    reading = call.evaluation.reading
    for above in filter(reading.allows, folder.parents):
        path = reading.files.absolute(above / name)
        if path in reading.listing(path.parent) and not reading.is_deleted(path):
            return _path(call, path)
    if fallback is None or repository_of(folder) is None:
        raise Undecided
    return fallback
