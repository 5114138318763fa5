"""What works today and fails badly on a bad day. All of it is info."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from cfgcheck.api import (
    Command,
    File,
    Finding,
    Machine,
    Severity,
    Stage,
    Unit,
    entries_of,
    get,
    known_programs,
    rule,
)

_PATH_OF_CODE = r"\.(?:sh|tar\.\w+|tgz|zip|deb|rpm|run|py)$|/s?bin/"
_ENDLESS_BY_DESIGN = r"(?s)while\s+(?:true|:|\[ 1 \]|read\b.*)\s*+;?\s*+"
_COUNTS_OR_LEAVES = r"-[lg][te]\b|\(\(|\b(?:break|exit|return)\b"
# By its key under `coreos`.
_REMOVED_COMPONENTS = {"etcd": "etcd 0.4", "etcd2": "etcd2", "fleet": "fleet"}


@rule(Severity.INFO)
def unverified_download(machine: Machine) -> Iterator[Finding]:
    """A program or script is downloaded and used with no checksum or signature.

    Without `--fail`, curl also saves a server's error page as if it were the file.

    Bad (user-data):
        #!/bin/sh -e
        curl -fo /usr/local/bin/agent https://example.org/agent

    Good (user-data):
        #!/bin/sh -e
        curl -fo /usr/local/bin/agent https://example.org/agent
        sha256sum -c /etc/agent.sha256
    """
    downloads = machine.running("curl", "wget")
    if not downloads or _verifies_something(machine):
        return
    readers = machine.running("sh", "bash", "tar", "python3")
    piped = {reader.piped_from.at for reader in readers if reader.piped_from}
    code_urls = {file.url for file in machine.files if file.url and _is_code(file)}
    for command in downloads:
        if command.at in piped or code_urls.intersection(command.arguments):
            message, hint = "what this downloads is used with no checksum", "check it with sha256sum"
            if command.program == "curl" and not command.flag("fail", "fail-with-body"):
                message += ", even if it is the server's error page"
                hint += ", and add --fail"
            yield Finding(command.at, message, hint)


def _verifies_something(machine: Machine) -> bool:
    by_gpg = any(command.flag("verify") for command in machine.running("gpg", "gpg2"))
    return by_gpg or bool(machine.running(*known_programs().verifiers))


def _is_code(file: File) -> bool:
    return re.search(_PATH_OF_CODE, file.location) is not None or file.mode.allows(0o111)


@rule(Severity.INFO)
def unbounded_wait(machine: Machine) -> Iterator[Finding]:
    """A loop waits with no limit, so if the thing never comes the boot hangs in silence.

    Bad (user-data):
        #!/bin/sh -e
        until curl -f http://localhost:8080; do sleep 2; done

    Good (user-data):
        #!/bin/sh -e
        curl -f --retry 60 --retry-delay 2 --retry-connrefused http://localhost:8080
    """
    waits = {loop.head: (loop, sleep) for sleep in machine.running("sleep") if (loop := sleep.context.loop)}
    for loop, sleep in waits.values():
        if re.fullmatch(_ENDLESS_BY_DESIGN, loop.head.raw) or re.search(_COUNTS_OR_LEAVES, loop.written.raw):
            continue
        unit = machine.unit(sleep.context.unit or "")
        if not (unit and _has_start_timeout(unit)) and not _is_timed(machine, sleep):
            message = "this loop waits for ever if its condition never comes true"
            yield Finding(loop.head, message, "give up after some tries")


def _has_start_timeout(unit: Unit) -> bool:
    limit = unit.value("Service", "TimeoutStartSec") or unit.value("Service", "TimeoutSec")
    return str(limit or "0") not in ("0", "infinity")


def _is_timed(machine: Machine, command: Command) -> bool:
    """`timeout` started the script that the command is in."""
    script = command.context.script
    if script is None:
        return False
    words = (word for timeout in machine.running("timeout") for word in timeout.arguments)
    return any(word is script.text or word.raw == script.label for word in words)


@rule(Severity.INFO)
def script_ignores_errors(machine: Machine) -> Iterator[Finding]:
    """A script goes on after a command fails, and so may leave a half-made machine that reports success.

    Bad (user-data):
        #!/bin/sh
        apt-get update
        apt-get install -y nginx
        systemctl enable --now nginx

    Good (user-data):
        #!/bin/sh
        set -e
        apt-get update
        apt-get install -y nginx
        systemctl enable --now nginx
    """
    careful = {
        command.context.script for command in machine.commands if command.context.errexit or command.program == "trap"
    }
    sizes = Counter(
        command.context.script for command in machine.commands if command.certain and command.when.stage < Stage.UNITS
    )
    for script in machine.scripts:
        if script.text.raw.startswith("#!") and not script.parent and script not in careful and sizes[script] > 2:
            message = "this script goes on after a command fails, and reports only how its last one ended"
            yield Finding(script.text.partition("\n")[0], message, "add `set -e`")


@rule(Severity.INFO)
def removed_component(machine: Machine) -> Iterator[Finding]:
    """The cloud-config sets up etcd 0.4, etcd2 or fleet, which left Container Linux by 2018.

    Bad (user-data):
        #cloud-config
        coreos:
          etcd2:
            name: one

    Good (user-data):
        #cloud-config
        coreos:
          units:
            - name: etcd-member.service
              command: start
    """
    coreos = get(machine.config, "coreos")
    if not coreos:
        return
    for name, what in _REMOVED_COMPONENTS.items():
        places = [key.text for key, _ in entries_of(coreos) if key.text.raw == name]
        unit = machine.unit(f"{name}.service")
        if unit and not unit.main and machine.actions(unit.name, "start"):
            places.append(unit.at)
        if places:
            hint = "use Kubernetes or plain units" if name == "fleet" else "use etcd-member.service"
            related = [(at, "and here") for at in places[1:]]
            yield Finding(places[0], f"{what} is in no image since Container Linux 1675", hint, related=related)
