"""Maps whose values are evaluated only when they are asked for, since most of a unit's inputs reach no machine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.evaluator import evaluate_or_unknown
from cfgcheck.wrappers.hcl.scope import Scope
from cfgcheck.wrappers.hcl.values import Inferred, Kind, LazyMap, Value
from cfgcheck.wrappers.terragrunt import TOOL

Member = Callable[[], Value]


@dataclass(frozen=True)
class Expression:
    """Called for its value."""

    scope: Scope
    node: n.Expression
    folder: Path
    """Of its file, where the paths that are given to file() start."""
    key: Text | None = None
    """Where it is a value between braces."""

    @property
    def at(self) -> Text:
        return self.scope.at(self.node)

    def __call__(self) -> Value:
        evaluation, key = self.scope.evaluation, (self.scope.environment, self.node.start, self.node.end)
        if evaluation.is_pending(key):
            return evaluation.unknown(self.at)
        with evaluation.switched_to(TOOL, self.folder):
            value = evaluation.cached(key, partial(evaluate_or_unknown, self.scope, self.node))
        return value or evaluation.unknown(self.at)

    def as_map(self) -> Value:
        """The values between braces stay unevaluated, also where they are given to merge()."""
        match self.node:
            case n.ObjectOf(items=items):
                keys = [replace(self, node=key)() for key, _ in items]
                pairs = zip(keys, items, strict=True)
                members = {str(key.text): replace(self, node=value, key=key.text) for key, (_, value) in pairs}
                return lazy_map(self.at, members, is_partial=any(key.has_unknowns for key in keys))
            case n.Call(name="merge", arguments=arguments, spread=False):
                return merged(self.at, [replace(self, node=argument).as_map() for argument in arguments])
        return self()


def lazy_map(at: Text, members: Mapping[str, Member], *, is_partial: bool = False) -> Value:
    return v.lazy(at, LazyMap(members))._replace(partial=is_partial)


def members_of(value: Value) -> Mapping[str, Member]:
    """Nothing for what is no map."""
    if isinstance(value.lazy, LazyMap):
        return value.lazy.members
    return {name: partial(value.taken, item) for name, (_, item) in value.entries.items()}


def merged(at: Text, maps: Iterable[Value]) -> Value:
    """A later one's member replaces an earlier one's."""
    maps = list(maps)
    members = {name: member for value in maps for name, member in members_of(value).items()}
    return lazy_map(at, members, is_partial=any(value.has_unknowns for value in maps))


def deeply_merged(evaluation: Evaluation, earlier: Value, later: Value) -> Value:
    """As `merge_strategy = "deep"` has it: maps are merged, lists are joined, and anything else is replaced."""
    evaluation.budget.spend(later.text)
    if earlier.kind is Kind.LIST and later.kind is Kind.LIST:
        items = [*earlier.elements(), *later.elements()]
        return v.sequence(later.text, items, earlier.partial or later.partial, Inferred.COMPUTED)
    if later.kind not in (Kind.MAP, Kind.LAZY):
        return later._replace(partial=True) if later.kind is Kind.LIST and earlier.kind in v.OPAQUE else later
    first, second = members_of(earlier), members_of(later)

    def both(name: str) -> Value:
        return deeply_merged(evaluation, first[name](), second[name]())

    members: dict[str, Member] = {**first, **second, **{name: partial(both, name) for name in second if name in first}}
    return lazy_map(later.text, members, is_partial=earlier.kind in v.OPAQUE or earlier.partial or later.partial)


def in_full(evaluation: Evaluation, member: Member) -> Value:
    """With nothing lazy left in it, so that it can be converted to a variable's type."""

    def whole(value: Value) -> Value:
        evaluation.budget.spend(value.text)
        if value.lazy:
            return v.mapping(value.text, [(key, whole(item)) for key, item in value.pairs()], value.partial)
        entries = {name: (key, whole(item)) for name, (key, item) in value.entries.items()}
        return value._replace(items=tuple(map(whole, value.items)), entries=entries)

    return whole(member())
