"""`cfgcheck rules`."""

from __future__ import annotations

import sys
from argparse import Namespace
from shutil import get_terminal_size

from cfgcheck.cli.streams import CLEAN, emit, wants_colour
from cfgcheck.engine.registry import all_rules, selected
from cfgcheck.report.reference import listing, listing_json, reference


def execute(arguments: Namespace) -> int:
    rules = selected(arguments.names, (), all_rules(arguments.rules))
    if arguments.format == "text":
        emit(listing(rules, wants_colour(), get_terminal_size().columns if sys.stdout.isatty() else None))
    else:
        emit({"json": listing_json, "markdown": reference}[arguments.format](rules))
    return CLEAN
