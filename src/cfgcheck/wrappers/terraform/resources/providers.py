"""schemas/providers.json, by resource type. The `about` in that file says what each field means."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Literal, overload

from cfgcheck.schemas import tables
from cfgcheck.schemas.tables import AddressRow, AttributeRow, ConsumerRow, FirewallRow, MachineRow, ProviderRow

__all__ = ["AddressRow", "AttributeRow", "FirewallRow", "MachineRow", "section"]


@overload
def section(name: Literal["providers"]) -> Mapping[str, ProviderRow]: ...
@overload
def section(name: Literal["machines"]) -> Mapping[str, MachineRow]: ...
@overload
def section(name: Literal["firewalls"]) -> Mapping[str, list[FirewallRow]]: ...
@overload
def section(name: Literal["needs_mime"]) -> Mapping[str, ConsumerRow]: ...
@overload
def section(name: Literal["links"]) -> Mapping[str, list[list[str]]]: ...
@overload
def section(name: Literal["images", "attaches_addresses"]) -> Mapping[str, list[str]]: ...
@overload
def section(name: Literal["gives_addresses"]) -> Mapping[str, list[AddressRow]]: ...
@overload
def section(name: Literal["databases"]) -> Mapping[str, str]: ...
def section(name: str) -> Mapping[str, object]:
    return _sections()[name]


@cache
def _sections() -> Mapping[str, Mapping[str, object]]:
    table = tables.providers()
    return {
        "providers": table.providers,
        "machines": {kind: row for row in table.machines for kind in row["types"]},
        "firewalls": {kind: entry.rows for entry in table.firewalls for kind in entry.types},
        "needs_mime": table.needs_mime,
        "links": {kind: entry.pairs for entry in table.links for kind in entry.types},
        "images": table.images,
        "attaches_addresses": table.attaches_addresses,
        "gives_addresses": table.gives_addresses,
        "databases": table.databases,
    }
