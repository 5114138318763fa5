"""Standard output for the report, standard error for everything else."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from cfgcheck.engine.settings import UsageError
from cfgcheck.report.inert import inert

CLEAN, FINDINGS, FAILED = 0, 1, 2


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def emit(text: str, file: str | None = None) -> None:
    try:
        if file is not None:
            Path(file).write_text(text, "utf-8", "replace")
        else:
            encoding = sys.stdout.encoding or "utf-8"
            sys.stdout.write(text.encode(encoding, "replace").decode(encoding))
            sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough; the exit status still tells the truth
        return
    except OSError as error:
        raise UsageError(f"cannot write {file or 'the report'}: {error.strerror}") from None


def say(line: str) -> None:
    try:
        print(inert(line), file=sys.stderr, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def complain(line: str) -> None:
    say(f"cfgcheck: error: {line}")
