"""The settings that say what to read, which `lint`, `render` and `show` share."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from cfgcheck.engine.settings import Settings, UsageError
from cfgcheck.hosts.recognise import FileType
from cfgcheck.text import limits
from cfgcheck.text.reading import Given, display_path

_TARGETS = ("cloud-init", "systemd", "kubernetes", "etcd", "terraform", "distro")
_STDIN = "<stdin>"


def input_settings(arguments: Namespace) -> Settings:
    paths, overlay = list(arguments.paths or ["."]), {}
    types = [each.value for each in FileType]
    if arguments.type is not None and arguments.type not in types:
        raise UsageError(f"--type must be one of {', '.join(types)}")
    if "-" in paths or (arguments.stdin_filename and not arguments.paths):
        name = arguments.stdin_filename or ("stdin.tf" if arguments.type == "terraform" else _STDIN)
        overlay[display_path(Path(name))] = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
        paths = [name, *(path for path in arguments.paths if path != "-")]
    for name, _ in arguments.target:
        if name not in _TARGETS:
            raise UsageError(f"--target takes {', '.join(_TARGETS)}; not `{name}`")
    given = Given(
        dict(arguments.var), tuple(Path(name).absolute() for name in arguments.var_file), dict(arguments.target)
    )
    return Settings(
        tuple(paths), given=given, file_type=FileType(arguments.type) if arguments.type else None, overlay=overlay
    )
