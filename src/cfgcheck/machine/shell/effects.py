"""What well-known commands do to the machine: its files, users, packages, mounts and units."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from typing import get_args

from cfgcheck.documents.systemd.names import UNIT_TYPES
from cfgcheck.machine.command import Command, absolute
from cfgcheck.machine.disk import changed_mode, octal_mode
from cfgcheck.machine.facts import File, Group, Mode, Mount, Package, User, Writer, location_of
from cfgcheck.machine.shell.output import default_mode, write_file
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unit import UnitAction, UnitVerb
from cfgcheck.machine.unseen import files_below, powers_of
from cfgcheck.text.mapped import Text, substitute

PACKAGE_MANAGERS = frozenset("apt-get apt aptitude yum dnf tdnf zypper apk snap amazon-linux-extras".split())
_UNIT_VERBS: dict[str, UnitVerb] = {
    **{verb: verb for verb in get_args(UnitVerb)},
    **dict.fromkeys(["restart", "reload-or-restart"], "start"),
    **dict.fromkeys(["reenable", "preset", "add-wants"], "enable"),
}
_WITH_NOW: dict[UnitVerb, UnitVerb] = {"enable": "start", "disable": "stop", "mask": "stop"}


def take_effect(boot: Boot, command: Command) -> None:
    if effect := _EFFECTS.get(command.program):
        effect(boot, command)


def has_effect(program: str) -> bool:
    """We know what the program does, wherever it is installed."""
    return program in _EFFECTS


def unit_name(word: Text) -> str:
    name = str(word).rpartition("/")[2]
    return name if name.rpartition(".")[2] in UNIT_TYPES else f"{name}.service"


def _paths(command: Command) -> list[Text]:
    return [absolute(word, command.context) for word in command.operands if word]


def _tree(folder: Text) -> str:
    return posixpath.join(location_of(folder), "*")


def _destinations(source: Text, target: Text) -> list[str]:
    """A copy becomes its target, or else lies inside it under its own name."""
    inside = posixpath.join(location_of(target), re.split("[/:]", str(source))[-1])
    return [inside] if target.raw.endswith("/") else [location_of(target), inside]


def _tee(boot: Boot, command: Command) -> None:
    for path in command.operands:
        write_file(boot, path, command.stdin, command.context, append=bool(command.flag("a", "append")))


def _touch(boot: Boot, command: Command) -> None:
    for path in _paths(command):
        if not boot.disk.holds(location_of(path)):
            write_file(boot, path, path[:0], command.context, append=True)


def _mkdir(boot: Boot, command: Command) -> None:
    stated = command.value("m", "mode")
    for path in _paths(command):
        mode = octal_mode(stated) if stated else default_mode(path, command.context, 0o777)
        if stated or not boot.disk.holds(location_of(path)):
            conditional = command.context.conditional
            boot.disk.write(
                File(path, None, mode, command.when, Writer.COMMAND, directory=True, conditional=conditional)
            )


def _copy(boot: Boot, command: Command) -> None:
    """cp, mv and install."""
    if command.program == "install" and command.flag("d", "directory"):
        _mkdir(boot, command)
        return
    sources, folder = _paths(command), command.value("t", "target-directory")
    if len(sources) < (1 if folder else 2):
        return
    target = absolute(folder, command.context) if folder else sources.pop()
    existing = boot.disk.get(location_of(target))
    usual = re.search(r"/\.?$|/s?bin$|/systemd/system$|\.d$|^/(?:etc|opt|tmp|root)$", target.raw)
    into = folder or len(sources) > 1 or (existing and existing.directory) or usual
    for source in sources:
        originals: list[File | None] = (
            [*boot.disk.matching(source)] if source.known or boot.disk.holds(location_of(source)) else []
        )
        for original in originals or [None]:
            name = (original.path if original else source).split("/")[-1]
            path = target + target[len(target) :].becomes(f"/{name.raw}") if into and name.known else target
            _copied(
                boot,
                command,
                original,
                path + target[len(target) :].becomes("/") + name if into and not name.known else path,
            )
        if not originals and (command.flag("r", "R", "a", "recursive") or "*" in source.raw):
            boot.lose_track(command, files_below([target]), targets=[_tree(path)])


def _copied(boot: Boot, command: Command, original: File | None, path: Text) -> None:
    stated = command.value("m", "mode") if command.program == "install" else None
    mode = original.mode if original else Mode(None, path, stated=False)
    if command.program == "install":
        mode = changed_mode(Mode(0, path), stated) if stated else Mode(0o755, path)
    fresh = File(path, None, mode, command.when, Writer.COMMAND, conditional=command.context.conditional)
    if original:
        fresh = replace(
            fresh, content=original.content, url=original.url, edited=original.edited, directory=original.directory
        )
        if command.program == "mv" and boot.disk.holds(original.location):
            boot.disk.remove(original.location)
    boot.disk.write(fresh)


def _remove(boot: Boot, command: Command) -> None:
    for path in _paths(command):
        for file in boot.disk.matching(path, recursive=bool(command.flag("r", "R", "recursive"))):
            if path.known or file.location == location_of(path):
                boot.disk.remove(file.location)


def _link(boot: Boot, command: Command) -> None:
    if len(paths := _paths(command)) != 2:
        return
    source, link = paths
    if re.search(r"\.(?:wants|requires)(?:/|$)", link.raw):
        boot.unit_actions.append(UnitAction("enable", unit_name(source), source, command.when))
    elif source.raw == "/dev/null" and "/systemd/" in link.raw:
        boot.unit_actions.append(UnitAction("mask", unit_name(link), link, command.when, command.context.conditional))
    else:
        boot.disk.write(File(link, None, Mode(None, link), command.when, Writer.COMMAND, conditional=True))


def _chmod(boot: Boot, command: Command) -> None:
    words = [word for word in command.arguments if not re.fullmatch(r"-[Rvfc]+|--.*", word.raw)]
    recursive = any(re.fullmatch(r"-[vfc]*R.*|--recursive", word.raw) for word in command.arguments)
    for path in (absolute(word, command.context) for word in words[1:]):
        for file in boot.disk.matching(path, recursive=recursive):
            certain = path.known is not None or file.location == location_of(path)
            boot.disk.change(file.location, mode=changed_mode(file.mode, words[0]) if certain else Mode(None, words[0]))
        if not boot.disk.holds(location_of(path)) and not re.search("[*?]", path.raw):
            # It exists, or the command fails; its mode may shield what lies below it.
            mode = changed_mode(Mode(None, path), words[0])
            boot.disk.write(File(path, None, mode, command.when, Writer.COMMAND, append=True, conditional=True))


def _find(boot: Boot, command: Command) -> None:
    if command.arguments and any(word.raw == "chmod" for word in command.arguments):
        for file in boot.disk.matching(absolute(command.arguments[0], command.context), recursive=True):
            boot.disk.change(file.location, mode=Mode(None, command.at))


def _sed(boot: Boot, command: Command) -> None:
    """A plain word that is replaced becomes a hole; after any other edit the content is only how the file began."""
    if not any(re.match(r"-[a-zA-Z]*i|--in-place", word.raw) for word in command.arguments):
        return
    edits = [
        re.match(r"s(\W)((?:(?!\1)[\w<>@%{}:~#=. -])++)\1", word.raw)
        for word in command.arguments
        if re.match(r"s\W|[/\d]", word.raw)
    ]
    for word in command.arguments:
        if file := boot.disk.get(location_of(absolute(word, command.context))):
            content = file.content
            for edit in filter(None, edits):
                content = content and _without(content, edit[2])
            boot.disk.change(file.location, content=content, edited=True)


def _without(content: Text, placeholder: str) -> Text:
    return substitute(content, re.escape(placeholder), lambda match: content.group(match).unknown())


def download_url(command: Command) -> Text | None:
    urls = [word for word in command.operands if "://" in word.raw]
    return command.value("url") or next(iter(urls or command.operands), None)


def _download(boot: Boot, command: Command) -> None:
    if (url := download_url(command)) is None:
        return
    target = command.value("output")
    if target is None and (command.program == "wget" or command.flag("remote-name")):
        target = url.split("/")[-1].partition("?")[0]
        if folder := command.value("directory-prefix", "output-dir"):
            target = folder + folder[len(folder) :].becomes("/") + target
    if target is not None and target.raw != "-":
        write_file(boot, target, None, command.context, url=url)


def _add_user(boot: Boot, command: Command) -> None:
    if command.operands:
        listed = command.value("G", "groups")
        user = User(
            command.operands[-1 if command.program == "useradd" else 0],
            command.when,
            tuple(listed.split(",")) if listed else (),
        )
        boot.users.append(replace(user, password_hash=command.value("p", "password")))


def _add_group(boot: Boot, command: Command) -> None:
    boot.groups += [Group(name, command.when) for name in command.operands[-1:]]


def _install(boot: Boot, command: Command) -> None:
    if command.verb in ("install", "add", "in", "localinstall", "groupinstall", "reinstall"):
        for word in command.operands[1:]:
            name, version = word.partition("=")
            boot.packages.append(Package(name, command.program, command.when, version))


def _mount(boot: Boot, command: Command) -> None:
    options = {flag.name for flag in command.flags} | set(str(command.value("o", "options")).split(","))
    moved = not options.isdisjoint(["bind", "rbind", "remount", "move", "B", "R", "M"])
    if len(command.operands) == 2 and not moved and not command.context.conditional:
        boot.mounts.append(Mount(command.operands[0], _paths(command)[1], command.when))


def _systemctl(boot: Boot, command: Command) -> None:
    operands = command.operands if command.program == "systemctl" else command.operands[1::-1]
    verb = _UNIT_VERBS.get(operands[0].raw) if operands else None
    if verb is None or command.flag("user", "global"):
        return
    for word in operands[1:]:
        for done in [verb, *([_WITH_NOW[verb]] if command.flag("now") and verb in _WITH_NOW else [])]:
            boot.unit_actions.append(
                UnitAction(done, unit_name(word), word, command.when, command.context.conditional, command)
            )


def _unpack(boot: Boot, command: Command) -> None:
    """An archive may hold anything, though only where it is unpacked."""
    folder = command.value("C", "directory", "d")
    if folder is None or folder.known is None or posixpath.normpath(folder.raw) in ("/", "/etc", "/usr", "/usr/local"):
        where = folder or command.context.cwd
        boot.lose_track(
            command, files_below([where]) if where else powers_of("archive"), targets=[_tree(where)] if where else []
        )
    else:
        boot.disk.write(
            File(folder + folder[len(folder) :].becomes("/*"), None, Mode(None, folder), command.when, Writer.COMMAND)
        )


def _install_file(boot: Boot, command: Command) -> None:
    """dpkg and rpm, which scripts also ask questions of."""
    if any(
        re.fullmatch(r"-[a-hj-pr-z]*[iU][a-z]*|--(?:install|upgrade|unpack)", word.raw) for word in command.arguments
    ):
        boot.lose_track(command)


def _git(boot: Boot, command: Command) -> None:
    folder = command.value("C") or command.context.cwd or command.at.unknown()
    targets = []
    if command.verb == "clone" and len(command.operands) > 2:
        folder = absolute(command.operands[-1], command.context)
        targets = [_tree(folder)]
    if command.verb not in ("config", "rev-parse", "status", "log", "describe", "ls-remote", ""):
        boot.lose_track(command, files_below([folder]), targets=targets)


def _rsync(boot: Boot, command: Command) -> None:
    paths = _paths(command)
    copies = [each for source in paths[:-1] for each in _destinations(source, paths[-1])]
    trees = [posixpath.join(each, "*") for each in copies if each != location_of(paths[-1])]
    boot.lose_track(command, files_below(paths[-1:]), targets=[*copies, *trees])


def _cloud_client(boot: Boot, command: Command) -> None:
    """aws, az and gsutil change nothing on the machine but the files that they download, and their own settings."""
    words = [word.raw for word in command.operands]
    if not {"cp", "mv", "sync", "rsync"}.isdisjoint(words[:2]):
        targets = [word for word in command.operands[-1:] if "://" not in word.raw and word.raw != "-"]
    elif not {"get-object", "download", "download-batch"}.isdisjoint(words):
        named = [*command.operands, *filter(None, [command.value("file", "f", "destination", "d")])]
        targets = [word for word in named if word.raw.startswith(("/", "./"))] or [command.at.unknown()]
    else:
        targets = []
    paths = [absolute(target, command.context) for target in targets]
    source = next((word for word in command.operands if "://" in word.raw), command.at.unknown())
    if command.flag("recursive", "r", "R") or not {"sync", "rsync", "download-batch"}.isdisjoint(words):
        filled = [_tree(path) for path in paths]
    else:
        filled = [each for path in paths for each in _destinations(source, path)]
    if paths:
        boot.lose_track(command, files_below(paths), targets=filled)


_EFFECTS: dict[str, Callable[[Boot, Command], None]] = {
    "tee": _tee,
    "touch": _touch,
    "mkdir": _mkdir,
    "ln": _link,
    "chmod": _chmod,
    "find": _find,
    "sed": _sed,
    "mount": _mount,
    **dict.fromkeys(["cp", "mv", "install"], _copy),
    **dict.fromkeys(["rm", "shred"], _remove),
    **dict.fromkeys(["curl", "wget"], _download),
    **dict.fromkeys(["useradd", "adduser"], _add_user),
    **dict.fromkeys(["groupadd", "addgroup"], _add_group),
    **dict.fromkeys(PACKAGE_MANAGERS, _install),
    **dict.fromkeys(["systemctl", "service"], _systemctl),
    **dict.fromkeys(["tar", "unzip"], _unpack),
    **dict.fromkeys(["dpkg", "rpm"], _install_file),
    **dict.fromkeys(["aws", "az", "gsutil"], _cloud_client),
    "git": _git,
    "rsync": _rsync,
}
