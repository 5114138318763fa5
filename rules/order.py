"""Things that are used before the boot has made them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import (
    HOLE,
    Command,
    Doubt,
    File,
    Finding,
    Machine,
    Severity,
    Stage,
    Text,
    Writer,
    get,
    location_of,
    rule,
)

_EARLY = {Stage.BOOTHOOK: "a boothook", Stage.BOOTCMD: "bootcmd"}
_NOT_IN_IMAGES = ("/opt/", "/usr/local/", "/root/", "/srv/", "/home/", "/tmp/", "/var/tmp/", "/run/")
# Programs keep their settings and data below these (the XDG base directories).
_WRITTEN_BY_PROGRAMS = (".config", ".local", ".cache")
_DEFER = "add `defer: true` to the file"


def _declared(machine: Machine) -> list[File]:
    """Google's own modules for Container-Optimized OS count on users before files, so its order is not the default."""
    usual = machine.by_cloud_init and machine.distro != "cos"
    return [file for file in machine.files if file.writer is Writer.WRITE_FILES] if usual else []


def _makers(machine: Machine, name: str, file: File) -> list[Text]:
    """What makes an account after a file is written; nothing if anything makes it before."""
    packages = machine.image.packages_with_account(name)
    made = [(each.when, each.name) for each in machine.users if each.name.raw == name]
    made += [(each.when, each.name) for each in machine.groups if each.name.raw == name]
    made += [(each.when, each.name) for each in machine.packages if each.name.raw in packages]
    stock = name in machine.image.accounts and name != "docker"
    return [at for _, at in made] if not stock and all(machine.is_before(file.when, when) for when, _ in made) else []


def _made_unseen(machine: Machine, name: str, file: File) -> Doubt | None:
    early = (each for each in machine.unseen if each.when and each.when < file.when)
    maker = next((each for each in early if each.may_change("accounts", name)), None)
    return Doubt(f"{maker.name} may make {name} first") if maker else None


def _is_chowned(machine: Machine, folder: str) -> bool:
    """A `chown` names the folder or one above it, or may."""
    for command in machine.running("chown"):
        for path in command.operands[1:]:
            known = re.split(f"[*{HOLE}]", path.raw)[0].replace("/var/home/", "/home/")
            exact = path.known is not None and "*" not in path.raw and known.startswith("/")
            if f"{folder}/".startswith(f"{known.rstrip('/.')}/" if exact else known) or not known.startswith("/"):
                return True
    return False


def _is_default_user(machine: Machine, name: str, file: File) -> bool:
    return file.when.stage < Stage.USERS and name in machine.image.default_users


@rule(Severity.ERROR)
def owner_not_yet_created(machine: Machine) -> Iterator[Finding]:
    """A file in `write_files` belongs to a user or group that is made later in the boot.

    cloud-init writes files before it makes users and installs packages. The `chown` fails, and the files that follow
    are not written. For an image's default user, which an image made from a booted machine has, it is a warning.

    Bad (user-data):
        #cloud-config
        users: [default, shop]
        write_files:
          - path: /etc/shop.conf
            owner: shop:shop

    Good (user-data):
        #cloud-config
        users: [default, shop]
        write_files:
          - path: /etc/shop.conf
            owner: shop:shop
            defer: true
    """
    owned: dict[str, list[tuple[Text, File]]] = {}
    for file in _declared(machine):
        names = [name for name in file.owner.split(":") if name.known] if file.owner else []
        late = [name for name in names if _makers(machine, name.raw, file) or _is_default_user(machine, name.raw, file)]
        if late:
            owned.setdefault(late[0].raw, []).append((late[0], file))
    for (name, file), *others in owned.values():
        message = f"{name} does not exist yet when {file.path} is written; write_files fails and skips the rest"
        hint = _DEFER if file.when.stage is Stage.WRITE_FILES else "chown it in runcmd, after the account is made"
        related = [(at, "made later, here") for at in _makers(machine, name.raw, file)[:1]]
        related += [(at, f"{other.path} too") for at, other in others]
        doubt = _made_unseen(machine, name.raw, file)
        if doubt is None and _is_default_user(machine, name.raw, file):
            doubt = Doubt(f"an image that was made from a booted machine has {name} already", Severity.WARNING)
        yield Finding(name, message, hint, related=related, doubt=doubt)


@rule(Severity.WARNING)
def home_written_before_user(machine: Machine) -> Iterator[Finding]:
    """A file is written into a home directory before its user is made, which leaves the directory to root.

    `useradd` takes over no directory that is there already, so the user cannot write to their own home.

    Bad (user-data):
        #cloud-config
        users: [default, shop]
        write_files:
          - path: /home/shop/.profile
            content: umask 027

    Good (user-data):
        #cloud-config
        users: [default, shop]
        write_files:
          - path: /home/shop/.profile
            content: umask 027
            owner: shop:shop
            defer: true
    """
    seen = set()
    for file in _declared(machine):
        home = re.match(r"/home/([\w.-]+)/", file.location)
        if (
            not home
            or home[1] in seen
            or file.when.stage > Stage.USERS
            or not str(file.owner or "root").startswith("root")
        ):
            continue
        seen.add(home[1])
        makers = _makers(machine, home[1], file)
        folder = f"/home/{home[1]}"
        if (makers or _is_default_user(machine, home[1], file)) and not _is_chowned(machine, folder):
            message = f"this makes {folder} before {home[1]} exists, so it belongs to root and they cannot write to it"
            related = [(at, "made later, here") for at in makers[:1]]
            doubt = _made_unseen(machine, home[1], file) or machine.doubt(
                "modes", folder, "chown it", only_commands=True
            )
            yield Finding(file.path, message, f"{_DEFER}, and an owner", related=related, doubt=doubt)


@rule(Severity.WARNING)
def parent_owned_by_root(machine: Machine) -> Iterator[Finding]:
    """Ignition makes a directory in a user's home for root, because only what lies below it is declared.

    An entry's `user` does not apply to the directories above it. Programs keep their own files in ~/.config, ~/.local
    and ~/.cache, and fail where they cannot; for any other directory this is info.

    Bad (node.bu):
        variant: fcos
        version: 1.5.0
        storage:
          files:
            - path: /home/core/.config/shop.ini
              user: {name: core}

    Good (node.bu):
        variant: fcos
        version: 1.5.0
        storage:
          directories:
            - path: /home/core/.config
              user: {name: core}
          files:
            - path: /home/core/.config/shop.ini
              user: {name: core}
    """
    declared = [file for file in machine.files if file.writer is Writer.IGNITION]
    # /home is a link to /var/home on Fedora CoreOS. Ignition makes ~/.ssh itself for a user with keys.
    settled = {file.location.removeprefix("/var") for file in declared}
    settled |= {f"/home/{key.user}/.ssh" for key in machine.keys if key.user}
    users = {"core", *(user.name.raw for user in machine.users)}
    for file in declared:
        inside = re.fullmatch(r"(?:/var)?/home/([^/]+)/(.+)/[^/]+", file.location)
        if not inside or inside[1] not in users:
            continue
        user, names = inside[1], inside[2].split("/")
        parents = ["/".join([f"/home/{user}", *names[:depth]]) for depth in range(1, len(names) + 1)]
        missing = [folder for folder in parents if folder not in settled]
        settled.update(missing)
        shared = names[0] in _WRITTEN_BY_PROGRAMS
        if missing and (shared or get(file.node, "user")) and not _is_chowned(machine, missing[0]):
            yield Finding(
                file.path,
                f"Ignition makes {missing[0]} for root, so {user} cannot write to it",
                f"declare {', '.join(missing)} under `directories`, with the user",
                None if shared else Severity.INFO,
                doubt=machine.doubt("modes", missing[0], "give it to the user"),
            )


@rule(Severity.ERROR)
def used_before_written(machine: Machine) -> Iterator[Finding]:
    """A command runs or reads a file that is written later in the boot.

    `bootcmd` runs before `write_files`, so on the first boot its files are not there.

    Bad (user-data):
        #cloud-config
        write_files:
          - path: /opt/prepare.sh
            content: mkdir -p /srv/shop
        bootcmd:
          - sh /opt/prepare.sh

    Good (user-data):
        #cloud-config
        write_files:
          - path: /opt/prepare.sh
            content: mkdir -p /srv/shop
        runcmd:
          - sh /opt/prepare.sh
    """
    first = {file.location: file for file in reversed(machine.files)}
    for each in machine.references:
        file, command = first.get(each.location), each.command
        if not file or command.when.stage >= Stage.UNITS or not command.certain:
            continue
        ours = each.location.startswith(_NOT_IN_IMAGES) or (each.runs and each.location.endswith(".sh"))
        early = _EARLY.get(command.when.stage) if file.when.stage is not command.when.stage else None
        if (
            ours
            and file.content
            and not file.append
            and (early or each.runs)
            and machine.is_before(command.when, file.when)
        ):
            message = f"{early or 'this'} runs before {each.location} is written, so on the first boot it is not there"
            hint = "move the command to runcmd" if early else "write the file first"
            doubt = machine.doubt("files", each.location, "write it first", before=command)
            yield Finding(each.at, message, hint, related=[(file.path, "written later, here")], doubt=doubt)


@rule(Severity.WARNING)
def file_hidden_by_mount(machine: Machine) -> Iterator[Finding]:
    """A file is written below a directory that a file system is then mounted on, which hides it.

    Bad (user-data):
        #cloud-config
        mounts:
          - [/dev/vdb, /data]
        write_files:
          - path: /data/shop.ini

    Good (user-data):
        #cloud-config
        mounts:
          - [/dev/vdb, /data]
        write_files:
          - path: /data/shop.ini
            defer: true
    """
    mounts = {location_of(mount.where): mount for mount in reversed(machine.mounts)}
    copies = [str(word) for each in machine.running("cp", "mv", "rsync", "tar", "umount") for word in each.arguments]
    for file in machine.last_writes if mounts else ():
        if file.directory or file.removed or file.writer is Writer.IGNITION or (file.append and not file.node):
            continue
        for folder in (file.location[: slash.start()] for slash in re.finditer("(?<=.)/", file.location)):
            mount = mounts.get(folder)
            if (
                mount
                and machine.is_before(file.when, mount.when)
                and not any(word.startswith(folder) for word in copies)
            ):
                message = f"{file.path} is written before {mount.device} is mounted on {folder}, which hides it"
                hint = (
                    _DEFER if file.when.stage < mount.when.stage is Stage.MOUNTS else "mount first, then write the file"
                )
                yield Finding(file.path, message, hint, related=[(mount.where, "mounted later, here")])


def _program(command: Command) -> str:
    """The one that a command runs, or has systemd run."""
    started = command.program == "systemctl" and command.verb in ("start", "restart", "enable") and command.operands[1:]
    return command.operands[1].raw.removesuffix(".service") if started else command.program.removesuffix("-run")


@rule(Severity.WARNING)
def command_before_package(machine: Machine) -> Iterator[Finding]:
    """A program is run before the package that brings it is installed.

    Only programs that cloud images lack are reported, such as docker, nginx, kubeadm and npm. cloud-init runs script
    parts in the order of their file names, with `runcmd` among them, so a part without a name comes before it.

    Bad (user-data):
        #cloud-config
        packages: [docker.io]
        bootcmd:
          - docker pull nginx:1.27

    Good (user-data):
        #cloud-config
        packages: [docker.io]
        runcmd:
          - docker pull nginx:1.27
    """
    first = {package.name.raw: package for package in reversed(machine.packages)}
    for command in machine.commands if first else ():
        if command.when.stage < Stage.UNITS and command.certain and not (command.file or command.context.container):
            package = min(
                (first[name] for name in machine.image.packages_with_program(_program(command)) if name in first),
                key=lambda each: each.when,
                default=None,
            )
            if package and machine.is_before(command.when, package.when):
                message = f"this runs before the package {package.name} is installed"
                hint = "move it to runcmd" if command.when.stage in _EARLY else "install the package first"
                related = [(package.name, "installed later, here")]
                yield Finding(command.at, message, hint, related=related, doubt=_installed_unseen(machine, command))


def _installed_unseen(machine: Machine, command: Command) -> Doubt | None:
    other = next((each for each in machine.packages if machine.image.may_bring_programs(each.name.raw)), None)
    if other and not machine.is_before(command.when, other.when):
        return Doubt(f"the package {other.name} may bring it")
    return machine.doubt("programs", _program(command), "install it first", before=command)
