"""`cfgcheck lint`."""

from __future__ import annotations

from argparse import Namespace
from importlib import import_module

from cfgcheck.cli.inputs import input_settings
from cfgcheck.cli.streams import CLEAN, FAILED, FINDINGS, complain, emit, say, wants_colour
from cfgcheck.engine.run import lint
from cfgcheck.report import FORMATS
from cfgcheck.report.terminal import summary
from cfgcheck.text.finding import Severity


def execute(arguments: Namespace) -> int:
    settings = input_settings(arguments)._replace(
        select=tuple(arguments.select),
        ignore=tuple(arguments.ignore),
        min_severity=Severity[(arguments.min_severity or "warning").upper()],
        fail_on=Severity[(arguments.fail_on or "warning").upper()],
        jobs=arguments.jobs,
    )
    report = lint(settings)
    # What fails the run is always shown.
    least = min(settings.min_severity, settings.fail_on) if arguments.min_severity is None else settings.min_severity
    shown = report._replace(results=[result for result in report.results if result.severity >= least])
    render = getattr(import_module(f"cfgcheck.report.{FORMATS[arguments.format]}"), f"as_{arguments.format}")
    emit(render(shown, arguments.output is None and wants_colour()), arguments.output)
    for note in report.notes if arguments.verbose else ():
        say(f"passed over {note}")
    for error in report.errors:
        complain(error)
    if report.files or not report.errors:
        say(summary(shown, [result for result in report.results if result.severity < least]))
    if report.errors:
        return FAILED
    return FINDINGS if any(result.severity >= settings.fail_on for result in report.results) else CLEAN
