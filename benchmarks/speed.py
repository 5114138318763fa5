"""Time cfgcheck beside its peers, on the same inputs and in one run.

    unshare -n python benchmarks/speed.py TEMPLATE CORPUS

TEMPLATE is a CloudFormation template and CORPUS a directory of real files. cfgcheck, trivy, cfn-lint and checkov are
taken from PATH; a peer that is missing is left out. Each command runs once untimed, which compiles its bytecode.
"""

import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
LINT = ["cfgcheck", "lint", "--format", "json"]
TRIVY = ["trivy", "config", "--quiet", "--skip-check-update", "--skip-version-check", "--format", "json"]
CHECKOV = ["checkov", "--quiet", "--compact", "--skip-download", "--framework", "terraform", "cloudformation"]
LIST_AND_OPEN = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        with open(os.path.join(folder, name), "rb") as file:
            file.read()
"""
UNRELATED = {
    "yaml": "name: item-{n}\nreplicas: {n}\nlabels:\n  tier: web\n",
    "json": '{{"name": "item-{n}", "private": true, "version": "1.0.{n}"}}\n',
    "sh": "#!/bin/sh\necho item {n}\n",
    "txt": "Notes on item {n}.\n",
    "py": "ITEM = {n}\n",
}


def once(argv):
    """Seconds, and the megabytes of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=ENVIRONMENT)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if argv[0] == "cfgcheck" and process.returncode not in (0, 1):
        sys.exit(f"{' '.join(map(str, argv))} failed")
    return seconds, usage.ru_maxrss / 1024


def compare(work, ours, others, runs):
    """The commands take turns, so that a slow minute slows them all."""
    commands = {"cfgcheck": ours} | {name: argv for name, argv in others.items() if shutil.which(argv[0])}
    rounds = [[once(argv) for argv in commands.values()] for _ in range(runs + 1)][1:]
    own, *theirs = (statistics.median(seconds for seconds, _ in column) for column in zip(*rounds, strict=True))
    memory = max(each[0][1] for each in rounds)
    for name, seconds in zip(list(commands)[1:], theirs, strict=True):
        ratio = f"{seconds / own:.1f} times as fast" if own < seconds else f"{own / seconds:.1f} times as long"
        print(f"| {work} | {own:.3f} s, {memory:.0f} MB | {name} | {seconds:.3f} s | {ratio} |", flush=True)


def unrelated_tree(folder, template):
    for number in range(50_000):
        suffix, text = list(UNRELATED.items())[number % len(UNRELATED)]
        path = folder / str(number // 5000) / str(number // 100) / f"item{number}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.format(n=number))
    shutil.copy(template, folder)
    return folder


def main(template, corpus):
    if any(name != "lo" for _, name in socket.if_nameindex()):
        print("The network is on, and peers may wait for it; run this under `unshare -n`.", file=sys.stderr)
    python = Path(shutil.which("cfgcheck") or sys.exit("cfgcheck is not on PATH")).with_name("python")
    bare = {"a bare interpreter": [python, "-c", "pass"]}
    print("| Work | cfgcheck | Beside | Its time | cfgcheck is or takes |\n|---|---|---|---|---|")
    peers = {"trivy": [*TRIVY, template], "cfn-lint": ["cfn-lint", template], "checkov": [*CHECKOV, "-f", template]}
    compare("one template", [*LINT, template], peers, 21)
    compare("`--version`", ["cfgcheck", "--version"], bare, 30)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "notes.yaml").write_text("name: notes\n")
        compare("no relevant file", [*LINT, scratch / "notes.yaml"], bare, 30)
        compare("the corpus", [*LINT, corpus], {"trivy": [*TRIVY, corpus], "checkov": [*CHECKOV, "-d", corpus]}, 3)
        for number in range(10):
            shutil.copytree(corpus, scratch / "ten" / str(number))
        compare("ten copies", [*LINT, scratch / "ten"], {"one copy": [*LINT, scratch / "ten/0"]}, 3)
        tree = unrelated_tree(scratch / "tree", template)
        compare("50,000 other files", [*LINT, tree], {"listing and opening": [python, "-c", LIST_AND_OPEN, tree]}, 5)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*(Path(each).resolve() for each in sys.argv[1:]))
