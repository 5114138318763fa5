"""Files as their repository names them, which is how code hosts want them, wherever the run was started."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from cfgcheck.core.files import repository_of
from cfgcheck.engine.results.result import Place, Report, Result


@lru_cache(maxsize=1024)
def repository_path(name: str, directory: Path) -> str:
    """A file outside any repository keeps its name."""
    path = directory / name
    real = path.parent.resolve() / path.name
    for top in (repository_of(directory), repository_of(real.parent)):
        if top and real.is_relative_to(top):
            return real.relative_to(top).as_posix()
    return name


def with_repository_paths(report: Report) -> Report:
    """For printing: the names no longer start at the report's directory."""

    def renamed(name: str) -> str:
        return repository_path(name, report.directory)

    def moved(place: Place) -> Place:
        return place._replace(path=renamed(place.path))

    def result_moved(result: Result) -> Result:
        edits = tuple(edit._replace(place=moved(edit.place)) for edit in result.edits)
        return result._replace(place=moved(result.place), related=tuple(map(moved, result.related)), edits=edits)

    return report._replace(
        results=[result_moved(result) for result in report.results],
        files={renamed(name): kind for name, kind in report.files.items()},
        unchecked=tuple(place._replace(path=renamed(place.path)) for place in report.unchecked),
    )
