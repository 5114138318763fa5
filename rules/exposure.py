"""Ports that the whole internet can reach."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from cfgcheck.api import (
    Certainty,
    Doubt,
    Finding,
    Ingress,
    Severity,
    Stack,
    Text,
    rule,
)

_SSH = 22
_MOST_NAMED = 3
_MOST_RELATED = 10
_NEARLY_EVERY_PORT = 65_000
_HIGH_PORTS = range(1024, 65536)
_DOUBT = {
    Certainty.BY_DEFAULT: Doubt("it rests on a default or an unknown condition", Severity.WARNING, default=True),
    Certainty.OFF_BY_DEFAULT: Doubt("the rule is off by default", default=True),
}
_WHEN = {
    Certainty.LITERAL: "",
    Certainty.BY_DEFAULT: ", unless the values that it is deployed with say otherwise",
    Certainty.OFF_BY_DEFAULT: " once a default is overridden",
}
_NARROW_IT = "allow only the addresses that need it, or go through a bastion or a VPN"


def _password_chains(stack: Stack) -> Iterator[tuple[Ingress, Text]]:
    for machine in stack.machines:
        if machine.instance.groups and (setting := machine.password_login) is not None:
            yield from ((ingress, setting) for ingress in stack.reach.proven(machine, _SSH))


def _once_per_rule(findings: Iterable[tuple[Ingress, Finding]]) -> Iterator[Finding]:
    """A firewall rule with several wide sources, such as 0.0.0.0/0 and ::/0, gets one finding."""
    by_rule: dict[object, tuple[Ingress, Finding]] = {}
    for ingress, finding in findings:
        first, merged = by_rule.setdefault(ingress.opening, (ingress, finding))
        if first.source.raw != ingress.source.raw:
            related = [*merged.related, (ingress.source, f"and to {ingress.source}")]
            by_rule[ingress.opening] = first, merged._replace(related=related[:_MOST_RELATED])
    return (finding for _, finding in by_rule.values())


def _opened(ingress: Ingress, what: str, severity: Severity) -> tuple[Ingress, Finding]:
    everyone = "the whole internet" if ingress.source.raw.endswith("/0") else "a large part of the internet"
    message = f"{ingress.group} opens {what} to {everyone} ({ingress.source}){_WHEN[ingress.certainty]}"
    return ingress, Finding(
        ingress.at, message, _NARROW_IT, severity, ingress.origins, doubt=_DOUBT.get(ingress.certainty)
    )


def _chained(ingress: Ingress, port: int, at: Text, end: str, hint: str) -> tuple[Ingress, Finding]:
    message = f"{ingress.source} → {ingress.group} → port {port} → {end}"
    return ingress, Finding(ingress.at, message, hint, related=[(at, "what answers there"), *ingress.origins])


@rule(Severity.ERROR)
def ssh_open_to_world(stack: Stack) -> Iterator[Finding]:
    """A firewall lets the whole internet reach SSH.

    Scanners find an open port 22 within minutes, and the machine is then only as safe as its weakest key and its sshd.
    Port ranges, all-protocol rules, IPv6 and blocks as wide as a /7 count. It is an error where the values are written
    out, a warning where it rests on a default or an unknown condition, and info where the rule is off by default.
    Where it is meant, as on a bastion, a suppression comment records the decision.

    Bad (main.tf):
        resource "aws_security_group" "admin" {
          ingress {
            protocol    = "tcp"
            from_port   = 22
            to_port     = 22
            cidr_blocks = ["0.0.0.0/0"]
          }
        }

    Good (main.tf):
        resource "aws_security_group" "admin" {
          ingress {
            protocol    = "tcp"
            from_port   = 22
            to_port     = 22
            cidr_blocks = ["192.0.2.0/28"]
          }
        }
    """
    if not (open_rules := stack.reach.opening(_SSH)):
        return
    reported_elsewhere = {ingress for ingress, _ in _password_chains(stack)} | {chain.ingress for chain in stack.chains}
    openings = []
    for ingress in open_rules:
        if ingress not in reported_elsewhere:
            what = "every port, SSH included," if len(ingress.ports) > _NEARLY_EVERY_PORT else "SSH"
            openings.append(_opened(ingress, what, Severity.ERROR))
    yield from _once_per_rule(openings)


@rule(Severity.WARNING)
def admin_port_open_to_world(stack: Stack) -> Iterator[Finding]:
    """A firewall lets the whole internet reach RDP, etcd, Docker, the kubelet or a database.

    These services are built for a private network, and several ask for no credentials unless they are set up to. RDP
    counts as SSH does. The others are warnings, because nothing shows that the service is there; where something does,
    `service-open-to-world` reports it instead. It is info for a managed database that has no public address,
    and for a rule that opens just the ports from 1024 up, or just the TLS port of Docker or WinRM.

    Bad (main.tf):
        resource "google_compute_firewall" "db" {
          network       = "default"
          source_ranges = ["0.0.0.0/0"]
          allow {
            protocol = "tcp"
            ports    = ["5432"]
          }
        }

    Good (main.tf):
        resource "google_compute_firewall" "db" {
          network       = "default"
          source_ranges = ["10.8.0.0/16"]
          allow {
            protocol = "tcp"
            ports    = ["5432"]
          }
        }
    """
    if not stack.ingress:
        return
    reported_elsewhere = {*stack.reach.opening(_SSH), *(chain.ingress for chain in stack.chains)}
    openings = []
    for ingress, ports in stack.reach.sensitive_openings().items():
        if ingress in reported_elsewhere:
            continue
        is_one_port = len(ingress.ports) == 1
        severity = Severity.ERROR if is_one_port and ports[0].login else Severity.WARNING
        if ingress.private_database or ingress.ports == _HIGH_PORTS or (is_one_port and ports[0].tls):
            severity = Severity.INFO
        what = ", ".join(f"{port.service} (port {port.number})" for port in ports[:_MOST_NAMED])
        if len(ports) > _MOST_NAMED:
            what += f" and {len(ports) - _MOST_NAMED} more such ports"
        openings.append(_opened(ingress, what, severity))
    yield from _once_per_rule(openings)


@rule(Severity.ERROR)
def service_open_to_world(stack: Stack) -> Iterator[Finding]:
    """The whole internet can reach a service that asks for no credentials, or a database.

    Every link is in the files: a rule that admits the world, a machine that the rule covers, and something on that
    machine that listens on the port. The message spells the chain out; breaking any link ends it.

    Bad (main.tf):
        resource "hcloud_firewall" "build" {
          rule {
            direction  = "in"
            protocol   = "tcp"
            port       = "2375"
            source_ips = ["0.0.0.0/0"]
          }
        }

        resource "hcloud_server" "build" {
          firewall_ids = [hcloud_firewall.build.id]
          user_data    = <<-EOT
            #!/bin/sh
            dockerd -H tcp://0.0.0.0:2375 &
          EOT
        }

    Good (main.tf):
        resource "hcloud_firewall" "build" {
          rule {
            direction  = "in"
            protocol   = "tcp"
            port       = "443"
            source_ips = ["0.0.0.0/0"]
          }
        }

        resource "hcloud_server" "build" {
          firewall_ids = [hcloud_firewall.build.id]
          user_data    = <<-EOT
            #!/bin/sh
            dockerd -H unix:///run/docker.sock &
          EOT
        }
    """
    hint = "close the port to the internet, and make the service listen on a private address or require credentials"
    yield from _once_per_rule(
        _chained(ingress, listener.port, listener.at, f"{listener.owner}: {harm}", hint)
        for ingress, _, listener, harm in stack.chains
    )


@rule(Severity.ERROR)
def password_login_open_to_world(stack: Stack) -> Iterator[Finding]:
    """The whole internet can reach an SSH server that takes passwords.

    The machine is given a password, sshd is set to accept passwords, and a firewall that covers the machine admits
    everyone to port 22. Password guessing against such a server starts within minutes and never stops.

    Bad (main.tf):
        resource "digitalocean_firewall" "lab" {
          droplet_ids = [digitalocean_droplet.lab.id]
          inbound_rule {
            protocol         = "tcp"
            port_range       = "22"
            source_addresses = ["0.0.0.0/0"]
          }
        }

        resource "digitalocean_droplet" "lab" {
          user_data = <<-EOT
            #cloud-config
            ssh_pwauth: true
            users:
              - name: student
                lock_passwd: false
                hashed_passwd: ${var.password_hash}
          EOT
        }

    Good (main.tf):
        resource "digitalocean_firewall" "lab" {
          droplet_ids = [digitalocean_droplet.lab.id]
          inbound_rule {
            protocol         = "tcp"
            port_range       = "22"
            source_addresses = ["198.51.100.0/24"]
          }
        }

        resource "digitalocean_droplet" "lab" {
          user_data = <<-EOT
            #cloud-config
            ssh_pwauth: false
          EOT
        }
    """
    hint = "log in with keys and turn password log-in off, or allow only your own addresses"
    end = "sshd takes passwords: anyone can start guessing"
    yield from _once_per_rule(
        _chained(ingress, _SSH, setting, end, hint) for ingress, setting in _password_chains(stack)
    )
