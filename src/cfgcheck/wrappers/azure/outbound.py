"""The groups that keep a machine from connecting out. Whatever is not known about one is taken to let it out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cfgcheck.core.finding import Doubt, Severity
from cfgcheck.schemas.clouds import resources
from cfgcheck.text.locate import is_defaulted
from cfgcheck.wrappers.azure import ids
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.resources import Inventory
from cfgcheck.wrappers.azure.values import Value
from cfgcheck.wrappers.ingress import port_range
from cfgcheck.wrappers.model import EVERY_PORT
from cfgcheck.wrappers.resource import ClosedFirewall, Opening

_ANY_GROUP = ""
_CALLERS_MAY_OPEN_IT = Doubt("another deployment may add a rule to the group", Severity.WARNING, default=True)


class Outbound:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._closed: dict[str, ClosedFirewall] = {}
        self._rules: dict[str, list[Value]] = defaultdict(list)
        for part in inventory.parts:
            rule = v.first(part.body, "properties") if part.kind.role == "rule" else None
            if rule is None:
                continue
            group = next(iter(inventory.find(ids.parent_of(part.key))), None)
            self._rules[group.key if group else _ANY_GROUP].append(rule)
            if group and _denies_everything(rule):
                name, at = group.resource.label, group.resource.declaration.at
                self._closed[group.key] = ClosedFirewall(name, at, (), _CALLERS_MAY_OPEN_IT)

    def closed_around(self, groups: Iterable[str]) -> ClosedFirewall | None:
        """`groups` are their ids. Traffic has to pass each."""
        for key in sorted(self._closed.keys() & set(map(self._inventory.canonical, groups))):
            rules = (*self._rules[key], *self._rules[_ANY_GROUP])
            openings = tuple(dict.fromkeys(opening for rule in rules for opening in _openings(rule)))
            if Opening() not in openings:
                return self._closed[key]._replace(openings=openings)
        return None


def in_every_variant(firewalls: Sequence[ClosedFirewall | None]) -> ClosedFirewall | None:
    closed = [firewall for firewall in firewalls if firewall]
    if len(closed) < len(firewalls):
        return None
    return closed[0]._replace(openings=tuple(dict.fromkeys(each for firewall in closed for each in firewall.openings)))


def _denies_everything(rule: Value) -> bool:
    """By the same settings as in Terraform, whose names are these with underscores."""
    row = next(row for row in resources().closers if row.type == "azurerm_network_security_rule")
    return all(v.setting(rule, name.replace("_", "")) in allowed for name, allowed in row.only.items())


def _openings(rule: Value) -> Iterator[Opening]:
    may_be_outbound = v.setting(rule, "direction") in ("outbound", None)
    if not may_be_outbound or v.setting(rule, "access") == "deny" or v.setting(rule, "protocol") in ("udp", "icmp"):
        return
    ports = [port.text for name in ("destinationPortRange", "destinationPortRanges") for port in v.select(rule, name)]
    for port in ports:
        if port.raw or is_defaulted(port):
            yield Opening(EVERY_PORT if is_defaulted(port) else port_range(port.raw) or EVERY_PORT)
