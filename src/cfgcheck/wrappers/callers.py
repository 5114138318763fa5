"""Which workspaces use a file, so that a template gets its values when it is named alone."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from cfgcheck.core.files import Files, Unreadable
from cfgcheck.text.mapped import LimitExceeded


class Callers(Protocol):
    """An index of the files of one format. It may give too many: one that does not use the file adds no finding."""

    def of(self, path: Path, is_boot_configuration: bool) -> list[Path]:
        """The workspaces that may use a file, directly or through one another."""

    def naming(self, path: Path) -> list[Path]:
        """The files that name it."""


class CallersByName:
    """For a format in which each file is a workspace, and spells out the names of the files that it reads."""

    def __init__(self, paths: Iterable[Path], files: Files) -> None:
        self._texts: dict[Path, str] = {}
        for path in paths:
            with suppress(Unreadable, LimitExceeded):
                self._texts[path] = files.read(path).raw

    def of(self, path: Path, is_boot_configuration: bool) -> list[Path]:
        return self.naming(path)

    def naming(self, path: Path) -> list[Path]:
        return [caller for caller, text in self._texts.items() if path.name in text]
