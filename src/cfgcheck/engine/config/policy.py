"""What a configuration says about particular paths."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from cfgcheck.core.finding import Severity

EVERY_RULE = "*"


class Section(NamedTuple):
    patterns: tuple[str, ...] | None
    """As in .gitignore; None for every file."""
    ignore: tuple[str, ...]
    severity: Mapping[str, Severity]
    variables: Mapping[str, str]
    targets: Mapping[str, str]

    def severity_of(self, rule: str, topic: str) -> Severity | None:
        return next((self.severity[name] for name in (rule, topic, EVERY_RULE) if name in self.severity), None)


DEFAULT_OVERRIDES = (
    Section(("testdata/", "__snapshots__/"), (), {EVERY_RULE: Severity.INFO}, {}, {}),
    Section(("examples/",), (), {"exposure": Severity.INFO, "hardening": Severity.INFO}, {}, {}),
)


class Policy(NamedTuple):
    """Its methods take a path that is absolute or starts at the working directory. A directory's ends in `/`."""

    folder: str = ""
    """Where the patterns start."""
    exclude: tuple[str, ...] = ()
    sections: tuple[Section, ...] = ()
    """A later one overrules an earlier one."""
    default_overrides: tuple[Section, ...] = DEFAULT_OVERRIDES

    def excludes(self, path: str) -> bool:
        return bool(self.exclude) and self._matches(self.exclude, path)

    def sections_for(self, path: str) -> Iterator[Section]:
        return (each for each in self.sections if each.patterns is None or self._matches(each.patterns, path))

    def ignores(self, path: str, rule: str, topic: str) -> bool:
        return self.excludes(path) or any(
            rule in each.ignore or topic in each.ignore for each in self.sections_for(path)
        )

    def default_overrides_for(self, inner_path: str) -> list[tuple[str, Section]]:
        """Each with its pattern that matches. Unlike the others, these patterns start at the repository's root."""
        pairs = ((pattern, each) for each in self.default_overrides for pattern in each.patterns or ())
        return [(pattern, each) for pattern, each in pairs if _matches_from_root(pattern, inner_path)]

    def _matches(self, patterns: tuple[str, ...], path: str) -> bool:
        relative = os.path.relpath(path, self.folder).replace(os.sep, "/")
        inside = relative.partition("/")[0] not in (".", "..")
        return inside and matcher(patterns)(relative + "/" * path.endswith("/"))


def _matches_from_root(pattern: str, path: str) -> bool:
    if re.fullmatch(r"\w+/", pattern):  # as the defaults are, so that most runs need not import pathspec
        return f"/{pattern}" in f"/{path}"
    return matcher((pattern,))(path)


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Raises ValueError for a pattern that is not one."""
    from pathspec import GitIgnoreSpec

    # People write `./legacy`, which in a .gitignore matches nothing.
    return GitIgnoreSpec.from_lines(each[1:] if each.startswith("./") else each for each in patterns).match_file
