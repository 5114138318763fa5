"""`cfgcheck lint`."""

from __future__ import annotations

import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from cfgcheck.cli.gate import Gate
from cfgcheck.cli.inputs import configuration, flag_settings
from cfgcheck.cli.progress import progress_bar
from cfgcheck.cli.streams import CLEAN, FAILED, FINDINGS, complain, emit, painter, say
from cfgcheck.core.reading import display_path
from cfgcheck.engine.results.result import Report
from cfgcheck.engine.run import lint
from cfgcheck.report import FORMATS
from cfgcheck.report.terminal import Painter, count, summary, unchecked_line

_MOST_UNRELATED = 10


def execute(arguments: Namespace) -> int:
    settings = flag_settings(arguments)._replace(
        select=tuple(arguments.select),
        ignore=tuple(arguments.ignore),
        rule_paths=tuple(arguments.rules),
        jobs=arguments.jobs,
    )
    if found := configuration(arguments, settings):
        found.check_names(settings.rule_paths)
        settings = found.applied(settings)
        if arguments.verbose:
            say(f"using {display_path(found.path)}")
    if arguments.hook:
        from cfgcheck.cli.hook import for_hook

        settings = for_hook(settings, arguments.paths)
    gate = Gate(arguments, found, settings)
    with progress_bar() as progress:
        report = lint(settings, progress)
    fixed = 0
    if arguments.fix or arguments.diff:
        from cfgcheck.cli.fixes import apply_fixes, print_diff

        if arguments.diff:
            differs = print_diff(arguments, settings, report, gate)
            _say_what_is_unchecked(report)
            _remarks(report, arguments.verbose)
            return FAILED if report.errors else FINDINGS if differs or gate.is_incomplete(report) else CLEAN
        report, fixed = apply_fixes(arguments, settings, report, gate)
    if arguments.write_baseline:
        return _write_baseline(arguments, report, gate)
    report = gate.new(report)
    shown = report._replace(results=gate.shown(report))
    render = getattr(import_module(f"cfgcheck.report.{FORMATS[arguments.format]}"), f"as_{arguments.format}")
    # With --fix, standard output carries the fixed form of standard input.
    stream = sys.stderr if arguments.fix and settings.overlay else sys.stdout
    emit(render(shown, painter(arguments.output, stream)), arguments.output, stream)
    _remarks(report, arguments.verbose)
    if report.files or not report.errors:
        say(summary(shown, gate.hidden(report), fixed, gate.strict))
    return FAILED if report.errors else FINDINGS if gate.fails(report) else CLEAN


def _write_baseline(arguments: Namespace, report: Report, gate: Gate) -> int:
    from cfgcheck.engine.baseline.file import Baseline

    _say_what_is_unchecked(report)
    _remarks(report, arguments.verbose)
    if report.errors:
        complain("the baseline was not written, since the run is incomplete")
        return FAILED
    total = Baseline(Path(arguments.write_baseline)).write(report, min(gate.least, gate.fail_on))
    say(f"Recorded {count(total, 'finding')} in {arguments.write_baseline}.")
    return CLEAN


def _say_what_is_unchecked(report: Report) -> None:
    """For the runs that print no report."""
    for gap in report.unchecked:
        say(unchecked_line(gap, Painter()))


def _say_what_was_skipped(report: Report) -> None:
    for note in report.notes:
        say(f"skipped {note}")
    for path in report.unrelated[:_MOST_UNRELATED]:
        say(f"skipped {path}: no header, name or key marks it as boot configuration")
    if more := len(report.unrelated[_MOST_UNRELATED:]):
        say(f"skipped {count(more, 'more file')} with no such mark; name one to ask about it")


def _remarks(report: Report, verbose: bool) -> None:
    if verbose:
        _say_what_was_skipped(report)
    for error in report.errors:
        complain(error)
    for line in report.traces if verbose else ():
        say(line)
