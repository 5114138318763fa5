"""Whether a command's name may lead to a file that was downloaded, unpacked or copied."""

from __future__ import annotations

import posixpath
from functools import lru_cache

from cfgcheck.machine.command import Command
from cfgcheck.machine.disk import SEARCH_PATH
from cfgcheck.machine.state import Boot

_DEEPEST_FOLDER = 8
_MOST_FOLDERS = 20


def runs_fetched(boot: Boot, command: Command) -> bool:
    """Its program may have come from somewhere that we do not see."""
    if command.file:
        return command.file.content is None
    search_path = command.environment.get("PATH")
    patterns = _patterns_for(command.argv[0].raw, search_path.raw if search_path else "")
    return any(pattern in boot.fetched or boot.disk.holds(pattern) for pattern in patterns)


@lru_cache(maxsize=1024)
def _patterns_for(name: str, search_path: str) -> frozenset[str]:
    """Each path that a command's name may lead to, and `FOLDER/*` for each folder above one."""
    patterns = set()
    for folder in (*SEARCH_PATH, *search_path.split(":")[:_MOST_FOLDERS]):
        if folder.startswith("/"):
            parts = posixpath.normpath(posixpath.join(folder, name)).split("/")
            patterns.add("/".join(parts))
            patterns.update("/".join([*parts[:depth], "*"]) for depth in range(1, len(parts))[:_DEEPEST_FOLDER])
    return frozenset(patterns)
