"""`cfgcheck render`."""

from __future__ import annotations

import sys
from argparse import Namespace
from functools import partial

from cfgcheck.cli.inputs import input_settings
from cfgcheck.cli.machines import named_machines
from cfgcheck.cli.streams import CLEAN, emit, emit_bytes, say
from cfgcheck.engine.config.settings import UsageError
from cfgcheck.report.render import Rendering, as_text, renderings

# With one of these faults, what is printed is not what the wrapper would send.
_STOPPING = frozenset(
    """limit-exceeded missing-template-file missing-template-variable reference-cycle syntax-error
    undefined-sub-variable unescaped-shell-variable lost-newline missing-sub""".split()
)


def execute(arguments: Namespace) -> int:
    settings = input_settings(arguments)
    found: list[Rendering] = []
    faulty = varies = False
    for stack, machines in named_machines(arguments, settings, partial(renderings, masked=not arguments.unmasked)):
        found += machines
        faulty = faulty or any(finding.rule in _STOPPING for finding in stack.reader_findings)
        varies = varies or any(not each.instance.primary and each.instance.payloads for each in stack.machines)
    terminal = sys.stdout.isatty()
    if len(found) == 1 and not terminal:  # whatever the locale's encoding and the platform's line ends
        emit_bytes(found[0].text.encode(found[0].encoding, "replace"))
    else:
        emit(as_text(found, terminal))
    for each in found:
        say(f"{each.title}: {each.remarks}")
    if varies:
        say("other values give other user-data; choose them with --var or --var-file")
    if faulty:
        say("not all of it could be read or filled in; `cfgcheck lint` says why")
    if not found:
        raise UsageError(f"no user-data was found in {', '.join(settings.paths)}")
    return CLEAN
