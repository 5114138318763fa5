"""Multipass reads a cloud-config itself and writes it out again under a header, so a file for it needs none."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cfgcheck.core.files import Unreadable
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import LimitExceeded

_SCRIPTS = r"(?i)makefile|justfile|.*\.(?:sh|ps1|ya?ml)"
_SCRIPT_FOLDERS = (".", ".github/workflows", "scripts", "bin", "tasks")


def is_for_multipass(path: Path, reading: Reading) -> bool:
    """A script, a Makefile or a workflow in its folder or above hands it to `multipass launch`."""
    passed = rf"--cloud-init[ =]++[\"']?(?:\$[{{(]?\w++[)}}]?[\"']?(?!\S)|(?:\S{{0,200}}/)?{re.escape(path.name)})"
    return any("multipass" in code and path.name in code and re.search(passed, code) for code in _code(path, reading))


def _code(path: Path, reading: Reading) -> Iterator[str]:
    """Of each script, without its comments."""
    for folder in filter(reading.allows, path.parents):
        for script in (file for name in _SCRIPT_FOLDERS for file in reading.listing(folder / name, _SCRIPTS)):
            with suppress(Unreadable, LimitExceeded):
                yield re.sub(r"(?m)^[ \t]*+#.*", "", reading.read(script).raw)
