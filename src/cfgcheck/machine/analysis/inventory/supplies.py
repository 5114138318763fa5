"""What the boot adds to the image, or may."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from cfgcheck.documents.systemd.names import template_of
from cfgcheck.machine.analysis.inventory.needs import Need, on_host, program_folder
from cfgcheck.machine.analysis.inventory.packages import Install, Packages
from cfgcheck.machine.analysis.inventory.paths import MadePaths
from cfgcheck.machine.analysis.inventory.stock import Contents, Lack, Stock
from cfgcheck.machine.analysis.inventory.timeline import Supply, Timeline
from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.command import Command
from cfgcheck.machine.facts import File, Group, Moment, Stage, User
from cfgcheck.machine.programs import SHELLS
from cfgcheck.machine.shell.effects import PACKAGE_MANAGERS, has_effect
from cfgcheck.machine.unseen import Powers, Unseen, is_tool, powers_of, quoted
from cfgcheck.schemas import systems, tables
from cfgcheck.schemas.systems import Thing
from cfgcheck.syntax.nodes import entries_of, text_of
from cfgcheck.text.mapped import HOLE, Text

_FUNCTION = r"(?<![\w:.+-])(?:function[ \t]++([\w:.+-]++)|([\w:.+-]++)[ \t]*+\([ \t]*+\)|alias[ \t]++([\w.+-]++)=)"
_QUADLET = r"(.+)\.(?:container|kube|pod|volume|network|image|build)"
_ACCOUNT_FILES = r"/etc/(?:passwd|group|nsswitch\.conf)|(?>.*?/(?:sysusers\.d|userdb)/).*"


class Supplies:
    def __init__(self, machine: BootedMachine, stock: Stock, packages: Packages, timeline: Timeline) -> None:
        self._machine = machine
        self._stock = stock
        self._packages = packages
        self._timeline = timeline
        self._defined: dict[Thing, dict[str, list[Supply]]] = {}

    # What is seen to be made

    def defined(self, kind: Thing) -> dict[str, list[Supply]]:
        """The programs, units or accounts that the configuration itself makes, by name."""
        if kind not in self._defined:
            find = {"program": self._programs, "unit": self._units, "account": self._accounts}[kind]
            self._defined[kind] = {}
            for name, supply in find():
                self._defined[kind].setdefault(name, []).append(supply)
        return self._defined[kind]

    def _programs(self) -> Iterator[tuple[str, Supply]]:
        machine = self._machine
        files = [file for file in machine.files if not file.directory]
        yield from ((file.name, Supply(file.path, file.when)) for file in files)
        # A link that is made in a folder has the name of its source.
        for link in machine.running("ln"):
            yield from ((posixpath.basename(word.raw), Supply(word, link.when)) for word in link.operands)
        texts = {*(script.text for script in machine.scripts), *(file.content for file in files if file.content)}
        for text in texts:
            for match in re.finditer(_FUNCTION, text.raw):
                name = text.group(match, match.lastindex or 0)
                yield name.raw, Supply(name, None)

    def _units(self) -> Iterator[tuple[str, Supply]]:
        for unit in self._machine.units:
            if unit.main or not unit.drop_ins:
                yield unit.name, Supply(unit.at, None)
            yield from ((alias.raw, Supply(alias, None)) for alias in unit.names("Install", "Alias"))
        for name, (first, *_) in self.defined("program").items():
            quadlet = re.fullmatch(_QUADLET, name)
            if quadlet:
                kind = name.rpartition(".")[2]
                yield from ((f"{quadlet[1]}{infix}.service", Supply(first.at, None)) for infix in ("", f"-{kind}"))
            elif name.endswith((".service", ".socket", ".timer")):
                yield name, Supply(first.at, None)
            # ignored-file-name reports a unit's file that lacks its suffix.
            elif "/init.d/" in first.at.raw or "/systemd/system/" in first.at.raw:
                yield f"{name}.service", Supply(first.at, None)
        # Enabling a unit of the image makes its aliases.
        for action in self._machine.actions("ssh.service", "enable"):
            yield "sshd.service", Supply(action.at, action.when)

    def _accounts(self) -> Iterator[tuple[str, Supply]]:
        machine = self._machine
        for account in _made_accounts(machine):
            yield account.name.raw, Supply(account.name, account.when)
        for membership in machine.memberships:
            if membership.makes_group:
                yield membership.group.raw, Supply(membership.group, membership.when)
        yield from ((name.raw, Supply(name, Moment(Stage.USERS, 0))) for name in _default_user_names(machine))
        for command in machine.running("usermod", "groupmod"):  # they also rename
            if command.flag("l", "login", "n", "new-name"):
                yield from ((word.raw.rpartition("=")[2], Supply(word, command.when)) for word in command.arguments)

    @cached_property
    def paths(self) -> MadePaths:
        renamed = {name.raw for name in _default_user_names(self._machine)}
        return MadePaths(self._machine, self._stock.default_users | renamed)

    def of(self, need: Need, lack: Lack) -> Iterator[Supply]:
        """Whatever is seen to make it, at any time."""
        if need.kind in ("directory", "file"):
            for path in self._machine.image.paths_to(f"{need.name}/"):
                yield from self.paths.makers(path.rstrip("/"))
        elif need.kind == "program" and (folder := program_folder(need)):
            files = (self._machine.file(f"{root}/{folder}/{need.name}") for root in ("", "/usr"))
            yield from (Supply(file.path, file.when) for file in files if file)
            yield from self.paths.makers(f"/usr/{folder}/{need.name}")
        else:
            yield from self.defined(need.kind).get(template_of(need.name), ())
            yield from self.defined(need.kind).get(need.name, ()) if "@" in need.name else ()
        installs = self._packages.by_name
        bringing = [installs[name] for name in lack.packages if name in installs]
        bringing += [install for install, contents in self._known_installs if _brings(contents, need)]
        yield from (Supply(install.package.name, install.package.when) for install in bringing)

    @cached_property
    def _known_installs(self) -> list[tuple[Install, Contents]]:
        installs = ((install, self._packages.contents(install)) for install in self._packages.first_installs)
        return [(install, contents) for install, contents in installs if contents]

    # What may be made unseen

    def may_come_unseen(self, need: Need, lack: Lack) -> bool:
        """Something whose work is not known may make it in time."""
        is_basic = need.name == "crontab" or (need.kind == "account" and need.name in tables.distros().default_users)
        for actor in self._actors:
            if is_basic and self._brings_no_basics(actor):
                continue
            if self._timeline.may_precede(actor.when, need.when) and _may_make(actor.powers, need):
                return True
        is_path = need.kind in ("directory", "file")
        # A distribution's own packages keep out of /opt, /srv and /home.
        may_be_packaged = need.name.startswith(("/etc/", "/var/", "/usr/")) if is_path else not lack.foreign
        return may_be_packaged and any(self._timeline.may_precede(when, need.when) for when in self._uncommon_installs)

    def _brings_no_basics(self, actor: Unseen) -> bool:
        """No tool needs cron or another distribution's default user for its own job. A removed one installs nothing."""
        command = actor.command
        if command is None:
            return False
        return command.program in self._stock.removed or (actor.powers is powers_of("anything") and is_tool(command))

    @cached_property
    def _unknown_installs(self) -> list[Install]:
        known = {install for install, _ in self._known_installs}
        return [install for install in self._packages.first_installs if install not in known]

    @cached_property
    def _uncommon_installs(self) -> list[Moment]:
        """When each agent first installs a package of the release whose contents are not known."""
        moments = (install.package.when for install in reversed(self._unknown_installs) if not install.is_snap)
        return list({when.agent: when for when in moments}.values())

    def _foreign_installs(self) -> Iterator[Unseen]:
        for install in self._unknown_installs:
            at, when = install.package.name, install.package.when
            if install.is_snap:
                yield Unseen(at, "", powers_of("snap"), when)
                yield Unseen(at, "", {"accounts": (f"{at.raw}*",), "units": (f"{at.raw}*",)}, when)
            # One that does not exist has a finding of its own, and stands for the one that was meant.
            elif not self._packages.is_from_the_release(install) or self._stock.lacks_package(install.name, None):
                yield Unseen(at, "", powers_of("package"), when)

    @cached_property
    def _actors(self) -> list[Unseen]:
        """Of those with the same powers that take their turns together, the first stands for all."""
        machine = self._machine
        followed = {unseen.command for unseen in machine.unseen}
        actors = [*machine.unseen, *_other_modules(machine), *_unknown_names(machine), *self._foreign_installs()]
        for command in filter(on_host, machine.commands):
            if command not in followed and (powers := self._powers(command)):
                actors.append(Unseen(command.at, "", powers, command.when, command))
        first: dict[object, Unseen] = {}
        for actor in sorted(actors, key=lambda actor: actor.when or Moment(Stage.IGNITION, 0)):
            turn = (actor.when.agent, actor.when.stage, actor.unit) if actor.when else None
            first.setdefault((turn, self._brings_no_basics(actor), *actor.powers.items()), actor)
        return list(first.values())

    def _powers(self, command: Command) -> Powers:
        """What a command may make beyond the effects that are followed."""
        program, software = command.program, systems.software()
        if program in PACKAGE_MANAGERS:
            is_followed = command.verb in software.harmless_verbs or command.when in self._install_moments
            return {} if is_followed else powers_of("package")
        if program in software.own_folders:
            return {"files": software.own_folders[program]}
        if program == "find" and any(word.raw in ("-exec", "-execdir") for word in command.arguments):
            return powers_of("archive")
        if program == "systemctl" and (command.verb == "edit" or any("/" in word.raw for word in command.operands)):
            return {"units": ("*",)}
        if program == "mount" and len(command.operands) < 2:
            return {"files": ("*",)}
        if command.file is not None or _installs_nothing(program):
            return {}
        is_service = command.context.directive == "ExecStart" and not self._is_oneshot(command.context.unit)
        return powers_of("application" if is_service else "anything")

    def _is_oneshot(self, name: str | None) -> bool:
        unit = self._machine.unit(name or "")
        return unit is not None and str(unit.value("Service", "Type")) == "oneshot"

    @cached_property
    def _install_moments(self) -> frozenset[Moment]:
        return frozenset(install.package.when for install in self._packages.installs)


def _made_accounts(machine: BootedMachine) -> list[User | Group]:
    return [*machine.users, *machine.groups]


def _default_user_names(machine: BootedMachine) -> Iterator[Text]:
    """What the cloud-config or the provider calls the default user."""
    paths = (("user",), ("user", "name"), ("system_info", "default_user", "name"))
    return filter(None, (machine.instance.admin_user, *(text_of(machine.config, *path) for path in paths)))


def _installs_nothing(program: str) -> bool:
    known, software = tables.programs(), systems.software()
    lists = (software.builtins, software.install_nothing, known.system_programs, known.wrappers, SHELLS)
    return has_effect(program) or any(program in names for names in lists)


def _brings(contents: Contents, need: Need) -> bool:
    if need.kind == "program" and (folder := program_folder(need)):
        return need.name in contents.names("sbin" if folder == "sbin" else "bin")
    return contents.has(need.kind, need.name) or (need.kind == "account" and contents.has("account", "*"))


def _other_modules(machine: BootedMachine) -> Iterator[Unseen]:
    """Many of cloud-init's modules install packages of their own accord."""
    for key, _ in entries_of(machine.config):
        if key.text.raw not in systems.software().plain_keys:
            yield Unseen(key.text, quoted(key.text), powers_of("package"), Moment(Stage.USERS, 0))
        elif programs := systems.software().key_programs.get(key.text.raw):
            yield Unseen(key.text, quoted(key.text), {"programs": programs}, Moment(Stage.USERS, 0))


def _unknown_names(machine: BootedMachine) -> Iterator[Unseen]:
    """Accounts and files that may be the ones that are needed."""
    for account in _made_accounts(machine):
        if account.name.known is None:
            yield Unseen(account.name, "", {"accounts": ("*",), "files": ("/home/*",)}, account.when)
    changes_path = any("PATH" in command.environment for command in machine.commands)
    for file in machine.files:
        if powers := _powers_of_file(file, changes_path=changes_path):
            yield Unseen(file.path, "", powers, file.when)


def _powers_of_file(file: File, *, changes_path: bool) -> Powers:
    if re.fullmatch(_ACCOUNT_FILES, file.location):
        return powers_of("accounts")
    if "/tmpfiles.d/" in file.location or "-generators/" in file.location:
        return {"files": ("*",)}
    folder, _, name = file.path.raw.rpartition("/")
    if not re.search(f"[*?{HOLE}]", name):
        return {}
    pattern = name.replace(HOLE, "*")
    may_be_on_path = changes_path or folder.endswith(("bin", HOLE)) or not folder
    may_be_a_unit = "systemd" in folder or folder.endswith(HOLE) or not folder
    units = (f"/etc/systemd/system/{pattern}",) if may_be_a_unit else ()
    return {"programs": (pattern,) if may_be_on_path else (), "files": units}


def _may_make(powers: Powers, need: Need) -> bool:
    def matches(change: str, names: Iterable[str]) -> bool:
        return any(fnmatchcase(name, pattern) for name in names for pattern in powers.get(change, ()))

    match need.kind:
        case "program":
            return matches("programs", [need.name])
        case "account":
            return matches("accounts", [need.name])
        case "unit":
            return matches("files", [f"/etc/systemd/system/{need.name}"]) or matches("units", [need.name])
    holds_a_target = any(pattern.startswith(f"{need.name}/") for pattern in powers.get("files", ()))
    return holds_a_target or matches("files", [need.name, f"{need.name}/x"])
