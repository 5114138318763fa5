"""Finding the Terraform modules that may use a file, so that a template gets its values when it is named alone."""

from __future__ import annotations

import os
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
        self._calling = lru_cache(maxsize=None)(self._modules_calling)

    def of(self, path: Path, top: Path) -> list[Path]:
        """Modules below `top` that use a template or a module's file, and those that call them with their values."""
        if path.name.endswith(TERRAFORM_SUFFIXES):
            found = [*self._calling(path.parent, top)]
        else:
            found = [module for module, text in self._near(path.parent, top) if _mentions(text, path)]
        for module in found:  # it grows by each one's callers
            found += [each for each in self._calling(module, top) if each not in found]
        return found

    def _modules_calling(self, directory: Path, top: Path) -> list[Path]:
        return [module for module, text in self._near(directory, top) if _calls(text, module, directory)]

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


def _mentions(text: str, path: Path) -> bool:
    return path.name in text or ("file(" in text and f"{path.parent.name}/$" in text)


def _calls(text: str, caller: Path, directory: Path) -> bool:
    relative = os.path.relpath(directory, caller).replace(os.sep, "/")
    relative = relative if relative.startswith("..") else f"./{relative}"
    return f'"{relative}"' in text or f'"{relative}/"' in text


def _listing(directory: Path) -> tuple[list[Path], list[Path]]:
    """A directory's subdirectories and its Terraform files."""
    try:
        with os.scandir(directory) as scan:
            entries = sorted((each for each in scan if not each.name.startswith(".")), key=lambda each: each.name)
    except OSError:
        return [], []
    folders = [Path(each) for each in entries if each.is_dir(follow_symlinks=False) and each.name != "node_modules"]
    return folders, [Path(each) for each in entries if each.name.endswith(TERRAFORM_SUFFIXES) and not each.is_symlink()]
