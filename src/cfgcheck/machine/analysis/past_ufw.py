"""The ports that Docker publishes though ufw does not admit them. Its rules forward them before ufw's are asked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cfgcheck.machine.analysis.firewall import UfwRule, covers, read_ufw
from cfgcheck.machine.analysis.mentions import Mentions
from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.command import Command
from cfgcheck.machine.facts import Listener
from cfgcheck.schemas.servers import servers

# The chain that Docker leaves to the user, the settings that change its rules, and engines with other rules.
_GUARDED = (
    r"DOCKER-USER|ufw-docker|iptables\"?\s*[:=]\s*false|\"ip\"\s*:|--ip[= ]|host_binding_ip|rootless|podman"
    r"|containers/systemd/"
)
_WEB_PORTS = (80, 443)


class PastUfw(NamedTuple):
    listener: Listener
    guard: Command
    """The rule that refuses the port to some or all, or else `ufw enable`."""
    by_rule: bool


def past_ufw(machine: BootedMachine, listeners: Sequence[Listener], mentions: Mentions) -> Iterator[PastUfw]:
    ufw = read_ufw(machine)
    if ufw.enabled is None or ufw.enabled.context.conditional or not machine.containers or mentions(_GUARDED):
        return
    published = {text for container in machine.containers for text in container.published}
    for listener in listeners:
        if listener.at not in published or not listener.everywhere:
            continue
        rules = [rule for rule in ufw.rules if _may_cover(rule, listener)]
        for_all = next((rule for rule in rules if rule.for_all), None)
        if for_all.allows if for_all else ufw.allows_by_default:
            continue
        named = next((rule.command for rule in rules if rule.ports), None)
        yield PastUfw(listener, named or ufw.enabled, by_rule=named is not None)


def _may_cover(rule: UfwRule, listener: Listener) -> bool:
    if rule.protocol not in ("", listener.protocol):
        return False
    if rule.ports is None or covers(rule.ports, listener.port):
        return True
    web_profiles = (profile.lower() for server in servers().web.values() for profile in server.profiles)
    if rule.ports.lower() in ("http", "https", *web_profiles):
        return listener.port in _WEB_PORTS
    is_unknown = not re.fullmatch(r"(?i)[\d,:]+|(?:open)?ssh", rule.ports)
    return is_unknown and rule.allows
