"""`cfgcheck show`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from cfgcheck.cli.inputs import input_settings
from cfgcheck.cli.streams import CLEAN, emit, say, wants_colour
from cfgcheck.engine.run import stacks
from cfgcheck.engine.settings import UsageError
from cfgcheck.report.outline import Outline, outlines
from cfgcheck.report.show import as_json, as_tree
from cfgcheck.text.reading import display_path

_UNREAD = ("limit-exceeded", "missing-template-file", "reference-cycle", "syntax-error")


def execute(arguments: Namespace) -> int:
    settings = input_settings(arguments)
    named = {display_path(Path(path)) for path in settings.paths}
    found: list[Outline] = []
    faulty = False
    for stack, reading in stacks(settings):
        every = outlines(stack)
        # A template stands for the machines that get it, not for all those of its module.
        found += [each for each in every if each.files & named] or every
        faulty = faulty or any(fault.rule in _UNREAD for fault in stack.noticed)
        for note in reading.notes if arguments.verbose else ():
            say(f"passed over {note}")
    if faulty:
        say("not all of it could be read; `cfgcheck lint` says why")
    if not found:
        raise UsageError(f"no machine is told anything in {', '.join(settings.paths)}")
    emit(as_json(found) if arguments.format == "json" else as_tree(found, wants_colour()))
    return CLEAN
