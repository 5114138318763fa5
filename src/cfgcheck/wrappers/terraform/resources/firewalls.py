"""Ingress facts from firewall resources, and which firewalls cover which machines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from cfgcheck.schemas import tables
from cfgcheck.text.locate import is_defaulted, locate, route_of
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.model import EVERY_PORT, PROTOCOLS, Certainty, Ingress
from cfgcheck.wrappers.terraform.eval.objects import Resource
from cfgcheck.wrappers.terraform.eval.walker import Sighting, Survey
from cfgcheck.wrappers.terraform.resources.providers import FirewallRow, section

_BALANCER, _PRIVATE_DATABASE = "load balancer", "private database"
_EVERYWHERE = frozenset(("*", "internet", "any", "0.0.0.0/0", "/0"))


def _raw(value: Value, path: str) -> str | None:
    """In lower case; "" where absent, None where unknown."""
    found = v.first(value, path)
    return "" if found is None else found.text.raw.lower() if found.kind in v.PRIMITIVE and not found.is_vague else None


def handles(value: Value, path: str) -> list[str]:
    """What the ids or names at a path stand for: a resource's address, or `name:` and the name."""
    found = (each for each in v.select(value, path) if each.kind is Kind.STRING or each.symbol)
    return [each.symbol.owner if each.symbol and each.symbol.owner else f"name:{each.text}" for each in found]


class Topology:
    """Which resources lie within which: a machine within its interface, subnet, network and firewalls."""

    def __init__(self, survey: Survey) -> None:
        self._own: dict[str, list[str]] = {}
        self._attached: dict[str, list[str]] = {}
        self._named: dict[str, list[str]] = {}
        self._users: dict[str, set[str]] = {}
        links, named = section("links"), tables.providers().named
        for resource in survey.at_hand(lambda kind: kind in links or kind in named):
            if resource.type in named:
                for name in handles(resource.body.value, "name"):
                    self._named.setdefault(name, []).append(resource.address)
            for inner, outer in _links(resource):
                links_of = self._own if inner == resource.address else self._attached
                links_of.setdefault(inner, []).append(outer)
                self._users.setdefault(outer, set()).add(_use(resource))

    def is_for_balancers(self, group: str) -> bool:
        return self._users.get(group) == {_BALANCER}

    def is_for_private_databases(self, group: str) -> bool:
        return self._users.get(group) == {_PRIVATE_DATABASE}

    def resolved(self, handle: str) -> str:
        """The resource that a name is of, where just one has that name."""
        owners = self._named.get(handle, ())
        return owners[0] if len(owners) == 1 else handle

    def around(self, resource: Resource) -> set[str]:
        """All that a resource lies within. Its own links are read afresh, since it may be of another world."""
        pending = [outer for inner, outer in _links(resource) if inner == resource.address]
        pending += self._attached.get(resource.address, ())
        found: set[str] = set()
        while pending:
            if (handle := pending.pop()) not in found:
                found.add(handle)
                pending += (self.resolved(handle), *self._own.get(handle, ()), *self._attached.get(handle, ()))
        return found


def _use(resource: Resource) -> str:
    if resource.type in tables.providers().balancers:
        return _BALANCER
    public = section("databases").get(resource.type)
    return _PRIVATE_DATABASE if public and _raw(resource.body.value, public) in ("", "false") else resource.type


def _links(resource: Resource) -> Iterator[tuple[str, str]]:
    for paths in section("links").get(resource.type, ()):
        inners, outers = (handles(resource.body.value, path) if path else [resource.address] for path in paths)
        yield from ((inner, outer) for inner in inners for outer in outers)


def read_ingress(survey: Survey, topology: Topology) -> Iterator[Ingress]:
    for place, address in survey.resources(section("firewalls").__contains__):
        outcomes = list(survey.each_instance(place, address, lambda resource: list(_rules(resource, topology))))
        for rule in _weighed(outcomes):
            balancer, private_database = (
                topology.is_for_balancers(rule.group),
                topology.is_for_private_databases(rule.group),
            )
            yield replace(
                rule, balancer=balancer, private_database=private_database, resource=address.rpartition(".")[2]
            )


def _weighed(outcomes: list[Sighting[Ingress]]) -> Iterator[Ingress]:
    """Each rule once: certain only if no assumption removes it. A denial counts as the values at hand have it."""

    def key(rule: Ingress) -> tuple[object, ...]:
        source = locate(rule.source) if rule.source.known else None
        return (locate(rule.at), source, rule.source.raw, rule.protocol, rule.ports, rule.allow, rule.targets)

    worlds = Counter(each for outcome in outcomes for each in set(map(key, outcome.found)))
    earlier: set[tuple[object, ...]] = set()
    for outcome in sorted(outcomes, key=lambda outcome: outcome.choice.overrides_defaults):
        for rule in outcome.found:
            if key(rule) in earlier or not (rule.allow or outcome.is_primary):
                continue
            ceiling = Certainty.LITERAL if worlds[key(rule)] == len(outcomes) else Certainty.BY_DEFAULT
            ceiling = Certainty.OFF_BY_DEFAULT if outcome.choice.overrides_defaults else ceiling
            yield replace(rule, certainty=min(rule.certainty, ceiling))
        earlier.update(map(key, outcome.found))


def _rules(resource: Resource, topology: Topology) -> Iterator[Ingress]:
    block = resource.body.value
    for row in section("firewalls")[resource.type]:
        groups = handles(block, row["group"]) if "group" in row else []
        group = topology.resolved(groups[0]) if groups else resource.address
        networks = [topology.resolved(name) for name in handles(block, row["network"])] if "network" in row else []
        for rule in v.select(block, row.get("rules", "")):
            if rule.kind in (Kind.MAP, Kind.LAZY):
                yield from _rule(rule, row, group.removeprefix("name:"), "".join(networks[:1]))


def _rule(rule: Value, row: FirewallRow, group: str, network: str) -> Iterator[Ingress]:
    if any(_raw(rule, path) not in allowed for path, allowed in row.get("only", {}).items()):
        return
    access = _raw(rule, row["access"]) if "access" in row else "deny" if row.get("deny") else "allow"
    allow = access == "allow"
    rank = _raw(rule, row["priority"]) if "priority" in row else ""
    priority = int(rank[:9]) if rank and rank.isdecimal() else row.get("default_priority") if rank == "" else None
    targets = {str(each.text) for path in row.get("targets", ()) for each in v.select(rule, path) if not each.is_blank}
    sources = list(_sources(rule, row))
    for service in v.select(rule, row.get("services", "")) if sources else ():
        # What is unknown about a denial is taken in its favour: it may be what closes the port.
        protocol = _raw(service, row["protocol"])
        if protocol is None and allow:
            continue
        protocol = PROTOCOLS.get(protocol or "", protocol or "")
        for ports, ports_at in _ports(service, row, protocol, allow):
            for at, source in sources:
                defaulted = is_defaulted(source) or (ports_at is not None and is_defaulted(ports_at))
                certainty = Certainty.BY_DEFAULT if defaulted else Certainty.LITERAL
                narrowed = frozenset(() if targets & _EVERYWHERE else targets)
                yield Ingress(
                    group, at, source, protocol, ports, certainty, allow, priority, network, narrowed, ports_at
                )


def _sources(rule: Value, row: FirewallRow) -> Iterator[tuple[Text, Text]]:
    """Each source, after the place where the rule names it."""
    if "open_without" in row and all(_is_left_out(rule, path) for path in row["open_without"]):
        yield rule.text, rule.text.becomes("::/0" if _raw(rule, "ethertype") == "ipv6" else "0.0.0.0/0")
    for path in row["sources"]:
        for source in v.select(rule, path):
            if source.kind in (Kind.STRING, *v.OPAQUE) and not source.is_blank:
                text = source.text
                references = route_of(text).references
                is_word = text.raw.lower() in _EVERYWHERE and text.raw != "0.0.0.0/0"
                yield references[-1] if references else text, text.becomes("0.0.0.0/0") if is_word else text


def _is_left_out(rule: Value, path: str) -> bool:
    found = rule.get(path)
    return found is None or (found.is_blank and not is_defaulted(found.text))


def _ports(service: Value, row: FirewallRow, protocol: str, allow: bool) -> Iterator[tuple[range, Text | None]]:
    if "port_range" in row:
        low, high = (_raw(service, path) for path in row["port_range"])
        start = v.first(service, row["port_range"][0])
        unset = ("", "-1", "0") if row.get("zero_is_all") else ("-1",)
        if protocol == "all" or (low in unset and high in unset):
            yield EVERY_PORT, None
        elif start and (ports := _range(f"{low}-{high}")):
            yield ports, start.text
        return
    written = [each for path in row["ports"] for each in v.select(service, path) if not each.is_blank]
    if not written and not any((found := service.get(path)) and is_defaulted(found.text) for path in row["ports"]):
        yield EVERY_PORT, None
    for each in written:
        if each.text.raw == "0" and row.get("zero_is_all"):
            yield EVERY_PORT, each.text
        elif ports := _range(each.text.raw):
            yield ports, each.text
        elif each.text.raw.lower() in ("*", "any", "all") or not allow:
            yield EVERY_PORT, each.text


def _range(raw: str) -> range | None:
    found = re.fullmatch(r"([0-9]{1,5})(?: *- *([0-9]{1,5}))?", raw)
    return range(int(found[1]), int(found[2] or found[1]) + 1) if found else None
