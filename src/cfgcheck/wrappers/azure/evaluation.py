"""One variant of a deployment: what it assumes about the inputs, and what else its conditions could have assumed."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from cfgcheck.core.reading import Reading
from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, FileText, LimitExceeded, Text
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.values import Symbol, Value


class Assumption(NamedTuple):
    key: int
    """Of a symbol."""
    value: Value
    overrides_default: bool


class Budget:
    def __init__(self) -> None:
        self.left = limits.EVALUATION_STEPS
        self.depth = 0

    def spend(self, at: Text, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise LimitExceeded(at, f"evaluation takes over {limits.EVALUATION_STEPS:,} steps")

    def enter(self, at: Text) -> None:
        """One level deeper, until `leave`. An object may hold itself, since its members are evaluated late."""
        self.depth += 1
        if self.depth > limits.EVALUATION_DEPTH:
            raise LimitExceeded(at[:1], f"this value is worked out from more than {limits.EVALUATION_DEPTH} others")

    def leave(self) -> None:
        self.depth -= 1


class Evaluation:
    """Without assumptions, an unknown is true, is not empty and equals no constant."""

    def __init__(self, reading: Reading, budget: Budget, assumptions: Mapping[int, Assumption]) -> None:
        self.reading = reading
        self.budget = budget
        self.assumptions = assumptions
        self.alternatives: dict[Hashable, Assumption] = {}
        """Each would make a condition that was met go another way."""
        self.loaded: dict[FileText, None] = {}

    @property
    def overrides_defaults(self) -> bool:
        return any(assumption.overrides_default for assumption in self.assumptions.values())

    def assumed(self, value: Value) -> Value:
        """What stands in its place in this variant."""
        assumption = self.assumptions.get(value.symbol.key) if value.symbol else None
        if assumption is None:
            return value
        return assumption.value.through(v.Reference(value.text, default=True))._replace(symbol=value.symbol)

    def offer(self, symbol: Symbol | None, value: Value) -> None:
        if symbol and symbol.key not in self.assumptions:
            key = (symbol.key, value.kind, value.text.raw if value.kind in v.PRIMITIVE else "")
            self.alternatives.setdefault(key, Assumption(symbol.key, value, symbol.is_default))

    def tested(self, value: Value) -> Value:
        """For a value that decides something. One with a list of choices is each of them in some variant."""
        if not (value.symbol and value.symbol.choices):
            return value
        symbol, first = value.symbol, value.symbol.choices[0]
        self.budget.spend(value.text, len(symbol.choices))
        if value.kind is Kind.UNKNOWN:
            value = first._replace(text=first.text.becomes(symbol.spell(first.text.raw)))
        for choice in symbol.choices:
            if symbol.spell(choice.text.raw) != value.text.raw:
                self.offer(symbol, choice)
        return value._replace(symbol=None)

    def either(self, at: Text, symbol: Symbol, usual: bool) -> bool:
        """For a test whose other answer tells nothing about what it tests."""
        if symbol.key in self.assumptions:
            return not usual
        self.offer(symbol, v.boolean(at, not usual))
        return usual

    def truth(self, value: Value) -> bool:
        result = value.kind is not Kind.NULL and value.text.raw.lower() != "false"
        self.offer(value.symbol, v.boolean(value.text, not result))
        return result

    def is_empty(self, value: Value) -> bool:
        value = self.tested(value)
        if value.own_items and value.kind is Kind.UNKNOWN:
            return False
        if value.is_blank:
            self.offer(value.symbol, _something_else(value))
        elif value.kind in (Kind.ARRAY, Kind.OBJECT):
            self.offer(value.symbol, Value(value.kind, value.text))
        else:
            self.offer(value.symbol, v.string(value.text.becomes("")))
        return value.is_blank

    def equals(self, at: Text, left: Value, right: Value) -> bool:
        left, right = self.tested(left), self.tested(right)
        are_equal = self.identity(left) == self.identity(right)
        if left.symbol is None:
            left, right = right, left
        if left.symbol and right.kind is not Kind.UNKNOWN and (right.kind in v.PRIMITIVE or right.is_blank):
            self.offer(left.symbol, _something_else(left) if are_equal else right)
        elif not are_equal and HOLE in left.text.raw + right.text.raw and not (left.is_blank or right.is_blank):
            return self.either(at, Symbol(hash((self.identity(left), self.identity(right)))), usual=False)
        return are_equal

    def identity(self, value: Value) -> int:
        """The same for equal values."""
        self.budget.enter(value.text)
        identity = self._identity(value)
        self.budget.leave()
        return identity

    def _identity(self, value: Value) -> int:
        raw = value.text.raw if value.kind is Kind.STRING else ""
        self.budget.spend(value.text, 1 + len(raw) // 1000 + raw.count(HOLE))
        if value.kind is Kind.ARRAY:
            return hash(tuple(map(self.identity, value.own_items)))
        if value.kind is Kind.OBJECT and not value.is_open:
            return hash(frozenset((key, self.identity(item.evaluate())) for key, item in value.members.items()))
        if value.kind is Kind.NULL:
            return hash(None)
        return hash((value.kind is Kind.NUMBER, value.kind is Kind.BOOLEAN, v.identity(value.text)))


def _something_else(value: Value) -> Value:
    if value.kind is Kind.BOOLEAN:
        return v.boolean(value.text, value.text.raw != "true")
    key = value.symbol.key if value.symbol else 0
    return v.unknown(value.text.becomes("overridden"), (key, "overridden"), is_input=True)
