"""The command line: arguments in, exit status out."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from cfgcheck.cli.arguments import parse_arguments

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    from cfgcheck.cli.streams import FAILED, complain, say
    from cfgcheck.engine.config.settings import UsageError

    try:
        status: int = import_module(f"cfgcheck.cli.{arguments.command}").execute(arguments)
    except UsageError as error:
        complain(str(error))
        return FAILED
    except Exception as error:  # Python would end with 1, which means findings
        from traceback import format_tb

        # The exception's own words may quote a file, and so a secret.
        complain(f"internal error ({type(error).__name__}) at")
        for line in "".join(format_tb(error.__traceback__, -8)).splitlines():
            say(line)
        return FAILED
    return status


def run() -> None:
    """The console script. The process is short-lived, so it collects garbage rarely and frees nothing at the end."""
    gc.set_threshold(1_000_000)
    try:
        status = main()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 0
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
