"""Compare cfgcheck with `systemd-analyze verify` and with systemdunitparser.

    python benchmarks/differential_systemd.py UNIT_DIRECTORY [--analyze PROGRAM] [--mutants N] [--seed N]

The directory's units are checked as they are, and again with one seeded mutation each. Only what systemd says of a
unit's own text counts: complaints about the host's programs and about other units are left out. The exit status is 1
if an unchanged unit that systemd takes gets an error.
"""

from __future__ import annotations

import argparse
import configparser
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from SystemdUnitParser import SystemdUnitParser

from cfgcheck.documents.systemd.unit import read_unit
from cfgcheck.text.mapped import FileText
from cfgcheck.text.source import Source

SUFFIXES = (".service", ".socket", ".timer", ".mount", ".automount", ".path", ".target", ".slice")
ABOUT_THE_HOST = (
    r"is not executable|Failed to create|not found|not loaded|not safe|ordering cycle|break cycle|Two services"
    r"|Job |Found |man "
)
JUNK = ("maybe", "-1", "5x", "relative/path", '"yes"', "1GB", "99999999", "a,b", "0", "yes", "10", "/srv", "")
Mutation = Callable[[str, str, random.Random], str]


def drop_letter(word: str, chance: random.Random) -> str:
    index = chance.randrange(len(word) or 1)
    return word[:index] + word[index + 1 :]


MUTATIONS: dict[str, Mutation] = {
    "misspelt key": lambda key, value, chance: f"{drop_letter(key, chance)}={value}",
    "lower-case key": lambda key, value, _: f"{key.lower()}={value}",
    "misspelt value": lambda key, value, chance: f"{key}={drop_letter(value, chance)}",
    "other value": lambda key, _, chance: f"{key}={chance.choice(JUNK)}",
    "other section": lambda key, value, chance: f"[{chance.choice(('Unit', 'Install', 'Servce'))}]\n{key}={value}",
    "no equals sign": lambda key, value, _: f"{key} {value}",
    "inline comment": lambda key, value, _: f"{key}={value} # note",
    "stray percent": lambda key, value, chance: f"{key}={value}%{chance.choice('FZ2')}",
    "open quote": lambda key, value, _: f'{key}={value} "a',
    "trailing backslash": lambda key, value, chance: f"{key}={value} \\{chance.choice(('', ' '))}",
    "line twice": lambda key, value, _: f"{key}={value}\n{key}={value}",
    "line removed": lambda *_: "",
}


def mutate(text: str, kind: str, chance: random.Random) -> tuple[str, str]:
    """Change one setting, and name it. Descriptions are spared: they are many, and nothing depends on them."""
    settings = list(re.finditer(r"^(?!Description|Documentation)(\w+)=(.*)$", text, re.M))
    if not settings:
        return text, "nothing"
    line = chance.choice(settings)
    return text[: line.start()] + MUTATIONS[kind](line[1], line[2], chance) + text[line.end() :], line[1]


def systemd_says(analyze: str, paths: list[Path]) -> dict[str, list[str]]:
    said: dict[str, list[str]] = defaultdict(list)
    names = {path.name for path in paths}
    command = [analyze, "verify", "--man=no", "--generators=no", *map(str, paths)]
    for line in subprocess.run(command, capture_output=True, text=True, check=False).stderr.splitlines():
        match = re.match(r"(\S*/)?([^\s/:]+)(?::\d+)?: (.*)", line)
        if match and not re.search(ABOUT_THE_HOST, match[3]) and match[1] in (None, f"{paths[0].parent}/"):
            name = re.sub(r"@(?:i|test_instance)\.", "@.", match[2])
            if name in names:
                said[name].append(match[3])
    return said


def cfgcheck_says(folder: Path) -> dict[str, list[tuple[str, str]]]:
    command = [
        sys.executable,
        "-m",
        "cfgcheck",
        "lint",
        "--format=json",
        "--min-severity=info",
        "--select=systemd",
        ".",
    ]
    report = json.loads(subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout)
    said = defaultdict(list)
    for finding in report["findings"]:
        said[finding["path"]].append((finding["severity"], "{rule}: {message}".format(**finding)))
    return said


def compare(title: str, units: dict[str, str], analyze: str) -> int:
    """The number of errors on units of which systemd says nothing."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for unit, text in units.items():
            (folder / unit).write_text(text)
        theirs, ours = systemd_says(analyze, sorted(folder.iterdir())), cfgcheck_says(folder)
    missed = [unit for unit in theirs if unit not in ours]
    print(f"{title}: {len(units)} units; systemd objects to {len(theirs)}, of which cfgcheck misses {len(missed)}")
    for unit in missed:
        print(f"  missed {unit}: {theirs[unit][0]}")
    alone = [(unit, *finding) for unit in ours if unit not in theirs for finding in ours[unit] if finding[0] != "info"]
    print(f"  where systemd is silent: {dict(Counter(severity for _, severity, _ in alone))}")
    # A mutant's name begins with its mutation, which is all that there is to say about many of them.
    kinds = defaultdict(list)
    for unit, severity, message in alone:
        origin, _, key = re.split(r"\d+_", unit)[0].partition(".")
        kinds[severity, origin, message.partition(":")[0]].append(key)
    for (severity, origin, rule), keys in sorted(kinds.items()):
        print(f"  {len(keys):3} {severity} {rule}: {origin} of {' '.join(sorted(set(keys)))}")
    return sum(severity == "error" for _, severity, _ in alone)


def compare_parsers(units: dict[str, str]) -> None:
    differing = []
    for name, text in units.items():
        ours = defaultdict(list)
        for setting in read_unit(FileText(Source(name, text))).settings:
            ours[setting.section, setting.key.raw] += setting.value.raw.split()
        parser = SystemdUnitParser()
        try:
            parser.read_string(text)
        except configparser.Error as error:
            differing.append(f"{name}: refused ({type(error).__name__})")
            continue
        theirs = {
            (section, key): " ".join([value] if isinstance(value, str) else value or ()).split()
            for section in parser.sections()
            for key, value in parser.items(section, raw=True)
        }
        # It keeps the backslashes of a continuation.
        theirs = {key: [word for word in words if word != "\\"] for key, words in theirs.items()}
        if keys := sorted(key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key)):
            differing.append(f"{name}: {keys[0]}")
    print(f"systemdunitparser: {len(units) - len(differing)} of {len(units)} units read alike")
    print(*(f"  {line}" for line in differing), sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--analyze", default="systemd-analyze")
    parser.add_argument("--mutants", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    paths = (path for path in sorted(given.directory.iterdir()) if path.suffix in SUFFIXES and not path.is_symlink())
    units = {path.name: path.read_text() for path in paths}
    false_errors = compare("unchanged", units, given.analyze)
    chance = random.Random(given.seed)
    # A mutant needs a name of its own, which a mount, a slice or a special target cannot have.
    originals = [name for name in units if name.endswith((".service", ".socket", ".timer", ".path"))]
    mutants = {}
    for number in range(given.mutants):
        name, kind = chance.choice(originals), list(MUTATIONS)[number % len(MUTATIONS)]
        # Of two units with one bus name, systemd judges only the first.
        text, key = mutate(units[name].replace("BusName=", f"BusName=n{number}."), kind, chance)
        mutants[f"{kind.replace(' ', '_')}.{key}{number}_{name}"] = text
    compare("mutated", mutants, given.analyze)
    compare_parsers(units)
    return 1 if false_errors else 0


if __name__ == "__main__":
    sys.exit(main())
