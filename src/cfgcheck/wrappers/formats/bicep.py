"""Bicep, and its files of parameters."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.callers import CallersByQuotedPath
from cfgcheck.wrappers.format import Format
from cfgcheck.wrappers.model import Deployment


def _read(path: Path, reading: Reading) -> Deployment:
    from cfgcheck.wrappers.bicep.reader import read_bicep

    return read_bicep(path, reading)


def _read_values(text: Text) -> Mapping[str, object]:
    from cfgcheck.wrappers.bicep.reader import read_parameters

    return read_parameters(text)


FORMAT = Format(
    name="bicep",
    read=_read,
    endings=(".bicep", ".bicepparam"),
    callers=CallersByQuotedPath,
    values_readers={".bicepparam": _read_values},
    own_values=(".bicepparam",),
)
