"""What units need from each other, and in which order they start."""

import re
from collections.abc import Iterator

from cfgcheck.api import (
    DocumentKind,
    Doubt,
    Finding,
    Fix,
    Machine,
    Severity,
    Text,
    Unchecked,
    Unit,
    closest,
    rule,
)

_ONLINE = "network-online.target"
_NEEDS = ("Requires", "BindsTo", "Requisite")
_PULLS = ("Requires", "BindsTo", "Wants", "Upholds")
_TRIES_AGAIN = Doubt("the service tries again when it fails")
_MOST_SUGGESTIONS = 20
_MOST_COMPARISONS = 100_000


def _same_but_for_numbers(one: str, other: str) -> bool:
    return re.sub(r"\d", "", one) == re.sub(r"\d", "", other)


@rule(Severity.ERROR)
def ordering_cycle(machine: Machine) -> Iterator[Finding]:
    """Units wait for each other in a circle.

    systemd breaks the circle by not starting one of them, and not always the same one. The orderings that it adds count
    too: a service comes after basic.target, and a target after the units that it wants.

    Bad (report.service):
        [Unit]
        After=cloud-final.service

        [Service]
        ExecStart=/usr/bin/report

        [Install]
        WantedBy=multi-user.target

    Good (report.service):
        [Unit]
        After=cloud-final.service

        [Service]
        ExecStart=/usr/bin/report

        [Install]
        WantedBy=cloud-init.target
    """
    if not machine.units:
        return
    for cycle in (*machine.order.cycles(), *machine.order.of_users.cycles()):
        first, *others = [(wait.at, f"{wait.unit} after {wait.after}") for wait in cycle if wait.at is not None]
        names = [wait.unit for wait in cycle]
        message = f"{' waits for '.join([*names[:8], names[0]])}, so systemd drops one of them from the boot"
        if "cloud-final.service" in names or "cloud-init.target" in names:
            help = "use WantedBy=cloud-init.target, or add After=multi-user.target"
        else:
            early = "basic.target" in names or "sysinit.target" in names
            help = "remove this, or set DefaultDependencies=no" if early else "remove an ordering"
        implied = len(others) + 1 < len(cycle)
        yield Finding(first[0], message, help, Severity.WARNING if implied else None, others)


@rule(Severity.WARNING)
def requires_without_after(machine: Machine) -> Iterator[Finding]:
    """A service needs a set-up job, a mount or the network, and does not wait for it.

    Requires= and Wants= start the other unit at the same time. Only After= makes this one wait. For the network,
    it is info where the service tries again when it fails.

    Bad (web.service):
        [Unit]
        Requires=srv-data.mount

        [Service]
        ExecStart=/usr/bin/web

    Good (web.service):
        [Unit]
        Requires=srv-data.mount
        After=srv-data.mount

        [Service]
        ExecStart=/usr/bin/web
    """
    for unit in machine.units:
        if unit.type == "service" and unit.complete and not unit.settings("Unit", "RequiresMountsFor"):
            yield from _needed_without_waiting(machine, unit)


def _needed_without_waiting(machine: Machine, unit: Unit) -> Iterator[Finding]:
    order = machine.order.of_users if unit.for_a_user else machine.order
    waits = unit.names("Unit", "After")
    unknown = [word for word in waits if word.known is None]
    of_image = [word for word in waits if word.raw.endswith(".service") and not _defined(machine, unit, word.raw)]
    wanted = [word for word in unit.names("Unit", "Wants") if word.raw == _ONLINE]
    for word in (*unit.names("Unit", *_NEEDS), *wanted):
        is_job = _is_job(machine, unit, word.raw)
        if not word.known or not (is_job or word.raw == _ONLINE or word.raw.endswith(".mount")):
            continue
        if not order.chain(unit.name, word.raw) and not order.chain(word.raw, unit.name):
            # A service of the image cannot know of a job that these files define.
            unseen = unknown if is_job else unknown or of_image
            message = f"{unit.name} starts together with {word}, not once that is ready"
            yield Finding(word, message, f"add After={word}", doubt=_may_wait_anyway(machine, unit, word, unseen))


def _is_job(machine: Machine, beside: Unit, name: str) -> bool:
    unit = _defined(machine, beside, name)
    return unit is not None and str(unit.value("Service", "Type")) == "oneshot"


def _may_wait_anyway(machine: Machine, unit: Unit, needed: Text, unseen: list[Text]) -> Doubt | None:
    """`unseen` are the units that it waits for, and whose own order is not known."""
    if unseen:
        return Doubt(f"it waits for {unseen[0]}, which may wait for {needed}")
    if needed.raw != _ONLINE:
        return None
    if _restarts(unit):
        return _TRIES_AGAIN
    if not unit.settings("Install", "WantedBy") and not machine.actions(unit.name):
        return Doubt("nothing here starts it at boot, so the network may be up by then")
    return None


def _restarts(unit: Unit) -> bool:
    return str(unit.value("Service", "Restart")) in ("always", "on-failure")


def _defined(machine: Machine, beside: Unit, name: str) -> Unit | None:
    """A unit of the same manager, all of which we see."""
    unit = machine.unit(name)
    return unit if unit and unit.complete and unit.for_a_user == beside.for_a_user else None


@rule(Severity.WARNING)
def network_online_not_wanted(machine: Machine) -> Iterator[Finding]:
    """A unit is ordered after network-online.target, and nothing pulls that target in.

    After= does not start anything, so the unit does not wait for the network. It is info where something else is likely
    to want the target, as cloud-init does, and for a service that tries again when it fails.

    Bad (sync.service):
        [Unit]
        After=network-online.target

        [Service]
        ExecStart=/usr/bin/sync-files

    Good (sync.service):
        [Unit]
        Wants=network-online.target
        After=network-online.target

        [Service]
        ExecStart=/usr/bin/sync-files
    """
    pulled = [word for unit in machine.units if not unit.for_a_user for word in unit.names("Unit", *_PULLS)]
    if any(word.raw == _ONLINE for word in pulled):
        return
    for unit in machine.units:
        if not unit.complete or unit.type != "service" or unit.for_a_user:
            continue
        ordered = next((word for word in unit.names("Unit", "After") if word.raw == _ONLINE), None)
        if ordered and all(word.raw != _ONLINE for word in unit.names("Install", "WantedBy")):
            message = f"{unit.name} does not pull in {_ONLINE}, so it waits for the network only if another unit does"
            yield Finding(ordered, message, f"add Wants={_ONLINE}", doubt=_may_be_online_anyway(machine, unit))


def _may_be_online_anyway(machine: Machine, unit: Unit) -> Doubt | None:
    kinds = {document.kind for document in machine.documents}
    if kinds & {DocumentKind.CLOUD_CONFIG, DocumentKind.SCRIPT} or machine.instance.setup:
        return Doubt("cloud-init pulls it in, for as long as it is enabled")
    if others := [word for word in unit.names("Unit", "After", *_PULLS) if not word.raw.endswith(".target")]:
        return Doubt(f"{others[0]} may pull it in")
    return _TRIES_AGAIN if _restarts(unit) else None


@rule(Severity.ERROR)
def required_unit_masked(machine: Machine) -> Iterator[Finding]:
    """A unit requires another that the same machine masks.

    A masked unit cannot start, and so neither can one that requires it.

    Bad (user-data.yaml):
        #cloud-config
        coreos:
          units:
            - name: docker.service
              mask: true
            - name: web.service
              command: start
              content: |
                [Unit]
                Requires=docker.service
                After=docker.service
                [Service]
                ExecStart=/usr/bin/docker start --attach web

    Good (user-data.yaml):
        #cloud-config
        coreos:
          units:
            - name: web.service
              command: start
              content: |
                [Unit]
                Requires=docker.service
                After=docker.service
                [Service]
                ExecStart=/usr/bin/docker start --attach web
    """
    last = {action.name: action for action in machine.unit_actions if action.verb in ("mask", "unmask")}
    masked = {name: action for name, action in last.items() if action.verb == "mask" and not action.conditional}
    for unit in machine.units:
        if unit.name in masked or unit.for_a_user:
            continue
        for word in unit.names("Unit", *_NEEDS):
            if action := masked.get(word.raw):
                message = f"{word} is masked, so {unit.name} cannot start"
                yield Finding(word, message, "use Wants=, or do not mask it", related=[(action.at, "masked here")])


@rule(Severity.WARNING)
def misspelt_unit_dependency(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A dependency names a unit that is a near miss of one on the machine, or of a standard one.

    systemd ignores After=, Wants= and WantedBy= for a unit that does not exist, and fails a unit that requires one.

    Bad (web.service):
        [Service]
        ExecStart=/usr/bin/web

        [Install]
        WantedBy=multiuser.target

    Good (web.service):
        [Service]
        ExecStart=/usr/bin/web

        [Install]
        WantedBy=multi-user.target
    """
    if not machine.units:
        return
    known = set(machine.image.units)
    known |= {unit.name for unit in machine.units} | {f"{package.name}.service" for package in machine.packages}
    stock = machine.image.packaged_services
    candidates = [machine.units[0].id.of(name) for name in sorted(known)]
    comparisons = 0
    for unit in machine.units:
        for word in _dependencies(unit):
            name = unit.id.of(word.raw)
            if word.raw in known or word.raw in stock:
                continue
            if not name.is_valid or name.instance is not None or name.type in ("mount", "device"):
                continue
            comparisons += len(candidates)
            if comparisons > _MOST_COMPARISONS:
                yield Unchecked(word, f"looking for misspelt units takes more than {_MOST_COMPARISONS:,} comparisons")
                return
            stems = [other.stem for other in candidates if other.type == name.type and other != unit.id]
            if meant := _unit_meant(name.stem, name.type, stems):
                message = f"nothing here defines {word}, though there is {meant}"
                yield Finding(word, message, f"write {meant}", fix=Fix.replace(word, meant, safe=False))


def _unit_meant(stem: str, unit_type: str, others: list[str]) -> str | None:
    if stem in ("network-online", "multi-user"):
        return f"{stem}.target"
    near = closest(stem, others, edits=1) if len(stem) > 4 else None
    return f"{near}.{unit_type}" if near and not _same_but_for_numbers(near, stem) else None


def _dependencies(unit: Unit) -> list[Text]:
    return [*unit.names("Unit", "After", "Before", "PartOf", "Wants", *_NEEDS), *unit.names("Install", "WantedBy")]


@rule(Severity.WARNING)
def trigger_without_service(machine: Machine) -> Iterator[Finding]:
    """A timer, socket or path unit starts a service that does not exist.

    It starts the service of its own name, unless Unit= or Service= names another. It is a warning where another
    service is written and never started, and otherwise info, as the image may supply the one that is missing.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/systemd/system/backup.service
            content: |
              [Service]
              ExecStart=/usr/bin/backup
          - path: /etc/systemd/system/nightly.timer
            content: |
              [Timer]
              OnCalendar=daily
        runcmd:
          - systemctl start nightly.timer

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/systemd/system/backup.service
            content: |
              [Service]
              ExecStart=/usr/bin/backup
          - path: /etc/systemd/system/backup.timer
            content: |
              [Timer]
              OnCalendar=daily
        runcmd:
          - systemctl start backup.timer
    """
    triggers = [(unit, *unit.triggers) for unit in machine.units if unit.triggers and unit.installed and unit.complete]
    if not triggers:
        return
    idle = _never_started(machine, {name for _, name, _ in triggers})
    supplied = machine.image.packaged_services | {f"{package.name}.service" for package in machine.packages}
    for unit, name, at in triggers:
        parts = unit.id.of(name)
        is_defined = machine.unit(name) or machine.unit(str(parts.template))
        is_supplied = supplied & {f"{parts.prefix}.service", str(parts.template)}
        if is_defined or is_supplied or not parts.is_valid or parts.type != "service":
            continue
        if not idle:
            message = f"{unit.name} starts {name}, which nothing here defines"
            yield Finding(at, message, "write it", doubt=Doubt("a package or the image may have it"))
        else:
            meant = closest(name, idle[:_MOST_SUGGESTIONS]) or idle[0]
            key = "Service" if unit.type == "socket" else "Unit"
            message = f"{unit.name} starts {name}, which nothing defines, while nothing starts {meant}"
            doubt = machine.doubt("files", f"/etc/systemd/system/{name}", "write it")
            yield Finding(at, message, f"give both the same name, or set {key}={meant}", doubt=doubt)


def _never_started(machine: Machine, triggered: set[str]) -> list[str]:
    """The services that the files define, and that no action, trigger or other unit names."""
    used = triggered | {action.name for action in machine.unit_actions}
    used |= {word.raw for unit in machine.units for word in unit.names("Unit", *_PULLS, "OnFailure", "OnSuccess")}
    return [unit.name for unit in machine.units if unit.type == "service" and unit.main and unit.name not in used]
