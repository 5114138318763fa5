"""Findings that are true of a file as it stands, and never reach a machine. They are info."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from cfgcheck.engine.discovery import Workspace
from cfgcheck.engine.result import Result
from cfgcheck.hosts.recipes import is_example, replaced_words
from cfgcheck.hosts.recognise import TERRAFORM_SUFFIXES, FileType
from cfgcheck.text.finding import Severity
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text
from cfgcheck.text.reading import Reading, display_path

if TYPE_CHECKING:
    from cfgcheck.engine.check import Outcome

# What a test compares its output with is never deployed, and is mended by mending what made it.
_SNAPSHOT = (
    r"/(?:test[-_]?data|__snapshots__|goldens?|tests?/(?:.{1,200}[/_-])?(?:outputs?|rendered|expected|snapshots?))/"
)
_MOST_WORDS = 200
_LONGEST_PLACE = 400


class Circumstances:
    def __init__(self, workspace: Workspace, reading: Reading) -> None:
        self._inner_path = workspace.path.as_posix().removeprefix(workspace.root.as_posix())
        self._words = cache(lambda path: sorted(replaced_words(Path(path).absolute(), reading))[:_MOST_WORDS])

    def excuse(self, at: Text) -> bool:
        return re.search(_SNAPSHOT, self._inner_path) is not None or self._is_replaced(at)

    def _is_replaced(self, at: Text) -> bool:
        """A script of the repository puts something else in this place first."""
        source, start, end = locate(at)
        for pattern in self._words(source.path) if end - start < _LONGEST_PLACE else ():
            word = pattern.removesuffix(".*")
            first = max(start - (len(word) - 1 if word == pattern else _LONGEST_PLACE), 0)
            if word != pattern:  # it takes the rest of its line
                first = max(first, source.text.rfind("\n", first, start) + 1)
            if len(word) > 3 and source.text.find(word, first, max(end, start + 1) + len(word) - 1) >= 0:
                return True
        return False


def as_called(checked: Mapping[Workspace, Outcome]) -> Iterator[Result]:
    """Every result. The defaults of an example do not count, nor those of a module that others call with their own."""
    called = set()
    for workspace, outcome in checked.items():
        if workspace.file_type is FileType.TERRAFORM and not is_example(workspace.path, workspace.root):
            folders = {name.rpartition("/")[0] for name in outcome.files if name.endswith(TERRAFORM_SUFFIXES)}
            called |= folders - {display_path(workspace.path / "main.tf").rpartition("/")[0]}
    for workspace, outcome in checked.items():
        inner = workspace.file_type is FileType.TERRAFORM and (
            is_example(workspace.path, workspace.root) or display_path(workspace.path) in called
        )
        for result in outcome.results:
            yield result._replace(severity=Severity.INFO) if inner and result.by_default else result
