"""Finding a configuration file, and turning it into settings. It is data: nothing in it names code to run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cfgcheck.core.finding import Severity
from cfgcheck.core.reading import display_path
from cfgcheck.engine.config.policy import EVERY_RULE, Policy, Section
from cfgcheck.engine.config.settings import Settings, UsageError
from cfgcheck.engine.storage import read_text, repository_of

if TYPE_CHECKING:
    from cfgcheck.engine.config.model import Config, Override, Where

_PYPROJECT = "pyproject.toml"
_OUR_TABLE = r"""tool["']?[ \t]*+(?:[]=]|\.[ \t"']*+cfgcheck)"""
_NAMES = (".cfgcheck.toml", "cfgcheck.toml", _PYPROJECT)


class Configuration(NamedTuple):
    values: Config
    path: Path
    text: str
    folder: Path
    """Where its paths and patterns start."""

    def applied(self, settings: Settings) -> Settings:
        """The settings of the command line, with these beneath them."""
        values, given = self.values, settings.given
        overrides = (_section(each, tuple(each.paths), tuple(each.ignore)) for each in values.overrides)
        defaults = (Section(tuple(each.paths), (), _levels(each.severity), {}, {}) for each in values.default_overrides)
        sections = (_section(values, None, ()), *overrides)
        return settings._replace(
            select=settings.select or tuple(values.select),
            ignore=settings.ignore + (() if settings.select else tuple(values.ignore)),
            policy=Policy(str(self.folder), tuple(values.exclude), sections, tuple(defaults)),
            given=given._replace(
                variable_files=(*(self.file("var-files", name) for name in values.var_files), *given.variable_files),
                trusted_cidrs=tuple(values.trusted_cidrs),
                shellcheck=given.shellcheck or values.shellcheck,
            ),
        )

    def file(self, key: str, name: str) -> Path:
        """A linted repository may not have us read files beyond it."""
        path, top = Path(os.path.normpath(self.folder / name)), repository_of(self.folder) or self.folder.resolve()
        if "\0" in name or not Path(os.path.realpath(path)).is_relative_to(top):
            raise _fault(self.path, self.text, (key,), f"`{name}` lies outside the repository")
        return path

    def check_names(self, rule_paths: Sequence[str]) -> None:
        for where, name in self._names():
            from cfgcheck.engine.registry import all_rules, named

            rules = all_rules(rule_paths)
            try:
                named([name], rules)
            except UsageError as error:
                raise _fault(self.path, self.text, (*where, name), str(error)) from None

    def _names(self) -> Iterator[tuple[Where, str]]:
        yield from ((("select",), name) for name in self.values.select)
        tables: list[tuple[Where, Config | Override]] = [((), self.values)]
        tables += [(("overrides", index), each) for index, each in enumerate(self.values.overrides)]
        for where, table in tables:
            yield from (((*where, "ignore"), name) for name in table.ignore)
            yield from (((*where, "severity"), name) for name in table.severity if name != EVERY_RULE)
        if "default_overrides" in self.values.model_fields_set:  # checking names means loading every rule
            for index, each in enumerate(self.values.default_overrides):
                where = ("default-overrides", index, "severity")
                yield from ((where, name) for name in each.severity if name != EVERY_RULE)


def find_configuration(paths: Sequence[str]) -> Configuration | None:
    """One serves a whole run. That of the working directory comes first, so naming fewer files changes nothing."""
    cwd = Path.cwd()
    common = Path(os.path.commonpath([os.path.normpath(cwd / path) for path in paths]))
    above_paths, above_cwd = list(_upwards(common)), list(_upwards(cwd))
    for folder in dict.fromkeys([*(each for each in above_cwd if each in above_paths), *above_paths, *above_cwd]):
        for name in _NAMES:
            if os.path.isfile(folder / name) and (found := _load(folder / name, folder)):  # noqa: PTH113 - never raises
                return found
    return None


def named_configuration(name: str) -> Configuration:
    if found := _load(Path(name).absolute(), Path.cwd()):
        return found
    raise UsageError(f"{name} has no [tool.cfgcheck] table")


def _upwards(start: Path) -> Iterator[Path]:
    for folder in (start, *start.parents):
        yield folder
        if os.path.lexists(folder / ".git"):
            return


def _load(path: Path, folder: Path) -> Configuration | None:
    text = read_text(path)
    if path.name == _PYPROJECT and not re.search(_OUR_TABLE, text):
        return None
    import tomllib

    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{display_path(path)}: not valid TOML: {error}") from None
    if isinstance(tools := table.get("tool"), dict) and "cfgcheck" in tools:
        table = tools["cfgcheck"]
    elif path.name == _PYPROJECT:
        return None
    from pydantic import ValidationError

    from cfgcheck.engine.config.model import Config, faults

    try:
        return Configuration(Config.model_validate(table), path, text, folder)
    except ValidationError as error:
        raise _fault(path, text, *next(faults(error))) from None


def _section(table: Config | Override, patterns: tuple[str, ...] | None, ignore: tuple[str, ...]) -> Section:
    from cfgcheck.engine.config.variables import flattened

    return Section(patterns, ignore, _levels(table.severity), dict(flattened(table.variables)), table.targets)


def _levels(severity: Mapping[str, str]) -> dict[str, Severity]:
    return {name: Severity[level.upper()] for name, level in severity.items()}


def _fault(path: Path, text: str, where: Where, message: str) -> UsageError:
    """tomllib keeps no positions, so the keys that lead to the fault are looked for one after another."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    offset = max(text.find("tool.cfgcheck"), 0)
    for part, following in zip(where, (*where[1:], None), strict=False):
        if isinstance(part, str):
            found = list(re.compile(rf"(?<![\w-]){re.escape(part)}(?![\w-])").finditer(text, offset))
            index = following if part.endswith("overrides") and isinstance(following, int) else 0
            offset = found[min(index, len(found) - 1)].start() if found else offset
    line = text.count("\n", 0, offset) + 1
    return UsageError(f"{display_path(path)}:{line}: {message}")
