"""What a run is asked to do."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from cfgcheck.hosts.recognise import FileType
from cfgcheck.text.finding import Severity
from cfgcheck.text.reading import Given


class UsageError(Exception):
    """The run cannot start. The message is one line for the user."""


class Settings(NamedTuple):
    paths: tuple[str, ...] = (".",)
    select: tuple[str, ...] = ()
    """Rule ids and topics; none means all."""
    ignore: tuple[str, ...] = ()
    min_severity: Severity = Severity.WARNING
    fail_on: Severity = Severity.WARNING
    given: Given = Given()
    file_type: FileType | None = None
    """Forced on the files that are named."""
    overlay: Mapping[str, bytes] = MappingProxyType({})
    """Content to use in place of what is on disk, by path as reports show it."""
    jobs: int = 0
    """0 lets the amount of work decide."""
