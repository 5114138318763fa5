"""Units that start too early, never, or only after what waits for them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import Finding, Machine, Severity, Stage, Text, Unit, UnitAction, rule

_STARTABLE = ("service", "timer", "socket", "path", "mount")
_MOST_UNITS = 200


def _is_ours(machine: Machine, unit: Unit) -> bool:
    """Written whole for this machine, and not in place of one that a package or the image starts."""
    stem = unit.name.rpartition(".")[0]
    packaged = any(stem in package.name.raw for package in machine.packages) or stem in (
        "docker",
        "containerd",
        "kubelet",
    )
    system = not unit.for_a_user and "/lib/systemd/" not in unit.at.raw
    return unit.installed and unit.complete and unit.type in _STARTABLE and "@" not in stem and system and not packaged


@rule(Severity.WARNING)
def unit_never_started(machine: Machine) -> Iterator[Finding]:
    """A unit is written to run at boot, and nothing starts it.

    `[Install]` does nothing until the unit is enabled, and enabling a unit during the first boot does not start it.
    A unit that anything else mentions, or that an unreadable script may start, is left alone. One that is enabled and
    so starts at the next boot is info, unless it is a long-running service.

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
    unseen = len(machine.unknowns) > len(machine.unfollowed) or any(
        each.at.known is None for each in machine.unit_actions
    )
    for unit in machine.units[:_MOST_UNITS] if not unseen else ():
        if not unit.names("Install", "WantedBy", "RequiredBy") or not unit.at.known or not _is_ours(machine, unit):
            continue
        actions, stem = machine.actions(unit.name), re.escape(unit.name.rpartition(".")[0])
        uses = rf"{stem}(?<!\w{stem})\.(?:{unit.type}|timer|socket|path)\b"
        named = machine.mentions(uses) - sum(each.at.raw.endswith(unit.name) for each in actions)
        if (
            named > 1
            or any(each.context.unit != unit.name for each in machine.unfollowed)
            or machine.mentions("preset")
        ):
            continue
        if not actions:
            hint = (
                "set `enabled: true`"
                if not machine.config and "/" not in unit.at.raw
                else f"enable and start it: systemctl enable --now {unit.name}"
            )
            yield Finding(unit.at, f"{unit.name} is written, but nothing enables or starts it", hint)
        elif all(_only_enables(each) for each in actions) and not machine.mentions(
            "reboot(?!.strategy)|shutdown|power_state"
        ):
            lasting = unit.type == "service" and str(unit.value("Service", "Type")) != "oneshot"
            message = f"{unit.name} is enabled but not started, so it first runs after a reboot"
            yield Finding(
                actions[0].at, message, "start it too", None if lasting else Severity.INFO, [(unit.at, "the unit")]
            )


def _only_enables(action: UnitAction) -> bool:
    return action.verb == "enable" and action.when.stage is Stage.SCRIPTS


def _too_late(machine: Machine, unit: Unit, start: UnitAction) -> Iterator[tuple[Text, str]]:
    """What a unit needs and a script makes only after starting it."""
    needed = [
        str(unit.at),
        *(
            each.location
            for each in machine.references
            if each.command.context.unit == unit.name and (each.runs or not each.flag) and each.command.certain
        ),
    ]
    for file in filter(None, map(machine.file, needed)):
        if (
            file.when > start.when
            and file.when.stage < Stage.UNITS
            and not file.append
            and sum(each.location == file.location for each in machine.files) == 1
        ):
            yield file.path, f"{file.location} is written"
    user = str(unit.value("Service", "User"))
    yield from (
        (each.name, f"the user {user} is made")
        for each in machine.users
        if each.name.raw == user and each.when > start.when
    )


@rule(Severity.WARNING)
def unit_starts_too_early(machine: Machine) -> Iterator[Finding]:
    """A unit starts before its program, its environment file or its user is there.

    Either a script starts it and makes those afterwards, or another unit fetches its program and nothing orders the
    two. A unit that restarts by itself, or is started again later, is left alone.

    Bad (user-data):
        #!/bin/sh -e
        printf '[Service]\\nExecStart=/opt/shop/run\\n' > /etc/systemd/system/shop.service
        systemctl start shop
        install /tmp/run /opt/shop/run

    Good (user-data):
        #!/bin/sh -e
        printf '[Service]\\nExecStart=/opt/shop/run\\n' > /etc/systemd/system/shop.service
        install /tmp/run /opt/shop/run
        systemctl start shop
    """
    for unit in machine.units[:_MOST_UNITS]:
        if not _is_ours(machine, unit) or str(unit.value("Service", "Restart") or "no") != "no":
            continue
        starts = machine.actions(unit.name, "start")
        if starts and (command := starts[-1].command) and command.certain and machine.complete_before(command):
            for at, what in list(_too_late(machine, unit, starts[-1]))[:1]:
                message = f"{unit.name} is started before {what}, so it fails"
                yield Finding(starts[-1].at, message, "start it afterwards", related=[(at, "later, here")])
        if machine.actions(unit.name, "enable") and not starts:
            yield from _races(machine, unit)


def _races(machine: Machine, unit: Unit) -> Iterator[Finding]:
    for each in (each for each in machine.references if each.runs and each.command.context.unit == unit.name):
        file = machine.file(each.location)
        fetches = [command for command in machine.running("curl", "wget") if file and file.url in command.argv]
        other = fetches[0].context.unit if fetches else None
        waits = unit.settings("Unit", "ConditionPathExists") or any(
            command.context.loop for command in machine.commands
        )
        if file and other and other != unit.name and not waits and not machine.order.chain(unit.name, other):
            message = f"{unit.name} may start before {other} has fetched {each.location}"
            yield Finding(
                each.at, message, f"add After={other} and Requires={other}", related=[(file.path, "fetched here")]
            )


@rule(Severity.ERROR)
def cloud_init_deadlock(machine: Machine) -> Iterator[Finding]:
    """A command that cloud-init runs waits for cloud-init to finish, so the boot hangs.

    `runcmd` and user-data scripts run inside cloud-final.service. `systemctl start` waits for its job, and a unit that
    is ordered after cloud-final waits for the script. `cloud-init status --wait` does the same.

    Bad (user-data):
        #cloud-config
        runcmd:
          - cloud-init status --wait
          - touch /run/ready

    Good (user-data):
        #cloud-config
        runcmd:
          - touch /run/ready
    """
    bounded = {each.at for each in machine.running("timeout", "setsid")}
    for command in machine.running("cloud-init"):
        if (
            command.verb == "status"
            and command.flag("wait", "w")
            and command.awaited_by_cloud_init
            and command.at not in bounded
        ):
            yield Finding(command.at, "cloud-init is running this command, so the wait never ends", "remove it")
    late = machine.order.waiting_for("cloud-final.service") if machine.units else set()
    for action in (each for each in machine.unit_actions if each.name in late):
        call = action.command
        waits = call and call.awaited_by_cloud_init and not call.flag("no-block") and call.at not in bounded
        if waits and action.verb == "start" and (chain := machine.order.chain(action.name, "cloud-final.service")):
            message = f"the boot hangs: this waits for {action.name}, which waits for cloud-final, which runs this"
            related = [(wait.at, f"{wait.unit} waits for {wait.after}") for wait in chain if wait.at]
            yield Finding(action.at, message, "add --no-block", related=related)
