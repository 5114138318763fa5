"""Which findings `lint` shows, and which make it fail."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from cfgcheck.core.finding import Severity
from cfgcheck.engine.config.load import Configuration
from cfgcheck.engine.config.settings import Settings
from cfgcheck.engine.results.result import Report, Result


class Gate:
    def __init__(self, arguments: Namespace, found: Configuration | None, settings: Settings) -> None:
        """Raises UsageError for a baseline or a commit that cannot be had."""
        fail_on = arguments.fail_on or (found and found.values.fail_on) or "warning"
        least = arguments.min_severity or (found and found.values.min_severity)
        self.fail_on = Severity[fail_on.upper()]
        self.strict = bool(arguments.strict or (found and found.values.strict))
        # Unless the user says otherwise, what fails the run is shown.
        self.least = Severity[least.upper()] if least else min(Severity.WARNING, self.fail_on)
        self._sieves: list[Callable[[Report], Report]] = []
        baseline = None if arguments.baseline is None else Path(arguments.baseline)
        if baseline is None and found and found.values.baseline and not arguments.no_baseline:
            baseline = found.file("baseline", found.values.baseline)
        if baseline and not arguments.write_baseline:
            from cfgcheck.engine.baseline.file import Baseline

            self._sieves.append(Baseline(baseline).load().sift)
        if arguments.since is not None:
            from cfgcheck.engine.baseline.since import History

            self._sieves.append(History(arguments.since, settings).sift)

    def new(self, report: Report) -> Report:
        """Without the findings that are known. Only those that would have been shown are counted as such."""
        if not self._sieves:
            return report
        # Each sieve sees every finding: an entry spent on an old one must not be left to hide a new one like it.
        sifted = [sieve(report) for sieve in self._sieves]
        new = set.intersection(*({result.fingerprint for result in each.results} for each in sifted))
        return report._replace(
            results=[result for result in report.results if result.fingerprint in new],
            known=sum(result.fingerprint not in new for result in self.shown(report)),
            mended=sifted[0].mended,
        )

    def shown(self, report: Report) -> list[Result]:
        return [result for result in report.results if result.severity >= self.least]

    def hidden(self, report: Report) -> list[Result]:
        return [result for result in report.results if result.severity < self.least]

    def fails(self, report: Report) -> bool:
        return self.is_incomplete(report) or any(result.severity >= self.fail_on for result in report.results)

    def is_incomplete(self, report: Report) -> bool:
        """Whether --strict refuses the run for what it did not check."""
        return self.strict and bool(report.unchecked or not report.files)
