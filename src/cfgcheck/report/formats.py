"""The formats of `lint --format`."""

from __future__ import annotations

from collections.abc import Callable

from cfgcheck.engine.results.result import Report
from cfgcheck.report.ci import as_github, as_gitlab, as_junit
from cfgcheck.report.json import as_json
from cfgcheck.report.sarif import as_sarif
from cfgcheck.report.terminal import Painter, as_concise, as_text

FORMATS: dict[str, Callable[[Report, Painter], str]] = {
    "text": as_text,
    "concise": as_concise,
    "json": as_json,
    "sarif": as_sarif,
    "github": as_github,
    "gitlab": as_gitlab,
    "junit": as_junit,
}
