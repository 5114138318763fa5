"""Units that start too early, or never."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from cfgcheck.api import (
    HOLE,
    Command,
    Doubt,
    Finding,
    Machine,
    Severity,
    Stage,
    Text,
    Unchecked,
    Unit,
    UnitAction,
    known_programs,
    rule,
    text_of,
)

_STARTABLE = ("service", "timer", "socket", "path", "mount")
_PULLS = ("Wants", "Requires", "BindsTo", "Upholds", "OnFailure", "OnSuccess")
_STARTING_FILES = r"/cron|/udev/rules\.d/|\.preset$|/rc\.local$"
_NAME = r"[\w.-]+"
_MOST_UNITS = 200


def _own_units(machine: Machine) -> list[Unit]:
    """Those that are written whole for this machine, and that its configuration has to start."""
    return [
        unit
        for unit in machine.units
        if unit.installed
        and unit.complete
        and unit.type in _STARTABLE
        and not (unit.for_a_user or "@" in unit.name or machine.image.enables_itself(unit.id.stem))
    ]


def _too_many(units: list[Unit]) -> Iterator[Unchecked]:
    if len(units) > _MOST_UNITS:
        yield Unchecked(units[_MOST_UNITS].at, f"when a unit starts is checked for only the first {_MOST_UNITS} units")


@rule(Severity.WARNING)
def unit_never_started(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A unit is written to run at boot, and nothing starts it.

    `[Install]` does nothing until the unit is enabled, and enabling a unit during the first boot does not start it.
    Nor does an RPM start its server, or RKE2's installer its service.
    A unit that another one wants or triggers is left alone. It is info where something that cfgcheck cannot follow may
    start it, and for a one-shot service or a mount that is enabled, and so runs at the next boot.

    Bad (user-data):
        #cloud-config
        write_files:
          - path: /etc/systemd/system/shop.service
            content: |
              [Service]
              ExecStart=/usr/bin/shop
              [Install]
              WantedBy=multi-user.target
        runcmd:
          - systemctl daemon-reload

    Good (user-data):
        #cloud-config
        write_files:
          - path: /etc/systemd/system/shop.service
            content: |
              [Service]
              ExecStart=/usr/bin/shop
              [Install]
              WantedBy=multi-user.target
        runcmd:
          - systemctl enable --now shop.service
    """
    yield from machine.quadlet_findings("unit-never-started")
    units = _own_units(machine)
    yield from _too_many(units)
    installed = _installed_units(machine, units)
    if not (units or installed):
        return
    pulled, starts = _pulled_in(machine), dict(_possible_starts(machine))
    for name, install in installed.items():
        if name not in pulled and (finding := _only_enabled(machine, name, [], starts)):
            yield finding._replace(related=[(install, "this does not start it")])
    starts = dict(_starts_by_packages(machine)) | starts
    for unit in units[:_MOST_UNITS]:
        wanted_by = unit.names("Install", "WantedBy", "RequiredBy")
        is_container = unit.generated and str(unit.value("Service", "Type")) != "oneshot"
        if not (wanted_by or is_container) or not unit.at.known or unit.name in pulled:
            continue
        if not _actions_at_boot(machine, unit.name):
            hint = _how_to_start(machine, unit)
            message = f"{unit.name} is written, but nothing enables or starts it"
            yield Finding(unit.at, message, hint, doubt=_started_unseen(machine, unit.name, starts))
        elif finding := _only_enabled(machine, unit.name, wanted_by, starts):
            runs_once = unit.type == "mount" or str(unit.value("Service", "Type")) == "oneshot"
            yield finding._replace(severity=Severity.INFO if runs_once else None, related=[(unit.at, "the unit")])


def _how_to_start(machine: Machine, unit: Unit) -> str:
    if unit.generated:
        return "add [Install] with WantedBy=multi-user.target"
    by_ignition = not machine.config and "/" not in unit.at.raw
    return "set `enabled: true`" if by_ignition else f"enable and start it: systemctl enable --now {unit.name}"


def _pulled_in(machine: Machine) -> set[str]:
    """The units that another one starts, or enables along with itself."""
    names: set[str] = set()
    needed_paths = {str(path) for unit in machine.units for path in unit.names("Unit", "RequiresMountsFor")}
    for unit in machine.units:
        named = (*unit.names("Unit", *_PULLS), *unit.names("Install", "Also"), *unit.names("Service", "Sockets"))
        names.update(map(str, named))
        if unit.triggers:
            names.add(unit.triggers[0])
        if unit.type == "automount":
            names.add(f"{unit.id.stem}.mount")
        where = unit.value("Mount", "Where")
        if where and any(f"{path}/".startswith(f"{where}/") for path in needed_paths):
            names.add(unit.name)
        if any(machine.actions(str(alias), "start") for alias in unit.names("Install", "Alias")):
            names.add(unit.name)
    return names


def _restarts(machine: Machine) -> Iterator[Command]:
    for command in machine.running("reboot", "shutdown", "poweroff", "halt", "systemctl"):
        if command.program != "systemctl" or command.verb in ("reboot", "poweroff", "halt", "isolate", "default"):
            yield command


def _is_started_later(machine: Machine, wanted_by: list[Text]) -> bool:
    """By the next boot, or by the start of what wants it."""
    if text_of(machine.config, "power_state", "mode") or any(restart.certain for restart in _restarts(machine)):
        return True
    return any(machine.actions(str(name), "start") for name in wanted_by)


def _possible_starts(machine: Machine) -> Iterator[tuple[str, str]]:
    """What may start a unit without our knowing: the name or pattern that it goes by, and the reason."""
    for action in machine.unit_actions:
        pattern = action.at.raw.replace(HOLE, "*").rpartition("/")[2]
        if action.verb in ("start", "enable") and "*" in pattern:
            yield pattern, f"`{action.at}` may name it"
        elif action.verb in ("start", "enable") and action.when.stage is Stage.LATER:
            yield action.name, "a script on the machine starts it, if something runs that"
    yield from _possible_starts_by_commands(machine)
    for file in machine.last_writes:
        if file.content and re.search(_STARTING_FILES, file.location):
            yield from ((name, f"{file.location} may start it") for name in re.findall(_NAME, file.content.raw))


def _starts_by_packages(machine: Machine) -> Iterator[tuple[str, str]]:
    for package in machine.packages:
        for name in (package.name.raw, re.split("[-.]", package.name.raw)[0]):
            yield name, f"the package {package.name} may start it"


def _possible_starts_by_commands(machine: Machine) -> Iterator[tuple[str, str]]:
    programs = known_programs()
    followed = {action.command for action in machine.unit_actions}
    for command in machine.running(*programs.unit_starters):
        if command not in followed and command.verb not in programs.systemctl_queries:
            text = " ".join(word.raw for word in (*command.arguments, command.stdin) if word)
            names = ["*"] if command.verb in ("preset-all", HOLE) else re.findall(_NAME, text)
            yield from ((name, f"`{command.program}` may start it") for name in names)


def _started_unseen(machine: Machine, unit: str, starts: dict[str, str]) -> Doubt | None:
    names = (unit, unit.rpartition(".")[0])
    for pattern in (*names, *(start for start in starts if "*" in start)):
        if pattern in starts and any(fnmatchcase(name, pattern) for name in names):
            return Doubt(starts[pattern])
    return machine.doubt("units", unit, "start it")


def _only_enables(action: UnitAction) -> bool:
    return action.verb == "enable" and action.when.stage is Stage.SCRIPTS


def _actions_at_boot(machine: Machine, unit: str) -> list[UnitAction]:
    return [action for action in machine.actions(unit) if action.when.stage is not Stage.LATER]


def _only_enabled(machine: Machine, unit: str, wanted_by: list[Text], starts: dict[str, str]) -> Finding | None:
    actions = _actions_at_boot(machine, unit)
    if not actions or not all(map(_only_enables, actions)) or _is_started_later(machine, wanted_by):
        return None
    restart = next(_restarts(machine), None)
    doubt = Doubt(f"`{restart.at}` may restart the machine") if restart else _started_unseen(machine, unit, starts)
    message = f"{unit} is enabled but not started, so it first runs after a reboot"
    return Finding(actions[0].at, message, "start it too", doubt=doubt)


def _installed_units(machine: Machine, own: list[Unit]) -> dict[str, Text]:
    """Those that an install leaves idle, each with that install."""
    if not any(map(_only_enables, machine.unit_actions)):
        return {}
    written = {unit.name for unit in own}
    return {name: install for name, install in machine.inventory.idle_units().items() if name not in written}


class _Late(NamedTuple):
    """Something that a unit needs, and that a script makes only after starting it."""

    at: Text
    event: str
    doubt: Doubt | None


def _late_files(machine: Machine, unit: Unit, start: Command) -> Iterator[_Late]:
    needed = [str(unit.at)]
    for reference in machine.references:
        command = reference.command
        # What a flag names may be a file that the program writes.
        if command.context.unit == unit.name and command.certain and (reference.runs or not reference.flag):
            needed.append(reference.location)
    for file in filter(None, map(machine.file, needed)):
        if file.append or file.when.stage >= Stage.UNITS or not machine.is_before(start.when, file.when):
            continue
        if not any(other is not file and other.location == file.location for other in machine.files):
            doubt = machine.doubt("files", file.location, "write it first", before=start)
            yield _Late(file.path, f"{file.location} is written", doubt)


def _late_users(machine: Machine, unit: Unit, start: Command) -> Iterator[_Late]:
    name = str(unit.value("Service", "User"))
    for user in machine.users:
        if user.name.raw == name and machine.is_before(start.when, user.when):
            doubt = machine.doubt("accounts", name, "make it first", before=start)
            yield _Late(user.name, f"the user {name} is made", doubt)


@rule(Severity.WARNING)
def unit_starts_too_early(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A unit is started before its program, its environment file or its user is there, and so may fail.

    Either a script starts it and makes those afterwards, or another unit fetches its program and nothing orders the
    two. Both are races: `systemctl start` does not wait for a plain service's program, so the script may still be in
    time. A unit that restarts by itself, or is started again later, is left alone.

    Bad (user-data):
        #!/bin/sh -e
        printf '[Service]\\nExecStart=/opt/shop/run\\n' > /etc/systemd/system/shop.service
        systemctl start shop
        sleep 2
        install /opt/shop/run.new /opt/shop/run

    Good (user-data):
        #!/bin/sh -e
        printf '[Service]\\nExecStart=/opt/shop/run\\n' > /etc/systemd/system/shop.service
        install /opt/shop/run.new /opt/shop/run
        systemctl start shop
    """
    units = _own_units(machine)
    yield from _too_many(units)
    for unit in units[:_MOST_UNITS]:
        if str(unit.value("Service", "Restart") or "no") != "no":
            continue
        if starts := machine.actions(unit.name, "start"):
            yield from _races_with_script(machine, unit, starts[-1])
        elif machine.actions(unit.name, "enable"):
            yield from _races_with_units(machine, unit)


def _races_with_script(machine: Machine, unit: Unit, start: UnitAction) -> Iterator[Finding]:
    command = start.command
    if command is None or not command.certain:
        return
    late = next(_late_files(machine, unit, command), None) or next(_late_users(machine, unit, command), None)
    if late:
        message = f"{unit.name} is started before {late.event}, so it fails unless that comes just in time"
        yield Finding(start.at, message, "start it afterwards", related=[(late.at, "later, here")], doubt=late.doubt)


def _races_with_units(machine: Machine, unit: Unit) -> Iterator[Finding]:
    for reference in machine.references:
        if not reference.runs or reference.command.context.unit != unit.name:
            continue
        file = machine.file(reference.location)
        if file is None:
            continue
        downloads = (command for command in machine.running("curl", "wget") if file.url in command.argv)
        fetcher = next((download.context.unit for download in downloads), None)
        if not fetcher or fetcher == unit.name or _waits_by_itself(machine, unit):
            continue
        if not machine.order.chain(unit.name, fetcher):
            message = f"{unit.name} may start before {fetcher} has fetched {reference.location}"
            hint = f"add After={fetcher} and Requires={fetcher}"
            yield Finding(reference.at, message, hint, related=[(file.path, "fetched here")])


def _waits_by_itself(machine: Machine, unit: Unit) -> bool:
    """It tests for a path, or polls in a loop."""
    if unit.settings("Unit", "ConditionPathExists"):
        return True
    return any(command.context.loop for command in machine.commands if command.context.unit == unit.name)
