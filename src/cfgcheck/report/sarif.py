"""SARIF 2.1.0, within the limits of GitHub's code scanning."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from cfgcheck import __version__
from cfgcheck.core.finding import Severity
from cfgcheck.engine.documentation import documentation_of
from cfgcheck.engine.results.repository_paths import with_repository_paths
from cfgcheck.engine.results.result import FileEdit, Place, Report, Result, UncheckedPlace
from cfgcheck.report.inert import inert
from cfgcheck.report.json import dumps
from cfgcheck.report.reference import as_markdown
from cfgcheck.report.terminal import Painter

if TYPE_CHECKING:
    from cfgcheck.machine.rule import Rule

Json = dict[str, object]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}
_MOST_RESULTS = 25_000
_LONGEST_DESCRIPTION = 1000


def as_sarif(report: Report, paint: Painter) -> str:
    report = with_repository_paths(report)
    results = report.results
    notices: list[Json] = [{"level": "error", "message": _message(error)} for error in report.errors]
    notices += map(_unchecked, report.unchecked)
    if len(results) > _MOST_RESULTS:  # GitHub would refuse the whole file
        notices.append({"level": "warning", "message": _message(f"only the {_MOST_RESULTS:,} most severe are listed")})
        results = sorted(results, key=lambda result: -result.severity)[:_MOST_RESULTS]
    indexes = {rule: index for index, rule in enumerate(sorted({result.rule for result in results}))}
    driver = {"name": "cfgcheck", "semanticVersion": __version__, "rules": [_rule(report.rules[id]) for id in indexes]}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not report.errors, "toolExecutionNotifications": notices}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(result, indexes[result.rule]) for result in results],
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _unchecked(unchecked: UncheckedPlace) -> Json:
    place = {"artifactLocation": _artifact(unchecked.path), "region": {"startLine": unchecked.line}}
    return {
        "descriptor": {"id": "unchecked"},
        "level": "warning",
        "message": _message(f"unchecked: {unchecked.reason}"),
        "locations": [{"physicalLocation": place}],
    }


def _rule(rule: Rule) -> Json:
    page = documentation_of(rule)
    summary = page.summary or rule.id
    described = " ".join(f"{summary} {page.details}".split())
    return {
        "id": rule.id,
        "shortDescription": {"text": summary[:_LONGEST_DESCRIPTION]},
        "fullDescription": {"text": described[:_LONGEST_DESCRIPTION]},
        "help": {"text": described, "markdown": as_markdown(page) or summary},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"tags": [rule.topic]},
    }


def _result(result: Result, index: int) -> Json:
    properties: Json = {"via": [inert(layer) for layer in result.via]}
    if result.construct:
        properties["construct"] = inert(result.construct)
    if result.lowered:
        properties["lowered"] = {"from": str(result.lowered.original), "reason": inert(result.lowered.reason)}
    entry: Json = {
        "ruleId": result.rule,
        "ruleIndex": index,
        "level": _LEVELS[result.severity],
        "message": _message(f"{result.message} ({result.help})" if result.help else result.message),
        "locations": [_location(result.place)],
        "partialFingerprints": {"cfgcheck/v1": result.fingerprint},
        "properties": properties,
    }
    if result.related:
        entry["relatedLocations"] = [
            {"id": number, **_location(place), "message": _message(place.label)}
            for number, place in enumerate(result.related, 1)
        ]
    if edits := result.printable_edits:
        changes = [_change(path, edits) for path in dict.fromkeys(edit.place.path for edit in edits)]
        description = _message(result.help or f"fix {result.rule}")
        entry["fixes"] = [
            {"description": description, "artifactChanges": changes, "properties": {"safe": result.safe_fix}}
        ]
    return entry


def _change(path: str, edits: tuple[FileEdit, ...]) -> Json:
    replacements = [
        {"deletedRegion": _region(edit.place), "insertedContent": {"text": edit.text}}
        for edit in edits
        if edit.place.path == path
    ]
    return {"artifactLocation": _artifact(path), "replacements": replacements}


def _message(text: str) -> Json:
    """In SARIF, braces are placeholders and `[text](target)` is a link."""
    return {"text": inert(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _location(place: Place) -> Json:
    return {"physicalLocation": {"artifactLocation": _artifact(place.path), "region": _region(place)}}


def _artifact(path: str) -> Json:
    if Path(path).is_absolute():
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}


def _region(place: Place) -> Json:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), place[1:5], strict=True))
