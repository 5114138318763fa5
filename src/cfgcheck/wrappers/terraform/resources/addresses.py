"""Which machines have a public address: of their own, from their subnet or interface, or attached to them."""

from __future__ import annotations

from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.values import Value
from cfgcheck.wrappers.model import IP_VERSIONS
from cfgcheck.wrappers.terraform.eval.objects import Resource
from cfgcheck.wrappers.terraform.eval.walker import Survey
from cfgcheck.wrappers.terraform.resources.firewalls import handles
from cfgcheck.wrappers.terraform.resources.providers import AddressRow, MachineRow, section


class Addresses:
    def __init__(self, survey: Survey) -> None:
        givers, attachments = section("gives_addresses"), section("attaches_addresses")
        self._givers = {each.address: each for each in survey.at_hand(givers.__contains__)}
        self._attached = {
            handle
            for each in survey.at_hand(attachments.__contains__)
            for path in attachments[each.type]
            for handle in handles(each.body.value, path)
        }

    def public_versions(self, resource: Resource, machine: Value, row: MachineRow) -> frozenset[int]:
        """The versions of IP that a machine may have a public address of."""
        if "public" not in row:
            return IP_VERSIONS
        versions = {each["version"] for each in row["public"] if self._has(machine, each)}
        return frozenset(versions | {4} if resource.address in self._attached else versions)

    def _has(self, owner: Value, row: AddressRow) -> bool:
        settings = [setting for path in row.get("paths", ()) for setting in v.select(owner, path)]
        if settings:
            return any(setting.text.raw not in ("false", "0", "") for setting in settings)
        givers = [self._givers.get(handle) for handle in handles(owner, row["giver"])] if "giver" in row else []
        if not givers:
            return row.get("default", False)
        return any(giver is None or self._gives(giver, row["version"]) for giver in givers)

    def _gives(self, giver: Resource, version: int) -> bool:
        rows = section("gives_addresses")[giver.type]
        return any(self._has(giver.body.value, row) for row in rows if row["version"] == version)
