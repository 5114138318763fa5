"""The Terraform modules whose inputs are known without their source."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from cfgcheck.schemas.loading import load


class KnownModule(NamedTuple):
    packages: tuple[str, ...]
    outline: str
    earliest: int
    latest: int
    folders: str = ""
    locals: Mapping[str, dict[str, str]] = MappingProxyType({})


class KnownModules(NamedTuple):
    """The file's `about` explains each field."""

    source: str
    about: Mapping[str, str]
    modules: tuple[KnownModule, ...]


@cache
def modules() -> KnownModules:
    return load("modules", KnownModules)


def outline_text(name: str) -> str:
    return (Path(__file__).parent / "outlines" / f"{name}.hcl").read_text("utf-8")
