"""The two things that a rule can be about: one machine, and the stack of machines and firewalls that it stands in."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from cfgcheck.core.finding import Doubt, Finding
from cfgcheck.core.reader_rules import ReaderFinding
from cfgcheck.core.reading import Given
from cfgcheck.documents.model import Document
from cfgcheck.machine.analysis.contents import data_in
from cfgcheck.machine.command import Command, Script
from cfgcheck.machine.facts import (
    GUEST_AGENT,
    SETUP,
    Container,
    File,
    Group,
    Listener,
    Moment,
    Mount,
    Package,
    Secret,
    SshKey,
    Stage,
    UnitAction,
    UnitVerb,
    User,
)
from cfgcheck.machine.image import Image
from cfgcheck.machine.unit import Unit
from cfgcheck.machine.unseen import Change, Unseen
from cfgcheck.syntax.nodes import Node, get
from cfgcheck.text.locate import is_defaulted, same_place
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.model import Ingress, Instance

if TYPE_CHECKING:
    from cfgcheck.machine.analysis.etcd_keys import KeyUse
    from cfgcheck.machine.analysis.exposure import Chain, Reach
    from cfgcheck.machine.analysis.firewall import Blockage
    from cfgcheck.machine.analysis.networks import AddressRange
    from cfgcheck.machine.analysis.path_uses import PathUse
    from cfgcheck.machine.analysis.private_keys import PrivateKey
    from cfgcheck.machine.analysis.references import Reference
    from cfgcheck.machine.analysis.releases import Release
    from cfgcheck.machine.analysis.ssh_keys import KeyLine
    from cfgcheck.machine.analysis.unit_order import Order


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

    def doubt(
        self, change: Change, name: str, outcome: str, *, before: Command | None = None, only_commands: bool = False
    ) -> Doubt | None:
        """Why "nothing does this" may be wrong: "`setup.sh` may OUTCOME". None where nothing unseen could do it.

        `name` is the path, program, account or unit in question. With `before`, it must be done ahead of that command.
        """
        for each in (*self._unseen_at_boot, *self._unseen_in_places):
            if not each.may_change(change, name) or (only_commands and each.command is None):
                continue
            if change == "units" and each.command and each.command.context.unit == name:  # it cannot start itself
                continue
            if before is None or self._may_precede(each, before):
                return Doubt(f"{each.name} may {outcome}")
        return None

    def _may_precede(self, unseen: Unseen, command: Command) -> bool:
        if unseen.when is None:
            return True
        unit = unseen.command.context.unit if unseen.command else None
        if unit and command.context.unit not in (None, unit):  # units start in any order
            return True
        return unseen.at is not command.at and not self.is_before(command.when, unseen.when)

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
        # What cfn-init sets up is played after the script that calls it, though it happens during the call.
        return second.agent == SETUP and not any(call.when < first for call in self._commands.get("cfn-init", ())[:1])

    def filled_in(self, value: Text) -> Doubt | None:
        """Why the machine may get another value: this is a default, or a marker in what may be a template."""
        if is_defaulted(value):
            return Doubt("it is a default that a caller may override", default=True)
        marker = re.search(r"<[A-Z][A-Z0-9_ -]{1,40}>|\b[A-Z]{2,20}(?:[_-][A-Z]{2,20}){1,9}\b|^[A-Z]{4,}$", value.raw)
        if marker and not self.instance.evaluated:
            return Doubt("something may fill the marker in before this file is deployed")
        return None

    def is_used(self, file: File) -> bool:
        """An argument, a setting or another file names its path. Its own script and comments do not count."""
        uses = self._named_paths.get(file.location, ())
        return any(use.inside != file.location and not same_place(use.at, file.path) for use in uses)

    @property
    def complete(self) -> bool:
        """We see all that the machine is told; its image and packages may still supply more."""
        return not self.unknowns

    @property
    def by_cloud_init(self) -> bool:
        """Its cloud-config is read by cloud-init, not by coreos-cloudinit."""
        is_coreos = self.image.has_coreos_cloudinit or get(self.config, "coreos") is not None
        return self.config is not None and not is_coreos

    @cached_property
    def image(self) -> Image:
        """What the base system holds."""
        name = self.given.targets.get("distro") or str(self.instance.image or "")
        return Image(self.distro, name, self.instance.provider)

    @property
    def runs_scripts_in_a_shell(self) -> bool:
        """cloud-init does so on this image, so a script needs no `#!`."""
        return self.image.runs_scripts_in_a_shell

    def data(self, file: File) -> list[Node]:
        """The JSON or YAML documents in a file; none where it does not parse."""
        return data_in(file)

    def release(self, command: Command) -> Release | None:
        """Of the etcd or Kubernetes program that a command runs."""
        from cfgcheck.machine.analysis.releases import release_of

        return release_of(self, command)

    def shields(self, file: File) -> bool:
        """A directory above the file keeps other users out, or may."""
        from cfgcheck.machine.analysis.private_keys import is_shielded

        return is_shielded(self, file)

    @cached_property
    def order(self) -> Order:
        """Which units wait for which."""
        from cfgcheck.machine.analysis.unit_order import Order

        return Order(self.units)

    @cached_property
    def private_keys(self) -> tuple[PrivateKey, ...]:
        from cfgcheck.machine.analysis.private_keys import find_private_keys

        return tuple(find_private_keys(self))

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        from cfgcheck.machine.analysis.references import find_references

        return tuple(find_references(self))

    @cached_property
    def etcd_keys(self) -> tuple[KeyUse, ...]:
        from cfgcheck.machine.analysis.etcd_keys import find_key_uses

        return tuple(find_key_uses(self))

    @cached_property
    def ranges(self) -> tuple[AddressRange, ...]:
        from cfgcheck.machine.analysis.networks import find_ranges

        return tuple(find_ranges(self))

    @cached_property
    def blocked_ssh(self) -> Blockage | None:
        """How the host's own firewall ends up keeping everyone from SSH."""
        from cfgcheck.machine.analysis.firewall import blocked_ssh

        return blocked_ssh(self)

    @cached_property
    def password_login(self) -> Text | None:
        """Where SSH is told to take passwords, on a machine that is given one."""
        from cfgcheck.machine.analysis.sshd import password_login

        return password_login(self)

    @cached_property
    def key_lines(self) -> tuple[tuple[KeyLine, ...], ...]:
        """The lines of each value or file that holds authorised keys."""
        from cfgcheck.machine.analysis.ssh_keys import find_key_lines

        return tuple(find_key_lines(self))

    @cached_property
    def docker_options(self) -> Node | None:
        """What /etc/docker/daemon.json holds."""
        file = self.file("/etc/docker/daemon.json")
        return next(iter(self.data(file)), None) if file and not file.edited else None

    @cached_property
    def listeners(self) -> tuple[Listener, ...]:
        from cfgcheck.machine.analysis.listeners import find_listeners

        return tuple(find_listeners(self))

    @cached_property
    def secrets(self) -> tuple[Secret, ...]:
        """Those that are written out."""
        return tuple(secret for secret in self.secret_values if secret.value.known)

    @cached_property
    def secret_values(self) -> tuple[Secret, ...]:
        """Also those that are holes here, and secrets on the machine."""
        from cfgcheck.machine.analysis.secrets import find_secrets

        return tuple(find_secrets(self))

    def file(self, location: str) -> File | None:
        """The last write to a path."""
        return self._files.get(location)

    @cached_property
    def last_writes(self) -> tuple[File, ...]:
        """One for each path."""
        return tuple(file for file in self.files if self._files[file.location] is file)

    def unit(self, name: str) -> Unit | None:
        return self._units.get(name)

    def actions(self, name: str, *verbs: UnitVerb) -> list[UnitAction]:
        """What is done to a unit; all of it where no verb is given."""
        return [action for action in self._actions.get(name, ()) if not verbs or action.verb in verbs]

    def running(self, *programs: str) -> list[Command]:
        if self._commands.keys().isdisjoint(programs):
            return []
        found = [command for program in programs for command in self._commands.get(program, ())]
        return sorted(found, key=lambda command: command.when)

    @cached_property
    def _unseen_at_boot(self) -> list[Unseen]:
        """The first of those that are alike, less those in a script that nothing runs or names."""
        first: dict[object, Unseen] = {}
        for each in self.unseen:
            actor = each.when and (each.when.agent, each.command is None, each.command and each.command.context.unit)
            if not self._is_idle(each.command):
                first.setdefault((actor, *each.powers.items()), each)
        return list(first.values())

    @cached_property
    def _unseen_in_places(self) -> list[Unseen]:
        """The first of those that are alike."""
        from cfgcheck.machine.analysis.fetched import fetched_into_places

        first: dict[object, Unseen] = {}
        for each in fetched_into_places(self, [each for each in self.unseen if not self._is_idle(each.command)]):
            first.setdefault(tuple(each.powers.items()), each)
        return list(first.values())

    def _is_idle(self, command: Command | None) -> bool:
        if command is None or command.when.stage is not Stage.LATER:
            return False
        script = command.context.script
        while script and script.parent:
            script = script.parent
        file = self.file(script.label) if script else None
        # cron, and many another program, runs what it finds in its folder below /etc.
        return file is not None and not (
            file.run_by_cloud_init or file.location.startswith("/etc/") or self.is_used(file)
        )

    @cached_property
    def _named_paths(self) -> Mapping[str, list[PathUse]]:
        from cfgcheck.machine.analysis.path_uses import path_uses

        return path_uses(self)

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


@dataclass(frozen=True, eq=False)
class Stack:
    """One workspace: a Terraform module, a CloudFormation template, or a file alone."""

    machines: tuple[Machine, ...]
    ingress: tuple[Ingress, ...]
    given: Given
    reader_findings: tuple[ReaderFinding, ...]

    @cached_property
    def reach(self) -> Reach:
        from cfgcheck.machine.analysis.exposure import Reach

        return Reach(self.ingress, self.given.trusted_cidrs)

    @cached_property
    def chains(self) -> tuple[Chain, ...]:
        """Each whole way from the internet to a listener that strangers must not reach."""
        return tuple(self.reach.chains(self.machines)) if self.ingress else ()

    def unchained(self, machine: Machine, *services: str) -> list[Listener]:
        """A machine's listeners for these services, less those that a whole chain tells of, so that it is said once."""
        listeners = [each for each in machine.listeners if each.service in services]
        chained = {chain.listener.at for chain in self.chains} if listeners else set()
        return [each for each in listeners if each.at not in chained]

    def shellcheck(self) -> Iterator[Finding]:
        """What ShellCheck says of every script, in one run."""
        from cfgcheck.machine.shell.shellcheck import shellcheck

        return shellcheck(script for machine in self.machines for script in machine.scripts)

    def reported(self, rule: str) -> Iterator[Finding]:
        """What the readers reported under a rule's id."""
        return (finding for rule_id, finding in self.reader_findings if rule_id == rule)
