"""How the services of Quadlets are named, enabled and started."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.core.finding import Finding, Fix, Severity
from cfgcheck.core.suggest import near_miss
from cfgcheck.documents.systemd.names import template_of
from cfgcheck.machine.analysis.quadlets.site import Site
from cfgcheck.machine.command import Command
from cfgcheck.machine.facts import Moment, Stage
from cfgcheck.machine.quadlet.command_line import published_ports
from cfgcheck.machine.quadlet.model import Quadlet
from cfgcheck.machine.unit import unit_name
from cfgcheck.syntax.nodes import get
from cfgcheck.text.mapped import Text

_STARTS = ("start", "restart", "reload-or-restart")
# Each of these has systemd run its generators again.
_RELOADS = "daemon-reload daemon-reexec enable disable reenable mask unmask preset preset-all link revert edit".split()
_RELOADING_PROGRAMS = ("netplan", "snap", "update-rc.d", "deb-systemd-invoke", "reboot", "shutdown")
_INSTALLERS = ("apt", "apt-get", "dnf", "yum", "zypper")
_RELOADING_KEYS = ("packages", "package_upgrade", "mounts", "swap", "snap", "ntp")
_FIRST_FREE_PORT = 1024
_MOST_COMPARED = 200


class _Call(NamedTuple):
    """A unit that systemctl is to act on."""

    command: Command
    word: Text
    for_a_user: bool


def _calls(site: Site, *verbs: str) -> Iterator[_Call]:
    for command in site.machine.running("systemctl"):
        is_here = not (command.context.container or command.context.remote or command.flag("root", "H"))
        if command.verb in verbs and is_here:
            for word in command.operands[1:]:
                yield _Call(command, word, bool(command.flag("user", "global")))


def _generated(site: Site, *verbs: str) -> Iterator[tuple[_Call, Quadlet]]:
    """The calls that name the service of a Quadlet, unless a unit file of that name hides it."""
    services = {(each.manager != "system", each.service): each for each in site.quadlets.all if each.file}
    written = {(unit.for_a_user, unit.name) for unit in site.machine.units if unit.main and not unit.generated}
    for call in _calls(site, *verbs):
        name = unit_name(call.word)
        quadlet = services.get((call.for_a_user, name)) or services.get((call.for_a_user, template_of(name)))
        if quadlet and (call.for_a_user, quadlet.service) not in written:
            yield call, quadlet


def enabled_services(site: Site) -> Iterator[Finding]:
    for (command, word, _), quadlet in _generated(site, "enable", "reenable"):
        starts = bool(command.flag("now"))
        message = f"{unit_name(word)} is generated from {quadlet.name}, so systemctl refuses to enable it"
        help = f"give {quadlet.name} an [Install] section, and run `systemctl daemon-reload` and `systemctl start`"
        is_harmless = not starts and not (command.context.errexit and command.certain)
        severity = Severity.WARNING if is_harmless else None
        if command.context.tolerated:
            severity = Severity.INFO
        effect = ", and does not start it" if starts else ""
        yield Finding(word, message + effect, help, severity, related=[(quadlet.at, "the Quadlet")])


def starts_without_reload(site: Site) -> Iterator[Finding]:
    """A user's manager runs the generator when it starts, and we do not know when that is."""
    reloads = sorted(_reloads(site))
    for (command, word, for_a_user), quadlet in _generated(site, *_STARTS):
        file = quadlet.file
        if for_a_user or file is None or file.when.stage is Stage.IGNITION or command.when.stage >= Stage.UNITS:
            continue
        next_reload = bisect_left(reloads, file.when)
        is_reloaded = next_reload < len(reloads) and reloads[next_reload] < command.when
        if not is_reloaded and site.machine.is_before(file.when, command.when):
            yield Finding(
                word,
                f"nothing has reloaded systemd since {quadlet.name} was written, so there is no {quadlet.service} yet",
                "run `systemctl daemon-reload` first",
                related=[(quadlet.at, "written here")],
                doubt=site.doubt("units", quadlet.service, "reload systemd", before=command),
            )


def _reloads(site: Site) -> Iterator[Moment]:
    """Installing a package that has a unit does so too, and so do some of cloud-init's modules."""
    machine = site.machine
    for command in machine.running("systemctl"):
        if (command.verb in _RELOADS or "$" in str(command.at)) and not command.flag("user", "no-reload"):
            yield command.when
    yield from (command.when for command in machine.running(*_RELOADING_PROGRAMS, *_INSTALLERS))
    yield from (package.when for package in machine.packages)
    if any(get(machine.config, key) for key in _RELOADING_KEYS):
        yield Moment(Stage.PACKAGES, 0)


def wrong_names(site: Site) -> Iterator[Finding]:
    yield from _services_by_other_names(site)
    yield from _misspelt_secrets(site)


def _services_by_other_names(site: Site) -> Iterator[Finding]:
    """By the Quadlet's file name, or by that without its suffix."""
    machine = site.machine
    meant: dict[tuple[bool, str], Quadlet] = {}
    for quadlet in site.quadlets.all:
        for stem in (quadlet.name, quadlet.id.stem) if quadlet.main else ():
            meant[quadlet.manager != "system", f"{stem}.service"] = quadlet
    known = {quadlet.service for quadlet in site.quadlets.all} | {f"{each.name}.service" for each in machine.packages}
    for command, word, for_a_user in _calls(site, "enable", *_STARTS):
        name = unit_name(word)
        named = meant.get((for_a_user, name))
        if named is None or name in known or machine.unit(name) or name in machine.image.packaged_services:
            continue
        is_file_name = word.raw == named.name
        yield Finding(
            word,
            f"there is no unit called {word}; the service of {named.name} is {named.service}",
            f"write {named.service}",
            related=[(named.at, "the Quadlet")],
            fix=Fix.replace(word, named.service, safe=False),
            doubt=None
            if is_file_name
            else site.doubt("files", f"/etc/systemd/system/{name}", "write it", before=command),
        )


def _misspelt_secrets(site: Site) -> Iterator[Finding]:
    calls = (command.operands for command in site.machine.running("docker") if command.verb == "secret")
    made = {word.raw: word for operands in calls for word in operands[2:] if operands[1].raw == "create"}
    named = [word.partition(",")[0] for quadlet in site.quadlets.all for word in quadlet.words("Secret")]
    in_use = {name.raw for name in named}
    unused = [name for name in made if name not in in_use][:_MOST_COMPARED]
    for name in named[:_MOST_COMPARED]:
        if name.known and name.raw not in made and (meant := near_miss(name.raw, unused)):
            message = f"there is no secret called {name}; the one that is created is {meant}"
            fix = Fix.replace(name, meant, safe=False)
            yield Finding(name, message, f"write {meant}", related=[(made[meant], "created here")], fix=fix)


def wanted_by_no_user(site: Site, quadlet: Quadlet) -> Iterator[Finding]:
    unit = site.machine.unit(quadlet.service)
    if quadlet.manager == "system" or unit is None or not (unit.for_a_user and unit.complete):
        return
    targets = unit.names("Install", "WantedBy", "RequiredBy")
    if quadlet.service in site.wanted or site.machine.unit("multi-user.target"):
        return
    if targets and all(target.raw == "multi-user.target" for target in targets):
        message = f"a user's manager has no multi-user.target, so {quadlet.service} is not started with it"
        fix = Fix.replace(targets[0], "default.target", safe=False)
        doubt = site.doubt("units", quadlet.service, "start it")
        yield Finding(targets[0], message, "write default.target", fix=fix, doubt=doubt)


def privileged_ports(site: Site, quadlet: Quadlet) -> Iterator[Finding]:
    if quadlet.manager in ("system", "/root", "0"):
        return
    for port in published_ports(quadlet):
        number = re.fullmatch(r"(?:.*:)?([0-9]{1,4}):[0-9]+(?:/\w+)?", port.raw)
        if number and int(number[1]) < _FIRST_FREE_PORT and not site.mentions("ip_unprivileged_port_start|setcap"):
            yield Finding(
                port,
                f"{quadlet.service} runs without root, so podman may not listen on port {number[1]}",
                "publish a port from 1024 up, or lower net.ipv4.ip_unprivileged_port_start",
                doubt=site.doubt("files", "/etc/sysctl.d/x.conf", "allow it"),
            )
