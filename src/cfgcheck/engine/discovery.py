"""From the paths that the user names to the workspaces that must be checked."""

from __future__ import annotations

import os
import stat
from collections import Counter
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cfgcheck.core.reading import Files, display_path
from cfgcheck.engine.config.settings import Settings
from cfgcheck.engine.results.result import Gap
from cfgcheck.engine.storage import reason, repository_of
from cfgcheck.engine.walk import Walk
from cfgcheck.text import limits
from cfgcheck.text.source import Source
from cfgcheck.wrappers.plain_files import TERRAFORM_SUFFIXES, FileType, is_foreign, recognise, unit_path
from cfgcheck.wrappers.unread import UNREAD_ENDINGS, unread_format

if TYPE_CHECKING:
    from cfgcheck.wrappers.terraform.callers import Callers

STDIN = "<stdin>"
_MOST_FOLDERS = 20_000
"""Searched for callers outside a repository, where the working directory may be a whole disk."""


class Workspace(NamedTuple):
    path: Path
    """A module's directory, or a file."""
    file_type: FileType
    root: Path
    """Nothing outside it is read."""


class Discovery:
    def __init__(self, settings: Settings, files: Files) -> None:
        self.settings = settings
        self._files = files
        self._callers: dict[Path, Callers] = {}
        self._walk = Walk(settings)
        self.workspaces: dict[Path, Workspace] = {}
        self.scope: set[str] = set()
        """The files that were named or lie below a named directory."""
        self.sizes: Counter[Path] = Counter()
        """The bytes of each workspace's own files."""
        self.errors = self._walk.errors
        self.notes = self._walk.notes
        self.unrelated: list[str] = []
        self.unchecked: list[Gap] = []
        self._units: dict[Path, Path] = {}
        self._cwd = Path.cwd()
        for name in settings.paths:
            self._add(name)
        for path in sorted(settings.given.deleted):
            self._add_callers_of_deleted(path)

    def _add(self, name: str) -> None:
        path = Path(os.path.normpath(self._cwd / name))
        try:
            mode = stat.S_IFREG if display_path(path) in self.settings.overlay else path.stat().st_mode
        except OSError as error:
            self.errors.append(f"{name}: {reason(error)}")
            return
        if self._walk.is_excluded(f"{path}/" if stat.S_ISDIR(mode) else str(path)):
            return
        if stat.S_ISDIR(mode):
            repository = repository_of(path)
            root = repository or path.resolve()
            is_whole_repository = path.resolve() == repository
            for found in chain.from_iterable(self._walk.folders(path, root)):
                file_type = self._consider(found, root, None)
                if repository and not is_whole_repository:
                    self._add_callers(Path(found), repository, repository, bool(file_type))
        elif stat.S_ISREG(mode):
            repository = repository_of(path.parent)
            file_type = self._consider(str(path), repository or path.parent.resolve(), self.settings.file_type)
            if not is_foreign(path.name):
                top = repository or (self._cwd if path.is_relative_to(self._cwd) else path.parent)
                self._add_callers(path, top, repository, bool(file_type))
        else:
            self.errors.append(f"{name}: not a regular file; to check a stream, name `-` and send it to standard input")

    def _add_callers(self, path: Path, top: Path, repository: Path | None, is_ours: bool) -> None:
        for module in self._callers_below(top, repository, path).of(path, is_ours):
            root = repository or Path(os.path.commonpath([module, path])).resolve()
            known = self.workspaces.get(module)
            if not known or known.root.is_relative_to(root):
                self.workspaces[module] = Workspace(module, FileType.TERRAFORM, root)

    def _add_callers_of_deleted(self, path: Path) -> None:
        """To delete a template is to change the files that name it."""
        if repository := repository_of(path.parent):
            for file in self._callers_below(repository, repository, path).naming(path):
                self._add(str(file))

    def _callers_below(self, top: Path, repository: Path | None, asked_for: Path) -> Callers:
        from cfgcheck.wrappers.terraform.callers import Callers

        if top not in self._callers:
            # What this walk skips or cannot read was not asked for, so it has its own notes, which nobody reads.
            folders = Walk(self.settings).folders(top, top.resolve())
            searched = islice(folders, None if repository else _MOST_FOLDERS)
            files = [Path(file) for folder in searched for file in folder if file.endswith(TERRAFORM_SUFFIXES)]
            if next(folders, None) is not None:
                why = f"outside a repository, only {_MOST_FOLDERS:,} directories are searched for its callers"
                self.unchecked.append(Gap(display_path(asked_for), 1, why))
            self._callers[top] = Callers(files, self._files)
        return self._callers[top]

    def _consider(self, path: str, root: Path, forced: FileType | None) -> FileType | None:
        shown = path.removeprefix(f"{self._cwd}{os.sep}").replace(os.sep, "/")
        self.scope.add(shown)
        if not forced and is_foreign(shown.rpartition("/")[2]):
            self.unrelated.append(shown)
            return None
        try:
            data = self.settings.overlay[shown] if shown in self.settings.overlay else _head(path)
        except OSError as error:
            self.errors.append(f"{shown}: {reason(error)}")
            return None
        file_type = forced or recognise(shown, data)
        if file_type is None and shown == STDIN and data.strip():
            self.errors.append("cannot tell what standard input holds; say so with --type or --stdin-filename")
            return None
        if file_type is None:
            if shown.endswith(UNREAD_ENDINGS) and (unread := unread_format(shown, Source.decode(shown, data).text)):
                self.unchecked.append(Gap(shown, *unread))
            else:
                self.unrelated.append(shown)
            return None
        place = Path(path).parent if file_type is FileType.TERRAFORM else Path(path)
        if file_type is FileType.UNIT:  # whichever of a unit's files comes first reads them all
            place = self._units.setdefault(unit_path(place), place)
        self.sizes[place] += len(data)
        if file_type is FileType.TERRAFORM and not path.endswith(TERRAFORM_SUFFIXES):
            self.errors.append(f"{shown}: Terraform reads only files whose names end in .tf, .tofu or .tfvars")
        self.workspaces.setdefault(place, Workspace(place, file_type, root))
        return file_type


def repository_path(path: str) -> str:
    """A file as its repository names it, which is how code hosts want it; outside a repository, as reports show it."""
    return _repository_path(path, Path.cwd())


@lru_cache(maxsize=1024)
def _repository_path(path: str, cwd: Path) -> str:
    real = (cwd / path).parent.resolve() / Path(path).name
    for top in (repository_of(cwd), repository_of(real.parent)):
        if top and real.is_relative_to(top):
            return real.relative_to(top).as_posix()
    return path


def _head(path: str) -> bytes:
    """As much of a file as recognising it may need: all of a text, the start of anything else."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path for each of many thousand files costs more than the read
        data = file.read(65536)
        if len(data) == 65536 and (b"\0" not in data or data.startswith((b"\xff\xfe", b"\xfe\xff"))):
            data += file.read(limits.FILE_BYTES)
    return data
