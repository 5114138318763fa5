"""The settings that say what to read, which `lint`, `render` and `show` share."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from cfgcheck.core.reading import Given, display_path
from cfgcheck.engine.config.load import Configuration, find_configuration, named_configuration
from cfgcheck.engine.config.settings import Settings, UsageError, hint
from cfgcheck.engine.config.targets import target_fault
from cfgcheck.engine.discovery import STDIN
from cfgcheck.text import limits
from cfgcheck.wrappers.plain_files import FileType


def input_settings(arguments: Namespace) -> Settings:
    """The flags, with the configuration beneath them."""
    settings = flag_settings(arguments)
    found = configuration(arguments, settings)
    return found.applied(settings) if found else settings


def configuration(arguments: Namespace, settings: Settings) -> Configuration | None:
    if arguments.config is not None:
        return named_configuration(arguments.config)
    return None if arguments.isolated else find_configuration(settings.paths)


def flag_settings(arguments: Namespace) -> Settings:
    paths, overlay = list(arguments.paths or ["."]), {}
    types = [each.value for each in FileType]
    if arguments.type is not None and arguments.type not in types:
        raise UsageError(f"--type: `{arguments.type}` is not a type; {hint(arguments.type, types)}")
    for name, value in arguments.target:
        if fault := target_fault(name, value):
            raise UsageError(f"--target: {fault}")
    if "-" in paths or (arguments.stdin_filename and not arguments.paths):
        name = arguments.stdin_filename or ("stdin.tf" if arguments.type == "terraform" else STDIN)
        if sys.stdin is None:
            raise UsageError("standard input is closed")
        # A fix prints the whole input back, also where it is too large to check.
        most = -1 if getattr(arguments, "fix", False) else limits.FILE_BYTES + 1
        overlay[display_path(Path(name))] = sys.stdin.buffer.read(most)
        paths = [name, *(path for path in arguments.paths if path != "-")]
    elif arguments.stdin_filename:
        raise UsageError("--stdin-filename names standard input, so `-` must be among the paths")
    files = tuple(Path(name).absolute() for name in arguments.var_file)
    given = Given(
        dict(arguments.var), files, dict(arguments.target), shellcheck=getattr(arguments, "shellcheck", False)
    )
    return Settings(
        tuple(paths), given=given, file_type=FileType(arguments.type) if arguments.type else None, overlay=overlay
    )
