"""Loading rules, and choosing among them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from cfgcheck.engine.settings import UsageError
from cfgcheck.machine.rule import Rule
from cfgcheck.text.similar import closest


@cache
def all_rules() -> Mapping[str, Rule]:
    """By id, in order of topic and then as written."""
    folder = Path(import_module("cfgcheck.rules").__path__[0])
    modules = [import_module(f"cfgcheck.rules.{path.stem}") for path in sorted(folder.glob("[!_]*.py"))]
    return {rule.id: rule for module in modules for rule in _rules_in(module)}


def _rules_in(module: ModuleType) -> list[Rule]:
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
    near = closest(name, {*rules, *(rule.topic for rule in rules.values())})
    return f"no rule or topic is called `{name}`; " + (
        f"did you mean `{near}`?" if near else "`cfgcheck rules` lists them"
    )


def selected(select: Iterable[str], ignore: Iterable[str], rules: Mapping[str, Rule]) -> list[Rule]:
    chosen = (named(select, rules) or set(rules)) - named(ignore, rules)
    return [rule for rule in rules.values() if rule.id in chosen]
