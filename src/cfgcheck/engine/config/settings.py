"""What a run is asked to do."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from cfgcheck.core.reading import Given
from cfgcheck.core.suggest import closest
from cfgcheck.engine.config.policy import Policy
from cfgcheck.wrappers.plain_files import FileType


class UsageError(Exception):
    """The run cannot start. The message is one line for the user."""


def hint(name: str, choices: Collection[str], otherwise: str = "") -> str:
    """The end of a message about a mistyped name."""
    longer = [each for each in choices if name in each]
    near = closest(name, choices) or (len(longer) == 1 and longer[0])
    return f"did you mean `{near}`?" if near else otherwise or f"it takes {', '.join(choices)}"


class Settings(NamedTuple):
    paths: tuple[str, ...] = (".",)
    select: tuple[str, ...] = ()
    """Rule ids and topics; none means all."""
    ignore: tuple[str, ...] = ()
    given: Given = Given()
    file_type: FileType | None = None
    """Forced on the files that are named."""
    overlay: Mapping[str, bytes] = MappingProxyType({})
    """Content to use in place of what is on disk, by path as reports show it."""
    policy: Policy = Policy()
    rule_paths: tuple[str, ...] = ()
    """Python files that hold a team's own rules, or directories of them."""
    only: frozenset[Path] | None = None
    """Where set, the workspaces to check of those that `paths` lead to."""
    jobs: int = 0
    """0 lets the amount of work decide."""
    all_tracked: bool = False
    """The files come from a commit, so .gitignore leaves none out."""
