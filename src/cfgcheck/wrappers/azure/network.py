"""Network security groups: their inbound rules, and the machines that they stand in front of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.text.locate import is_defaulted, lies_in, locate
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.azure import ids
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.modules import Resource
from cfgcheck.wrappers.azure.outbound import Outbound
from cfgcheck.wrappers.azure.resources import Inventory, Part
from cfgcheck.wrappers.azure.values import Value
from cfgcheck.wrappers.ingress import EVERYWHERE, port_range
from cfgcheck.wrappers.model import EVERY_PORT, PROTOCOLS, Certainty, Ingress
from cfgcheck.wrappers.resource import ClosedFirewall

_SOURCES = ("sourceAddressPrefix", "sourceAddressPrefixes")
_PORTS = ("destinationPortRange", "destinationPortRanges")
_TARGETS = (
    "destinationAddressPrefix",
    "destinationAddressPrefixes",
    "destinationApplicationSecurityGroups/id",
    "destinationApplicationSecurityGroupResourceIds",
)


class Placement(NamedTuple):
    groups: frozenset[str]
    is_public: bool
    firewall: ClosedFirewall | None


class Network:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._labels: dict[str, str] = {}
        self._uses: Counter[str] = Counter()

    def _label(self, key: str, otherwise: str) -> str:
        """Names a group in messages, and no other."""
        key = self._inventory.canonical(key)
        if key not in self._labels:
            label = next((part.resource.label for part in self._inventory.find(key)), otherwise)
            self._uses[label] += 1
            self._labels[key] = label if self._uses[label] == 1 else f"{label} ({self._uses[label]})"
        return self._labels[key]

    def ingress(self) -> dict[Hashable, Ingress]:
        """By what makes a rule the same one in another variant."""
        rules: dict[Hashable, Ingress] = {}
        for part in self._inventory.parts:
            properties = v.first(part.body, "properties") if part.kind.role == "rule" else None
            if properties and v.setting(properties, "direction") == "inbound":
                group = self._label(ids.parent_of(part.key), f"the group of {part.resource.label}")
                for rule in _ingress(properties, group, part.resource):
                    place = locate(rule.source) if rule.source.known else None
                    what = (rule.source.raw, rule.protocol, rule.ports, rule.allow, rule.targets)
                    rules[part.resource.address, locate(rule.at), place, what] = rule
        return rules

    def placement(self, machine: Part) -> Placement:
        """A group that is declared elsewhere counts too: it has no rule that is known to let anything in."""
        found = [self._inventory.find(key) for key in _keys(machine, machine.kind.interfaces)]
        interfaces = [machine, *chain.from_iterable(found)]
        subnet_keys = [key for part in interfaces for key in _keys(part, part.kind.subnets)]
        subnets = chain.from_iterable(map(self._inventory.find, subnet_keys))
        groups = [key for part in (*interfaces, *subnets) for key in _keys(part, part.kind.groups)]
        has_address = any(_listed(part.body, part.kind.addresses) for part in interfaces)
        is_public = has_address or not all(found) or not subnet_keys
        labels = frozenset(self._label(key, "a group that is declared elsewhere") for key in groups)
        return Placement(labels, is_public, self._outbound.closed_around(groups) if groups else None)

    @cached_property
    def _outbound(self) -> Outbound:
        return Outbound(self._inventory)


def _keys(part: Part, paths: tuple[str, ...]) -> Iterator[str]:
    return (ids.key_of(id.text) for id in _listed(part.body, paths))


def _listed(value: Value, paths: tuple[str, ...]) -> list[Value]:
    return [item for path in paths for item in v.select(value, path) if not item.is_blank]


def _ingress(rule: Value, group: str, resource: Resource) -> Iterator[Ingress]:
    """One for each source and range of ports. What is unknown about a denial is taken in its favour."""
    allow = v.setting(rule, "access") == "allow"
    protocol, priority = v.setting(rule, "protocol"), v.setting(rule, "priority")
    if protocol is None and allow:
        return
    targets = frozenset(v.comparable(target.text).lower() for target in _listed(rule, _TARGETS))
    all_ports = list(_ports(rule, allow))
    for at, source in _sources(rule):
        for numbers, ports_at in all_ports:
            resource.scope.evaluation.budget.spend(at, 5)
            yield Ingress(
                group=group,
                at=at,
                source=source,
                protocol=PROTOCOLS.get(protocol or "", protocol or ""),
                ports=numbers,
                certainty=Certainty.BY_DEFAULT if is_defaulted(source) or is_defaulted(ports_at) else Certainty.LITERAL,
                allow=allow,
                priority=int(priority[:9]) if priority and priority.isdecimal() else None,
                targets=frozenset() if targets & EVERYWHERE else targets,
                ports_at=ports_at,
                resource=resource.label,
            )


def _sources(rule: Value) -> Iterator[tuple[Text, Text]]:
    """Where the rule names each, and its addresses."""
    for name in _SOURCES:
        written = v.written_at(rule, name)
        for source in _listed(rule, (name,)):
            text = source.text
            if written is not None and source.kind in (Kind.STRING, Kind.UNKNOWN):
                is_word = text.raw.lower() in EVERYWHERE and text.raw != "0.0.0.0/0"
                yield text if lies_in(text, written) else written, text.becomes("0.0.0.0/0") if is_word else text


def _ports(rule: Value, allow: bool) -> Iterator[tuple[range, Text]]:
    for port in _listed(rule, _PORTS):
        if numbers := port_range(port.text.raw):
            yield numbers, port.text
        elif port.text.raw == "*" or not allow:
            yield EVERY_PORT, port.text
