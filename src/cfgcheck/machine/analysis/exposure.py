"""Who can reach a port: inbound rules, less what a denial of higher rank takes away."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import TYPE_CHECKING, NamedTuple

from cfgcheck.schemas import tables
from cfgcheck.text.mapped import HOLE
from cfgcheck.wrappers.model import Certainty, Ingress, Instance

if TYPE_CHECKING:
    from cfgcheck.machine.facts import Listener
    from cfgcheck.machine.model import Machine

Network = IPv4Network | IPv6Network

# No organisation holds more than a /8 of IPv4 or a /16 of IPv6.
_NARROWEST_WORLD = {4: 7, 6: 15}
_HOST_FIREWALLS = ("ufw", "iptables", "iptables-restore", "nft", "firewall-cmd")
_UNICAST = {4: ("0.0.0.0/1", "128.0.0.0/2", "192.0.0.0/3"), 6: ("2000::/3",)}


def _network(raw: str) -> Network | None:
    try:
        return ip_network("0.0.0.0/0" if raw == f"{HOLE}/0" else raw.strip(), strict=False)
    except ValueError:
        return None


def _within(inner: Network, outer: Network | None) -> bool:
    if outer is None or inner.version != outer.version:
        return False
    return outer.prefixlen <= inner.prefixlen and inner.network_address in outer


def is_world(rule: Ingress, trusted: Iterable[str] = ()) -> bool:
    """Whether a rule's source is the internet, or a part of it too large to be anyone's own."""
    block = _network(rule.source.raw)
    if block is None or block.prefixlen > _NARROWEST_WORLD[block.version]:
        return False
    public = any(block.overlaps(ip_network(part)) for part in _UNICAST[block.version])
    return public and not any(_within(block, _network(each)) for each in trusted)


def _matches(rule: Ingress, port: int, protocol: str) -> bool:
    return port in rule.ports and rule.protocol in (protocol, "all")


def _overrules(denial: Ingress, rule: Ingress) -> bool:
    """What is unknown about a denial counts in its favour."""
    if denial.priority is not None and rule.priority is not None and denial.priority > rule.priority:
        return False
    if denial.targets and not (rule.targets and rule.targets <= denial.targets):
        return False
    block = _network(rule.source.raw)
    if denial.source.known is None or denial.source.raw == rule.source.raw:
        return True
    return _within(block, _network(denial.source.raw)) if block else denial.source.raw == "0.0.0.0/0"


def admitting(ingress: Sequence[Ingress], port: int, protocol: str = "tcp") -> Iterator[Ingress]:
    """The rules that let traffic in to a port."""
    matching = [rule for rule in ingress if _matches(rule, port, protocol)]
    denials: dict[str, list[Ingress]] = {}
    for rule in matching:
        if not rule.allow:
            denials.setdefault(rule.network or rule.group, []).append(rule)
    for rule in matching:
        if rule.allow and not any(_overrules(each, rule) for each in denials.get(rule.network or rule.group, ())):
            yield rule


def who_can_reach(instance: Instance, ingress: Sequence[Ingress], port: int, protocol: str = "tcp") -> list[Ingress]:
    """The rules, among those in force by default, that let traffic in to a port of this instance.

    Empty also where no firewall is known to cover it: `instance.groups` tells the two apart.
    """
    covering = [rule for rule in ingress if rule.group in instance.groups and rule.certainty > Certainty.OFF_BY_DEFAULT]
    # A rule for some destinations only counts where we can tell that the instance is one of them.
    covering = [rule for rule in covering if not rule.targets or rule.network or not rule.allow]
    tagged = [rule for rule in covering if not rule.allow and rule.targets & instance.tags]
    rules = [
        rule
        for rule in admitting(covering, port, protocol)
        if not any(
            _matches(each, port, protocol) and _overrules(replace(each, targets=frozenset()), rule) for each in tagged
        )
    ]
    if instance.provider != "azure":
        return rules
    # Traffic has to pass the subnet's group and the interface's, so the world gets in only if both let it.
    open_groups = {rule.group for rule in rules if is_world(rule)}
    return rules if open_groups == instance.groups else [rule for rule in rules if not is_world(rule)]


class Chain(NamedTuple):
    ingress: Ingress
    machine: Machine
    listener: Listener
    harm: str
    """What a stranger gains there."""


class SensitivePort(NamedTuple):
    number: int
    service: str
    login: bool
    """It gives a session on the machine."""
    tls: bool
    """It is its service's port for TLS."""


class Reach:
    """What the internet can reach in one stack."""

    def __init__(self, ingress: Sequence[Ingress], trusted: Iterable[str] = ()) -> None:
        self._ingress = ingress
        self._world = {rule for rule in ingress if rule.allow and is_world(rule, trusted)}
        # A wide range in front of load balancers opens only what they listen on; a single port says that they do.
        opening = (rule for rule in ingress if rule in self._world and not (rule.balancer and len(rule.ports) > 1))
        self._deciding = [*opening, *(rule for rule in ingress if not rule.allow)] if self._world else []

    def opening(self, port: int) -> list[Ingress]:
        """The rules that let the world in to a TCP port, whatever is behind them."""
        return list(admitting(self._deciding, port))

    def sensitive_openings(self) -> Mapping[Ingress, Sequence[SensitivePort]]:
        """The rules that let the world in to services that are built for a private network, with those ports."""
        table = tables.exposed_ports()
        openings: dict[Ingress, list[SensitivePort]] = {}
        for number, service in table.ports.items():
            port = SensitivePort(number, service, login=number in table.login, tls=number in table.tls)
            for rule in self.opening(number):
                openings.setdefault(rule, []).append(port)
        return openings

    def from_world(self, instance: Instance, port: int, protocol: str = "tcp") -> list[Ingress]:
        """The rules that let the world in to a port of this instance."""
        if not (self._world and instance.public):
            return []
        rules = (rule for rule in who_can_reach(instance, self._ingress, port, protocol) if rule in self._world)
        return [rule for rule in rules if (6 if ":" in rule.source.raw else 4) in instance.ip_versions]

    def proven(self, machine: Machine, port: int, protocol: str = "tcp") -> list[Ingress]:
        """As `from_world`, but none for a machine that may filter for itself or that the values at hand do not give."""
        certain = machine.instance.primary and not machine.running(*_HOST_FIREWALLS)
        return self.from_world(machine.instance, port, protocol) if certain else []

    def chains(self, machines: Iterable[Machine]) -> Iterator[Chain]:
        for machine in machines if self._world else ():
            for listener in machine.listeners if machine.instance.groups else ():
                if not listener.loopback and not listener.conditional and (harm := _harm(listener)):
                    rules = self.proven(machine, listener.port, listener.protocol)
                    yield from (Chain(rule, machine, listener, harm) for rule in rules)


def _harm(listener: Listener) -> str | None:
    facts = tables.exposed_ports()
    grants = facts.grants.get(listener.service) if listener.authenticated is False else None
    service = facts.ports.get(listener.port) if not listener.authenticated else None
    return grants or (f"anyone can connect to {service}" if service else None)
