"""The facts that a boot leaves behind, and look-ups among them. The analyses work from this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from cfgcheck.core.reading import Given
from cfgcheck.documents.model import Document
from cfgcheck.machine.cluster.installers import Installer
from cfgcheck.machine.command import Command, Script
from cfgcheck.machine.compose.call import Call
from cfgcheck.machine.compose.project import Project
from cfgcheck.machine.contents import data_in
from cfgcheck.machine.facts import (
    GUEST_AGENT,
    SETUP,
    Append,
    Container,
    File,
    Group,
    Moment,
    Mount,
    Package,
    SshKey,
    Stage,
    User,
)
from cfgcheck.machine.history import History
from cfgcheck.machine.image import Image
from cfgcheck.machine.membership import Membership
from cfgcheck.machine.program_files import ProgramFile
from cfgcheck.machine.release import TakenRelease, take_release, unless_extended
from cfgcheck.machine.unit import Unit, UnitAction, UnitVerb
from cfgcheck.machine.unseen import Unseen
from cfgcheck.syntax.nodes import Node, get
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.model import Instance

if TYPE_CHECKING:
    from cfgcheck.machine.quadlet.model import Quadlets


@dataclass(frozen=True, eq=False)
class BootedMachine:
    """What exists after boot. Each sequence is in boot order. Rules get a `Machine`, which adds the analyses."""

    instance: Instance
    given: Given
    documents: tuple[Document, ...]
    config: Node | None
    """The cloud-config that results from merging every part, in either dialect."""
    distro: str
    """ubuntu, debian, amazon, rhel, fedora, suse, alpine, flatcar, coreos, fcos and so on; empty where nothing says."""
    unknowns: tuple[Text, ...]
    """Whatever may do things that we cannot see: a hole for whole lines, an #include, a script we cannot follow."""
    unfollowed: tuple[Command, ...]
    """Those of the unknowns that are commands."""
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
    _: KW_ONLY
    unseen: tuple[Unseen, ...] = ()
    """The unknowns, each with what it could do."""
    memberships: tuple[Membership, ...] = ()
    """Every change to a user's groups, those that it is made with too."""
    appends: tuple[Append, ...] = ()
    """The entries of write_files that add to a file."""
    _history: History = field(default_factory=History)
    _compose_calls: tuple[Call, ...] = ()
    _compose_projects: tuple[Project, ...] = ()
    _program_files: tuple[ProgramFile, ...] = ()
    _installers: tuple[Installer, ...] = ()
    _quadlets: Quadlets | None = None

    @property
    def complete(self) -> bool:
        """We see all of its boot configuration; its image and packages may still supply more."""
        return not self.unknowns

    @property
    def by_cloud_init(self) -> bool:
        """Its cloud-config is read by cloud-init, not by coreos-cloudinit."""
        is_coreos = self.image.has_coreos_cloudinit or get(self.config, "coreos") is not None
        return self.config is not None and not is_coreos

    @cached_property
    def image(self) -> Image:
        """What the base system holds."""
        target, instance = self.given.targets.get("distro", ""), self.instance
        name = target or (instance.image.raw if instance.image else "")
        return Image(self.distro, name, instance.provider, self.taken_release)

    @cached_property
    def taken_release(self) -> TakenRelease:
        """Which release it runs, and what says so."""
        taken = take_release(self.distro, self.given.targets.get("distro", ""), self.instance, self.documents)
        mounted = (f"{unit.value('Mount', 'Where')}/" for unit in self.units if unit.type == "mount")
        return unless_extended(taken, chain((file.location for file in self.files), mounted))

    @cached_property
    def targets(self) -> Mapping[str, str]:
        """What `--target` gives, and otherwise the versions that its release has."""
        return {**self.image.versions, **self.given.targets}

    @property
    def runs_scripts_in_a_shell(self) -> bool:
        """cloud-init does so on this image, so a script needs no `#!`."""
        return self.image.runs_scripts_in_a_shell

    def file(self, location: str) -> File | None:
        """The last write to a path."""
        return self._files.get(location)

    @cached_property
    def last_writes(self) -> tuple[File, ...]:
        """The last write to each path."""
        return tuple(file for file in self.files if self._files[file.location] is file)

    def data(self, file: File) -> list[Node]:
        """The JSON or YAML documents in a file; none where it does not parse."""
        return data_in(file)

    @cached_property
    def docker_options(self) -> Node | None:
        """What /etc/docker/daemon.json holds."""
        file = self.file("/etc/docker/daemon.json")
        return next(iter(self.data(file)), None) if file and not file.edited else None

    def unit(self, name: str) -> Unit | None:
        return self._units.get(name)

    def actions(self, name: str, *verbs: UnitVerb) -> list[UnitAction]:
        """What is done to a unit; all of it where no verb is given."""
        return [action for action in self._actions.get(name, ()) if not verbs or action.verb in verbs]

    def running(self, *programs: str) -> list[Command]:
        """The commands that run any of these programs, in boot order."""
        if self._commands.keys().isdisjoint(programs):
            return []
        commands = [command for program in programs for command in self._commands.get(program, ())]
        return sorted(commands, key=lambda command: command.when)

    def is_before(self, first: Moment, second: Moment) -> bool:
        """Whether one thing is certain to happen before another. Two agents work side by side."""
        if first >= second:
            return False
        if first.agent == second.agent or second.stage >= Stage.UNITS:
            return True
        if GUEST_AGENT in (first.agent, second.agent):
            return False
        if first.stage is not second.stage:
            return True
        # What cfn-init sets up is recorded after the script that calls it, though it happens during the call.
        calls = self._commands.get("cfn-init")
        return second.agent == SETUP and not (calls and calls[0].when < first)

    @cached_property
    def _files(self) -> Mapping[str, File]:
        return {file.location: file for file in self.files}

    @cached_property
    def _units(self) -> Mapping[str, Unit]:
        """A user's unit may have the name of one of the system's, which is then the one that is meant."""
        return {unit.name: unit for unit in sorted(self.units, key=lambda unit: not unit.for_a_user)}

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
