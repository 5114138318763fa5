"""Which machines have a public address: of their own, from their subnet or interface, or attached to them."""

from __future__ import annotations

from cfgcheck.schemas import tables
from cfgcheck.schemas.tables import AddressRow, MachineRow
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.values import Value
from cfgcheck.wrappers.model import IP_VERSIONS
from cfgcheck.wrappers.terraform.eval.objects import Resource
from cfgcheck.wrappers.terraform.eval.walker import Walker
from cfgcheck.wrappers.terraform.resources.topology import references


class Addresses:
    def __init__(self, walker: Walker) -> None:
        providers = tables.providers()
        self._givers = {giver.address: giver for giver in walker.primary_resources(providers.gives_addresses)}
        """The subnets and interfaces, which may give their machines an address."""
        self._attached = {
            target
            for attachment in walker.primary_resources(providers.attaches_addresses)
            for path in providers.attaches_addresses[attachment.type]
            for target in references(attachment.body.value, path)
        }
        """The machines that another resource attaches an address to."""

    def public_versions(self, resource: Resource, machine: Value, row: MachineRow) -> frozenset[int]:
        """The versions of IP that a machine may have a public address of."""
        if "public" not in row:
            return IP_VERSIONS
        versions = {address["version"] for address in row["public"] if self._has(machine, address)}
        return frozenset(versions | {4} if resource.address in self._attached else versions)

    def _has(self, owner: Value, row: AddressRow) -> bool:
        settings = [setting for path in row.get("paths", ()) for setting in v.select(owner, path)]
        if settings:
            return any(setting.text.raw not in ("false", "0", "") for setting in settings)
        targets = references(owner, row["giver"]) if "giver" in row else []
        if not targets:
            return row.get("default", False)
        givers = (self._givers.get(target) for target in targets)
        return any(giver is None or self._gives(giver, row["version"]) for giver in givers)

    def _gives(self, giver: Resource, version: int) -> bool:
        rows = tables.providers().gives_addresses[giver.type]
        return any(self._has(giver.body.value, row) for row in rows if row["version"] == version)
