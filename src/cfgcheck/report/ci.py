"""The formats that CI services read: GitHub's annotations, GitLab's Code Quality report, and JUnit XML."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from hashlib import sha256

from cfgcheck.core.finding import Severity
from cfgcheck.engine.results.repository_paths import with_repository_paths
from cfgcheck.engine.results.result import Report, Result, UncheckedPlace
from cfgcheck.report.inert import inert
from cfgcheck.report.json import dumps
from cfgcheck.report.terminal import Painter, why_lowered

_GITHUB = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
_GITLAB = {Severity.ERROR: "critical", Severity.WARNING: "major", Severity.INFO: "info"}
_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})
_XML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def as_github(report: Report, paint: Painter) -> str:
    report = with_repository_paths(report)
    return "".join(f"{line}\n" for line in (*map(_annotation, report.results), *map(_notice, report.unchecked)))


def _annotation(result: Result) -> str:
    place = result.place
    properties = {"file": place.path, "line": place.line, "endLine": place.end_line}
    if place.end_line == place.line:  # GitHub takes columns within one line only
        properties |= {"col": place.column, "endColumn": place.end_column}
    properties["title"] = f"cfgcheck ({result.rule})"
    return _workflow_command(_GITHUB[result.severity], properties, _described(result))


def _notice(place: UncheckedPlace) -> str:
    properties = {"file": place.path, "line": place.line, "title": "cfgcheck (unchecked)"}
    return _workflow_command("notice", properties, inert(f"{place.path}:{place.line}: unchecked: {place.reason}"))


def _workflow_command(level: str, properties: Mapping[str, object], message: str) -> str:
    written = ",".join(f"{name}={inert(str(value)).translate(_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {written}::{message.translate(_DATA)}"


def _described(result: Result) -> str:
    """It starts with the place, since a job's log shows the message alone."""
    place = result.place
    lines = [f"{place.path}:{place.line}:{place.column}: {result.message}"]
    lines += [f"see {related.path}:{related.line}: {related.label}" for related in result.related]
    remarks = {
        "via": " > ".join(result.via),
        "construct": result.construct,
        "note": why_lowered(result),
        "help": result.help,
    }
    lines += [f"{name}: {text}" for name, text in remarks.items() if text]
    return "\n".join(map(inert, lines))


def as_gitlab(report: Report, paint: Painter) -> str:
    report = with_repository_paths(report)
    return dumps([*map(_issue, report.results), *map(_unchecked_issue, report.unchecked)])


def _issue(result: Result) -> dict[str, object]:
    place = result.place
    return {
        "description": inert(f"{result.message} ({result.help})" if result.help else result.message),
        "check_name": result.rule,
        "fingerprint": result.fingerprint,
        "severity": _GITLAB[result.severity],
        "location": {"path": place.path, "lines": {"begin": place.line, "end": place.end_line}},
    }


def _unchecked_issue(place: UncheckedPlace) -> dict[str, object]:
    return {
        "description": inert(f"unchecked: {place.reason}"),
        "check_name": "unchecked",
        "fingerprint": sha256(ascii((place.path, place.line, place.reason)).encode()).hexdigest()[:32],
        "severity": "info",
        "location": {"path": place.path, "lines": {"begin": place.line, "end": place.line}},
    }


def as_junit(report: Report, paint: Painter) -> str:
    """A suite for each file, with a failed case for each finding, or else one that passed."""
    report = with_repository_paths(report)
    by_file: dict[str, list[Result]] = {path: [] for path in report.files}
    for result in report.results:
        by_file.setdefault(result.place.path, []).append(result)
    tests = sum(len(results) or 1 for results in by_file.values()) + len(report.unchecked) + len(report.errors)
    totals = _attributes(name="cfgcheck", tests=tests, failures=len(report.results), errors=len(report.errors))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f"<testsuites{totals}>",
        *(line for path, results in sorted(by_file.items()) for line in _suite(path, results)),
        *_skipped(report.unchecked),
        *_errors(report.errors),
        "</testsuites>\n",
    ]
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode()


def _suite(path: str, results: list[Result]) -> Iterator[str]:
    yield f"  <testsuite{_attributes(name=path, tests=len(results) or 1, failures=len(results), errors=0)}>"
    if not results:
        yield f"    <testcase{_attributes(name='cfgcheck', classname=path, file=path)}/>"
    for result in results:
        name = f"{result.rule} at {result.place.line}:{result.place.column}"
        yield f"    <testcase{_attributes(name=name, classname=path, file=path, line=result.place.line)}>"
        failure = _attributes(message=result.message, type=result.severity)
        yield f"      <failure{failure}>{_described(result).translate(_XML)}</failure>"
        yield "    </testcase>"
    yield "  </testsuite>"


def _skipped(unchecked: tuple[UncheckedPlace, ...]) -> Iterator[str]:
    if unchecked:
        totals = _attributes(name="unchecked", tests=len(unchecked), failures=0, errors=0, skipped=len(unchecked))
        yield f"  <testsuite{totals}>"
        for place in unchecked:
            case = _attributes(
                name=f"unchecked at {place.line}", classname=place.path, file=place.path, line=place.line
            )
            yield f"    <testcase{case}>"
            yield f"      <skipped{_attributes(message=place.reason)}/>"
            yield "    </testcase>"
        yield "  </testsuite>"


def _errors(errors: list[str]) -> Iterator[str]:
    if errors:
        yield f"  <testsuite{_attributes(name='cfgcheck', tests=len(errors), failures=0, errors=len(errors))}>"
        for error in errors:
            yield f"    <testcase{_attributes(name=error, classname='cfgcheck')}>"
            yield f"      <error{_attributes(message=error)}/>"
            yield "    </testcase>"
        yield "  </testsuite>"


def _attributes(**values: object) -> str:
    return "".join(f' {name}="{inert(str(value)).translate(_XML)}"' for name, value in values.items())
