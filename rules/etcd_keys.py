"""The keys that units and scripts keep in etcd."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import (
    Command,
    Doubt,
    Finding,
    KeyUse,
    Machine,
    Mapping,
    Scalar,
    Script,
    Sequence,
    Severity,
    Stack,
    Unchecked,
    near_miss,
    rule,
)

_FLANNEL_PREFIX = "/coreos.com/network"
_MOST_KEYS = 300
_LONGEST_KEY = 500


def _owner(command: Command) -> str | Script | None:
    """The unit, or else the script, that a command is part of."""
    return command.context.unit or command.context.script


def _resembles(use: KeyUse, write: KeyUse) -> bool:
    """One name in the path is mistyped, or one is left out."""
    shorter, longer = sorted((use.path.split("/"), write.path.split("/")), key=len)
    if len(shorter) == len(longer):
        differing = [(mine, theirs) for mine, theirs in zip(shorter, longer, strict=True) if mine != theirs]
        return len(differing) == 1 and near_miss(differing[0][0], [differing[0][1]]) is not None
    return len(shorter) > 2 and any(longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer) - 1))


def _intended_write(use: KeyUse, machine: Machine, writes: list[KeyUse]) -> KeyUse | None:
    """The key that a use of an unset one was meant to be: its own unit's when it stops, or else one much like it."""
    if use.verb == "removes" and use.command.context.directive in ("ExecStop", "ExecStopPost"):
        removals = [other for other in machine.etcd_keys if other.verb == "removes"]
        own_writes = (write for write in writes if _owner(write.command) == _owner(use.command))
        for write in own_writes:
            if not any(removal.may_reach(write.key) for removal in removals):
                return write
    return next((write for write in writes if _resembles(use, write)), None)


def _set_unseen(machine: Machine, use: KeyUse) -> Doubt | None:
    """Another command of the same unit or script may set the key."""
    for unseen in machine.unseen:
        command = unseen.command
        if command is None or command.at is use.command.at:
            continue
        if _owner(command) == _owner(use.command) and unseen.may_change("etcd", use.path):
            return Doubt(f"{unseen.name} may set it")
    return None


def _flannel_key_mismatches(machine: Machine, writes: list[KeyUse]) -> Iterator[Finding]:
    daemon = next(iter(machine.running("flanneld")), None)
    if not daemon and not machine.actions("flanneld.service", "start", "enable"):
        return
    prefix = daemon.value("etcd-prefix") if daemon else None
    if daemon and (daemon.flag("kube-subnet-mgr") or (not prefix and daemon.context.unseen_environment)):
        return
    for use in machine.etcd_keys:
        if not use.value or '"Network"' not in use.value.raw or use.verb != "sets":
            continue
        folder = (prefix or use.key.becomes(_FLANNEL_PREFIX)).strip("/")
        wanted = folder + use.key.becomes("/config")
        is_named_network = re.fullmatch(re.escape(str(folder)) + "/[^/]+/config", use.path)
        if not is_named_network and not any(write.may_reach(wanted) for write in writes):
            message = f"flanneld waits for /{wanted}, but its network is written to /{use.path}"
            related = [(prefix, "flanneld's prefix")] if prefix else []
            yield Finding(use.key, message, f"write it to /{wanted}", related=related)


@rule(Severity.WARNING)
def etcd_key_mismatch(stack: Stack) -> Iterator[Finding | Unchecked]:
    """An etcd key is removed, read or watched that differs from the one that is set.

    etcdctl (v2 and v3) and curl to `/v2/keys` are followed, across all units and machines of a stack. A key is reported
    when a unit removes it on stopping in place of the one that it set, or when it is a near miss of one that is set.
    flannel's prefix is compared with the key that its network is written to. Any other key may be set elsewhere.

    Bad (announce.service):
        [Service]
        ExecStart=/usr/bin/etcdctl set /services/web/%H up
        ExecStop=/usr/bin/etcdctl rm /service/www/%H
        Type=oneshot
        RemainAfterExit=yes

    Good (announce.service):
        [Service]
        ExecStart=/usr/bin/etcdctl set /services/web/%H up
        ExecStop=/usr/bin/etcdctl rm /services/web/%H
        Type=oneshot
        RemainAfterExit=yes
    """
    machines = [machine for machine in stack.machines if machine.running("etcdctl", "curl")]
    uses = [use for machine in machines for use in machine.etcd_keys]
    writes = [use for use in uses if use.verb == "sets"]
    if not writes:
        return
    if max(len(writes), *(len(machine.etcd_keys) for machine in machines)) > _MOST_KEYS:
        yield Unchecked(uses[-1].key, f"etcd keys are not compared where more than {_MOST_KEYS} are set or used")
        return
    if long := next((use for use in uses if len(use.key) > _LONGEST_KEY), None):
        yield Unchecked(long.key, f"etcd keys are not compared where one has more than {_LONGEST_KEY} characters")
        return
    for machine in machines:
        yield from _flannel_key_mismatches(machine, writes)
        yield from _uses_of_unset_keys(machine, writes)


def _uses_of_unset_keys(machine: Machine, writes: list[KeyUse]) -> Iterator[Finding]:
    for use in machine.etcd_keys:
        if use.verb == "sets" or any(use.may_reach(write.key) for write in writes):
            continue
        if intended := _intended_write(use, machine, writes):
            who = use.command.context.directive or use.command.program
            message = f"{who} {use.verb} {use.key}, which nothing sets; the key that is set is {intended.key}"
            related, doubt = [(intended.key, "set here")], _set_unseen(machine, use)
            yield Finding(use.key, message, "use one key in both places", related=related, doubt=doubt)


@rule(Severity.ERROR)
def invalid_flannel_config(machine: Machine) -> Iterator[Finding]:
    """The network that is stored in etcd for flannel is not a JSON object, so flanneld never comes up.

    The usual cause is quoting: a shell or systemd takes the double quotes away, or a backslash stays in single ones.

    Bad (user-data):
        #!/bin/sh -e
        etcdctl set /coreos.com/network/config "{"Network": "10.8.0.0/16"}"

    Good (user-data):
        #!/bin/sh -e
        etcdctl set /coreos.com/network/config '{"Network": "10.8.0.0/16"}'
    """
    for use in machine.etcd_keys:
        if use.value and use.value.raw.strip().startswith(("{", "'")) and re.search("network/config$", use.path):
            error = use.json()
            if error is not None and not isinstance(error, Mapping | Sequence | Scalar):
                message = f"flanneld cannot read the value of {use.key}, which is not JSON: {error.message}"
                yield Finding(error.at or use.value, message, "put the JSON in single quotes, with no backslashes")
