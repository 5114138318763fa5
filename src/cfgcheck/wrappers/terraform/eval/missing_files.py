"""A file that a module reads and that is not there, with the facts that may yet explain it."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cfgcheck.core.finding import Doubt, Finding
from cfgcheck.core.reading import Reading, Unreadable
from cfgcheck.text.locate import is_defaulted
from cfgcheck.text.mapped import LimitExceeded, PlaceholderSigns, Text

if TYPE_CHECKING:
    from cfgcheck.wrappers.hcl.evaluator import Scope

_WRITERS = ("local_file.", "local_sensitive_file.")


def missing_file(scope: Scope, path: Text, at: Text) -> Finding:
    message = f"{os.path.normpath(path.raw)} does not exist, so Terraform stops before it plans anything"
    hint = 'correct the path; one that is relative to the module starts with "${path.module}/"'
    project = scope.module.project
    if project.reading.is_deleted(project.directory / path.raw):
        reason = _why_it_may_be_made(scope, path)
        related = ((path, "this commit deletes the file"),)
        return Finding(at, message, "keep the file", related=related, doubt=Doubt(reason) if reason else None)
    reason = _why_the_path_may_differ(scope, path) or _why_it_may_be_made(scope, path)
    return Finding(at, message, hint, doubt=Doubt(reason) if reason else None)


def _why_the_path_may_differ(scope: Scope, path: Text) -> str | None:
    project = scope.module.project
    if is_defaulted(path):
        return "the path rests on a default that a caller may override"
    start, _ = path.atom_at(0)
    anchored = isinstance(start, PlaceholderSigns) and start.origin.raw == "path.module"
    if not anchored and not project.is_root_module:
        return "the path starts where Terraform is run, and no provider or backend shows that to be here"
    return None


def _why_it_may_be_made(scope: Scope, path: Text) -> str | None:
    project = scope.module.project
    if writer := _writer_of(scope, os.path.normpath(path.raw)):
        return f"{writer} writes it, so it is there after an earlier apply"
    if _is_ignored(Path(os.path.normpath(project.directory.absolute() / path.raw)), project.reading):
        return ".gitignore matches it, so it may be made before Terraform runs"
    return None


def _writer_of(scope: Scope, path: str) -> str | None:
    module = scope.module
    for address, declared in module.config.resources.items():
        filename = declared.block.get("filename") if address.startswith(_WRITERS) else None
        key = (module, address, "filename")
        if filename is None or scope.world.is_pending(key):
            continue
        own = scope._replace(source=declared.source, names={}, closed=False)
        with scope.world.noting():
            written = scope.world.cached(key, partial(own.evaluate, filename.value))
        if written and os.path.normpath(written.text.raw) == path:
            return address
    return None


def _is_ignored(file: Path, reading: Reading) -> bool:
    """The nearest .gitignore that says anything about a file decides."""
    for folder in filter(reading.allows, file.parents):
        with suppress(Unreadable, LimitExceeded, ValueError):  # the last for a pattern that is none
            lines = reading.read(folder / ".gitignore").without_bom().raw.splitlines()
            from pathspec import GitIgnoreSpec

            ignored = GitIgnoreSpec.from_lines(lines).check_file(file.relative_to(folder).as_posix()).include
            if ignored is not None:
                return ignored
    return False
