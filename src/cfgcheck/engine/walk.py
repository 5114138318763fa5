"""The files below a directory, less those that git ignores and the configuration excludes."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from cfgcheck.core.reading import display_path
from cfgcheck.engine.config.settings import Settings, UsageError
from cfgcheck.engine.storage import reason, repository_of
from cfgcheck.wrappers.plain_files import is_foreign

_SKIPPED = frozenset([".git", ".hg", ".terraform", ".terragrunt-cache", ".venv", ".tox", "node_modules", "__pycache__"])

Ignored = Callable[[str], bool | None]
"""One .gitignore's word on an absolute path (a directory's ends in `/`); None where it has none."""


class Walk:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tracked: dict[Path, frozenset[str]] = {}
        self.errors: list[str] = []
        self.notes: list[str] = []

    def is_excluded(self, path: str) -> bool:
        if excluded := self._settings.policy.excludes(path):
            self.notes.append(f"{display_path(Path(path))}: the configuration excludes it")
        return excluded

    def folders(self, top: Path, root: Path) -> Iterator[list[str]]:
        """The files of each, nearest first. Links to directories are not followed, and to files only within `root`."""
        pending = deque([(str(top), _inherited_ignores(top))])
        while pending:
            directory, ignores = pending.popleft()
            try:
                with os.scandir(directory) as scan:
                    entries = sorted(scan, key=lambda entry: entry.name)
            except OSError as error:
                self.errors.append(f"{display_path(Path(directory))}: {reason(error)}")
                continue
            if any(entry.name == ".gitignore" for entry in entries):
                ignores = [*_ignores_in(Path(directory)), *ignores]
            files = []
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in _SKIPPED and (below := self._enter(entry.path, ignores)) is not None:
                        pending.append((entry.path, below))
                elif entry.is_symlink() and not _links_to_file_in(Path(entry), root):
                    link = display_path(Path(entry))
                    self.notes.append(f"{link}: a link that leads to no file inside {display_path(root)}")
                elif entry.is_file() and not is_foreign(entry.name) and self._is_wanted(entry.path, ignores):
                    files.append(entry.path)
            yield files

    def _enter(self, folder: str, ignores: list[Ignored]) -> list[Ignored] | None:
        """What is ignored inside a folder, or None if it is left out."""
        if _is_ignored(f"{folder}/", ignores):
            if not self._is_tracked(folder):
                return None
            ignores = [lambda _: True]
        return None if self.is_excluded(f"{folder}/") else ignores

    def _is_wanted(self, file: str, ignores: list[Ignored]) -> bool:
        return (not _is_ignored(file, ignores) or self._is_tracked(file)) and not self.is_excluded(file)

    def _is_tracked(self, path: str) -> bool:
        """Git ignores no file that it tracks. A folder counts if it holds one."""
        if self._settings.all_tracked:
            return True
        folder = Path(path).parent.resolve()
        repository = repository_of(folder)
        if repository is None:
            return False
        if repository not in self._tracked:
            self._tracked[repository] = self._ask_git(repository)
        return str(folder / Path(path).name) in self._tracked[repository]

    def _ask_git(self, repository: Path) -> frozenset[str]:
        from cfgcheck.engine.git import tracked_files

        try:
            files = tracked_files(repository)
        except UsageError as error:
            self.notes.append(f"all that .gitignore matches, tracked or not: {error}")
            return frozenset()
        folders = {file.parent for file in files}
        return frozenset(map(str, [*files, *folders, *(above for folder in folders for above in folder.parents)]))


def _links_to_file_in(link: Path, root: Path) -> bool:
    target = Path(os.path.realpath(link))
    return target.is_relative_to(root) and os.path.isfile(target)  # noqa: PTH113 - never raises


def _is_ignored(path: str, ignores: list[Ignored]) -> bool:
    return bool(ignores) and next((word for ignore in ignores if (word := ignore(path)) is not None), False)


def _inherited_ignores(directory: Path) -> list[Ignored]:
    """Those of the directories above, unless they ignore this very one: naming it overrules them."""
    repository = repository_of(directory)
    above = [each for each in directory.parents if repository and each.is_relative_to(repository)]
    ignores = [ignore for each in above for ignore in _ignores_in(each)]
    return [] if _is_ignored(f"{directory}/", ignores) else ignores


def _ignores_in(directory: Path) -> list[Ignored]:
    file = directory / ".gitignore"
    try:
        lines = file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
    except OSError:
        lines = []
    if not lines:
        return []
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(lines)
    except ValueError:  # git skips a pattern that it cannot read
        spec = GitIgnoreSpec.from_lines(
            line for line in lines if line.strip("! /") and not line.rstrip().endswith("\\")
        )
    start = len(str(directory).rstrip(os.sep)) + 1
    return [lambda path: spec.check_file(path[start:]).include]
