"""One run: discover the workspaces, check them, and make one report of their outcomes."""

from __future__ import annotations

from collections.abc import Callable

from cfgcheck.engine.discovery import Discovery
from cfgcheck.engine.result import Report
from cfgcheck.engine.settings import Settings
from cfgcheck.hosts.recognise import FileType
from cfgcheck.text.reading import Files, display_path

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
    # Modules go first: a template that one of them fills in is not checked again with its holes empty.
    for modules in (True, False):
        batch = [
            each
            for _, each in sorted(found.workspaces.items())
            if (each.file_type is FileType.TERRAFORM) is modules and (modules or display_path(each.path) not in claimed)
        ]
        for outcome in check_all(lambda each: check(each, rules, settings.given, files), batch, workers):
            outcomes.append(outcome)
            claimed.update(outcome.files)
            if progress:
                progress(len(outcomes), len(found.workspaces))
    return merge(found, outcomes, rules, all_rules())
