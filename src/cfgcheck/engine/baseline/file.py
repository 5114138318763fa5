"""A file of the findings that a team has accepted for now."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from cfgcheck import __version__
from cfgcheck.core.finding import Severity
from cfgcheck.core.reading import display_path
from cfgcheck.engine.config.settings import UsageError
from cfgcheck.engine.results.fingerprints import Mark, compare, fingerprint_in_0_1, mark_of
from cfgcheck.engine.results.result import Report, Result
from cfgcheck.engine.storage import read_text, write_bytes

VERSION = 1


class Baseline:
    """Its paths start at its own directory, so it holds wherever cfgcheck is run from."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.marks: list[Mark] = []
        self.written_by = __version__

    def load(self) -> Baseline:
        name = display_path(self.path)
        if not os.path.lexists(self.path):
            raise UsageError(f"there is no baseline at {name}; `cfgcheck lint --write-baseline {name}` makes one")
        try:
            document = json.loads(read_text(self.path))
            if document["version"] != VERSION:
                raise UsageError(f"{name}: this cfgcheck reads baselines of version {VERSION} only; upgrade it")
            self.written_by = document["cfgcheck"]
            self.marks = [Mark(*("" + entry[field] for field in Mark._fields)) for entry in document["findings"]]
        except json.JSONDecodeError as error:
            raise UsageError(f"{name}:{error.lineno}: not a baseline: {error.msg.lower()}") from None
        except (KeyError, TypeError, RecursionError):
            raise UsageError(f"{name}: not a baseline that --write-baseline made") from None
        return self

    def sift(self, report: Report) -> Report:
        """The report without the findings that are known."""
        new, gone = self._compare(report.results)
        return report._replace(
            results=[report.results[index] for index in new],
            mended=0 if report.errors else sum(self._was_looked_for(mark, report) for mark in gone),
        )

    def write(self, report: Report, least: Severity) -> int:
        """Gives the number of entries. Those that this run did not look for stay, so naming a few files loses none."""
        try:
            self.load()
        except UsageError:
            # A damaged baseline, as a merge leaves one, may be written over; another file may not.
            if self.path.is_file() and not re.search(r'"cfgcheck": "|\A\s*\Z', read_text(self.path)):
                raise UsageError(f"{display_path(self.path)} is not a baseline, so it was left as it is") from None
        now = [self._mark(result) for result in report.results]
        gone = self._compare(report.results)[1]
        grave = [mark for mark, result in zip(now, report.results, strict=True) if result.severity >= least]
        marks = sorted([*grave, *(mark for mark in gone if not self._was_looked_for(mark, report))])
        document = {"version": VERSION, "cfgcheck": __version__, "findings": [mark._asdict() for mark in marks]}
        write_bytes(self.path, f"{json.dumps(document, indent=2)}\n".encode())
        return len(marks)

    def _compare(self, results: list[Result]) -> tuple[list[int], list[Mark]]:
        """Entries from 0.1.0 may be in a file of any version, since a write keeps those that it did not look for."""
        now = [self._mark(result) for result in results]
        reworded = self.written_by != __version__
        new, gone = compare(now, self.marks, reworded=reworded)
        earlier = [now[index]._replace(fingerprint=fingerprint_in_0_1(results[index])) for index in new]
        still_new, gone = compare(earlier, gone, reworded=reworded)
        return [new[index] for index in still_new], gone

    def _mark(self, result: Result) -> Mark:
        return mark_of(result, os.path.relpath(result.place.path, self.path.parent).replace(os.sep, "/"))

    def _was_looked_for(self, mark: Mark, report: Report) -> bool:
        path = self.path.parent / mark.path
        if "\0" in mark.path or not os.path.lexists(path):
            return True
        return display_path(path) in report.scope and mark.rule not in report.idle_rules
