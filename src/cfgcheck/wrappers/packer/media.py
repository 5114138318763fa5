"""The files that a source hands to its machine: over HTTP, on a CD or on a floppy."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.packer import paths
from cfgcheck.wrappers.packer.builds import text_at, texts_at
from cfgcheck.wrappers.packer.go_templates import filled

_MOST_FILES = 500
_STEPS_FOR_A_FILE = 10
_DEPTH = 3
"""Of the folders that are listed. `openstack/latest/user_data` lies this deep."""
_DISC_BLOCKS = ("additional_iso_files", "boot_iso")

Made = Mapping[str, Text]
"""The files that the template writes itself."""


class Entry(NamedTuple):
    named_by: Text
    content: Text | Path
    """As the template gives it, or the file that has it."""


@dataclass
class Medium:
    noun: str
    at: Text
    """Where the template gives it its files."""
    entries: dict[str, Entry] = field(default_factory=dict)
    """By their path from its top, which begins with a slash."""
    complete: bool = True
    """It holds no other files that a boot could look for."""
    folder: Path | None = None
    """That of `http_directory`, whose files are not among `entries`."""
    label: Text | None = None

    def get(self, evaluation: Evaluation, path: str) -> Entry | None:
        path = posixpath.normpath(f"/{path.lstrip('/')}")
        if self.folder is None or path in self.entries:
            return self.entries.get(path)
        file = self.folder / path[1:]
        is_there = paths.exists(evaluation.reading, file) or not evaluation.reading.allows(file)
        return Entry(self.at, file) if is_there else None

    def listed(self, evaluation: Evaluation) -> dict[str, Entry]:
        if self.folder is None:
            return self.entries
        files = _files_below(evaluation, self.folder, self.at)
        return {f"/{file.relative_to(self.folder).as_posix()}": Entry(self.at, file) for file in files} | self.entries


def http_server(evaluation: Evaluation, source: Value, made: Made) -> Medium | None:
    """None where the source has no setting for it."""
    content, directory = source.get("http_content"), text_at(source, "http_directory")
    if directory is not None and not (content and content.entries):
        return _served_folder(evaluation, directory, made)
    if content is None:
        return None if source.get("http_directory") is None else Medium("http_directory", source.text, complete=False)
    server = Medium("http_content", content.text, complete=content.kind is Kind.MAP)
    _add_content(evaluation, server, content)
    return server


def _served_folder(evaluation: Evaluation, directory: Text, made: Made) -> Medium:
    folder, top = paths.find(evaluation, directory), f"{posixpath.normpath(directory.raw)}/".removeprefix("./")
    entries = {f"/{path[len(top) :]}": Entry(directory, text) for path, text in made.items() if path.startswith(top)}
    if folder is None and not entries:
        evaluation.unchecked(directory, "the files of this folder are not in the repository, or not known")
        if paths.is_definite(directory):
            paths.report_missing(evaluation, directory)
    return Medium("http_directory", directory, entries, complete=folder is not None, folder=folder)


def discs(evaluation: Evaluation, source: Value, made: Made) -> Iterator[Medium]:
    """Proxmox has the settings of a CD in blocks of their own."""
    blocks = [source, *(block for name in _DISC_BLOCKS for block in v.select(source, name))]
    for noun, prefix, block in (*(("CD", "cd", block) for block in blocks), ("floppy", "floppy", source)):
        content = v.first(block, f"{prefix}_content") if block.kind not in v.OPAQUE else None
        files = texts_at(block, f"{prefix}_files") if block.kind not in v.OPAQUE else []
        folders = texts_at(block, "floppy_dirs") if prefix == "floppy" else []
        if not (content or files or folders):
            continue
        disc = Medium(noun, content.text if content else [*files, *folders][0], label=text_at(block, f"{prefix}_label"))
        for path in files:
            if (text := made.get(posixpath.normpath(path.raw))) is not None:
                disc.entries[f"/{posixpath.basename(path.raw)}"] = Entry(path, text)
            else:
                _add_files(evaluation, disc, path, is_flat=prefix == "floppy")
                disc.complete = disc.complete and not made
        for path in folders:
            _add_files(evaluation, disc, path, is_flat=False)
        if content:
            _add_content(evaluation, disc, content)
        yield disc


def _add_content(evaluation: Evaluation, medium: Medium, content: Value) -> None:
    if content.kind in v.OPAQUE:
        evaluation.unchecked(content.text, "the files that this gives are not known until the build")
    if content.has_unknowns:
        medium.complete = False
    for key, value in content.pairs() if content.kind is Kind.MAP else ():
        text = filled(value.text) if value.kind in (*v.PRIMITIVE, *v.OPAQUE) else value.text.unknown()
        # The server compares a key as it is with the path of a request.
        path = key.text.raw if medium.noun == "http_content" else posixpath.normpath(f"/{key.text.raw.lstrip('/')}")
        medium.entries[path] = Entry(key.text, text)


def _add_files(evaluation: Evaluation, disc: Medium, path: Text, *, is_flat: bool) -> None:
    """A file lands at the top, and a folder keeps its name unless its path ends in a slash."""
    found = paths.find_all(evaluation, path)
    if not found:
        disc.complete = False
        if paths.is_definite(path) and not any(sign in path.raw for sign in "*?["):
            paths.report_missing(evaluation, path)
    for place in found:
        if not paths.is_folder(evaluation.reading, place):
            disc.entries[f"/{place.name}"] = Entry(path, place)
            continue
        top = place if path.raw.endswith(("/", "/.")) or path.raw == "." else place.parent
        for file in _files_below(evaluation, place, path):
            disc.entries[f"/{file.name if is_flat else file.relative_to(top).as_posix()}"] = Entry(path, file)


def _files_below(evaluation: Evaluation, top: Path, named_by: Text) -> list[Path]:
    """Nearest first."""
    reading, folders = evaluation.reading, [top]
    files: list[Path] = []
    for _ in range(_DEPTH):
        listed = [path for folder in folders for path in reading.listing(folder) if not path.name.startswith(".")]
        if len(files) + len(listed) > _MOST_FILES:
            evaluation.unchecked(named_by, f"only the first {_MOST_FILES} files of this folder are looked at")
            listed = listed[: _MOST_FILES - len(files)]
        evaluation.budget.spend(named_by, _STEPS_FOR_A_FILE * len(listed))
        folders = [path for path in listed if paths.is_folder(reading, path)]
        files += sorted(set(listed) - set(folders))
    return files
