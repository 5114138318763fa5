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
from cfgcheck.text.locate import locate, same_place
from cfgcheck.text.mapped import Text
from cfgcheck.text.reading import Reading, display_path

if TYPE_CHECKING:
    from cfgcheck.engine.check import Outcome
    from cfgcheck.machine.model import Stack

# What a test compares its output with is never deployed, and is mended by mending what made it.
_SNAPSHOT = (
    r"/(?:test[-_]?data|__snapshots__|goldens?|tests?/(?:.{1,200}[/_-])?(?:outputs?|rendered|expected|snapshots?))/"
)
_TRIES_OUT = r"/(?:examples?|tests?)/"
_MOST_WORDS = 200
_LONGEST_PLACE = 400


class Circumstances:
    def __init__(self, workspace: Workspace, reading: Reading, stack: Stack) -> None:
        self._stack = stack
        self._inner_path = _inner_path(workspace)
        self._words = cache(lambda path: sorted(replaced_words(Path(path).absolute(), reading))[:_MOST_WORDS])

    def excuse(self, at: Text) -> bool:
        return re.search(_SNAPSHOT, self._inner_path) is not None or (self._is_replaced(at) and not self._is_leaked(at))

    def _is_leaked(self, at: Text) -> bool:
        """An account's credential is in the repository, whatever a machine gets in its place."""
        return any(each.grave and same_place(each.value, at) for one in self._stack.machines for each in one.secrets)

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
    modules = [each for each in checked if each.file_type is FileType.TERRAFORM]
    called = set()
    for caller in (each for each in modules if not re.search(_TRIES_OUT, _inner_path(each) + "/")):
        folders = {_folder(name) for name in checked[caller].files if name.endswith(TERRAFORM_SUFFIXES)}
        called |= folders - {_folder(display_path(caller.path / "main.tf"))}
    for workspace, outcome in checked.items():
        inner = workspace.file_type is FileType.TERRAFORM and (
            is_example(workspace.path, workspace.root) or _folder(display_path(workspace.path / "main.tf")) in called
        )
        for result in outcome.results:
            yield result._replace(severity=Severity.INFO) if inner and result.by_default else result


def _inner_path(workspace: Workspace) -> str:
    return workspace.path.as_posix().removeprefix(workspace.root.as_posix())


def _folder(shown: str) -> str:
    return shown.rpartition("/")[0]
