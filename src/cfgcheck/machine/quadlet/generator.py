"""The services that Quadlet makes. One that it refuses is made too, so that the refusal is the only finding."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from cfgcheck.documents.systemd.directives import directives
from cfgcheck.machine.facts import Container, Stage
from cfgcheck.machine.quadlet.command_line import podman_command, published_ports, volumes_of
from cfgcheck.machine.quadlet.model import COMMON_SECTION, Quadlet, Quadlets, is_dependency, names_a_quadlet
from cfgcheck.machine.quadlet.search import find_quadlets
from cfgcheck.machine.state import Boot, GeneratedUnit, UnitText
from cfgcheck.machine.unit import UnitAction
from cfgcheck.syntax.ini import Section, Setting, Stray, UnitFile
from cfgcheck.text.mapped import Text, substitute

_ONLINE = "network-online.target"


def generate(boot: Boot, loose: list[UnitText]) -> Quadlets:
    """Raises LimitExceeded."""
    quadlets = find_quadlets(boot, loose)
    members: dict[Quadlet, list[Quadlet]] = {}
    for quadlet in quadlets.all:
        pod = quadlets.beside(quadlet, str(quadlet.value("Pod")))
        if pod and not quadlet.id.is_template and quadlet.is_on("StartWithPod", default=True):
            members.setdefault(pod, []).append(quadlet)
    for quadlet in quadlets.all:
        if not quadlet.parts:
            continue
        unit = _service(quadlet, quadlets, members.get(quadlet, ()))
        boot.generated_units.append(unit)
        boot.generated_commands[unit.parsed.settings[0].key] = podman_command(quadlet, quadlets)
        boot.unit_actions += _enabling(quadlet)
        boot.containers += _holder_of_ports(quadlet)
    return quadlets


def _service(quadlet: Quadlet, others: Quadlets, members: Sequence[Quadlet]) -> GeneratedUnit:
    implied = (*_service_settings(quadlet), *_unit_settings(quadlet, others, members))
    added = [Setting(section, quadlet.header.becomes(key), value) for section, key, value in implied]
    own = {setting.key for setting in quadlet.own_settings}
    written = [
        _translated(setting, quadlet, others)
        for setting in quadlet.all_settings
        if setting.key not in own and not is_misplaced(quadlet, setting)
    ]
    sections = [section for part in quadlet.parts for section in part.parsed.sections]
    kept = [each for each in sections if each.name.raw != COMMON_SECTION and not quadlet.is_own(each.name.raw)]
    strays = [stray for part in quadlet.parts for stray in part.parsed.strays if is_handed_on(quadlet, stray)]
    parsed = UnitFile(
        quadlet.parts[0].parsed.text,
        sections=(*kept, Section(quadlet.header.becomes("Service"), quadlet.header)),
        settings=(*added, *written),
        strays=tuple(strays),
        complete=quadlet.understood and all(use.name.known for use in quadlet.uses),
    )
    return GeneratedUnit(quadlet.manager, quadlet.service, quadlet.at, parsed)


def is_misplaced(quadlet: Quadlet, setting: Setting) -> bool:
    """It is one of Quadlet's keys, in a section of systemd's that lacks it."""
    known = directives("service", setting.section)
    return bool(known) and setting.key.raw not in known and quadlet.knows(setting)


def is_handed_on(quadlet: Quadlet, stray: Stray) -> bool:
    """Quadlet takes any line with a `=` for a setting, and leaves those of systemd's sections to systemd."""
    if stray.kind != "no assignment" or "=" not in stray.line.raw[1:] or stray.after is None:
        return False
    return stray.after.section != COMMON_SECTION and not quadlet.is_own(stray.after.section)


def _service_settings(quadlet: Quadlet) -> Iterator[tuple[str, str, Text]]:
    """ExecStart= comes first."""
    at = quadlet.header
    yield "Service", "ExecStart", at.becomes("/usr/bin/podman")
    if quadlet.in_service("Type") is None:
        yield "Service", "Type", at.becomes(quadlet.kind.type)
    if quadlet.id.type == "pod" and quadlet.in_service("Restart") is None:
        yield "Service", "Restart", at.becomes("on-failure")


def _unit_settings(quadlet: Quadlet, others: Quadlets, members: Sequence[Quadlet]) -> Iterator[tuple[str, str, Text]]:
    if quadlet.manager == "system" and quadlet.is_on("DefaultDependencies", default=True):
        yield from (("Unit", key, quadlet.header.becomes(_ONLINE)) for key in ("Wants", "After"))
    for name, key in quadlet.uses:
        if used := others.beside(quadlet, str(name)):
            service = _service_of(used, name)
            yield "Unit", "BindsTo" if key == "Pod" else "Requires", service
            yield "Unit", "After", service
    for member in members:
        yield "Unit", "Wants", _service_of(member, quadlet.header)
    for source, target in (volume.partition(":") for volume in volumes_of(quadlet)):
        if target is not None and source.raw.startswith("/") and source.known and not {" ", "%"} & set(source.raw):
            yield "Unit", "RequiresMountsFor", source


def _service_of(quadlet: Quadlet | None, at: Text) -> Text:
    return at.becomes(quadlet.service) if quadlet and "$" not in quadlet.service else at.unknown()


def _translated(setting: Setting, quadlet: Quadlet, others: Quadlets) -> Setting:
    """With its service in place of each Quadlet that a dependency names."""

    def service(word: re.Match[str]) -> Text | str:
        if not names_a_quadlet(word[0]):
            return word[0]
        return _service_of(others.beside(quadlet, word[0]), setting.value.group(word))

    return setting._replace(value=substitute(setting.value, r"\S+", service)) if is_dependency(setting) else setting


def _enabling(quadlet: Quadlet) -> Iterator[UnitAction]:
    """The generator applies [Install] itself. What cloud-init writes comes after it has run for this boot."""
    file = quadlet.file
    if file is None or quadlet.manager != "system" or quadlet.id.is_template:
        return
    when = file.when
    if Stage.IGNITION < when.stage < Stage.SCRIPTS:
        when = when._replace(stage=Stage.SCRIPTS)
    for section, key, value, _ in quadlet.all_settings:
        if section == "Install" and key.raw in ("WantedBy", "RequiredBy", "UpheldBy") and value:
            yield UnitAction("enable", quadlet.service, key, when, file.conditional)
            return


def _holder_of_ports(quadlet: Quadlet) -> Iterator[Container]:
    """A pod's ports are those of its infra container."""
    if quadlet.id.type in ("pod", "kube") and (ports := published_ports(quadlet)):
        yield Container(
            quadlet.header.unknown(quadlet.name),
            at=quadlet.header,
            name=None,
            environment={},
            published=tuple(ports),
            host_network="host" in map(str, quadlet.values("Network")),
            unit=quadlet.service,
        )
