"""Checking one workspace: read it, build its machines, ask every rule, and place what they find."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from cfgcheck.core.finding import Finding, Unchecked
from cfgcheck.core.reading import Files, Given, Reading, Unreadable, display_path, past_a_limit
from cfgcheck.engine.discovery import Workspace
from cfgcheck.engine.results.locate import place_finding, place_gap
from cfgcheck.engine.results.redaction import Redactor
from cfgcheck.engine.results.result import Gap, Result
from cfgcheck.engine.results.suppression import Suppression, comments_in, waiver
from cfgcheck.machine.boot.build import build_stack
from cfgcheck.machine.rule import Rule
from cfgcheck.machine.stack import Stack
from cfgcheck.text import limits
from cfgcheck.text.locate import lies_in, locate
from cfgcheck.text.mapped import LimitExceeded
from cfgcheck.text.source import Span
from cfgcheck.wrappers.model import Deployment
from cfgcheck.wrappers.workspace import read_workspace

# The limits on nesting and on layers multiply, and each level takes several frames.
_FRAMES = 20_000


class Outcome(NamedTuple):
    results: list[Result]
    files: dict[str, str]
    """Each that was read as boot configuration, with its kind."""
    suppressions: list[Suppression]
    errors: list[str]
    notes: list[str]
    traces: list[str]
    unchecked: list[Gap]
    skipped: set[str]
    """Those of `files` whose content was not checked."""

    @classmethod
    def failed(cls, error: str) -> Outcome:
        return cls([], {}, [], [error], [], [], [], set())


def evaluate(workspace: Workspace, reading: Reading) -> Stack:
    """Raises Unreadable."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    deployment = Deployment()
    with reading.tolerating():
        deployment = read_workspace(workspace.path, workspace.file_type, reading)
    return build_stack(deployment, reading)


def check(workspace: Workspace, rules: Sequence[Rule], given: Given, files: Files) -> Outcome:
    reading = Reading(workspace.root, given, files)
    outcome = Outcome([], reading.kinds, [], [], reading.notes, [], [], reading.skipped)
    with _guarded(workspace, "", outcome):
        stack = evaluate(workspace, reading)
        said: list[tuple[Rule, Finding | Unchecked]] = []
        for rule in rules:
            try:
                said += [(rule, each) for each in _findings(rule, stack)]
            except LimitExceeded as error:
                said.append((rule, Unchecked(error.at, error.message)))
                said += [(each, past_a_limit(error)) for each in rules if each.id == "limit-exceeded"]
            except (Exception, SystemExit) as error:
                _record(error, workspace, f" in rule {rule.id}", outcome)
        gaps = [*reading.gaps, *(each for _, each in said if isinstance(each, Unchecked))]
        found = [(rule, each) for rule, each in said if not isinstance(each, Unchecked)]
        sources = [source for path in reading.kinds if (source := files.source(path)) and "cfgcheck" in source.text]
        redactor = redactor_for(stack) if found or gaps or sources else Redactor(())
        causes = [finding.explains for _, finding in found if finding.explains is not None]
        credentials = _credentials(stack) if found else set()
        for rule, finding in found:
            with _guarded(workspace, f" in rule {rule.id}", outcome):
                if rule.id != "syntax-error" or not any(lies_in(finding.at, cause) for cause in causes):
                    result = place_finding(rule, finding, redactor)
                    outcome.results.append(result._replace(on_credential=locate(finding.at[:1]) in credentials))
        unexplained = [gap for gap in gaps if not any(lies_in(gap.at, cause) for cause in causes)]
        outcome.unchecked.extend(place_gap(each, redactor) for each in unexplained)
        for source in sources:
            comments = comments_in(source, redactor)
            outcome.suppressions.extend(islice(comments, limits.SUPPRESSIONS))
            if first_unread := next(comments, None):
                reason = f"only the first {limits.SUPPRESSIONS:,} suppressions of a file are read"
                outcome.unchecked.append(Gap(source.path, first_unread.place.line, reason))
        outcome.suppressions.extend(waiver(name, region, redactor) for name, region in reading.waivers)
    return outcome


def _findings(rule: Rule, stack: Stack) -> Iterator[Finding | Unchecked]:
    for count, each in enumerate(rule.findings(stack), 1):
        if count > limits.FINDINGS:
            yield Unchecked(each.at, f"{rule.id} stopped after {limits.FINDINGS:,} findings")
            return
        yield each


def _credentials(stack: Stack) -> set[Span]:
    """Where each secret begins that is no placeholder or well-known password."""
    return {locate(secret.value[:1]) for machine in stack.machines for secret in machine.secrets if not secret.weak}


def redactor_for(stack: Stack) -> Redactor:
    return Redactor(secret.value for machine in stack.machines for secret in machine.secrets)


@contextmanager
def _guarded(workspace: Workspace, where: str, outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        _record(error, workspace, where, outcome)


def _record(error: BaseException, workspace: Workspace, where: str, outcome: Outcome) -> None:
    """A bug of ours, or of someone's own rule, fails the run and loses nothing else."""
    if isinstance(error, Unreadable):
        outcome.errors.append(str(error))
        return
    import traceback

    name = display_path(workspace.path)
    # The exception's own words may quote the file, and so a secret.
    outcome.errors.append(f"{name}: internal error{where} ({type(error).__name__}); --verbose shows where")
    outcome.traces.extend("".join(traceback.format_tb(error.__traceback__, -8)).splitlines())
