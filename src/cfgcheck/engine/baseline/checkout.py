"""Writing an earlier commit's files into a scratch directory, from git's objects: a checkout would run filters."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path

from cfgcheck.engine.baseline.commit import BaseCommit
from cfgcheck.wrappers.registry import FORMATS, is_foreign

_MOST_HOPS = 40
_READER_ENDINGS = tuple(ending for format in FORMATS.values() if format.reads_other_files for ending in format.endings)


def write_commit(commit: BaseCommit, copy: Path, used: list[Path]) -> set[str]:
    """Gives the names that the commit has. `used` are the paths in it that today's run read. Raises OSError.

    Source code and prose are left out, unless they were used or a wrapper that reads files names them.
    """
    (copy / ".git").mkdir(parents=True)
    tree = commit.tree()
    targets = {name: os.fsdecode(target) for name, target in commit.contents(tree.links)}
    files = tree.files | _behind_links(tree.files, targets, used)
    foreign = {name for name in files if is_foreign(posixpath.basename(name))} - {path.as_posix() for path in used}
    words: set[str] = set()
    for name, data in commit.contents({name: blob for name, blob in files.items() if name not in foreign}):
        write_file(copy / name, data)
        if name.endswith(_READER_ENDINGS) and b"file" in data:
            words.update(os.fsdecode(data).replace('"', " ").replace("/", " ").split())
    named = {name: files[name] for name in foreign if words.intersection(name.split("/")[-2:])}
    for name, data in commit.contents(named):
        write_file(copy / name, data)
    return {*files, *tree.links}


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _behind_links(files: Mapping[str, str], links: Mapping[str, str], used: list[Path]) -> dict[str, str]:
    """Each link becomes a copy, since Windows makes none. A folder does only if a `used` path leads through it."""
    copies = {name: files[real] for name in links if (real := _followed(name, links)) in files}
    every = {**files, **copies}
    for folder in {folder.as_posix() for path in used for folder in (path, *path.parents)}:
        parent, name = posixpath.split(folder)
        if posixpath.join(_followed(parent, links), name) in links:
            inside = posixpath.join(_followed(folder, links), "")
            for real, blob in every.items():
                if real.startswith(inside):
                    copies[f"{folder}/{real.removeprefix(inside)}"] = blob
    return copies


def _followed(name: str, links: Mapping[str, str]) -> str:
    """Where a path in the repository leads: "" for its top, and ".." for out of it or round in a circle."""
    done: list[str] = []
    pending, hops = name.split("/")[::-1], 0
    while pending:
        part = pending.pop()
        if (target := links.get("/".join([*done, part]))) is not None:
            hops += 1
            if hops > _MOST_HOPS or target.startswith("/"):
                return ".."
            pending += target.split("/")[::-1]
        elif part == "..":
            if not done:
                return ".."
            done.pop()
        elif part not in ("", "."):
            done.append(part)
    return "/".join(done)
