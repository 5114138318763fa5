"""Signs that a file which is not in the repository is made before Terraform runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cfgcheck.text.mapped import LimitExceeded
from cfgcheck.text.reading import Reading, Unreadable

_RECIPES = r"(?i)\.gitignore|makefile|justfile|taskfile\.ya?ml|\.gitlab-ci\.yml|readme.*|.*\.(?:sh|ps1)"
_RECIPE_FOLDERS = (".github/workflows", "scripts")
_MOST_RECIPES = 200


def is_made_beforehand(missing: Path, reading: Reading) -> bool:
    """Git ignores it, a pattern for it lies beside it, or a script, a workflow or a README writes it."""
    missing = Path(os.path.normpath(missing))
    name, stem, suffix = map(re.escape, (missing.name, missing.stem, missing.suffix))
    pattern = rf"{name}[._-](?:example|sample|dist|in)|{stem}[._-](?:example|sample){suffix}"
    if any(re.fullmatch(pattern, each.name) for each in reading.listing(missing.parent)):
        return True
    written = rf"(?:[^<>]>|\btee| -o| --output|\b(?:cp|mv) +\S+) *[\"']?(?:[^\s\"']*/)?{name}(?![\w.-])|(?m:^{name}:)"
    for _, recipe in zip(range(_MOST_RECIPES), _recipes(missing, reading), strict=False):
        with suppress(Unreadable, LimitExceeded):
            text = reading.read(recipe).raw
            sign = rf"(?m)^(?:[^\s#!]*/)?{name}\r?$" if recipe.name == ".gitignore" else written
            if missing.name in text and re.search(sign, text):
                return True
    return False


def _recipes(missing: Path, reading: Reading) -> Iterator[Path]:
    for folder in filter(reading.allows, missing.parents):
        yield from (each for each in reading.listing(folder) if re.fullmatch(_RECIPES, each.name))
        for name in _RECIPE_FOLDERS:
            yield from reading.listing(folder / name)
