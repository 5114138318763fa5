"""A block as a lazy object: nothing in it is evaluated until something asks for it."""

from __future__ import annotations

from collections.abc import Iterable

from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import operators
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.evaluator import evaluate_or_unknown
from cfgcheck.wrappers.hcl.scope import Scope
from cfgcheck.wrappers.hcl.values import Invalid, Undecided, Value

MOST_INSTANCES = 256
"""A larger count or for_each is taken as unknown."""


class Body:
    """A block's arguments, and its nested blocks (dynamic ones too) as lists. What it lacks comes from `base`."""

    def __init__(self, block: n.Block, scope: Scope, base: Body | None = None) -> None:
        self.block = block
        self.scope = scope
        self.base = base

    @property
    def header(self) -> Text:
        return self.scope.source.cut(self.block.start, self.block.header_end)

    @property
    def value(self) -> Value:
        return v.lazy(self.header, self)

    def names(self) -> Iterable[str]:
        arguments = (attribute.name for attribute in self.block.attributes)
        return dict.fromkeys([*arguments, *map(_name_of, self.block.blocks)])

    def member(self, name: str) -> Value | None:
        if self.base is None and not self.block.blocks and self.block.get(name) is None:
            return None
        evaluation = self.scope.evaluation
        if evaluation.is_pending((self, name)):
            return evaluation.unknown(self.header)
        return evaluation.cached((self, name), lambda: self._member(name))

    def written(self, name: str) -> Text | None:
        """An argument's expression as it is written."""
        attribute = self.block.get(name)
        return self.scope.at(attribute.value) if attribute else None

    def _member(self, name: str) -> Value | None:
        if attribute := self.block.get(name):
            return evaluate_or_unknown(self.scope, attribute.value)
        items: list[Value] = []
        at, partial = None, False
        for block in self.block.blocks:
            if block.type == name:
                items.append(Body(block, self.scope).value)
                at = items[0].text
            elif block.type == "dynamic" and block.labels == (name,):
                dynamic = Body(block, self.scope)
                contents, uncertain = dynamic._contents()
                items += contents
                at, partial = dynamic.header, partial or uncertain
        if at is None:
            return self.base.member(name) if self.base else None
        return v.sequence(at, items, partial)

    def _contents(self) -> tuple[list[Value], bool]:
        """The blocks that a dynamic block makes, and whether they are uncertain."""
        collection = self.member("for_each")
        if collection is None:
            return [], False
        written = self.written("iterator")
        iterator = self.block.labels[0] if written is None else written.raw.strip('"')
        turns, partial = for_each_turns(self.scope, collection, self.header)
        scopes = [self.scope.binding({iterator: turn}, partial) for _, turn in turns]
        blocks = [block for block in self.block.blocks if block.type == "content"]
        return [Body(block, scope).value for scope in scopes for block in blocks], partial


def _name_of(block: n.Block) -> str:
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type


def for_each_turns(scope: Scope, collection: Value, at: Text) -> tuple[list[tuple[Value, Value]], bool]:
    """Each key of a `for_each` with its `each` object, and whether they are uncertain."""
    evaluation = scope.evaluation
    if len(collection.items) + len(collection.entries) > MOST_INSTANCES:
        evaluation.unchecked(at, f"a for_each over more than {MOST_INSTANCES:,} elements is taken as unknown")
        collection = evaluation.unknown(at)
    try:
        pairs, partial = operators.iterate(evaluation, at, collection)
    except (Invalid, Undecided):
        pairs, partial = operators.iterate(evaluation, at, evaluation.unknown(at))
    return [(key, v.record(at, key=key, value=value)) for key, value in pairs], partial
