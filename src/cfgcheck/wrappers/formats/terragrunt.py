"""Terragrunt: each terragrunt.hcl is a unit, which runs one Terraform module with its inputs."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from cfgcheck.core.files import Files
from cfgcheck.core.reading import Reading
from cfgcheck.wrappers.callers import Callers, CallersByName
from cfgcheck.wrappers.format import Format
from cfgcheck.wrappers.model import Deployment
from cfgcheck.wrappers.terraform.callers import UNIT_FILE


def _read(path: Path, reading: Reading) -> Deployment:
    from cfgcheck.wrappers.terragrunt.reader import read_unit

    return read_unit(path, reading)


def _callers(paths: Iterable[Path], files: Files) -> Callers:
    paths = list(paths)
    if not any(path.name == UNIT_FILE for path in paths):
        return CallersByName((), files)
    from cfgcheck.wrappers.terragrunt.callers import UnitsByName

    return UnitsByName(paths, files)


FORMAT = Format(
    name="terragrunt",
    read=_read,
    endings=(".hcl",),  # a unit may include any of them
    recognises=lambda file: file.name == UNIT_FILE,
    callers=_callers,
    own_values=(".tfvars", ".json"),
)
