"""The shape of quadlet.json."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from cfgcheck.schemas.loading import load


class Kind(NamedTuple):
    section: str
    infix: str = ""
    """What its service's name has after that of the file."""
    needs: tuple[str, ...] = ()
    """One of these keys must be set."""
    type: str = "oneshot"
    """Of its service."""


class Form(NamedTuple):
    pattern: str
    wanted: str
    words: tuple[str, ...] = ()
    """To suggest."""
    effect: str = ""
    """Of any other value, where the service starts all the same."""


class QuadletTable(NamedTuple):
    source: str
    about: str
    kinds: Mapping[str, Kind]
    packaged: Mapping[str, str]
    """The Podman that a release has in its own archive."""
    dependencies: frozenset[str]
    """The keys of [Unit] in which a Quadlet's file name stands for its service."""
    booleans: frozenset[str]
    volume_options: tuple[str, ...]
    forms: Mapping[str, Form]
    values: Mapping[str, Mapping[str, str]]
    keys: Mapping[str, Mapping[str, str]]


@cache
def quadlet() -> QuadletTable:
    return load("quadlet", QuadletTable)
