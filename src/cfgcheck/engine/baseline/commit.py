"""What git knows of the commit at which a change began."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cfgcheck.engine.git import git_environment, run_git
from cfgcheck.engine.usage import UsageError
from cfgcheck.text import limits

_LINK_MODE = "120000"
_BLOBS_AT_ONCE = 500


class Tree(NamedTuple):
    """Blob ids by path."""

    files: dict[str, str]
    links: dict[str, str]


class BaseCommit:
    """Its methods raise UsageError."""

    def __init__(self, ref: str, folder: Path) -> None:
        """The last commit that `ref` and HEAD have in common, in the repository around `folder`."""
        self._environment = git_environment(folder)
        self.top = folder
        self.top = Path(self._git("rev-parse", "--show-toplevel").removesuffix("\n"))
        self._id = self._fork_point(ref)

    def renamed(self) -> dict[str, str]:
        """Today's names by those that the files had then."""
        fields = self._git("diff", "--name-status", "--diff-filter=R", "-M", "-z", self._id, "--").split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=False))

    def unignored_today(self) -> list[str]:
        return self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")

    def tree(self) -> Tree:
        tree = Tree({}, {})
        for entry in self._git("ls-tree", "-r", "-l", "-z", self._id).split("\0")[:-1]:
            facts, _, name = entry.partition("\t")
            mode, kind, blob, size = facts.split()
            stays_inside = {"..", ".git", "/"}.isdisjoint(PurePosixPath(name).parts)
            if kind == "blob" and stays_inside and size.isdigit() and int(size) <= 4 * limits.FILE_BYTES:
                (tree.links if mode == _LINK_MODE else tree.files)[name] = blob
        return tree

    def contents(self, blobs: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
        names = list(blobs)
        for first in range(0, len(names), _BLOBS_AT_ONCE):
            batch = names[first : first + _BLOBS_AT_ONCE]
            output = self._run(["cat-file", "--batch"], "".join(f"{blobs[name]}\n" for name in batch))
            header_start = 0
            for name in batch:  # each is a line `ID TYPE SIZE`, the content and a newline
                start = output.index(b"\n", header_start) + 1
                end = start + int(output[header_start:start].split()[2])
                yield name, output[start:end]
                header_start = end + 1

    def _fork_point(self, ref: str) -> str:
        """What the other branch has gained since is not part of this change."""
        commit = self._git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", may_fail=True)
        if commit and (base := self._git("merge-base", commit.strip(), "HEAD", may_fail=True).strip()):
            return base
        remote, _, branch = ref.partition("/")
        fetch = f" {remote} {branch}:refs/remotes/{ref}" if branch and remote in self._git("remote").split() else ""
        if self._git("rev-parse", "--is-shallow-repository").strip() == "true":
            raise UsageError(
                f"--since: this clone is shallow and does not reach back to {ref}; run `git fetch --unshallow{fetch}`, "
                "or check out with `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab)"
            )
        if commit:
            raise UsageError(f"--since: {ref} and HEAD have no commit in common")
        advice = f"; run `git fetch{fetch}`" if fetch else ""
        raise UsageError(f"--since: git knows no commit called {ref}{advice}")

    def _git(self, *arguments: str, may_fail: bool = False) -> str:
        return os.fsdecode(self._run(list(arguments), may_fail=may_fail))

    def _run(self, arguments: list[str], stdin: str = "", *, may_fail: bool = False) -> bytes:
        try:
            return run_git(self.top, arguments, self._environment, stdin, may_fail=may_fail)
        except UsageError as error:
            raise UsageError(f"--since: {error}") from None
