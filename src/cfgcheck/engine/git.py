"""Running git, and what its index says about a repository's files."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from cfgcheck.core.files import repository_of
from cfgcheck.engine.usage import UsageError

_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def git_environment(folder: Path) -> dict[str, str]:
    """A hook gets GIT_DIR and no GIT_WORK_TREE, with which git takes any folder that it runs in for the top."""
    environment = {name: value for name, value in os.environ.items() if name not in _PLACES}
    if "GIT_WORK_TREE" in os.environ or not repository_of(folder):
        environment |= {name: str(Path(os.environ[name]).absolute()) for name in _PLACES if os.environ.get(name)}
    return environment


def run_git(
    folder: Path, arguments: list[str], environment: Mapping[str, str], stdin: str = "", *, may_fail: bool = False
) -> bytes:
    """Its output; nothing where it fails and may. Raises UsageError."""
    # A repository's own configuration could name any program as its file-system monitor.
    command = ["git", "-c", "core.fsmonitor=", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=stdin.encode(), capture_output=True)
    except OSError as error:
        raise UsageError(f"git cannot be started: {error.strerror}") from None
    if done.returncode and not may_fail:
        first_line = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
        raise UsageError(f"git says: {first_line}")
    return b"" if done.returncode else done.stdout


def tracked_files(repository: Path) -> list[Path]:
    return _paths(repository, ["ls-files", "-z"], git_environment(repository))


def deleted_files(repository: Path) -> list[Path]:
    """Those that the commit in the making deletes or renames, or the commits that pre-commit was asked about."""
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    change = ["--end-of-options", f"{start}...{end}"] if start and end else ["--cached"]
    # With the hook's own variables, since `git commit -a` stages into an index of its own.
    return _paths(repository, ["diff", "--name-only", "--no-renames", "--diff-filter=D", "-z", *change], os.environ)


def _paths(repository: Path, arguments: list[str], environment: Mapping[str, str]) -> list[Path]:
    return [repository / name for name in os.fsdecode(run_git(repository, arguments, environment)).split("\0")[:-1]]
