"""The lists of schemas/providers.json, by resource type. The `about` in that file says what each field means."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from cfgcheck.schemas import tables
from cfgcheck.schemas.tables import FirewallRow, MachineRow


@cache
def machine_rows() -> Mapping[str, MachineRow]:
    return {type_: row for row in tables.providers().machines for type_ in row["types"]}


@cache
def firewall_rows() -> Mapping[str, list[FirewallRow]]:
    return {type_: entry.rows for entry in tables.providers().firewalls for type_ in entry.types}


@cache
def link_paths() -> Mapping[str, list[list[str]]]:
    """Pairs of paths to what lies within what. An empty path is the resource itself."""
    return {type_: entry.pairs for entry in tables.providers().links for type_ in entry.types}
