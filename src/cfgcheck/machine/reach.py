"""What the internet can reach in a stack: its inbound rules joined with its machines' listeners."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cfgcheck.machine.analysis.exposure import admitting, is_world, who_can_reach
from cfgcheck.machine.facts import Listener
from cfgcheck.machine.model import Machine
from cfgcheck.schemas import tables
from cfgcheck.wrappers.model import Ingress, Instance


class Chain(NamedTuple):
    """One whole way from the internet to a listener."""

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
        """As `from_world`, but none for a machine with a firewall of its own, or that is only a variant."""
        if not machine.instance.primary or machine.running(*tables.programs().firewalls):
            return []
        return self.from_world(machine.instance, port, protocol)

    def chains(self, machines: Iterable[Machine]) -> Iterator[Chain]:
        if not self._world:
            return
        for machine in machines:
            if not machine.instance.groups:
                continue
            for listener in machine.listeners:
                harm = _harm(listener)
                if harm and not listener.loopback and not listener.conditional:
                    for rule in self.proven(machine, listener.port, listener.protocol):
                        yield Chain(rule, machine, listener, harm)


def _harm(listener: Listener) -> str | None:
    if listener.authenticated:
        return None
    table = tables.exposed_ports()
    if listener.authenticated is False and listener.service in table.grants:
        return table.grants[listener.service]
    service = table.ports.get(listener.port)
    return f"anyone can connect to {service}" if service else None
