"""The values that one workspace is given: by the configuration, by files of variables, and by `--var`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from cfgcheck.core.files import Files
from cfgcheck.core.reading import Given
from cfgcheck.engine.config.settings import Settings
from cfgcheck.engine.storage import read_text
from cfgcheck.engine.usage import UsageError
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import FileText, ParseError
from cfgcheck.text.source import Source
from cfgcheck.wrappers.values_files import read_values
from cfgcheck.wrappers.workspace import Workspace


class Variables:
    def __init__(self, settings: Settings, files: Files) -> None:
        """Raises UsageError for a file that is missing or does not parse."""
        self._settings = settings
        self._by_file = {path: dict(flattened(_read(path, files))) for path in settings.given.variable_files}

    def given_to(self, workspace: Workspace) -> Given:
        variables: dict[str, str] = {}
        targets: dict[str, str] = {}
        for section in self._settings.policy.sections_for(workspace.main_file):
            variables.update(section.variables)
            targets.update(section.targets)
        for file, values in self._by_file.items():
            if file.suffix in workspace.format.own_values:  # the format reads them, so only what they overrule goes
                variables = {name: value for name, value in variables.items() if name not in values}
            else:
                variables.update(values)
        given = self._settings.given
        return given._replace(variables={**variables, **given.variables}, targets={**targets, **given.targets})


def flattened(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each value as `--var` would give it. A table's members also come under dotted names, as in templates."""
    for name, value in values.items():
        yield prefix + name, value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")


def _read(path: Path, files: Files) -> Mapping[str, object]:
    source = Source(files.name(path), read_text(path, files))
    try:
        return read_values(FileText(source), path.suffix)
    except ParseError as error:
        line, _ = source.position(locate(error.at).start)
        raise UsageError(f"{source.path}:{line}: {error.message}") from None
