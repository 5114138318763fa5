"""Loading rules, and choosing among them."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from cfgcheck.core.reading import display_path
from cfgcheck.engine.config.settings import UsageError, hint
from cfgcheck.engine.storage import read_bytes
from cfgcheck.machine.rule import Rule

_GROUP = "cfgcheck.rules"


@cache
def shipped_rules() -> Mapping[str, Rule]:
    """By id, in order of topic and then as written."""
    folder = Path(import_module("cfgcheck.rules").__path__[0])
    modules = [import_module(f"cfgcheck.rules.{path.stem}") for path in _modules_in(folder)]
    return {rule.id: rule for module in modules for rule in _rules_in(module)}


def all_rules(paths: Iterable[str] = ()) -> Mapping[str, Rule]:
    """Ours, those of installed packages, and those in the files or directories that the command line names."""
    return _all_rules(tuple(dict.fromkeys(Path(path).absolute() for path in paths)), tuple(sys.path))


@cache
def _all_rules(paths: tuple[Path, ...], search_path: tuple[str, ...]) -> Mapping[str, Rule]:
    rules = dict(shipped_rules())
    for origin, found in (*_installed(search_path), *((display_path(path), _from_path(path)) for path in paths)):
        if not found:
            raise UsageError(f"{origin} holds no rules; mark each with @rule from cfgcheck.api")
        for rule in found:
            if rules.setdefault(rule.id, rule) is not rule:
                raise UsageError(f"{origin}: there is already a rule called `{rule.id}`")
    return rules


def _installed(search_path: Iterable[str]) -> Iterator[tuple[str, list[Rule]]]:
    if not any(_declares_rules(folder) for folder in search_path):
        return
    from importlib.metadata import entry_points

    for point in sorted(entry_points(group=_GROUP), key=lambda point: point.name):
        origin = f"the entry point {point.name} ({point.value})"
        with _loading(origin):
            loaded = point.load()
            found = [loaded] if isinstance(loaded, Rule) else _rules_in(loaded)
        yield origin, found


def _declares_rules(folder: str) -> bool:
    """Importing importlib.metadata takes longer than checking a file, and most installations have nothing for it."""
    with suppress(OSError), os.scandir(folder or ".") as entries:
        for entry in entries:
            if entry.name.endswith((".dist-info", ".egg-info")):
                with suppress(OSError):
                    if f"[{_GROUP}]".encode() in Path(entry, "entry_points.txt").read_bytes():
                        return True
    return False


def _from_path(path: Path) -> list[Rule]:
    rules = []
    for file in _modules_in(path) if path.is_dir() else [path]:
        code = read_bytes(file)
        module = sys.modules[f"cfgcheck_own.{file.stem}"] = ModuleType(f"cfgcheck_own.{file.stem}")
        module.__file__ = str(file)
        with _loading(display_path(file)):  # not imported, which would leave a __pycache__ in the user's tree
            exec(compile(code, file, "exec", dont_inherit=True), vars(module))
        rules += _rules_in(module)
    return rules


@contextmanager
def _loading(origin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        from traceback import extract_tb

        lines = [f":{frame.lineno}" for frame in extract_tb(error.__traceback__) if frame.filename.endswith(origin)]
        raise UsageError(f"{origin}{''.join(lines[-1:])}: cannot be loaded: {type(error).__name__}: {error}") from None


def _modules_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!_.]*.py"))


def _rules_in(module: object) -> list[Rule]:
    return [value for value in vars(module).values() if isinstance(value, Rule)]


def named(names: Iterable[str], rules: Mapping[str, Rule]) -> set[str]:
    """The ids that a list of ids and topics stands for."""
    ids = set()
    for name in names:
        matching = {rule.id for rule in rules.values() if name in (rule.id, rule.topic)}
        if not matching:
            raise UsageError(unknown_rule(name, rules))
        ids |= matching
    return ids


def unknown_rule(name: str, rules: Mapping[str, Rule]) -> str:
    names = {*rules, *(rule.topic for rule in rules.values())}
    return f"no rule or topic is called `{name}`; {hint(name, names, '`cfgcheck rules` lists them')}"


def selected(select: Collection[str], ignore: Collection[str], rules: Mapping[str, Rule]) -> list[Rule]:
    """A rule that is selected by its id outranks the ignoring of its topic."""
    chosen = ((named(select, rules) or set(rules)) - named(ignore, rules)) | (set(select) - set(ignore))
    return [rule for rule in rules.values() if rule.id in chosen]
