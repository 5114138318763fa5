"""What a configuration says about particular paths."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from cfgcheck.text.finding import Severity
from cfgcheck.text.tuples import NamedTuple


class Section(NamedTuple):
    patterns: tuple[str, ...] | None
    """As in .gitignore; None for every file."""
    ignore: tuple[str, ...]
    severity: Mapping[str, Severity]
    variables: Mapping[str, str]
    targets: Mapping[str, str]


class Policy(NamedTuple):
    """Its methods take a path that is absolute or starts at the working directory. A directory's ends in `/`."""

    folder: str = ""
    """Where the patterns start."""
    exclude: tuple[str, ...] = ()
    sections: tuple[Section, ...] = ()
    """A later one overrules an earlier one."""

    def excludes(self, path: str) -> bool:
        return bool(self.exclude) and self._matches(self.exclude, path)

    def sections_for(self, path: str) -> Iterator[Section]:
        return (each for each in self.sections if each.patterns is None or self._matches(each.patterns, path))

    def severity(self, path: str, rule: str, topic: str, own: Severity) -> Severity | None:
        """How grave a rule's finding is in this file; None where it is not to be reported."""
        for section in self.sections_for(path):
            if rule in section.ignore or topic in section.ignore:
                return None
            own = section.severity.get(rule, section.severity.get(topic, own))
        return None if self.excludes(path) else own

    def _matches(self, patterns: tuple[str, ...], path: str) -> bool:
        relative = os.path.relpath(path, self.folder).replace(os.sep, "/")
        inside = relative.partition("/")[0] not in (".", "..")
        return inside and matcher(patterns)(relative + "/" * path.endswith("/"))


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Raises ValueError for a pattern that is not one."""
    from pathspec import GitIgnoreSpec

    # People write `./legacy`, which in a .gitignore matches nothing.
    return GitIgnoreSpec.from_lines(each[1:] if each.startswith("./") else each for each in patterns).match_file
