"""What `render` and `show` share: the machines that the named paths stand for."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cfgcheck.cli.streams import say
from cfgcheck.core.reading import display_path
from cfgcheck.engine.config.settings import Settings
from cfgcheck.engine.run import stacks

if TYPE_CHECKING:
    from cfgcheck.machine.stack import Stack
    from cfgcheck.report.outline import Outline
    from cfgcheck.report.render import Rendering

View = TypeVar("View", "Outline", "Rendering")


def named_machines(
    arguments: Namespace, settings: Settings, view: Callable[[Stack], Sequence[View]]
) -> Iterator[tuple[Stack, Sequence[View]]]:
    """A template stands for the machines that get it, not for all those of its module."""
    named = {display_path(Path(path)) for path in settings.paths}
    for stack, reading in stacks(settings):
        every = view(stack)
        yield stack, [each for each in every if each.files & named] or every
        for note in reading.notes if arguments.verbose else ():
            say(f"skipped {note}")
