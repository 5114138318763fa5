"""Ingress rules from firewall resources."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from cfgcheck.core.vendored import Vendored
from cfgcheck.schemas.tables import FirewallRow
from cfgcheck.text.locate import is_defaulted, locate
from cfgcheck.text.mapped import Text, join
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.hcl.variants import Variant
from cfgcheck.wrappers.ingress import EVERYWHERE, VariantRules, merged_rules, port_range
from cfgcheck.wrappers.model import EVERY_PORT, PROTOCOLS, Certainty, Ingress
from cfgcheck.wrappers.terraform.eval.objects import Resource
from cfgcheck.wrappers.terraform.eval.walker import Walker
from cfgcheck.wrappers.terraform.resources.providers import firewall_rows
from cfgcheck.wrappers.terraform.resources.topology import BY_NAME, Topology, references, setting


class _Source(NamedTuple):
    at: Text
    """Where the rule names it."""
    addresses: Text


class _Ports(NamedTuple):
    numbers: range
    at: Text | None = None


def read_ingress(walker: Walker, topology: Topology) -> Iterator[Ingress]:
    for path, address in walker.resources(firewall_rows()):
        variants = list(walker.resource_variants(path, address, lambda resource: list(_rules(resource, topology))))
        for rule in _merged(variants):
            yield replace(
                rule,
                balancer=topology.is_for_balancers(rule.group),
                private_database=topology.is_for_private_databases(rule.group),
                resource=address.rpartition(".")[2],
            )


def _identity(rule: Ingress) -> Hashable:
    source = locate(rule.source) if rule.source.known else None
    return (locate(rule.at), source, rule.source.raw, rule.protocol, rule.ports, rule.allow, rule.targets)


def _merged(variants: list[Variant[Ingress]]) -> Iterator[Ingress]:
    return merged_rules(
        [
            VariantRules(
                [(_identity(rule), rule) for rule in each.results], each.is_primary, each.choice.overrides_defaults
            )
            for each in variants
        ]
    )


def _rules(resource: Resource, topology: Topology) -> Iterator[Ingress]:
    block, vendored = resource.body.value, resource.body.scope.evaluation.reading.vendored
    for row in firewall_rows()[resource.type]:
        groups = references(block, row["group"]) if "group" in row else []
        group = topology.resolved(groups[0]) if groups else resource.address
        networks = references(block, row["network"]) if "network" in row else []
        network = topology.resolved(networks[0]) if networks else ""
        for rule in v.select(block, row.get("rules", "")):
            if rule.kind in (Kind.MAP, Kind.LAZY) and _is_inbound(rule, row):
                yield from _ingress(rule, row, group.removeprefix(BY_NAME), network, vendored)


def _is_inbound(rule: Value, row: FirewallRow) -> bool:
    return all(setting(rule, path) in allowed for path, allowed in row.get("only", {}).items())


def _ingress(rule: Value, row: FirewallRow, group: str, network: str, vendored: Vendored) -> Iterator[Ingress]:
    """One for each of a rule's sources and ranges of ports."""
    allow = setting(rule, row["access"]) == "allow" if "access" in row else not row.get("deny")
    priority, targets, sources = _priority(rule, row), _targets(rule, row), list(_sources(rule, row, vendored))
    if not sources:
        return
    for protocol, ports in _services(rule, row, allow):
        for source in sources:
            defaulted = is_defaulted(source.addresses) or (ports.at is not None and is_defaulted(ports.at))
            yield Ingress(
                group=group,
                at=source.at,
                source=source.addresses,
                protocol=protocol,
                ports=ports.numbers,
                certainty=Certainty.BY_DEFAULT if defaulted else Certainty.LITERAL,
                allow=allow,
                priority=priority,
                network=network,
                targets=targets,
                ports_at=ports.at,
            )


def _priority(rule: Value, row: FirewallRow) -> int | None:
    written = setting(rule, row["priority"]) if "priority" in row else ""
    if written == "":
        return row.get("default_priority")
    return int(written[:9]) if written and written.isdecimal() else None


def _targets(rule: Value, row: FirewallRow) -> frozenset[str]:
    """Empty for all."""
    values = (value for path in row.get("targets", ()) for value in v.select(rule, path))
    targets = frozenset(str(value.text) for value in values if not value.is_blank)
    return frozenset() if targets & EVERYWHERE else targets


def _sources(rule: Value, row: FirewallRow, vendored: Vendored) -> Iterator[_Source]:
    if "open_without" in row and all(_is_left_out(rule, path) for path in row["open_without"]):
        yield _Source(rule.text, rule.text.becomes("::/0" if setting(rule, "ethertype") == "ipv6" else "0.0.0.0/0"))
    for path in row["sources"]:
        for source in v.select(rule, path):
            if source.kind in (Kind.STRING, *v.OPAQUE) and not source.is_blank:
                text = source.text
                is_word = text.raw.lower() in EVERYWHERE and text.raw != "0.0.0.0/0"
                addresses = text.becomes("0.0.0.0/0") if is_word else text
                if "prefix_length" in row and (length := v.first(rule, row["prefix_length"])):
                    addresses = join("/", [text, length.text])
                yield _Source(vendored.last_own_reference(text), addresses)


def _is_left_out(rule: Value, path: str) -> bool:
    """An empty default is not left out: it is for the caller to fill."""
    value = rule.get(path)
    return value is None or (value.is_blank and not is_defaulted(value.text))


def _services(rule: Value, row: FirewallRow, allow: bool) -> Iterator[tuple[str, _Ports]]:
    """Each protocol with its ports. What is unknown about a denial is taken in its favour: it may close the port."""
    for service in v.select(rule, row.get("services", "")):
        written = setting(service, row["protocol"])
        if written is None and allow:
            continue
        written = written or row.get("default_protocol", "")
        protocol = PROTOCOLS.get(written, written)
        ranges = _port_range(service, row, protocol) if "port_range" in row else _port_list(service, row, allow)
        yield from ((protocol, ports) for ports in ranges)


def _port_range(service: Value, row: FirewallRow, protocol: str) -> Iterator[_Ports]:
    """From two arguments, such as `from_port` and `to_port`."""
    low, high = (setting(service, path) for path in row["port_range"])
    start = v.first(service, row["port_range"][0])
    unset = ("", "-1", "0") if row.get("zero_is_all") else ("-1",)
    if protocol == "all" or (low in unset and high in unset):
        yield _Ports(EVERY_PORT)
    elif start and (numbers := port_range(f"{low}-{high}")):
        yield _Ports(numbers, start.text)


def _port_list(service: Value, row: FirewallRow, allow: bool) -> Iterator[_Ports]:
    """From values such as `22`, `"8000-8080"` and `"*"`."""
    written = [value.text for path in row["ports"] for value in v.select(service, path) if not value.is_blank]
    if not written:
        arguments = (service.get(path) for path in row["ports"])
        if not any(argument and is_defaulted(argument.text) for argument in arguments):
            yield _Ports(EVERY_PORT)
    for text in written:
        if text.raw == "0" and row.get("zero_is_all"):
            yield _Ports(EVERY_PORT, text)
        elif numbers := port_range(text.raw):
            yield _Ports(numbers, text)
        elif text.raw.lower() in ("*", "any", "all") or not allow:
            yield _Ports(EVERY_PORT, text)
