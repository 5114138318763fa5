"""Show that an input past a limit is refused cheaply, that cost grows no faster than size, and that it has a ceiling.

    python benchmarks/scaling.py [limits | growth | ceiling] [--only TEXT]

Times are CPU times, so a busy machine disturbs them little. It needs Linux.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from scaling_inputs import DIMENSIONS, FLOODS, PAST_A_LIMIT, Files

from cfgcheck.cli import main as cfgcheck
from cfgcheck.text.limits import FILE_BYTES

CAP_SECONDS = 2
CAP_BYTES = 300_000_000
CEILING_SECONDS = 5
CEILING_MEGABYTES = 400
MOST_GROWTH = 12
NOT_ONE_INPUT = ("many files checked", *(name for name in DIMENSIONS if name.startswith("deep nesting")))
LINT = ["lint", "--jobs", "1", "--min-severity", "info", "--format", "json"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


@contextmanager
def laid_out(files: Files) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, content in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        yield


def lint_past_a_limit(files: Files) -> tuple[float, str, bool]:
    """The whole command under the caps: its CPU time, what it said, and whether that is the limit's finding."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))

    before = sum(os.times()[2:4])
    with laid_out(files):
        done = subprocess.run([sys.executable, "-m", "cfgcheck", *LINT], capture_output=True, text=True, preexec_fn=cap)
    seconds = sum(os.times()[2:4]) - before
    if done.returncode not in (0, 1):
        return seconds, f"status {done.returncode} {done.stderr.strip()[:80]}", False
    said = {finding["rule"]: finding["message"] for finding in json.loads(done.stdout)["findings"]}
    return seconds, said.get("limit-exceeded", str(said)[:120]), "limit-exceeded" in said


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def _cost(name: str, size: int) -> Cost:
    """A run on the smallest input comes first, so that imports and tables do not flatter the ratio."""
    resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000, 2_000_000_000))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    for each in (2, size):
        with laid_out(DIMENSIONS[name][1](each)):
            ctypes.CDLL(None).malloc_trim(0)  # else the run's first megabytes are those that making the input freed
            Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
            start = Cost(time.process_time(), _megabytes("VmRSS"))
            status = cfgcheck([*LINT, "--output", "report"])
            cost = Cost(time.process_time() - start.seconds, _megabytes("VmHWM") - start.megabytes)
            report = json.loads(Path("report").read_text())
    if (
        status == 2
        or not report["files"]
        or report["unchecked"]
        or {"limit-exceeded", "syntax-error"} & {f["rule"] for f in report["findings"]}
    ):
        raise ValueError(f"{name} was not checked in full at size {size}")
    return cost


def cost_of(name: str, size: int, runs: int) -> Cost:
    """The least of several runs, each in a process of its own."""
    with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        costs = [pool.apply_async(_cost, (name, size)).get(60) for _ in range(runs)]
    return Cost(*map(min, zip(*costs, strict=True)))


def limits(only: str) -> Iterator[bool]:
    for name in filter(lambda name: only in name, PAST_A_LIMIT):
        seconds, said, refused = lint_past_a_limit(PAST_A_LIMIT[name]())
        print(f"{'ok  ' if refused else 'FAIL'} {name:32} {seconds:5.2f} s  {said}", flush=True)
        yield refused


def growth(only: str, runs: int) -> Iterator[bool]:
    for name in filter(lambda name: only in name, DIMENSIONS):
        size = DIMENSIONS[name][0]
        small, large = cost_of(name, size, runs), cost_of(name, size * 10, runs)
        slower = large.seconds / small.seconds
        # Python's own arenas have spare room too.
        bigger = large.megabytes / (small.megabytes + 1)
        linear = max(slower, bigger) <= MOST_GROWTH
        figures = f"{large.seconds:6.2f} s x{slower:5.1f} {large.megabytes:5.0f} MB x{bigger:5.1f}"
        print(f"{'ok  ' if linear else 'FAIL'} {name:32} {size * 10:9,} {figures}", flush=True)
        yield linear


def whole_run(files: Files) -> tuple[Cost, bool]:
    """What the command takes, and whether it checked everything. A run that fails costs without end."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (2 * CEILING_SECONDS, 2 * CEILING_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000, 2_000_000_000))

    with laid_out(files):
        command = [sys.executable, "-m", "cfgcheck", *LINT, "--output", "report"]
        child = subprocess.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=cap)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            return Cost(math.inf, usage.ru_maxrss / 1000), False
        whole = not json.loads(Path("report").read_text())["unchecked"]
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000), whole


def largest_size(make: Callable[[int], Files]) -> int:
    """At which the files together are just below the limit for one."""
    size = 100
    for _ in range(4):
        size = size * (FILE_BYTES - 100_000) // sum(len(name) + len(content) for name, content in make(size).items())
    return size


def ceiling(only: str) -> Iterator[bool]:
    """The costliest input lies just below some bound, so the size is halved until all of it is checked."""
    makers = {name: make for name, (_, make) in DIMENSIONS.items() if name not in NOT_ONE_INPUT} | FLOODS
    for name in filter(lambda name: only in name, makers):
        size, whole, costs = largest_size(makers[name]), False, {}
        while size and not whole:
            costs[size], whole = whole_run(makers[name](size))
            size //= 2
        slowest = max(costs, key=lambda size: costs[size].seconds)
        seconds, megabytes = costs[slowest].seconds, max(cost.megabytes for cost in costs.values())
        low = seconds <= CEILING_SECONDS and megabytes <= CEILING_MEGABYTES
        print(f"{'ok  ' if low else 'FAIL'} {name:36} {slowest:9,} {seconds:6.2f} s {megabytes:5.0f} MB", flush=True)
        yield low


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["limits", "growth", "ceiling"])
    parser.add_argument("--only", default="", help="the inputs whose names hold this")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    passed = [
        *(limits(arguments.only) if arguments.part in (None, "limits") else ()),
        *(growth(arguments.only, arguments.runs) if arguments.part in (None, "growth") else ()),
        *(ceiling(arguments.only) if arguments.part in (None, "ceiling") else ()),
    ]
    print(f"{sum(passed)} of {len(passed)} passed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
