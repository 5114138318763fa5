"""What `render` and `show` share: the machines that the named paths stand for."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from cfgcheck.cli.streams import say
from cfgcheck.core.files import display_path
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.engine.config.settings import Settings
from cfgcheck.engine.schedule import stacks

if TYPE_CHECKING:
    from cfgcheck.machine.stack import Stack
    from cfgcheck.report.outline import Outline
    from cfgcheck.report.render import Rendering

NOT_WHOLLY_READ = frozenset(
    [ReaderRule.LIMIT_EXCEEDED, ReaderRule.MISSING_TEMPLATE_FILE, ReaderRule.REFERENCE_CYCLE, ReaderRule.SYNTAX_ERROR]
)
View = TypeVar("View", "Outline", "Rendering")


def named_machines(
    arguments: Namespace, settings: Settings, view: Callable[[Stack], Sequence[View]]
) -> Iterator[tuple[Stack, Sequence[View]]]:
    """A template stands for the machines that get it, not for all those of its module."""
    named = {display_path(path, settings.directory) for path in settings.paths}
    for stack, reading in stacks(settings):
        every = view(stack)
        yield stack, [machine for machine in every if machine.files & named] or every
        if arguments.verbose:
            for note in reading.notes:
                say(f"skipped {note}")
