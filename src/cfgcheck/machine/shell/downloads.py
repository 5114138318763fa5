"""Commands that bring files whose content is not known: downloads, archives, clones and copies from a bucket."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable

from cfgcheck.machine.command import Command, absolute
from cfgcheck.machine.facts import File, Mode, Writer, location_of
from cfgcheck.machine.shell.file_effects import operand_paths, path_below, tree_pattern
from cfgcheck.machine.shell.output import write_file
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unseen import files_below, powers_of
from cfgcheck.text.mapped import Text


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
            target = path_below(folder, "") + target
    if target is not None and target.raw != "-":
        write_file(boot, target, None, command.context, url=url)


def _unpack(boot: Boot, command: Command) -> None:
    """An archive may hold anything, though only where it is unpacked."""
    folder = command.value("C", "directory", "d")
    if folder is None or folder.known is None or posixpath.normpath(folder.raw) in ("/", "/etc", "/usr", "/usr/local"):
        if where := folder or command.context.cwd:
            boot.lose_track(command, files_below([where]), targets=[tree_pattern(where)])
        else:
            boot.lose_track(command, powers_of("archive"))
    else:
        boot.disk.write(File(path_below(folder, "*"), None, Mode(None, folder), command.when, Writer.COMMAND))


def _git(boot: Boot, command: Command) -> None:
    folder = command.value("C") or command.context.cwd or command.at.unknown()
    targets = []
    if command.verb == "clone" and len(command.operands) > 2:
        folder = absolute(command.operands[-1], command.context)
        targets = [tree_pattern(folder)]
    if command.verb not in ("config", "rev-parse", "status", "log", "describe", "ls-remote", ""):
        boot.lose_track(command, files_below([folder]), targets=targets)


def _destinations(source: Text, target: Text) -> list[str]:
    """A copy becomes its target, or else lies inside it under its own name."""
    inside = posixpath.join(location_of(target), re.split("[/:]", str(source))[-1])
    return [inside] if target.raw.endswith("/") else [location_of(target), inside]


def _rsync(boot: Boot, command: Command) -> None:
    paths = operand_paths(command)
    copies = [copy for source in paths[:-1] for copy in _destinations(source, paths[-1])]
    trees = [posixpath.join(copy, "*") for copy in copies if copy != location_of(paths[-1])]
    boot.lose_track(command, files_below(paths[-1:]), targets=[*copies, *trees])


def _cloud_client(boot: Boot, command: Command) -> None:
    """aws, az and gsutil change nothing on the machine but the files that they download, and their own settings."""
    words = [word.raw for word in command.operands]
    paths = [absolute(target, command.context) for target in _download_targets(command, words)]
    if not paths:
        return
    if command.flag("recursive", "r", "R") or not {"sync", "rsync", "download-batch"}.isdisjoint(words):
        filled = [tree_pattern(path) for path in paths]
    else:
        source = next((word for word in command.operands if "://" in word.raw), command.at.unknown())
        filled = [copy for path in paths for copy in _destinations(source, path)]
    boot.lose_track(command, files_below(paths), targets=filled)


def _download_targets(command: Command, words: list[str]) -> list[Text]:
    if not {"cp", "mv", "sync", "rsync"}.isdisjoint(words[:2]):
        return [word for word in command.operands[-1:] if "://" not in word.raw and word.raw != "-"]
    if not {"get-object", "download", "download-batch"}.isdisjoint(words):
        named = filter(None, (*command.operands, command.value("file", "f", "destination", "d")))
        return [word for word in named if word.raw.startswith(("/", "./"))] or [command.at.unknown()]
    return []


DOWNLOAD_EFFECTS: dict[str, Callable[[Boot, Command], None]] = {
    **dict.fromkeys(["curl", "wget"], _download),
    **dict.fromkeys(["tar", "unzip"], _unpack),
    **dict.fromkeys(["aws", "az", "gsutil"], _cloud_client),
    "git": _git,
    "rsync": _rsync,
}
