"""Finding the units that may use a file. Like Terraform's index, this reads text and errs towards too many."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cfgcheck.core.files import Files, Unreadable
from cfgcheck.documents.detect import is_template_name
from cfgcheck.text.mapped import LimitExceeded
from cfgcheck.wrappers.callers import with_their_callers
from cfgcheck.wrappers.terraform.callers import ENDINGS, UNIT_FILE

_PART_OF_A_PATH = r'["/=]([^\s"/{}(),=$%?]++)(?=["/?]|\$)'
_COMPUTED_SOURCE = r'(?m)^[ \t]*+source *+= *+(?:[^"\n]|"[^\n]*\}/*+" *+$)'


class UnitsByName:
    def __init__(self, paths: Iterable[Path], files: Files) -> None:
        self._by_name: dict[str, set[Path]] = defaultdict(set)
        self._units_below: dict[Path, set[Path]] = defaultdict(set)
        self._computing: set[Path] = set()
        """Those in which the last part of a source is not written out."""
        for path in paths:
            with suppress(Unreadable, LimitExceeded):
                self._index(path, files.read(path).raw)

    def _index(self, file: Path, text: str) -> None:
        for name in set(re.findall(_PART_OF_A_PATH, text)):
            self._by_name[name].add(file)
        if re.search(_COMPUTED_SOURCE, text):
            self._computing.add(file)
        if file.name == UNIT_FILE:
            for folder in file.parents:
                self._units_below[folder].add(file)

    def naming(self, path: Path) -> list[Path]:
        return sorted(self._by_name.get(path.name.rpartition(" ")[2], ()))

    def of(self, path: Path, is_boot_configuration: bool) -> list[Path]:
        pending = self._users_of(path)
        if path.name.endswith(ENDINGS):
            pending += self._with_source(path.parent)
        if is_boot_configuration or is_template_name(path.name) or path.name.endswith(ENDINGS):
            # A unit's files are copied over its module's, and a template's name may be computed.
            units = (folder / UNIT_FILE for folder in path.parents)
            pending += [unit for unit in units if unit in self._units_below.get(unit.parent, ())]
            pending += self.naming(path.parent) if is_template_name(path.name) else []
        return [file for file in with_their_callers(pending, self._users_of) if file.name == UNIT_FILE]

    def _users_of(self, path: Path) -> list[Path]:
        """A unit's file is found by those below it, which need not name it."""
        if path.name == UNIT_FILE:
            return list(self._units_below.get(path.parent, ()))
        return self.naming(path)

    def _with_source(self, module: Path) -> list[Path]:
        """A source that is computed may take the name of the unit's own folder."""
        if not self._computing:
            return self.naming(module)
        alike = (folder for folder in self._units_below if folder.name == module.name)
        return [*self.naming(module), *(unit for folder in alike for unit in self._units_below[folder])]
