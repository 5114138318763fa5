"""Terraform and OpenTofu: the files of a directory are one module."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.format import Format
from cfgcheck.wrappers.model import Deployment
from cfgcheck.wrappers.terraform.callers import ENDINGS, Callers


def _read(directory: Path, reading: Reading) -> Deployment:
    from cfgcheck.wrappers.terraform.reader import read_module

    return read_module(directory, reading)


def _read_values(text: Text) -> Mapping[str, object]:
    from cfgcheck.wrappers.hcl.plain_values import read_plain_values

    return read_plain_values(text)


FORMAT = Format(
    name="terraform",
    read=_read,
    endings=ENDINGS,
    module_file="main.tf",
    callers=Callers,
    values_readers={".tfvars": _read_values},
    own_values=(".tfvars", ".json"),
)
