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
_LAST_OPERAND = r"""[ <]("?[\w./~][\w./~*-]*+"?) *+(?:\r?$|[|;&>])"""
_LONGEST_COMMAND = 400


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
    """The words that a recipe replaces in this file. One may end in `.*`.

    The command names the file, or it names no other and its recipe names this one.
    """
    name, stem, folder = map(re.escape, (path.name, path.name.partition(".")[0] or path.name, path.parent.name))
    naming = re.compile(rf"(?<![\w.-])(?:{name}(?![\w-])|{stem}\.\w|{folder}/[\w.-]*[*${{\"'])")
    words = set()
    for recipe, text in _recipes(path, reading):
        # A cloud-config's commands run on the machine.
        if recipe != path.name and not text.startswith("#cloud-config") and _replacements(text) and naming.search(text):
            words |= {word for word, target in _replacements(text) if not target or naming.search(target)}
    return words


@lru_cache(maxsize=256)
def _replacements(recipe: str) -> list[tuple[str, str]]:
    """Each word, and the file that its command ends with, if any."""
    recipe, found = re.sub(r"\\\r?\n", " ", recipe), []
    for match in re.finditer(_REPLACEMENT, recipe):
        word = re.sub(r"\\(.)|^\^|\$$", r"\1", match[match.lastindex or 0])
        target = re.search(_LAST_OPERAND, recipe[match.end() : match.end() + _LONGEST_COMMAND].partition("\n")[0])
        found.append((word, target[1] if target and match["mark"] else ""))
    return found


def is_for_multipass(path: Path, reading: Reading) -> bool:
    """Multipass reads the YAML itself, and writes it out again under a header."""
    texts = chain([reading.read(path).raw], (text for _, text in _recipes(path, reading)))
    passed = rf"--cloud-init[ =]++(?:[\"']?\$[{{(]?\w++[)}}]?[\"']?(?!\S)|\S{{0,200}}{re.escape(path.name)})"
    return any("multipass" in text and path.name in text and re.search(passed, text) for text in texts)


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
    in_a_repository = os.path.exists(reading.root / ".git")  # noqa: PTH110 - never raises
    for readme in reading.listing(reading.root, r"(?i)readme(?:\.\w+)?")[:1] if in_a_repository else ():
        with suppress(Unreadable, LimitExceeded):
            title = re.search(r"(?m)^(?:#++ *+)?(\w.*)", reading.read(readme).raw[:2000])
            words = title[1].lower().partition("[!")[0].split() if title else []
            return any(re.search(_SHOWCASE, word) for word in words if "://" not in word)
    return False


def _is_for_vagrant(path: Path, reading: Reading) -> bool:
    """A Vagrantfile beside it or just above names it or its folder."""
    for folder in path.parents[:3]:
        if os.path.isfile(folder / "Vagrantfile"):  # noqa: PTH113 - never raises
            inner = re.escape(path.parent.relative_to(folder).as_posix())
            own = re.escape(path.name) if folder == path.parent else f"{inner}[/\"']"
            with suppress(Unreadable, LimitExceeded):
                return bool(re.search(rf"(?<![\w-])(?<!\w/){own}", reading.read(folder / "Vagrantfile").raw))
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
