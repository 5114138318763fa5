"""Compare cfgcheck's outlines of registry modules with the modules themselves.

    python benchmarks/differential_modules.py CLONES DIRECTORY...

CLONES holds a git clone of each repository in schemas/modules.json, in a folder named OWNER+NAME or below that. Each
module under a DIRECTORY that calls one of them is linted twice in a scratch copy: as it is, and with the version that
it asks for laid out as `terraform init` would. Every warning or error that only one of the two runs gives is printed.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cfgcheck.core.files import Files
from cfgcheck.core.reading import Given, Reading
from cfgcheck.schemas.modules import KnownModule, modules
from cfgcheck.wrappers.terraform.module import load_config
from cfgcheck.wrappers.terraform.remote.source import ModuleSource, highest_major, may_allow


def git(clone: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


def clone_of(row: KnownModule, clones: Path) -> Path:
    name = row.packages[1].removeprefix("github.com/").replace("/", "+")
    folder = next(path for path in clones.iterdir() if path.name.lower() == name)
    return next(folder.rglob("HEAD")).parent


def install(folder: Path, clones: Path) -> Iterator[dict[str, str]]:
    """The manifest's record for each call that the table knows."""
    config = load_config(folder, Reading(folder, Given(), Files(folder)))
    for name, call in config.modules.items():
        written = str(call.literal("source"))
        source = ModuleSource.parse(written)
        constraint = source.ref or str(call.literal("version") or "")
        if highest_major(constraint, 0) is None:
            continue
        for row in (row for row in modules().modules if source.package in row.packages):
            clone = clone_of(row, clones)
            tags = git(clone, "tag", "--sort=-version:refname").decode().split()
            releases = sorted((tag for tag in tags if re.fullmatch(r"v?\d+\.\d+\.\d+", tag)), key=numbers, reverse=True)
            if tag := next((tag for tag in releases if may_allow(constraint, tag)), None):
                copy = f".terraform/modules/{name}"
                (folder / copy).mkdir(parents=True)
                subprocess.run(["tar", "x", "-C", folder / copy], input=git(clone, "archive", tag), check=True)
                yield {"Key": name, "Source": written, "Version": tag.lstrip("v"), "Dir": f"{copy}/{source.folder}"}


def numbers(tag: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", tag)]


def findings(folder: Path) -> set[tuple[str, str, int]]:
    command = [sys.executable, "-m", "cfgcheck", "lint", "--format", "json", "--isolated"]
    report = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)
    return {(finding["rule"], finding["path"], finding["line"]) for finding in report["findings"]}


def main(clones: Path, directories: list[Path]) -> None:
    counts: Counter[str] = Counter()
    for module in sorted({file.parent for directory in directories for file in directory.rglob("*.tf")}):
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(module, Path(scratch).resolve() / "module", ignore=shutil.ignore_patterns(".*"))
            if not (records := list(install(folder, clones))):
                continue
            outlined = findings(folder)
            (folder / ".terraform/modules/modules.json").write_text(json.dumps({"Modules": records}))
            installed = findings(folder)
        counts.update(modules=1, calls=len(records), both=len(outlined & installed))
        for side, only in (("outline", outlined - installed), ("copy", installed - outlined)):
            counts[f"only the {side}"] += len(only)
            for rule, path, line in sorted(only):
                print(f"only the {side}: {module / path}:{line}: {rule}")
    print(", ".join(f"{name}: {count}" for name, count in counts.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
