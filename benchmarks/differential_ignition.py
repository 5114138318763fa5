"""Compare cfgcheck with butane, ignition-validate and ct, on valid configs and on seeded mutations of them.

    python benchmarks/differential_ignition.py DIRECTORY [--butane PROGRAM] [--validate PROGRAM] [--ct PROGRAM]

DIRECTORY holds Butane files (*.bu) and Ignition files (*.ign). More Ignition files are made from the first by butane,
and Container Linux configs by dropping `variant` and `version` from those that ct then takes without a warning.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from differential_schema import mutate

TYPES = {"butane": "butane", "ignition": "ignition", "container-linux-config": "user-data"}
RULES = "unknown-key,missing-key,invalid-type,invalid-value,ignored-key,conflicting-keys,key-too-new"


def run(command: list[str], text: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    """ignition-validate complains on standard output, where the others put their result."""
    said = done.stderr if done.stdout.startswith(("{", "#")) else done.stdout + done.stderr
    return " ".join(line for line in said.splitlines() if not re.match(r" *\d* *│| *-+> ", line))


def severities(texts: list[str], suffix: str, kind: str) -> list[set[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for index, text in enumerate(texts):
            Path(folder, f"{index}.{suffix}").write_text(text)
        command = [
            sys.executable,
            "-m",
            "cfgcheck",
            "lint",
            "--format=json",
            f"--select={RULES}",
            f"--type={TYPES[kind]}",
        ]
        command += [f"{index}.{suffix}" for index in range(len(texts))]
        report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if report.returncode > 1:
        raise SystemExit(report.stderr)
    found: list[set[str]] = [set() for _ in texts]
    for finding in json.loads(report.stdout)["findings"]:
        found[int(Path(finding["path"]).stem)].add(finding["severity"])
    return found


def compare(kind: str, command: list[str], values: list[Any], dump: Callable[[Any], str], given: Any) -> None:
    valid = [value for value in values if not complaint(run(command, dump(value)))]
    chance = random.Random(given.seed)
    cases = [(value, "unchanged") for value in valid]
    cases += [mutate(chance.choice(valid), chance) for _ in range(given.count)]
    texts = [dump(value) for value, _ in cases]
    refused, missed, false = 0, Counter[str](), Counter[str]()
    for text, (_, change), ours in zip(
        texts, cases, severities(texts, "json" if kind == "ignition" else "yaml", kind), strict=True
    ):
        done = run(command, text)
        refused += done.returncode != 0
        if done.returncode and not ours:
            missed[f"{change}: {complaint(done)[:130]}"] += 1
        elif not done.returncode and "error" in ours:
            false[change] += 1
    print(f"{kind}: {len(valid)} valid, {given.count} mutated; {Path(command[0]).name} refuses {refused},", end=" ")
    print(f"of which {refused - missed.total()} flagged; on the rest {false.total()} errors")
    for label, counter in (("missed", missed), ("error", false)):
        for what, times in sorted(counter.items()):
            print(f"  {label} {times:3} {what}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--butane")
    parser.add_argument("--validate")
    parser.add_argument("--ct")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    configs = [yaml.safe_load(path.read_text()) for path in sorted(given.directory.rglob("*.bu"))]
    outputs = [path.read_text() for path in sorted(given.directory.rglob("*.ign"))]
    if given.butane:
        compare("butane", [given.butane], configs, yaml.safe_dump, given)
        outputs += [run([given.butane], yaml.safe_dump(config)).stdout for config in configs]
    if given.validate:
        made = [json.loads(output) for output in outputs if output.startswith("{")]
        compare("ignition", [given.validate, "-"], made, json.dumps, given)
    if given.ct:
        bare = [{key: config[key] for key in config if key not in ("variant", "version")} for config in configs]
        compare("container-linux-config", [given.ct], [each for each in bare if each], yaml.safe_dump, given)


if __name__ == "__main__":
    main()
