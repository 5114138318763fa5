"""What cp, chmod, sed and the like do to the machine's files."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from cfgcheck.machine.command import Command, absolute
from cfgcheck.machine.disk import changed_mode, octal_mode
from cfgcheck.machine.facts import File, Mode, Writer, location_of
from cfgcheck.machine.shell.output import default_mode, write_file
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unit import UnitAction, unit_name
from cfgcheck.machine.unseen import files_below
from cfgcheck.text.mapped import Text, substitute

_USUALLY_A_FOLDER = r"/\.?$|/s?bin$|/systemd/system$|\.d$|^/(?:etc|opt|tmp|root)$"


def operand_paths(command: Command) -> list[Text]:
    return [absolute(word, command.context) for word in command.operands if word]


def tree_pattern(folder: Text) -> str:
    """The pattern for all that lies below a folder."""
    return posixpath.join(location_of(folder), "*")


def path_below(folder: Text, name: str) -> Text:
    return folder + folder[len(folder) :].becomes(f"/{name}")


def _tee(boot: Boot, command: Command) -> None:
    for path in command.operands:
        write_file(boot, path, command.stdin, command.context, append=bool(command.flag("a", "append")))


def _touch(boot: Boot, command: Command) -> None:
    for path in operand_paths(command):
        if not boot.disk.holds(location_of(path)):
            write_file(boot, path, path[:0], command.context, append=True)


def _mkdir(boot: Boot, command: Command) -> None:
    stated = command.value("m", "mode")
    for path in operand_paths(command):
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
    sources, folder = operand_paths(command), command.value("t", "target-directory")
    if len(sources) < (1 if folder else 2):
        return
    target = absolute(folder, command.context) if folder else sources.pop()
    into_folder = bool(folder) or len(sources) > 1 or _is_folder(boot, target)
    for source in sources:
        _copy_source(boot, command, source, target, into_folder=into_folder)


def _is_folder(boot: Boot, path: Text) -> bool:
    existing = boot.disk.get(location_of(path))
    return (existing is not None and existing.directory) or re.search(_USUALLY_A_FOLDER, path.raw) is not None


def _copy_source(boot: Boot, command: Command, source: Text, target: Text, *, into_folder: bool) -> None:
    def destination(original: Text) -> Text:
        if not into_folder:
            return target
        name = original.split("/")[-1]
        return path_below(target, name.raw) if name.known else path_below(target, "") + name

    is_named = source.known or boot.disk.holds(location_of(source))
    originals = list(boot.disk.matching(source)) if is_named else []
    for original in originals:
        _copied(boot, command, original, destination(original.path))
    if originals:
        return
    _copied(boot, command, None, destination(source))
    if command.flag("r", "R", "a", "recursive") or "*" in source.raw:
        # With a hole in its name, the copy may be anything in the target.
        filled = destination(source) if source.split("/")[-1].known else target
        boot.lose_track(command, files_below([target]), targets=[tree_pattern(filled)])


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
    for path in operand_paths(command):
        for file in boot.disk.matching(path, recursive=bool(command.flag("r", "R", "recursive"))):
            if path.known or file.location == location_of(path):
                boot.disk.remove(file.location)


def _link(boot: Boot, command: Command) -> None:
    if len(paths := operand_paths(command)) != 2:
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


FILE_EFFECTS: dict[str, Callable[[Boot, Command], None]] = {
    "tee": _tee,
    "touch": _touch,
    "mkdir": _mkdir,
    "ln": _link,
    "chmod": _chmod,
    "find": _find,
    "sed": _sed,
    **dict.fromkeys(["cp", "mv", "install"], _copy),
    **dict.fromkeys(["rm", "shred"], _remove),
}
