"""`cfgcheck show`."""

from __future__ import annotations

from argparse import Namespace

from cfgcheck.cli.inputs import input_settings
from cfgcheck.cli.machines import named_machines
from cfgcheck.cli.streams import CLEAN, emit, painter, say
from cfgcheck.engine.config.settings import UsageError
from cfgcheck.report.outline import Outline, outlines
from cfgcheck.report.show import as_json, as_tree

_UNREAD = ("limit-exceeded", "missing-template-file", "reference-cycle", "syntax-error")


def execute(arguments: Namespace) -> int:
    settings = input_settings(arguments)
    found: list[Outline] = []
    faulty = False
    for stack, machines in named_machines(arguments, settings, outlines):
        found += machines
        faulty = faulty or any(finding.rule in _UNREAD for finding in stack.reader_findings)
    if faulty:
        say("not all of it could be read; `cfgcheck lint` says why")
    if not found:
        raise UsageError(f"no machine is told anything in {', '.join(settings.paths)}")
    emit(as_json(found) if arguments.format == "json" else as_tree(found, painter()))
    return CLEAN
