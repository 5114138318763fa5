"""Look for regular expressions of ours that backtrack badly.

    python benchmarks/scaling_patterns.py [DIRECTORY ...]

It notes each pattern that is used, and how, while the rules' examples and the directories are linted. It then makes
strings that fit the pattern, repeats a stretch of each, and reports a pattern whose time grows faster than the text.
A caller may never pass such a text, so judge each report by its place.
"""

from __future__ import annotations

import os
import random
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stderr, suppress
from re import _parser
from typing import Any

USES: dict[tuple[re.Pattern[str], str], str] = {}
SHORT, LONG = 3000, 12_000
TRIES = 300
CATEGORIES = {"DIGIT": "09", "SPACE": " \n\t", "WORD": "aA0_"}
ANY = "aA0 \n\t-./:=\"'\\${(,"


class Noting:
    """Stands for a compiled pattern."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern

    def __getattr__(self, name: str) -> Any:
        frame = sys._getframe(1)
        while frame.f_globals["__name__"] == "re" or frame.f_code.co_name in ("substitute", "match"):
            frame = frame.f_back
        module, found = frame.f_globals["__name__"], getattr(self._pattern, name)
        if callable(found) and module.startswith("cfgcheck.") and isinstance(self._pattern.pattern, str):
            how = name if name in ("match", "fullmatch", "search") else "findall"
            USES.setdefault((self._pattern, how), f"{module}:{frame.f_lineno}")
        return found


def note_uses(directories: list[str]) -> None:
    real = re._compile
    re._compile = lambda pattern, flags: pattern if isinstance(pattern, Noting) else Noting(real(pattern, flags))
    from scaling import LINT, cfgcheck, laid_out

    from cfgcheck.engine.documentation import documentation_of
    from cfgcheck.engine.registry import all_rules

    pages = [documentation_of(rule) for rule in all_rules().values()]
    with open(os.devnull, "w") as nowhere, redirect_stderr(nowhere):  # noqa: PTH123
        for page, files in [(each, files) for each in pages for files in (each.bad, each.good)]:
            with laid_out(files):
                cfgcheck([*LINT, "--output", os.devnull, *page.options])
        for directory in directories:
            cfgcheck([*LINT, "--output", os.devnull, directory])
    re._compile = real


def sample(nodes: Any, rng: random.Random) -> Iterator[str]:
    """The pieces of a string that fits the parsed pattern, or nearly."""
    for kind, value in nodes:
        match str(kind):
            case "LITERAL":
                yield chr(value)
            case "RANGE":
                yield chr(rng.choice(value))
            case "CATEGORY":
                yield rng.choice(CATEGORIES.get(str(value).removeprefix("CATEGORY_"), ANY))
            case "IN" if str(value[0][0]) != "NEGATE":
                yield from sample([rng.choice(value)], rng)
            case "IN" | "ANY" | "NOT_LITERAL":
                yield rng.choice(ANY)
            case "BRANCH":
                yield from sample(rng.choice(value[1]), rng)
            case "SUBPATTERN":
                yield from sample(value[3], rng)
            case "ATOMIC_GROUP":
                yield from sample(value, rng)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                for _ in range(rng.randint(value[0], min(value[1], value[0] + 1))):
                    yield from sample(value[2], rng)


def seconds(pattern: re.Pattern[str], how: str, text: str) -> float:
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, 1)
    with suppress(TimeoutError):
        getattr(pattern, how)(text)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start


def slow_text(pattern: re.Pattern[str], how: str) -> str | None:
    rng, tree = random.Random(pattern.pattern), _parser.parse(pattern.pattern, pattern.flags)
    for _ in range(TRIES):
        text = "".join(sample(tree, rng)) or "a"
        start = rng.choice([0, rng.randrange(len(text))])
        head, unit = text[:start], text[start : start + rng.choice([1, 1, 2, rng.randint(1, len(text))])]
        tail = rng.choice(["", "\0", "\n\0", "!a"])
        if (short := seconds(pattern, how, head + unit * (SHORT // len(unit)) + tail)) > 0.001:
            long = seconds(pattern, how, head + unit * (LONG // len(unit)) + tail)
            if long > 0.9 or long > max(short * 2.5 * LONG / SHORT, 0.02):
                return f"{head!r} + {unit!r} * {LONG // len(unit)} + {tail!r} takes {long:.2f} s"
    return None


def main() -> int:
    def ring(*_: object) -> None:
        raise TimeoutError

    if any(argument.startswith("-") for argument in sys.argv[1:]):
        sys.exit(__doc__)
    note_uses(sys.argv[1:])
    signal.signal(signal.SIGPROF, ring)
    slow = 0
    for (pattern, how), place in sorted(USES.items(), key=lambda use: use[1]):
        if text := slow_text(pattern, how):
            slow += 1
            print(f"{place} {how} {pattern.pattern[:200]!r}\n    {text}", flush=True)
    print(f"{slow} of {len(USES)} uses of a pattern grow faster than their text")
    return 1 if slow else 0


if __name__ == "__main__":
    sys.exit(main())
