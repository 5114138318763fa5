"""Ports that the whole internet can reach."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cfgcheck.api import (
    Certainty,
    Finding,
    Ingress,
    Machine,
    Severity,
    Stack,
    Text,
    get,
    rule,
    table,
    text_of,
    value_of,
)
from cfgcheck.machine.reach import admitting, is_world, who_can_reach
from cfgcheck.text.locate import locate

_SSH = 22
_HOST_FIREWALLS = ("ufw", "iptables", "iptables-restore", "nft", "firewall-cmd")
_SEVERITY = {
    Certainty.LITERAL: Severity.ERROR,
    Certainty.BY_DEFAULT: Severity.WARNING,
    Certainty.OFF_BY_DEFAULT: Severity.INFO,
}
_WHEN = {
    Certainty.LITERAL: "",
    Certainty.BY_DEFAULT: ", unless the values that it is deployed with say otherwise",
    Certainty.OFF_BY_DEFAULT: " once a default is overridden",
}
_NARROW_IT = "allow only the addresses that need it, or go through a bastion or a VPN"


class _Chain(NamedTuple):
    """The whole way from the internet to something that answers."""

    ingress: Ingress
    port: int
    at: Text
    end: str


def _from_world(stack: Stack, machine: Machine, port: int, protocol: str = "tcp") -> list[Ingress]:
    rules = who_can_reach(machine.instance, stack.ingress, port, protocol) if machine.instance.public else []
    return [each for each in rules if is_world(each, stack.given.trusted_cidrs)]


def _covered(stack: Stack) -> Iterator[Machine]:
    """Machines behind a known firewall. One that may filter for itself is left out: the chain is not proven."""
    for machine in stack.machines:
        if machine.instance.groups and machine.instance.primary and not machine.running(*_HOST_FIREWALLS):
            yield machine


def _service_chains(stack: Stack) -> Iterator[_Chain]:
    facts = table("exposed-ports")
    for machine in _covered(stack):
        for listener in machine.listeners:
            grants = facts["grants"].get(listener.service) if listener.authenticated is False else None
            service = facts["ports"].get(str(listener.port)) if not listener.authenticated else None
            if (grants or service) and not listener.loopback and not listener.conditional:
                end = f"{listener.owner}: {grants or f'anyone can connect to {service}'}"
                for ingress in _from_world(stack, machine, listener.port, listener.protocol):
                    yield _Chain(ingress, listener.port, listener.at, end)


def _password_login(machine: Machine) -> Text | None:
    """Where SSH is told to take passwords, on a machine that is given one."""
    config = machine.config
    has_password = any(get(config, *keys) for keys in (("password",), ("chpasswd", "list"), ("chpasswd", "users")))
    has_password = has_password or bool(machine.running("chpasswd"))
    if not has_password and not any((u.password_hash or u.plain_password) and not u.locked for u in machine.users):
        return None
    if str(value_of(config, "ssh_pwauth")).lower() in ("true", "yes", "on", "1"):
        return text_of(config, "ssh_pwauth")
    for file in machine.files:
        content = file.content if file.location.startswith("/etc/ssh/sshd_config") else None
        if content and (setting := re.search(r"(?im)^PasswordAuthentication[ \t]+yes", content.raw)):
            return content.group(setting)
    return None


def _password_chains(stack: Stack) -> Iterator[_Chain]:
    for machine in _covered(stack):
        if (setting := _password_login(machine)) is not None:
            for ingress in _from_world(stack, machine, _SSH):
                yield _Chain(ingress, _SSH, setting, "sshd takes passwords: anyone can start guessing")


def _origins(ingress: Ingress) -> list[tuple[Text, str]]:
    places = [(ingress.source, "the source is set here")] if locate(ingress.source) != locate(ingress.at) else []
    return [*places, (ingress.ports_at, "the port is set here")] if ingress.ports_at is not None else places


def _one_each(found: Iterable[tuple[Ingress, Finding]]) -> Iterator[Finding]:
    """A rule with several wide sources, such as 0.0.0.0/0 and ::/0, is one fault."""
    first: dict[object, Finding] = {}
    for ingress, finding in found:
        written = locate(ingress.at if ingress.ports_at is None else ingress.ports_at)
        key = (ingress.group, ingress.ports, ingress.certainty, written if ingress.ports_at else written.source)
        if (earlier := first.setdefault(key, finding)) is not finding and locate(earlier.at) != locate(finding.at):
            also = [(ingress.source, f"and to {ingress.source}")]
            first[key] = earlier._replace(related=[*earlier.related, *also][:10])
    return iter(first.values())


def _opened(ingress: Ingress, what: str, severity: Severity) -> tuple[Ingress, Finding]:
    everyone = "the whole internet" if ingress.source.raw.endswith("/0") else "a large part of the internet"
    message = f"{ingress.group} opens {what} to {everyone} ({ingress.source}){_WHEN[ingress.certainty]}"
    return ingress, Finding(ingress.at, message, _NARROW_IT, severity, _origins(ingress))


def _chained(chain: _Chain, hint: str) -> tuple[Ingress, Finding]:
    ingress = chain.ingress
    message = f"{ingress.source} → {ingress.group} → port {chain.port} → {chain.end}"
    return ingress, Finding(ingress.at, message, hint, related=[(chain.at, "what answers there"), *_origins(ingress)])


def _open_ssh(stack: Stack) -> list[Ingress]:
    return [each for each in admitting(stack.ingress, _SSH) if is_world(each, stack.given.trusted_cidrs)]


@rule(Severity.ERROR)
def ssh_open_to_world(stack: Stack) -> Iterator[Finding]:
    """A firewall lets the whole internet reach SSH.

    Scanners find an open port 22 within minutes, and the machine is then only as safe as its weakest key and its sshd.
    Port ranges, all-protocol rules, IPv6 and blocks as wide as a /7 count. It is an error where the values are written
    out, a warning where it rests on a default or an unknown condition, and info where the rule is off by default.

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
    if not (opening := _open_ssh(stack)):
        return
    chained = {chain.ingress for chain in (*_password_chains(stack), *_service_chains(stack))}
    yield from _one_each(
        _opened(each, "every port, SSH included," if len(each.ports) > 65_000 else "SSH", _SEVERITY[each.certainty])
        for each in opening
        if each not in chained
    )


@rule(Severity.WARNING)
def admin_port_open_to_world(stack: Stack) -> Iterator[Finding]:
    """A firewall lets the whole internet reach RDP, etcd, Docker, the kubelet or a database.

    These services are built for a private network, and several ask for no credentials unless they are set up to. RDP
    counts as SSH does. The others are warnings, because nothing shows that the service is there; where something does,
    `service-open-to-world` reports it instead.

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
    if not (wide := [each for each in stack.ingress if not each.allow or is_world(each, stack.given.trusted_cidrs)]):
        return
    facts = table("exposed-ports")
    said = {*_open_ssh(stack), *(chain.ingress for chain in _service_chains(stack))}
    services: dict[Ingress, list[str]] = {}
    for port, service in facts["ports"].items():
        for ingress in admitting(wide, int(port)):
            if ingress not in said:
                services.setdefault(ingress, []).append(f"{service} (port {port})")
    found = []
    for ingress, names in services.items():
        is_login = len(ingress.ports) == 1 and str(ingress.ports[0]) in facts["login"]
        severity = min(_SEVERITY[ingress.certainty], Severity.ERROR if is_login else Severity.WARNING)
        what = ", ".join(names[:3]) + (f" and {len(names) - 3} more such ports" if names[3:] else "")
        found.append(_opened(ingress, what, severity))
    yield from _one_each(found)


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
    yield from _one_each(_chained(chain, hint) for chain in _service_chains(stack))


@rule(Severity.ERROR)
def password_login_open_to_world(stack: Stack) -> Iterator[Finding]:
    """The whole internet can reach an SSH server that takes passwords.

    The machine is given a password, sshd is told to accept passwords, and a firewall that covers the machine admits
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
    yield from _one_each(_chained(chain, hint) for chain in _password_chains(stack))


@rule(Severity.INFO)
def imdsv1_allowed(machine: Machine) -> Iterator[Finding]:
    """An EC2 instance does not require a token for its metadata service.

    Without one, any bug that makes a program on the machine fetch a URL can read the instance's role credentials and
    its user-data. The image or the account may already require tokens; saying so here makes it certain.

    Bad (main.tf):
        resource "aws_instance" "app" {
          ami = var.ami
        }

    Good (main.tf):
        resource "aws_instance" "app" {
          ami = var.ami
          metadata_options {
            http_tokens = "required"
          }
        }
    """
    if machine.instance.imdsv1 and machine.instance.primary:
        name = re.sub(r"\[[^\]]*\]", "", machine.instance.name)
        message = f"{name} does not require IMDSv2, so one forged request can read its role's credentials"
        yield Finding(
            machine.instance.at, message, 'in its metadata options, set http_tokens (HttpTokens) to "required"'
        )
