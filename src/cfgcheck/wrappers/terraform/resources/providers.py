"""schemas/providers.json, by resource type. The `about` in that file says what each field means."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, Required, TypedDict, overload

from cfgcheck.schemas import table


class ProviderRow(TypedDict, total=False):
    limit: int
    limit_encoded: bool
    undoes_base64: bool


class AttributeRow(TypedDict, total=False):
    encoding: Required[Literal["plain", "base64", "either", "declared"]]
    declared: str
    role: str
    shared: bool
    unless: str


class AddressRow(TypedDict, total=False):
    version: Required[int]
    paths: list[str]
    giver: str
    default: bool


class MachineRow(TypedDict, total=False):
    provider: Required[str]
    user_data: Required[dict[str, AttributeRow]]
    unread: dict[str, str]
    fetched: list[str]
    script_if_named_by: dict[str, list[str]]
    each: str
    image: list[str]
    imds: str
    template: str
    public: list[AddressRow]
    tags: list[str]


class FirewallRow(TypedDict, total=False):
    sources: Required[list[str]]
    protocol: Required[str]
    rules: str
    services: str
    group: str
    only: dict[str, list[str]]
    ports: list[str]
    port_range: list[str]
    zero_is_all: bool
    access: str
    deny: bool
    priority: str
    default_priority: int
    network: str
    targets: list[str]
    open_without: list[str]


class ConsumerRow(TypedDict, total=False):
    service: Required[str]
    template: Required[list[str]]
    image_type: str
    unless_image: bool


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
    return _by_type(name)


@cache
def _by_type(name: str) -> Mapping[str, Any]:
    """A key in the file may list several types."""
    return {kind: row for kinds, row in table("providers")[name].items() for kind in kinds.split()}
