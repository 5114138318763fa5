"""The two things that a rule can be about: one machine, and the stack of machines and firewalls that it stands in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from cfgcheck.documents.model import Document
from cfgcheck.hosts.model import Ingress, Instance
from cfgcheck.machine.command import Command, Script
from cfgcheck.machine.facts import Container, File, Group, Listener, Mount, Package, Secret, SshKey, UnitAction, User
from cfgcheck.machine.unit import Unit
from cfgcheck.syntax.nodes import Node
from cfgcheck.text.finding import Fault, Finding
from cfgcheck.text.mapped import Text
from cfgcheck.text.reading import Given

if TYPE_CHECKING:
    from cfgcheck.machine.reach import Chain, Reach


@dataclass(frozen=True, eq=False)
class Machine:
    """What exists after boot. Each sequence is in boot order."""

    instance: Instance
    given: Given
    documents: tuple[Document, ...]
    config: Node | None
    """The cloud-config that results from merging every part, in either dialect."""
    distro: str
    """ubuntu, debian, amazon, rhel, fedora, suse, alpine, flatcar, coreos, fcos and so on; empty where nothing says."""
    unknowns: tuple[Text, ...]
    """Whatever may do things that we cannot see: a hole for whole lines, an #include, a script we cannot follow."""
    files: tuple[File, ...]
    """Every write, so a path may come more than once."""
    users: tuple[User, ...]
    groups: tuple[Group, ...]
    keys: tuple[SshKey, ...]
    packages: tuple[Package, ...]
    mounts: tuple[Mount, ...]
    units: tuple[Unit, ...]
    unit_actions: tuple[UnitAction, ...]
    scripts: tuple[Script, ...]
    commands: tuple[Command, ...]
    containers: tuple[Container, ...]

    @property
    def complete(self) -> bool:
        """We see all that the machine is told; its image and packages may still supply more."""
        return not self.unknowns

    @cached_property
    def listeners(self) -> tuple[Listener, ...]:
        from cfgcheck.machine.listeners import find_listeners

        return tuple(find_listeners(self))

    @cached_property
    def secrets(self) -> tuple[Secret, ...]:
        from cfgcheck.machine.secrets import find_secrets

        return tuple(find_secrets(self))

    def file(self, location: str) -> File | None:
        """The last write to a path."""
        return self._files.get(location)

    def unit(self, name: str) -> Unit | None:
        return self._units.get(name)

    def actions(self, name: str, *verbs: str) -> list[UnitAction]:
        """What is done to a unit; all of it where no verb is given."""
        return [action for action in self._actions.get(name, ()) if not verbs or action.verb in verbs]

    def running(self, *programs: str) -> list[Command]:
        found = [command for program in programs for command in self._commands.get(program, ())]
        return sorted(found, key=lambda command: command.when)

    @cached_property
    def _files(self) -> Mapping[str, File]:
        return {file.location: file for file in self.files}

    @cached_property
    def _units(self) -> Mapping[str, Unit]:
        return {unit.name: unit for unit in self.units}

    @cached_property
    def _actions(self) -> Mapping[str, list[UnitAction]]:
        actions: dict[str, list[UnitAction]] = {}
        for action in self.unit_actions:
            actions.setdefault(action.name, []).append(action)
        return actions

    @cached_property
    def _commands(self) -> Mapping[str, list[Command]]:
        commands: dict[str, list[Command]] = {}
        for command in self.commands:
            commands.setdefault(command.program, []).append(command)
        return commands


@dataclass(frozen=True, eq=False)
class Stack:
    """One workspace: a Terraform module, a CloudFormation template, or a file alone."""

    machines: tuple[Machine, ...]
    ingress: tuple[Ingress, ...]
    given: Given
    noticed: tuple[Fault, ...]

    @cached_property
    def reach(self) -> Reach:
        from cfgcheck.machine.reach import Reach

        return Reach(self.ingress, self.given.trusted_cidrs)

    @cached_property
    def chains(self) -> tuple[Chain, ...]:
        """Each whole way from the internet to a listener that strangers must not reach."""
        return tuple(self.reach.chains(self.machines)) if self.ingress else ()

    def faults(self, rule: str) -> Iterator[Finding]:
        """What the readers noticed under a rule's id."""
        return (fault.finding for fault in self.noticed if fault.rule == rule)
