"""The shape of packer.json."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from cfgcheck.schemas.loading import load
from cfgcheck.schemas.tables import AttributeRow, Names


class BuilderRow(NamedTuple):
    """Paths and encodings are as in providers.json."""

    types: Names = ()
    provider: str = ""
    """A provider of providers.json, which has its limit."""
    user_data: Mapping[str, AttributeRow] = {}
    user_data_files: Mapping[str, AttributeRow] = {}
    """The settings that name a file. The encoding is that of its content."""
    unread: Mapping[str, str] = {}
    """The keys that nothing on the machine reads, each with the one that is meant."""
    image: Names = ()
    """The settings that name the image or the installer."""
    in_parts: bool = False
    """Those settings are the parts of one name."""
    owner: Names = ()
    """The settings with the accounts or projects that the image is looked up in."""
    unless: Names = ()
    """With one of these settings, the provisioners run on another system than that image."""
    size: str = ""
    """The setting with the instance type."""


class Packer(NamedTuple):
    source: str
    about: str
    functions: frozenset[str]
    builders: tuple[BuilderRow, ...]
    other_builders: BuilderRow
    run_as_root: frozenset[str]
    """Builders whose provisioners run in a container or a chroot."""
    for_macos: frozenset[str]
    """Builders whose machine may be a Mac, on which the log-in user may write where only root may on Linux."""
    change_nothing: frozenset[str]
    """Provisioners that only test or wait."""
    run_on_the_host: frozenset[str]
    """Provisioners that are no boot configuration, though they may reach the machine."""


@cache
def packer() -> Packer:
    return load("packer", Packer)
