"""The commands and their flags."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence

from cfgcheck import __version__
from cfgcheck.report import FORMATS

_SEVERITIES = ("info", "warning", "error")


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser(prog="cfgcheck", description="Check what a machine is told at first boot.")
    parser.add_argument("--version", action="version", version=f"cfgcheck {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    lint = commands.add_parser("lint", help="find faults")
    lint.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, directories (default: .), or - for standard input"
    )
    lint.add_argument("--format", choices=FORMATS, default="text")
    lint.add_argument("--output", metavar="FILE", help="write the report here")
    lint.add_argument(
        "--select", type=_names, action="extend", default=[], metavar="RULES", help="only these rules or topics"
    )
    lint.add_argument(
        "--ignore", type=_names, action="extend", default=[], metavar="RULES", help="not these rules or topics"
    )
    lint.add_argument("--min-severity", choices=_SEVERITIES, help="the least that is shown (default: warning)")
    lint.add_argument(
        "--fail-on", choices=_SEVERITIES, help="the least that makes the exit status 1 (default: warning)"
    )
    lint.add_argument("--jobs", type=int, default=0, metavar="N", help="worker processes (default: as the work needs)")
    _add_input_flags(lint)
    render = commands.add_parser("render", help="print the user-data that each machine would receive")
    show = commands.add_parser("show", help="describe the machine that would result")
    show.add_argument("--format", choices=("text", "json"), default="text")
    for each in (render, show):
        each.add_argument("paths", nargs="+", metavar="PATH", help="files, directories, or - for standard input")
        _add_input_flags(each)
    return parser.parse_args(argv)


def _add_input_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--var",
        type=_pair,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="fill a hole, variable or parameter",
    )
    add("--var-file", action="append", default=[], metavar="FILE", help="read such values from a file")
    add(
        "--target",
        type=_pair,
        action="append",
        default=[],
        metavar="NAME=VERSION",
        help="such as cloud-init=22.4 or distro=ubuntu",
    )
    add("--type", help="what the named files are, where their content does not say")
    add("--stdin-filename", metavar="PATH", help="the path that standard input stands for")
    add("--config", metavar="FILE", help="the configuration file")
    add("--verbose", "-v", action="store_true", help="say what was passed over, and why")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ArgumentTypeError("expected NAME=VALUE")
    return name, value
