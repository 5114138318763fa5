"""One run: discover the workspaces, check them, and make one report of their outcomes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from cfgcheck.engine.discovery import Discovery, Workspace
from cfgcheck.engine.result import Report
from cfgcheck.engine.settings import Settings, UsageError
from cfgcheck.hosts.recognise import FileType
from cfgcheck.text.reading import Files, Reading, Unreadable, display_path

if TYPE_CHECKING:
    from cfgcheck.machine.model import Stack

Progress = Callable[[int, int], None]
"""Told how many workspaces are done, of how many."""


def lint(settings: Settings, progress: Progress | None = None) -> Report:
    """Raises UsageError."""
    files = Files(settings.overlay)
    found = Discovery(settings, files)
    if not (found.workspaces or settings.select or settings.ignore):
        return Report([], {}, found.errors, found.notes)
    # Rules and readers cost more to import than discovery costs to run, and most commits need neither.
    from cfgcheck.engine.check import Outcome, check
    from cfgcheck.engine.merge import merge
    from cfgcheck.engine.pool import check_all, worker_count
    from cfgcheck.engine.registry import all_rules, selected

    rules = selected(settings.select, settings.ignore, all_rules())
    workers = worker_count(settings.jobs, found.size)
    outcomes: list[Outcome] = []
    claimed: set[str] = set()
    for batch in _batches(found, claimed):
        for outcome in check_all(lambda each: check(each, rules, settings.given, files), batch, workers):
            outcomes.append(outcome)
            claimed.update(outcome.files)
            if progress:
                progress(len(outcomes), len(found.workspaces))
    return merge(found, outcomes, rules, all_rules())


def stacks(settings: Settings) -> Iterator[tuple[Stack, Reading]]:
    """Each workspace that `lint` would report on, evaluated, in the same order. Raises UsageError."""
    from cfgcheck.engine.check import evaluate

    files = Files(settings.overlay)
    found = Discovery(settings, files)
    if found.errors:
        raise UsageError(found.errors[0])
    claimed: set[str] = set()
    for batch in _batches(found, claimed):
        for workspace in batch:
            reading = Reading(workspace.root, settings.given, files)
            try:
                stack = evaluate(workspace, reading)
            except Unreadable as error:
                raise UsageError(str(error)) from None
            claimed.update(reading.kinds)
            if found.scope & reading.kinds.keys() or display_path(workspace.path) in found.scope:
                yield stack, reading


def _batches(found: Discovery, claimed: set[str]) -> Iterator[list[Workspace]]:
    """Modules, then the files that none has `claimed`: a template is not checked again with its holes empty."""
    ordered = [each for _, each in sorted(found.workspaces.items())]
    yield [each for each in ordered if each.file_type is FileType.TERRAFORM]
    yield [
        each for each in ordered if each.file_type is not FileType.TERRAFORM and display_path(each.path) not in claimed
    ]
