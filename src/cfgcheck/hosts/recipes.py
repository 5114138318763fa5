"""What a repository's own scripts, workflows and notes do to its files before any machine gets them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from cfgcheck.text.mapped import LimitExceeded
from cfgcheck.text.reading import Reading, Unreadable

_RECIPES = r"(?i)\.gitignore|makefile|justfile|readme.*|.*\.(?:sh|ps1|py|ya?ml)"
_RECIPE_FOLDERS = (".github/workflows", "scripts", "bin", "tasks")
_MOST_RECIPES = 200
_SHOWCASE = r"(?<![a-z])(?:demo|example|sample|tutorial|workshop|playground)s?(?![a-z.])"
# sed's and Perl's `s`, the `replace` of Python, PowerShell and others, and the `del` of yq and jq.
_REPLACEMENT = (
    r"""s(?<=[\s"';{]s)(?P<mark>[/|#@,!~%+:])((?:(?!(?P=mark))[^\n\\]|\\.){4,80}+)(?P=mark)"""
    r"""|eplace[( ](?P<quote>["'])([^\n"']{4,80}+)(?P=quote)"""
    r"|del\(\.(\w{4,80}+)\)"
)


def is_made_beforehand(missing: Path, reading: Reading) -> bool:
    """Git ignores it, a pattern for it lies beside it, or a script, a workflow or a README writes it."""
    missing = Path(os.path.normpath(missing))
    name, stem, suffix = map(re.escape, (missing.name, missing.stem, missing.suffix))
    pattern = rf"{name}[._-](?:example|sample|dist|in)|{stem}[._-](?:example|sample){suffix}"
    if any(re.fullmatch(pattern, each.name) for each in reading.listing(missing.parent)):
        return True
    written = rf"(?:[^<>]>|\btee| -o| --output|\b(?:cp|mv) +\S+) *[\"']?(?:[^\s\"']*/)?{name}(?![\w.-])|(?m:^{name}:)"
    return any(
        missing.name in text
        and re.search(rf"(?m)^(?:[^\s#!]*/)?{name}\r?$" if recipe == ".gitignore" else written, text)
        for recipe, text in _recipes(missing, reading)
    )


def replaced_words(path: Path, reading: Reading) -> set[str]:
    """The words that a recipe which names this file, or its folder, replaces. One may end in `.*`."""
    names = (path.name.partition(".")[0] or path.name, f"{path.parent.name}/")
    others = (text for recipe, text in _recipes(path, reading) if recipe != path.name)
    recipes = (text for text in others if not text.startswith("#cloud-config"))  # its commands run on the machine
    return {word for text in recipes if any(name in text for name in names) for word in _replaced_by(text)}


@lru_cache(maxsize=256)
def _replaced_by(recipe: str) -> list[str]:
    patterns = (found[found.lastindex or 0] for found in re.finditer(_REPLACEMENT, recipe))
    return [re.sub(r"\\(.)|^\^|\$$", r"\1", pattern) for pattern in patterns]


def is_for_multipass(path: Path, reading: Reading) -> bool:
    """Multipass reads the YAML itself, and writes it out again under a header."""
    texts = chain([reading.read(path).raw], (text for _, text in _recipes(path, reading)))
    return any("multipass" in text and "--cloud-init" in text and path.name in text for text in texts)


def stated_terraform_version(module: Path, reading: Reading) -> str:
    """What the nearest README that names one says, as in `Terraform v0.11.8`."""
    readmes = (text for name, text in _recipes(module / "main.tf", reading) if name.lower().startswith("readme"))
    stated = (re.search(r"[Tt]erraform\W{1,5}(?:version\W{1,5})?v?(\d\.\d+)", text) for text in readmes)
    return next((found[1] for found in stated if found), "")


def is_example(module: Path, root: Path) -> bool:
    return re.search(r"/examples?/", f"{module.as_posix().removeprefix(root.as_posix())}/") is not None


def is_throwaway(workspace: Path, reading: Reading) -> bool:
    """Its machines are for trying things out: an example module's, Vagrant's, or those of a demonstration."""
    if is_example(workspace, reading.root) if workspace.is_dir() else _is_for_vagrant(workspace, reading):
        return True
    for readme in reading.listing(reading.root, r"(?i)readme(?:\.\w+)?")[:1]:
        with suppress(Unreadable, LimitExceeded):
            return re.search(_SHOWCASE, reading.read(readme).raw[:1000].strip().partition("\n")[0].lower()) is not None
    return False


def _is_for_vagrant(path: Path, reading: Reading) -> bool:
    """A Vagrantfile beside it or just above names it or its folder."""
    for folder in path.parents[:3]:
        if os.path.isfile(folder / "Vagrantfile"):  # noqa: PTH113 - never raises
            with suppress(Unreadable, LimitExceeded):
                text = reading.read(folder / "Vagrantfile").raw
                return path.name in text or (folder != path.parent and path.parent.name in text)
    return False


def _recipes(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """The name and text of each, nearest first."""
    for recipe in islice(_recipe_paths(path, reading), _MOST_RECIPES):
        with suppress(Unreadable, LimitExceeded):
            yield recipe.name, reading.read(recipe).raw


def _recipe_paths(path: Path, reading: Reading) -> Iterator[Path]:
    for folder in filter(reading.allows, path.parents):
        yield from reading.listing(folder, _RECIPES)
        for name in _RECIPE_FOLDERS:
            yield from reading.listing(folder / name)
