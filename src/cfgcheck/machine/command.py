"""A program that the machine runs, and the circumstances that it runs in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cfgcheck.machine.facts import Container, File, Moment, Stage
from cfgcheck.machine.flags import Flag, environment_name, parse_flags
from cfgcheck.text.mapped import Text


class Use(NamedTuple):
    """A shell variable read where the script has not set it."""

    name: str
    at: Text
    strict: bool
    """Under `set -u`."""


@dataclass(frozen=True, slots=True, eq=False)
class Script:
    text: Text
    shell: str
    """sh, bash and so on; empty where unknown."""
    label: str
    """For messages: runcmd, user-data, a path."""
    homeless: bool
    """Started by cloud-init, without HOME."""
    parent: Script | None
    bashisms: tuple[tuple[Text, str], ...]
    """Syntax that POSIX lacks, each with what dash makes of it."""
    inherited: list[Use]


class Loop(NamedTuple):
    head: Text
    """From `while` or `until` to the end of the condition."""
    written: Text


class Context(NamedTuple):
    stage: Stage
    unit: str | None = None
    directive: str | None = None
    script: Script | None = None
    container: Container | None = None
    loop: Loop | None = None
    conditional: bool = False
    """It may not run at all."""
    tolerated: bool = False
    """Its failure is expected: a condition, the left of `||`, systemd's `-`."""
    subshell: bool = False
    background: bool = False
    captured: bool = False
    """Inside `$(...)`."""
    unattended: bool = True
    """Nobody is there to answer a question."""
    homeless: bool = False
    remote: bool = False
    """Behind `ssh`."""
    user: Text | None = None
    """Set by sudo -u, su or User=."""
    cwd: Text | None = None
    umask: int | None = 0o022
    errexit: bool = False
    tracing: Text | None = None
    """The `-x` that is in force."""
    depth: int = 0


@dataclass(frozen=True, eq=False)
class Command:
    """One run of one program. A wrapper such as `sudo` is a command, and so is what it runs."""

    argv: tuple[Text, ...]
    """Expanded; what is not known is a hole. Empty for a bare assignment."""
    program: str
    """Its base name: `kube-apiserver` also for `hyperkube apiserver`."""
    at: Text
    when: Moment
    context: Context
    environment: Mapping[str, Text]
    assignments: tuple[tuple[Text, Text], ...] = ()
    stdin: Text | None = None
    """From a here-document, or a pipe whose content is known; a hole for any other input."""
    piped_from: Command | None = None
    output: Text | None = None
    """The file that standard output is sent to."""
    file: File | None = None
    """The file that it executes, as it is at that moment."""

    @property
    def arguments(self) -> tuple[Text, ...]:
        return self.argv[1:]

    @cached_property
    def parsed(self) -> tuple[tuple[Flag, ...], tuple[Text, ...]]:
        return parse_flags(self.program, self.arguments)

    @property
    def flags(self) -> tuple[Flag, ...]:
        return self.parsed[0]

    @property
    def operands(self) -> tuple[Text, ...]:
        """The arguments that are neither flags nor their values."""
        return self.parsed[1]

    @property
    def verb(self) -> str:
        return self.operands[0].raw if self.operands else ""

    def flag(self, *names: str) -> Flag | None:
        """The last flag of any of these names (without dashes), or else the variable that the program reads for it."""
        for flag in reversed(self.flags):
            if flag.name in names:
                return flag
        for name in names:
            if (value := self.environment.get(environment_name(self.program, name))) is not None:
                return Flag(name, value, value)
        return None

    def value(self, *names: str) -> Text | None:
        flag = self.flag(*names)
        return flag.value if flag else None

    @property
    def open(self) -> bool:
        """An unknown argument may hold further flags."""
        return any(word.known is None and not word.raw[0].isascii() for word in self.operands)
