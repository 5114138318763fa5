"""The command line: arguments in, exit status out."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from cfgcheck.cli.arguments import parse_arguments

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    from cfgcheck.cli.streams import FAILED, complain
    from cfgcheck.engine.settings import UsageError

    try:
        status: int = import_module(f"cfgcheck.cli.{arguments.command}").execute(arguments)
    except UsageError as error:
        complain(str(error))
        return FAILED
    return status


def run() -> NoReturn:
    """The console script. The process is short-lived, so it collects garbage rarely and frees nothing at the end."""
    gc.set_threshold(200_000)
    try:
        status = main()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    sys.stderr.flush()
    os._exit(status)
