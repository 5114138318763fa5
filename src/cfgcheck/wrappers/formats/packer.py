"""Packer: the files of a directory are one template."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from cfgcheck.core.files import Files, Unreadable
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import LimitExceeded, Text
from cfgcheck.wrappers.format import Format
from cfgcheck.wrappers.model import Deployment

_VALUE_ENDINGS = (".pkrvars.hcl", ".pkrvars.json")
_PART_OF_A_PATH = r"[\w.+@-]+"


class _Callers:
    """Packer serves whole folders and finds files by patterns, so to name a file's folder is enough."""

    def __init__(self, paths: Iterable[Path], files: Files) -> None:
        self._by_word: dict[str, set[Path]] = defaultdict(set)
        self._templates: set[Path] = set()
        for path in paths:
            if not path.name.endswith(_VALUE_ENDINGS):
                self._templates.add(path.parent)
            with suppress(Unreadable, LimitExceeded):
                for word in set(re.findall(_PART_OF_A_PATH, files.read(path).raw)):
                    self._by_word[word].add(path)

    def naming(self, path: Path) -> list[Path]:
        words = re.findall(_PART_OF_A_PATH, f"{path.parent.name}/{path.name}")
        return sorted({file for word in words for file in self._by_word.get(word, ())})

    def of(self, path: Path, is_boot_configuration: bool) -> list[Path]:
        if path.name.endswith(FORMAT.endings):
            files = [path] if path.name.endswith(_VALUE_ENDINGS) else []
            return sorted(self._templates.intersection(file.parent.parent for file in files))
        files = self.naming(path)
        folders = {file.parent for file in files}
        folders.update(file.parent.parent for file in files if file.name.endswith(_VALUE_ENDINGS))
        if is_boot_configuration:  # its path may be computed
            folders.update(path.parents)
        return sorted(self._templates & folders)


def _read(directory: Path, reading: Reading) -> Deployment:
    from cfgcheck.wrappers.packer.reader import read_templates

    return read_templates(directory, reading)


def _read_values(text: Text) -> Mapping[str, object]:
    from cfgcheck.wrappers.hcl.plain_values import read_plain_values

    return read_plain_values(text)


FORMAT = Format(
    name="packer",
    read=_read,
    endings=(".pkr.hcl", ".pkr.json", *_VALUE_ENDINGS),
    module_file="build.pkr.hcl",
    callers=_Callers,
    values_readers={".hcl": _read_values},
    own_values=(".hcl", ".json"),
)
