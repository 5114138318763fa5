"""`--since`: the repository as it was, linted in a scratch directory, says which findings are not new."""

from __future__ import annotations

import os
import posixpath
import shutil
from collections.abc import Iterator, Mapping
from contextlib import chdir
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from cfgcheck.engine.config.settings import Settings, UsageError
from cfgcheck.engine.git import git_environment, run_git
from cfgcheck.engine.results.fingerprints import Mark, compare, mark_of
from cfgcheck.engine.results.result import Report, Result
from cfgcheck.engine.run import lint
from cfgcheck.text import limits
from cfgcheck.wrappers.plain_files import TERRAFORM_SUFFIXES, is_foreign

_LINK = "120000"
_MOST_HOPS = 40
_BLOBS_AT_ONCE = 500


class History:
    def __init__(self, ref: str, settings: Settings) -> None:
        """Raises UsageError where git cannot say what `ref` and HEAD have in common."""
        self._settings = settings
        self._marks: list[Mark] | None = None
        named = Path(os.path.commonpath([os.path.realpath(path) for path in settings.paths or "."]))
        self._top = next(folder for folder in (named, *named.parents) if folder.is_dir())
        self._environment = git_environment(self._top)
        self._top = Path(self._git("rev-parse", "--show-toplevel").removesuffix("\n"))
        self._base = self._fork_point(ref)

    def sift(self, report: Report) -> Report:
        """The report without the findings that were there before the change."""
        if not report.results:
            return report
        if self._marks is None:
            self._marks = self._marks_then(report)
        new, _ = compare([_mark(result, self._top, {}) for result in report.results], self._marks)
        return report._replace(results=[report.results[index] for index in new])

    def _fork_point(self, ref: str) -> str:
        """What the other branch has gained since is not part of this change."""
        commit = self._git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", may_fail=True)
        if base := commit and self._git("merge-base", commit.strip(), "HEAD", may_fail=True).strip():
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
        raise UsageError(f"--since: git knows no commit called {ref}" + (fetch and f"; run `git fetch{fetch}`"))

    def _marks_then(self, report: Report) -> list[Mark]:
        moves = self._git("diff", "--name-status", "--diff-filter=R", "-M", "-z", self._base, "--").split("\0")
        renamed = dict(zip(moves[1::3], moves[2::3], strict=False))
        with TemporaryDirectory(prefix="cfgcheck-") as scratch:
            copy = Path(scratch).resolve() / (self._top.name or "root")
            try:
                self._lay_out(copy, report)
            except OSError as error:
                raise UsageError(f"--since: cannot copy the earlier files: {error.strerror}") from None
            settings = self._moved(copy, renamed)
            cwd = self._within(copy, Path.cwd()) if Path.cwd().is_relative_to(self._top) else copy
            cwd.mkdir(parents=True, exist_ok=True)
            with chdir(cwd):
                return [_mark(result, copy, renamed) for result in lint(settings).results]

    def _moved(self, copy: Path, renamed: Mapping[str, str]) -> Settings:
        """The same run, on the copy."""
        settings, policy = self._settings, self._settings.policy
        paths = {self._within(copy, Path(path)) for path in settings.paths}
        paths |= {copy / old for old, new in renamed.items() if paths & {copy / new, *(copy / new).parents}}
        files = (self._within(copy, path) for path in settings.given.variable_files)
        return settings._replace(
            paths=tuple(str(path) for path in sorted(paths) if path.exists()),
            all_tracked=True,
            overlay={},
            given=settings.given._replace(
                deleted=frozenset(), variable_files=tuple(path for path in files if path.is_file())
            ),
            policy=policy._replace(folder=str(self._within(copy, Path(policy.folder)))),
        )

    def _within(self, copy: Path, path: Path) -> Path:
        path = _absolute(path, self._top)
        return copy / path.relative_to(self._top) if path.is_relative_to(self._top) else path

    def _lay_out(self, copy: Path, report: Report) -> None:
        """From git's objects, since a checkout would run filters. Source code is left out unless Terraform names it."""
        (copy / ".git").mkdir(parents=True)
        tree = dict(self._tree())
        links = self._blobs({name: blob for name, (mode, blob) in tree.items() if mode == _LINK})
        files = {name: blob for name, (mode, blob) in tree.items() if mode != _LINK}
        used = [*map(Path, (*report.files, *self._settings.paths)), *self._settings.given.variable_files]
        inner = [path.relative_to(copy) for each in used if (path := self._within(copy, each)).is_relative_to(copy)]
        files |= _behind_links(files, {name: os.fsdecode(target) for name, target in links}, inner)
        foreign = {name for name in files if is_foreign(name.rpartition("/")[2])}
        modules = []
        for name, data in self._blobs({name: blob for name, blob in files.items() if name not in foreign}):
            _put(copy / name, data)
            modules.append(os.fsdecode(data) if name.endswith(TERRAFORM_SUFFIXES) and b"file" in data else "")
        words = set("".join(modules).replace('"', " ").replace("/", " ").split())
        for name, data in self._blobs({name: files[name] for name in foreign if words & set(name.split("/")[-2:])}):
            _put(copy / name, data)
        # What git does not look after, such as an ignored terraform.tfvars, is no part of the change.
        seen = {*tree, *files, *self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")}
        for path in (*map(Path, report.files), *self._settings.given.variable_files):
            then = self._within(copy, path)
            if not then.is_relative_to(copy) or not path.is_file():
                continue
            real = Path(os.path.relpath(path.resolve(), self._top))  # the name that git has for one in a linked folder
            if seen.isdisjoint((then.relative_to(copy).as_posix(), real.as_posix())):
                then.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, then)

    def _tree(self) -> Iterator[tuple[str, tuple[str, str]]]:
        for entry in self._git("ls-tree", "-r", "-l", "-z", self._base).split("\0")[:-1]:
            facts, _, name = entry.partition("\t")
            mode, kind, blob, size = facts.split()
            plain = not {"..", ".git", "/"} & set(PurePosixPath(name).parts)
            if kind == "blob" and plain and size.isdigit() and int(size) <= 4 * limits.FILE_BYTES:
                yield name, (mode, blob)

    def _blobs(self, blobs: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
        names = list(blobs)
        for first in range(0, len(names), _BLOBS_AT_ONCE):
            batch = names[first : first + _BLOBS_AT_ONCE]
            output, start = self._run(["cat-file", "--batch"], "".join(f"{blobs[name]}\n" for name in batch)), 0
            for name in batch:
                header_end = output.index(b"\n", start)
                start = header_end + 1 + int(output[start:header_end].split()[2]) + 1
                yield name, output[header_end + 1 : start - 1]

    def _git(self, *arguments: str, may_fail: bool = False) -> str:
        return os.fsdecode(self._run(list(arguments), may_fail=may_fail))

    def _run(self, arguments: list[str], stdin: str = "", *, may_fail: bool = False) -> bytes:
        try:
            return run_git(self._top, arguments, self._environment, stdin, may_fail=may_fail)
        except UsageError as error:
            raise UsageError(f"--since: {error}") from None


def _absolute(path: Path, top: Path) -> Path:
    """Links inside the repository stay in the path, as they do in reports. Those that lead to it are followed."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` follows every link
    if path.is_relative_to(top):
        return path
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _behind_links(files: Mapping[str, str], links: Mapping[str, str], used: list[Path]) -> dict[str, str]:
    """Each link becomes a copy, since Windows makes none. A folder does only if a `used` path leads through it."""
    found = {name: files[real] for name in links if (real := _followed(name, links)) in files}
    every = {**files, **found}
    for folder in {each.as_posix() for path in used for each in (path, *path.parents)}:
        parent, name = posixpath.split(folder)
        if posixpath.join(_followed(parent, links), name) in links:
            inside = posixpath.join(_followed(folder, links), "")
            found |= {f"{folder}/{n.removeprefix(inside)}": blob for n, blob in every.items() if n.startswith(inside)}
    return found


def _followed(name: str, links: Mapping[str, str]) -> str:
    """Where a path in the repository leads: "" for its top, and ".." for out of it or round in a circle."""
    done: list[str] = []
    pending, hops = name.split("/")[::-1], 0
    while pending:
        part = pending.pop()
        if (target := links.get("/".join([*done, part]))) is not None:
            hops += 1
            if hops > _MOST_HOPS or target.startswith("/"):
                return ".."
            pending += target.split("/")[::-1]
        elif part == "..":
            if not done:
                return ".."
            done.pop()
        elif part not in ("", "."):
            done.append(part)
    return "/".join(done)


def _mark(result: Result, top: Path, renamed: Mapping[str, str]) -> Mark:
    """A finding that has become graver counts as new."""
    path = Path(os.path.relpath(_absolute(Path(result.place.path), top), top)).as_posix()
    mark = mark_of(result, renamed.get(path, path))
    message = mark.message.replace(Path(path).name, Path(mark.path).name)
    return mark._replace(message=f"{result.severity!s}: {message}")


def _put(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
