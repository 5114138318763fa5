"""The files that Butane makes of the local directories under `storage.trees`."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from cfgcheck.core.files import PathKind
from cfgcheck.machine.boot.local_files import LocalFiles, TreeEntry
from cfgcheck.machine.disk import declared_mode
from cfgcheck.machine.facts import File, Mode, Stage, Writer
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unseen import Unseen, files_below
from cfgcheck.syntax.nodes import Node, get, text_of
from cfgcheck.text.mapped import LimitExceeded, Text


def tree_files(boot: Boot, tree: Node, local: LocalFiles) -> Iterator[File]:
    name = text_of(tree, "local")
    if name is None:
        return
    target = text_of(tree, "path") or name.becomes("/")
    top = local.find(name, PathKind.DIRECTORY)
    try:
        for entry in local.tree(top, name) if top else ():
            if file := _file(boot, tree, entry, posixpath.join(target.raw, entry.below), name, local):
                yield file
    except LimitExceeded as error:
        boot.unchecked(name, error.message)
        top = None
    if top is None:
        # A link in it may enable a unit.
        powers = {**files_below([target]), "units": ("*",)}
        boot.unseen.append(Unseen(tree.written, "a tree of local files", powers))


def _file(boot: Boot, tree: Node, entry: TreeEntry, location: str, name: Text, local: LocalFiles) -> File | None:
    path, when = name.becomes(location), boot.now(Stage.IGNITION)
    owner = text_of(tree, "user", "name")
    if entry.kind is PathKind.DIRECTORY:
        if not any(get(tree, key) for key in ("dir_mode", "user", "group")):  # Ignition then makes it as a parent
            return None
        return File(path, None, _mode(tree, "dir_mode", path, 0o755), when, Writer.IGNITION, owner, directory=True)
    if entry.kind is not PathKind.FILE:
        return File(path, None, Mode(None, path, stated=False), when, Writer.IGNITION, owner)
    files = boot.reading.files
    content = local.read(entry.source, name, location)
    if content and (first_line := content.strip().partition("\n")[0]):  # it stands for the file, as for a unit alone
        path = first_line.becomes(f"{location}\n")[:-1]  # a part of a computed text, so that no fix rewrites the line
    mode = _mode(tree, "file_mode", path, 0o755 if files.is_executable(entry.source) else 0o644)
    return File(path, content, mode, when, Writer.IGNITION, owner)


def _mode(tree: Node, key: str, path: Text, default: int) -> Mode:
    return declared_mode(get(tree, key), path) if get(tree, key) else Mode(default, path, stated=False)
