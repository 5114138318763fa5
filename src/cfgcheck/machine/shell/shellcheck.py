"""ShellCheck, run on request over every embedded script at once, with its places mapped back."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from cfgcheck.core.finding import Finding, Severity
from cfgcheck.machine.command import Script
from cfgcheck.text.mapped import HOLE, Text

_SEVERITIES = {"error": Severity.ERROR, "warning": Severity.WARNING}
# The #! line, files that it cannot follow, and variables that a unit or a template supplies or reads.
_EXCLUDED = "SC2148,SC1090,SC1091,SC2154,SC2034,SC2239"


def find_shellcheck() -> str | None:
    """Beside the interpreter, where the `shellcheck` extra puts it, or on PATH."""
    return shutil.which("shellcheck", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))


def shellcheck(scripts: Iterable[Script]) -> Iterator[Finding]:
    # These are slow to import, and every run loads this module.
    import subprocess
    import tempfile

    texts = list({script.text.raw: script.text for script in scripts if script.shell != "zsh"}.values())
    if not texts:
        return
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{index}.bash" for index in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            Path(folder, name).write_text(text.raw.replace(HOLE, "x").replace("\r\n", " \n"), "utf-8", "replace")
        options = ["--norc", "--format=json1", "--shell=bash", f"--exclude={_EXCLUDED}"]
        done = subprocess.run(
            [find_shellcheck() or "shellcheck", *options, *names], cwd=folder, capture_output=True, check=False
        )
    lines: dict[int, list[Text]] = {}
    for comment in json.loads(done.stdout)["comments"]:
        index = int(comment["file"].partition(".")[0])
        if index not in lines:
            lines[index] = texts[index].split("\n")
        line = lines[index][min(comment["line"], len(lines[index])) - 1]
        end = comment["endColumn"] - 1 if comment["endLine"] == comment["line"] else len(line)
        # To ShellCheck a hole is a constant, so what it says about such a line may be untrue.
        if HOLE not in line.raw:
            code, at = f"SC{comment['code']}", line[comment["column"] - 1 : max(end, comment["column"])]
            severity = _SEVERITIES.get(comment["level"], Severity.INFO)
            yield Finding(at, f"{code}: {comment['message']}", f"see https://www.shellcheck.net/wiki/{code}", severity)
