"""Which sections and directives each kind of systemd file has, from schemas/systemd.json."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from cfgcheck.documents.unit_name import NETWORK_TYPES
from cfgcheck.schemas import table


class Directive(NamedTuple):
    type: str = "text"
    words: str = ""
    """What a choice takes, or a boolean besides yes and no."""
    list: str = ""
    """`resets` where lines add up until an empty one, `grows` where they only add up; otherwise the last wins."""
    specifiers: bool = False
    fatal: bool = False
    """A bad value keeps the whole unit from loading; otherwise only the line is dropped."""
    needs_value: bool = False
    """An empty value is refused, and so resets nothing."""
    since: int = 0
    deprecated: int = 0
    removed: int = 0
    use: str = ""
    """What takes its place."""


def section_names(file_type: str) -> tuple[str, ...]:
    """The sections that a file of this type may have; those of every unit type where the type is not known."""
    if file_type in NETWORK_TYPES:
        return tuple(table("systemd")["networkd"][file_type])
    known = table("systemd")["sections"]
    if file_type in ("target", "device"):
        return ("Unit", file_type.title(), "Install")
    return ("Unit", file_type.title(), "Install") if file_type.title() in known else tuple(known)


def directives(file_type: str, section: str) -> Mapping[str, Directive]:
    """The directives of one section; none where a file of this type has no such section."""
    if section not in section_names(file_type):
        return {}
    return _network_directives(file_type, section) if file_type in NETWORK_TYPES else _unit_directives(section)


@cache
def _unit_directives(section: str) -> Mapping[str, Directive]:
    facts = table("systemd")
    groups = [facts["directives"][group] for group in facts["sections"].get(section, ())]
    return {key: Directive(**entry) for group in groups for key, entry in group.items()}


@cache
def _network_directives(file_type: str, section: str) -> Mapping[str, Directive]:
    entries = (entry.partition(":") for entry in table("systemd")["networkd"][file_type][section].split())
    return {key: Directive(list="resets", since=int(since or 0)) for key, _, since in entries}


def is_specifier(letter: str) -> bool:
    return letter == "%" or letter in table("systemd")["specifiers"]
