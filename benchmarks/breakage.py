"""Break real boot files in everyday ways, and list the breakages that pass in silence.

    python benchmarks/breakage.py CORPUS [--each N] [--seed N]

CORPUS holds a folder for each project. A breakage counts if another program says that it is one: PyYAML, Python's json
or `bash -n` takes the file before and refuses it after, with a plain word for each template value and every template
tag dropped. Merge markers and a lost `endif` always count. It is noticed if `cfgcheck lint FILE` gives a new warning or
error, or an `unchecked` entry. Nothing is run, and no file is changed.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import yaml

from cfgcheck.core.finding import Severity
from cfgcheck.engine.config.settings import Settings
from cfgcheck.engine.results.result import Report
from cfgcheck.engine.run import lint

TAG = r"\{%.*?%\}|(?<!%)%\{.*?\}|\{\{-? *(?:if|else|end|range|with)\b.*?\}\}"
VALUE = r"(?<!\$)\$\{(?:[^{}\n]|\{[^{}\n]*\})*\}|\{\{.*?\}\}"
END_TAG = r"(?:\{%|%\{)[-~ ]*end(?:if|for)\b.*?\}"
OURS, MIDDLE, THEIRS = f"{'<' * 7} HEAD\n", f"{'=' * 7}\n", f"{'>' * 7} topic\n"
Breakage = Callable[[list[str], random.Random], tuple[int, list[str]] | None]


def pick(lines: list[str], rng: random.Random, pattern: str) -> int | None:
    found = [index for index, line in enumerate(lines) if re.match(pattern, line)]
    return rng.choice(found) if found else None


def edit(pattern: str, change: Callable[[str], list[str]]) -> Breakage:
    def breakage(lines: list[str], rng: random.Random) -> tuple[int, list[str]] | None:
        index = pick(lines, rng, pattern)
        return None if index is None else (index, [*lines[:index], *change(lines[index]), *lines[index + 1 :]])

    return breakage


def truncation(lines: list[str], rng: random.Random) -> tuple[int, list[str]] | None:
    index = pick(lines, rng, r"\s*\S{2}")
    return None if index is None else (index, [*lines[:index], lines[index][: rng.randrange(len(lines[index]))]])


BREAKAGES: dict[str, Breakage] = {
    "merge markers": edit(r".*\n", lambda line: [OURS, line, MIDDLE, line, THEIRS]),
    "stray indent": edit(r" *[\w-]", lambda line: [f" {line}"]),
    "tab": edit(r" +[\w-]", lambda line: [re.sub(" +", "\t", line, count=1)]),
    "truncation": truncation,
    "lost fi": edit(r"\s*fi\s*$", lambda line: []),
    "lost endif": edit(f".*{END_TAG}", lambda line: [re.sub(END_TAG, "", line)]),
}
ALWAYS_BROKEN = ("merge markers", "lost endif")


def rendered(text: str) -> str:
    text = re.sub(rf"(?m)^[ \t]*(?:{TAG})[ \t]*\n|{TAG}", "", text)
    return re.sub(VALUE, "word", re.sub(rf"(?m)^[ \t]*(?:{VALUE})[ \t]*$", "", text))


def bash_takes(script: str) -> bool:
    done = subprocess.run(["bash", "-n"], input=script, capture_output=True, text=True, errors="replace")
    return not (done.returncode or done.stderr)


def strings(node: object) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict):
        yield from strings(list(node.values()))
    elif isinstance(node, list):
        for item in node:
            yield from strings(item)


def loaded(text: str, is_json: bool) -> list[str] | None:
    try:
        return list(strings(json.loads(text) if is_json else list(yaml.load_all(rendered(text), yaml.CBaseLoader))))
    except (ValueError, yaml.YAMLError):
        return None


def is_broken(breakage: str, path: str, kind: str, before: str, after: str) -> bool:
    if breakage in ALWAYS_BROKEN:
        return True
    if kind == "script" or before.startswith("#!"):
        return bash_takes(rendered(before)) and not bash_takes(rendered(after))
    is_json = before.lstrip().startswith("{\n")
    is_yaml = kind not in ("template", "terraform", "systemd-unit", "mime") or re.search(r"\.ya?ml", path)
    old = loaded(before, is_json) if is_json or is_yaml else None
    if old is None:
        return False
    new = loaded(after, is_json)
    if new is None or breakage != "lost fi":
        return new is None
    return any(one != other and bash_takes(one) and not bash_takes(other) for one, other in zip(old, new, strict=False))


def notices(before: Report, after: Report, path: str) -> str:
    known = {result.fingerprint for result in before.results}
    if any(result.severity > Severity.INFO and result.fingerprint not in known for result in after.results):
        return "finding"
    return "unchecked" if len(after.unchecked) > len(before.unchecked) or _skips(after, path) else "silent"


def _skips(report: Report, path: str) -> bool:
    return path not in report.files and any(place.path == path for place in report.unchecked)


def try_project(name: str, each: int, seed: int, counts: Counter[tuple[str, str]]) -> None:
    for path, kind in lint(Settings(Path.cwd(), jobs=1)).files.items():
        if kind == "terraform":
            continue
        text = Path(path).read_text("utf-8", "replace")
        settings = Settings(Path.cwd(), (path,), jobs=1)
        before = lint(settings)
        for title, breakage in BREAKAGES.items():
            rng = random.Random(f"{seed} {name} {path} {title}")
            tried = filter(None, (breakage(text.splitlines(keepends=True), rng) for _ in range(each)))
            for index, broken in dict.fromkeys((index, "".join(lines)) for index, lines in tried):
                if is_broken(title, path, kind, text, broken):
                    after = lint(settings._replace(overlay={Path(path).absolute(): broken.encode()}))
                    outcome = "crash" if after.errors else notices(before, after, path)
                    counts[title, outcome] += 1
                    if outcome in ("silent", "crash"):
                        print(f"{outcome}: {name}/{path}:{index + 1}: {title}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--each", type=int, default=2, help="tries of each breakage on each file")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    for project in sorted(filter(Path.is_dir, arguments.corpus.iterdir())):
        with chdir(project):
            try_project(project.name, arguments.each, arguments.seed, counts)
    outcomes = ("finding", "unchecked", "silent", "crash")
    print(f"{'':14}" + "".join(f"{outcome:>10}" for outcome in outcomes))
    for title in BREAKAGES:
        print(f"{title:14}" + "".join(f"{counts[title, outcome]:>10}" for outcome in outcomes))
    return any(outcome in ("silent", "crash") for _, outcome in counts)


if __name__ == "__main__":
    sys.exit(main())
