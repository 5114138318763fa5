"""Finding the Terraform modules that may use a file, so that a template gets its values when it is named alone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from cfgcheck.hosts.recognise import TERRAFORM_SUFFIXES
from cfgcheck.text.mapped import LimitExceeded
from cfgcheck.text.reading import Files, Unreadable

_LEVELS_UP = 4
_LEVELS_DOWN = 2
_MOST_DIRECTORIES = 300


class Callers:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._listing = lru_cache(maxsize=None)(_listing)
        self._near = lru_cache(maxsize=None)(self._modules_near)

    def of(self, path: Path, top: Path) -> Iterator[Path]:
        """Modules below `top`, and near a template or a module's file, whose text mentions it."""
        is_module = path.name.endswith(TERRAFORM_SUFFIXES)
        for module, text in self._near(path.parent, top):
            if is_module:
                relative = os.path.relpath(path.parent, module)
                relative = relative if relative.startswith("..") else f"./{relative}"
                if f'"{relative}"' in text or f'"{relative}/"' in text:
                    yield module
            elif path.name in text or ("file(" in text and f"{path.parent.name}/$" in text):
                yield module

    def _modules_near(self, directory: Path, top: Path) -> list[tuple[Path, str]]:
        seen: dict[Path, None] = {}
        for ancestor in [directory, *directory.parents][: _LEVELS_UP + 1]:
            level = [ancestor] if ancestor.is_relative_to(top) else []
            for depth in range(_LEVELS_DOWN + 1):
                level = level[: max(_MOST_DIRECTORIES - len(seen), 1)]
                seen |= dict.fromkeys(level)
                level = [child for each in level for child in self._listing(each)[0]] if depth < _LEVELS_DOWN else []
        return [(each, self._text(files)) for each in seen if (files := self._listing(each)[1])]

    def _text(self, files: list[Path]) -> str:
        texts = []
        for path in files:
            try:
                texts.append(self._files.read(path).raw)
            except (Unreadable, LimitExceeded):
                continue
        return "\n".join(texts)


def _listing(directory: Path) -> tuple[list[Path], list[Path]]:
    """A directory's subdirectories and its Terraform files."""
    try:
        with os.scandir(directory) as scan:
            entries = sorted((each for each in scan if not each.name.startswith(".")), key=lambda each: each.name)
    except OSError:
        return [], []
    folders = [Path(each) for each in entries if each.is_dir(follow_symlinks=False) and each.name != "node_modules"]
    return folders, [Path(each) for each in entries if each.name.endswith(TERRAFORM_SUFFIXES) and not each.is_symlink()]
