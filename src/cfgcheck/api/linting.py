"""`cfgcheck.api.lint`: a run from Python, for a team that tests its own rules."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from types import MappingProxyType

from cfgcheck.core.finding import Severity
from cfgcheck.core.reading import Given
from cfgcheck.engine import run
from cfgcheck.engine.config.settings import Settings
from cfgcheck.engine.config.targets import check_target
from cfgcheck.engine.config.variables import flattened
from cfgcheck.engine.results.result import Result, UncheckedPlace
from cfgcheck.engine.usage import UsageError
from cfgcheck.machine.rule import Rule

StrPath = str | PathLike[str]


class LintError(Exception):
    """The run failed, as when the command exits with 2: a path is missing, say, or a rule raised.

    It also stands for a run that found nothing to check, with which any test of a good file would pass.
    """


@dataclass(frozen=True, kw_only=True)
class ReportedFinding:
    """A finding as reports give it. Lines and columns count from 1, and the end is exclusive."""

    rule: str
    severity: Severity
    message: str
    help: str
    path: str
    line: int
    column: int
    end_line: int
    end_column: int


def lint(
    paths: StrPath | Iterable[StrPath] = (),
    *,
    contents: Mapping[str, str | bytes] = MappingProxyType({}),
    rules: Rule | StrPath | Iterable[Rule | StrPath] = (),
    select: str | Iterable[str] = (),
    variables: Mapping[str, object] = MappingProxyType({}),
    targets: Mapping[str, str] = MappingProxyType({}),
    directory: StrPath = ".",
) -> list[ReportedFinding]:
    """The findings of every severity, as `cfgcheck lint --isolated` gives them. Raises LintError.

    `contents` are files by name, read in place of the disk's; they need not exist. Without `paths` they are what is
    checked, and without either all of `directory` is. Relative paths start there. `rules` run beside the shipped ones.
    What could not be checked comes last, as findings of the rule `unchecked`, so an empty list means a clean run.
    """
    directory = Path(directory).resolve()
    paths = [paths] if isinstance(paths, str | PathLike) else paths
    rules = [rules] if isinstance(rules, Rule | str | PathLike) else rules
    settings = Settings(
        directory,
        paths=tuple(fspath(path) for path in paths) or tuple(contents) or (".",),
        overlay={directory / name: _as_bytes(content) for name, content in contents.items()},
        own_rules=tuple(rule if isinstance(rule, Rule) else Path(rule) for rule in rules),
        select=(select,) if isinstance(select, str) else tuple(select),
        given=Given(variables=dict(flattened(variables)), targets=targets),
        jobs=1,
    )
    try:
        for name, value in targets.items():
            check_target(name, value)
    except ValueError as error:
        raise LintError(str(error)) from None
    try:
        report = run.lint(settings)
    except UsageError as error:
        raise LintError(str(error)) from None
    if report.errors:
        raise LintError("\n".join([*report.errors, *report.traces]))
    if not (report.files or report.results or report.unchecked):
        raise LintError("nothing was checked: no header, name or key marks any of the files as boot configuration")
    return [*map(_reported, report.results), *map(_unchecked, report.unchecked)]


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _reported(result: Result) -> ReportedFinding:
    place = result.place
    return ReportedFinding(
        rule=result.rule,
        severity=result.severity,
        message=result.message,
        help=result.help,
        path=place.path,
        line=place.line,
        column=place.column,
        end_line=place.end_line,
        end_column=place.end_column,
    )


def _unchecked(place: UncheckedPlace) -> ReportedFinding:
    return ReportedFinding(
        rule="unchecked",
        severity=Severity.INFO,
        message=place.reason,
        help="",
        path=place.path,
        line=place.line,
        column=1,
        end_line=place.line,
        end_column=1,
    )
