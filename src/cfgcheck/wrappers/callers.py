"""Which workspaces use a file, so that a template gets its values when it is named alone."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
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


def with_their_callers(first: Iterable[Path], callers_of: Callable[[Path], Iterable[Path]]) -> list[Path]:
    """These, and all that use one of them through any number of others."""
    pending, found = list(first), set()
    while pending:
        if (caller := pending.pop()) not in found:
            found.add(caller)
            pending += callers_of(caller)
    return sorted(found)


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


class CallersByQuotedPath:
    """For a format in which each file is a workspace, and names others in single quotes, from its own folder."""

    def __init__(self, paths: Iterable[Path], files: Files) -> None:
        self._by_path: dict[str, set[Path]] = defaultdict(set)
        self._by_ending: dict[str, set[Path]] = defaultdict(set)
        """For a path whose start is interpolated: its file's name, or else its suffix."""
        for path in paths:
            with suppress(Unreadable, LimitExceeded):
                self._index(path, files.read(path).raw)

    def _index(self, file: Path, text: str) -> None:
        for opener, written in set(re.findall(r"(['}])([\w./ @+-]{1,200}+)(?=')", text)):
            if opener == "'":
                self._by_path[os.path.normpath(file.parent / written)].add(file)
            else:
                name = written.rpartition("/")[2]
                self._by_ending[name if "/" in written else Path(f"a{name}").suffix].add(file)

    def of(self, path: Path, is_boot_configuration: bool) -> list[Path]:
        return with_their_callers(self.naming(path), lambda caller: self._by_path.get(str(caller), ()))

    def naming(self, path: Path) -> list[Path]:
        endings = (self._by_ending.get(ending, ()) for ending in (path.name, path.suffix) if ending)
        return sorted(self._by_path.get(str(path), set()).union(*endings))
