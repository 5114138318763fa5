"""The unit of work: one module, or one file."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cfgcheck.wrappers.format import Format
from cfgcheck.wrappers.registry import FORMATS


class Workspace(NamedTuple):
    path: Path
    """A module's directory, or a file."""
    format_name: str
    """A name can be sent to a worker process, and a format's functions cannot."""
    root: Path
    """Nothing outside it is read."""

    @property
    def format(self) -> Format:
        return FORMATS[self.format_name]

    @property
    def is_module(self) -> bool:
        return bool(self.format.module_file)

    @property
    def main_file(self) -> Path:
        """What path patterns are matched against."""
        return self.path / self.format.module_file if self.is_module else self.path
