"""Names and paths that do not lead to what the document defines."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.api import (
    Doubt,
    File,
    Finding,
    Fix,
    Machine,
    Reference,
    Severity,
    Stage,
    Text,
    Unchecked,
    Writer,
    near_miss,
    rule,
)

_SYSTEM = ("/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/", "/etc/", "/usr/lib/", "/lib/")
_SUFFIXES = r"\.(?:sh|bash|py|ya?ml|conf|cfg)$"
_RUN_BY_CRON = r"/etc/cron\.(?:hourly|daily|weekly|monthly)/[^/.]+"
_MOST = 200


def _absent(machine: Machine) -> list[Reference]:
    """References to paths that nothing we see makes, not even as part of a directory that is unpacked or copied."""
    bulk = tuple(
        f"{file.location.removesuffix('/*')}/" for file in machine.files if file.content is None and not file.directory
    )
    found = [
        each for each in machine.references if not machine.file(each.location) and not each.command.context.tolerated
    ]
    # A function or a loop repeats its references.
    distinct = {(each.location, each.command.at): each for each in reversed(found)}
    return [each for each in reversed(distinct.values()) if not each.location.startswith(bulk)]


def _written(machine: Machine) -> list[File]:
    return [file for file in machine.files if file.content and file.path.known and not file.removed]


def _compared(machine: Machine) -> tuple[list[Reference], list[File], list[Unchecked]]:
    """Absent paths and unused files, as many as are compared each with each, and a note where there are more."""
    written = _written(machine)
    absent = _absent(machine) if written else []
    unused = [file for file in written if not machine.is_used(file)] if absent else []
    left = [*(each.at for each in absent[_MOST:] if unused), *(file.path for file in unused[_MOST:])]
    reason = f"only {_MOST} paths that nothing makes are compared for typos, with {_MOST} files"
    return absent[:_MOST], unused[:_MOST], [Unchecked(at, reason) for at in left[:1]]


def _mistyped(reference: Reference, unused: list[File]) -> File | None:
    """A file whose path differs by a typo."""
    folder, name = posixpath.split(reference.location)
    for file in unused:
        same_folder = posixpath.dirname(file.location) == folder
        stems = [re.sub(_SUFFIXES, "", each) for each in (name, file.name)]
        if same_folder and posixpath.splitext(name)[1] == posixpath.splitext(file.name)[1]:
            alike = near_miss(posixpath.splitext(name)[0], [posixpath.splitext(file.name)[0]]) is not None
        elif same_folder:
            alike = stems[0] == stems[1] and not reference.location.startswith(_SYSTEM[:4])
        else:
            moved = (
                reference.runs
                and not reference.location.startswith(_SYSTEM)
                and file.content
                and file.content.raw.startswith("#!")
            )
            alike = name == file.name and bool(moved or near_miss(folder, [posixpath.dirname(file.location)]))
        inside = reference.command.context.script and reference.command.context.script.label == file.location
        if alike and not inside:
            return file
    return None


@rule(Severity.WARNING)
def misspelt_path(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A command or unit names a file that nothing makes, while one with almost that path is written and never used.

    Bad (user-data):
        #cloud-config
        write_files:
          - path: /opt/set-up.sh
            content: mkdir -p /srv/shop
        runcmd:
          - sh /opt/setup.sh

    Good (user-data):
        #cloud-config
        write_files:
          - path: /opt/setup.sh
            content: mkdir -p /srv/shop
        runcmd:
          - sh /opt/setup.sh
    """
    absent, unused, left = _compared(machine)
    yield from left
    for each in absent:
        if file := _mistyped(each, unused):
            # Any other character would need the quoting of whatever holds the path.
            plain = each.at.raw == each.location and re.fullmatch(r"[\w./@+-]+", file.location)
            yield Finding(
                each.at,
                f"nothing makes {each.location}; the file that is written is {file.location}",
                "use one path in both places",
                related=[(file.path, "written here")],
                fix=Fix.replace(each.at, file.location, safe=False) if plain else None,
                doubt=machine.doubt("files", each.location, "make it", before=each.command),
            )


@rule(Severity.INFO)
def missing_file(machine: Machine) -> Iterator[Finding]:
    """A flag names a file that nothing makes, while a file of that name is written to another directory.

    The image may supply it, so this is info. A container's paths are followed through its volumes.

    Bad (user-data):
        #cloud-config
        write_files:
          - path: /etc/shop/shop.ini
            content: "[shop]"
        runcmd:
          - shop --config=/srv/shop.ini

    Good (user-data):
        #cloud-config
        write_files:
          - path: /etc/shop/shop.ini
            content: "[shop]"
        runcmd:
          - shop --config=/etc/shop/shop.ini
    """
    by_name = {file.name: file for file in _written(machine)}
    for each in _absent(machine) if by_name else ():
        file = by_name.get(posixpath.basename(each.location))
        if file and each.flag and (machine.is_used(file) or not _mistyped(each, [file])):
            folder = posixpath.dirname(file.location)
            message = f"--{each.flag} reads {each.location}, which nothing here makes; {file.name} goes to {folder}"
            yield Finding(each.at, message, "use one directory in both places", related=[(file.path, "written here")])


class _Names(NamedTuple):
    kind: str
    defined: list[Text]
    used: list[Text]


def _account_names(machine: Machine) -> _Names:
    defined = [user.name for user in machine.users] + [group.name for group in machine.groups]
    used = [name for owner in _owners(machine) for name in owner.split(":")]
    for unit in machine.units:
        used += filter(None, (unit.value("Service", "User"), unit.value("Service", "Group")))
    contexts = (command.context for command in machine.commands)
    used += [context.user for context in contexts if context.user and not context.container]
    used += [name for command in machine.running("usermod") for name in command.operands[-1:]]
    used += [group for user in machine.users for group in user.groups]
    return _Names("user or group", defined, used)


def _owners(machine: Machine) -> Iterator[Text]:
    yield from (file.owner for file in machine.files if file.owner)
    yield from (command.operands[0] for command in machine.running("chown") if command.operands)


def _unit_names(machine: Machine) -> _Names:
    """Only a unit that nothing starts can be the one that was meant."""
    unstarted = [unit for unit in machine.units if unit.main and not machine.actions(unit.name, "start", "enable")]
    used = []
    for action in machine.unit_actions:
        unit = machine.unit(action.name)
        lacks_content = not unit.fragments if unit else action.verb in ("start", "enable")
        if lacks_content:
            used.append(action.at.becomes(action.name))
    return _Names("unit", [unit.at.becomes(unit.name) for unit in unstarted], used)


def _container_names(machine: Machine) -> _Names:
    verbs = ("stop", "kill", "rm", "start", "restart", "logs", "wait")
    used = [name for command in machine.running("docker") if command.verb in verbs for name in command.operands[1:]]
    used += [name for command in machine.running("docker-exec") for name in command.operands[:1]]
    return _Names("container", [container.name for container in machine.containers if container.name], used)


@rule(Severity.WARNING)
def misspelt_name(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A user, group, unit or container is named that nothing defines, and that is one typo from one that is defined.

    Bad (shop.service):
        [Service]
        ExecStart=/usr/bin/docker run --rm --name shop-web example.org/shop:3
        ExecStop=/usr/bin/docker stop shop_web

    Good (shop.service):
        [Service]
        ExecStart=/usr/bin/docker run --rm --name shop-web example.org/shop:3
        ExecStop=/usr/bin/docker stop shop-web
    """
    for names in (_account_names(machine), _unit_names(machine), _container_names(machine)):
        defined = {str(name): name for name in names.defined}
        if not defined:
            continue
        known = {*defined, *(package.name.raw for package in machine.packages)}
        undefined = [name for name in names.used if not _is_known(machine, str(name), known)]
        spellings, candidates = list(dict.fromkeys(map(str, undefined))), list(defined)
        if undefined and max(len(spellings), len(candidates)) > _MOST:
            yield Unchecked(undefined[-1], f"only {_MOST} names of one kind are compared for typos")
        corrections = {spelling: near_miss(spelling, candidates[:_MOST]) for spelling in spellings[:_MOST]}
        for name in undefined:
            if meant := corrections.get(str(name)):
                message = f"there is no {names.kind} called {name}; the one that is defined is {meant}"
                doubt = _defined_unseen(machine, names.kind, name)
                yield Finding(name, message, f"write {meant}", related=[(defined[meant], "defined here")], doubt=doubt)


def _is_known(machine: Machine, name: str, known: set[str]) -> bool:
    spellings = (name, name.removesuffix(".service"))
    return any(spelling in known or machine.image.may_get_account(spelling) for spelling in spellings)


def _defined_unseen(machine: Machine, kind: str, name: Text) -> Doubt | None:
    if kind == "container":
        return None
    if kind == "unit":
        return machine.doubt("files", f"/etc/systemd/system/{name}", "write it", only_commands=True)
    return machine.doubt("accounts", str(name), "make it", only_commands=True)


@rule(Severity.ERROR)
def script_not_executable(machine: Machine) -> Iterator[Finding]:
    """A file is run that has no execute permission.

    Bad (user-data):
        #cloud-config
        write_files:
          - path: /opt/setup.sh
            content: |
              #!/bin/sh
              mkdir -p /srv/shop
        runcmd:
          - /opt/setup.sh

    Good (user-data):
        #cloud-config
        write_files:
          - path: /opt/setup.sh
            permissions: "0755"
            content: |
              #!/bin/sh
              mkdir -p /srv/shop
        runcmd:
          - /opt/setup.sh
    """
    for command in machine.commands:
        file = command.file
        if (file and command.when.stage is Stage.UNITS) or command.when.stage is Stage.LATER:
            file = file and machine.file(file.location)
        if file and _cannot_run(file) and "/" in command.argv[0].raw and not command.context.tolerated:
            message = f"{file.location} has mode {file.mode}, so running it fails with `Permission denied`"
            doubt = machine.doubt("modes", file.location, "make it executable", before=command)
            yield Finding(
                command.argv[0], message, "give it mode 0755", related=[(file.mode.at, "written so")], doubt=doubt
            )
    for file in machine.last_writes:
        if file.content and (file.run_by_cloud_init or re.fullmatch(_RUN_BY_CRON, file.location)) and _cannot_run(file):
            message = f"{file.location} has mode {file.mode}, so it is skipped and never runs"
            doubt = machine.doubt("modes", file.location, "make it executable")
            severity = Severity.WARNING if file.node else Severity.INFO
            yield Finding(file.mode.at, message, "give it mode 0755", severity, doubt=doubt)


def _cannot_run(file: File) -> bool:
    """A redirection keeps the mode of a file that the image has."""
    inherited = file.writer is Writer.COMMAND and not file.mode.stated and file.location.startswith(_SYSTEM)
    return file.mode.denies(0o111) and not (file.mode.decimal or file.append or file.directory or inherited)


@rule(Severity.WARNING)
def path_written_twice(machine: Machine) -> Iterator[Finding]:
    """Two entries write one path, so the first one's content is lost.

    Bad (user-data):
        #cloud-config
        write_files:
          - {path: /etc/motd, content: Welcome}
          - {path: /etc/motd, content: Authorised use only}

    Good (user-data):
        #cloud-config
        write_files:
          - {path: /etc/motd, content: Welcome}
          - {path: /etc/motd, content: Authorised use only, append: true}
    """
    first: dict[tuple[str, Stage], File] = {}
    for file in (file for file in machine.files if file.writer is Writer.WRITE_FILES and file.path.known):
        earlier = first.setdefault((file.location, file.when.stage), file)
        if earlier is not file and not file.append and earlier.content and str(earlier.content) != str(file.content):
            message = f"{file.location} is written twice, and the first content is lost"
            yield Finding(
                file.path, message, "merge the two, or append", related=[(earlier.path, "first written here")]
            )


@rule(Severity.ERROR)
def wrong_package_manager(machine: Machine) -> Iterator[Finding]:
    """A script uses a package manager that the machine's distribution does not have.

    The distribution comes from `--target distro=…`; where only the image's name tells it, this is a warning.

    Options: --target distro=ubuntu

    Bad (user-data):
        #!/bin/sh -e
        yum install -y nginx

    Good (user-data):
        #!/bin/sh -e
        apt-get install -y nginx
    """
    image = machine.image
    for command in machine.running(*image.missing_package_managers):
        if not command.certain or command.context.container or command.context.remote:
            continue
        hint = f"use {image.package_managers[0]}" if image.package_managers else "run it in a container"
        related = [(machine.instance.image, "the image")] if machine.instance.image else []
        doubt = None
        if "distro" not in machine.given.targets:
            doubt = Doubt("only the image's name tells the distribution", Severity.WARNING)
        yield Finding(command.argv[0], f"{image.distro} has no {command.program}", hint, related=related, doubt=doubt)
        return
