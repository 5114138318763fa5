"""The files that a machine's commands and units need to find, by their paths on the machine."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.command import Command, absolute
from cfgcheck.machine.facts import location_of
from cfgcheck.machine.programs import SHELLS
from cfgcheck.text.mapped import Text

_READ_BY_FLAG = r"(?!.*(?:dest|out|log|pid|lock|dump|write|state|sock))(?:.*(?:config|conf|file|cert|key)|ca)"
_KEY_FLAG = r".*private-key.*|(?:peer-|tls-?|ssl-|etcd-|.*client-|.*signing-)?key-?(?:file)?"
# The operands that must exist.
_READ_BY_PROGRAM = {
    "cat": slice(None),
    **dict.fromkeys(["chmod", "chown"], slice(1, None)),
    **dict.fromkeys(["cp", "mv"], slice(-1)),
}
_INTERPRETERS = SHELLS | {".", "source", "python", "python3", "perl"}
# Their file flags name what they make.
_MAKERS = frozenset(["openssl", "ssh-keygen", "tar", "kubectl", "cfssl", "keytool", "git", "gpg"])


class Reference(NamedTuple):
    at: Text
    location: str
    """On the machine, also where a container sees it elsewhere."""
    command: Command
    runs: bool = False
    flag: str = ""
    """The flag that names it."""

    @property
    def wants_key(self) -> bool:
        """The flag takes a private key. A plain `--key` does so only for programs that we know."""
        known = self.command.syntax.known or self.flag not in ("key", "key-file", "keyfile")
        return "key" in self.flag and known and re.fullmatch(_KEY_FLAG, self.flag) is not None


def find_references(machine: BootedMachine) -> Iterator[Reference]:
    for command in machine.commands:
        for path in _paths_named(command):
            if location := _on_machine(path.at, command):
                yield Reference(path.at, location, command, path.runs, path.flag)
    yield from _environment_files(machine)


def _environment_files(machine: BootedMachine) -> Iterator[Reference]:
    """A unit needs them by the time of its first command."""
    first_commands = {command.context.unit: command for command in reversed(machine.commands)}
    for unit in machine.units:
        if unit.name not in first_commands:
            continue
        for setting in unit.settings("Service", "EnvironmentFile"):
            if setting.value.raw.startswith("/") and "%" not in setting.value.raw and setting.value.known:
                yield Reference(setting.value, location_of(setting.value), first_commands[unit.name])


class _NamedPath(NamedTuple):
    at: Text
    runs: bool = False
    flag: str = ""


def _paths_named(command: Command) -> Iterator[_NamedPath]:
    if not command.argv:
        return
    if "/" in command.argv[0].raw and " " not in command.argv[0].raw:
        yield _NamedPath(command.argv[0], runs=True)
    if command.program in _INTERPRETERS and not command.flag("c", "m", "s", "e"):
        yield from (_NamedPath(script, runs=True) for script in command.operands[:1])
    elif command.program in _READ_BY_PROGRAM:
        yield from map(_NamedPath, command.operands[_READ_BY_PROGRAM[command.program]])
    elif command.program == "docker" and {word.raw for word in command.operands[:2]} == {"kube", "play"}:
        yield from map(_NamedPath, command.operands[2:])
    elif command.program not in _MAKERS:
        for flag in (*command.flags, *command.environment_flags):
            if flag.value and re.fullmatch(_READ_BY_FLAG, flag.name):
                yield _NamedPath(flag.value, flag=flag.name)


def _on_machine(path: Text, command: Command) -> str | None:
    container = command.context.container
    path = path if container else absolute(path, command.context)
    if not path.raw.startswith("/") or path.known is None or re.search("[*?]", path.raw):
        return None
    location = location_of(path)
    if not container:
        return location
    mounts = sorted(container.volumes, key=lambda volume: -len(volume[1]))
    for outside, inside in mounts:
        if f"{location}/".startswith(f"{location_of(inside)}/") and outside.raw.startswith("/") and outside.known:
            return location_of(outside) + location.removeprefix(location_of(inside))
    return None
