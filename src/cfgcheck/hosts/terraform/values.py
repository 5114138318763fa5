"""Terraform's values, each with the text that it was written as."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from types import MappingProxyType
from typing import Protocol

from cfgcheck.text.mapped import HOLE, Marked, Text
from cfgcheck.text.tuples import NamedTuple

_LARGEST_NUMBER = 1e60


class Kind(Enum):
    STRING = "string"
    NUMBER = "number"
    BOOL = "bool"
    NULL = "null"
    LIST = "list"
    SET = "set"
    MAP = "map"
    LAZY = "lazy"
    """An object whose members are worked out on demand: a block, a resource, a module."""
    UNKNOWN = "unknown"
    FAILED = "failed"
    """Terraform would raise an error. It is an unknown to everything but try() and can()."""


PRIMITIVE = (Kind.STRING, Kind.NUMBER, Kind.BOOL)
SEQUENCE = (Kind.LIST, Kind.SET)
OPAQUE = (Kind.UNKNOWN, Kind.FAILED)
NO_ENTRIES: Mapping[str, tuple[Text, Value]] = MappingProxyType({})


class Undecided(Exception):
    """The answer depends on something unknown."""


class Invalid(Exception):
    """Terraform would refuse this operation."""


class Symbol(NamedTuple):
    """Says which open input a value is, so that every test of it gets the same answer."""

    name: str
    inputs: frozenset[str]
    """Its own name, or for a computed value the inputs that it was computed from."""
    owner: str | None = None
    """The address of the resource whose attribute it is."""
    length: bool = False
    """The value is the input's length."""

    @classmethod
    def of(cls, name: str, owner: str | None = None) -> Symbol:
        return cls(name, frozenset((name,)), owner)

    def child(self, step: str) -> Symbol:
        name = self.name + step
        return Symbol.of(name, self.owner) if self.name in self.inputs else Symbol(name, self.inputs)


class Mark(NamedTuple):
    reference: Text | None = None
    default: bool = False
    secret: bool = False


class Members(Protocol):
    def member(self, name: str) -> Value | None: ...

    def names(self) -> Iterable[str] | None:
        """None where they cannot all be listed."""


class Value(NamedTuple):
    kind: Kind
    text: Text
    """A primitive's string form, a hole for an unknown, and otherwise the place where it is written."""
    symbol: Symbol | None = None
    items: tuple[Value, ...] = ()
    entries: Mapping[str, tuple[Text, Value]] = NO_ENTRIES
    lazy: Members | None = None
    partial: bool = False
    """The collection may hold more, or other, elements than those listed."""
    alike: bool = False
    """A list of unknown length whose one element stands for each: the instances under an unknown count."""
    trail: tuple[Mark, ...] = ()
    """Marks that elements get as they are taken out, so that a reference to a large value costs nothing."""

    def marked(self, *marks: Mark) -> Value:
        kind, text, symbol, items, entries, lazy, partial, alike, trail = self
        for reference, default, secret in marks:
            text = Marked(text, None, reference, default, secret)
        if kind in PRIMITIVE:
            return Value(kind, text, symbol)
        return Value(kind, text, symbol, items, entries, lazy, partial, alike, trail + marks)

    def taken(self, element: Value) -> Value:
        return element.marked(*self.trail) if self.trail else element

    def get(self, name: str) -> Value | None:
        """A member of a map or an object; None where there is none to be seen."""
        if self.lazy is not None:
            found = self.lazy.member(name)
        else:
            found = self.entries[name][1] if name in self.entries else None
        return found and self.taken(found)

    def elements(self) -> list[Value]:
        return [self.taken(item) for item in self.items]

    def pairs(self) -> list[tuple[Value, Value]]:
        """Keys and values of a map or an object, in Terraform's order."""
        if self.lazy is None:
            entries = (self.entries[name] for name in sorted(self.entries))
            return [(self.taken(string(key)), self.taken(value)) for key, value in entries]
        if (names := self.lazy.names()) is None:
            raise Undecided
        return [(string(self.text.becomes(name)), value) for name in sorted(names) if (value := self.get(name))]

    @property
    def is_vague(self) -> bool:
        """Whether anything at its top level is not known."""
        return self.partial or self.kind in OPAQUE or (self.kind is Kind.STRING and HOLE in self.text.raw)

    @property
    def is_blank(self) -> bool:
        return self.kind is Kind.NULL or (self.kind is Kind.STRING and not self.text.raw)


def string(text: Text) -> Value:
    return Value(Kind.STRING, text)


def boolean(at: Text, truth: bool) -> Value:
    return Value(Kind.BOOL, at.becomes("true" if truth else "false"))


def number(at: Text, amount: float) -> Value:
    if not abs(amount) < _LARGEST_NUMBER:
        raise Undecided
    raw = str(int(amount)) if amount == int(amount) else repr(amount)
    return Value(Kind.NUMBER, at if at.raw == raw else at.becomes(raw))


def null(at: Text) -> Value:
    return Value(Kind.NULL, at)


def failed(at: Text) -> Value:
    return Value(Kind.FAILED, at.unknown(f"${{{' '.join(at.raw.split())[:60]}}}"))


def sequence(at: Text, items: Iterable[Value], partial: bool = False) -> Value:
    return Value(Kind.LIST, at, items=tuple(items), partial=partial)


def mapping(at: Text, pairs: Iterable[tuple[Value, Value]], partial: bool = False) -> Value:
    """A key that is not known keeps its entry, under the name that it is shown by."""
    entries = {}
    for key, value in pairs:
        text = as_text(key)
        entries[str(text)] = (text, value)
        partial = partial or key.is_vague
    return Value(Kind.MAP, at, entries=entries, partial=partial)


def set_of(at: Text, items: list[Value], partial: bool = False) -> Value:
    if all(item.kind is Kind.NUMBER for item in items):
        items = sorted({item.text.raw: item for item in items}.values(), key=as_number)
    elif all(item.kind in PRIMITIVE + OPAQUE for item in items):
        by_text = {str(item.text): item for item in items}
        items = [by_text[name] for name in sorted(by_text)]
    return Value(Kind.SET, at, items=tuple(items), partial=partial)


def as_text(value: Value) -> Text:
    """The string form, which may hold holes."""
    if value.kind not in PRIMITIVE and value.kind not in OPAQUE:
        raise Invalid
    return value.text


def as_str(value: Value) -> str:
    if (known := as_text(value).known) is None:
        raise Undecided
    return known


def as_number(value: Value) -> float:
    raw = as_str(value)
    if re.fullmatch(r"-?[0-9]{1,60}", raw):
        return int(raw)
    if not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?", raw) or not math.isfinite(float(raw)):
        raise Invalid
    return float(raw)


def as_int(value: Value) -> int:
    return int(as_number(value))


def as_list(value: Value) -> list[Value]:
    """All the elements of a list or a set."""
    if value.partial or value.kind in OPAQUE:
        raise Undecided
    return known_elements(value)


def known_elements(value: Value) -> list[Value]:
    """The elements that can be seen; check `is_vague` for whether there are others."""
    if value.kind not in SEQUENCE and value.kind not in OPAQUE:
        raise Invalid
    return value.elements()


def as_pairs(value: Value) -> list[tuple[Value, Value]]:
    if value.partial or value.kind in OPAQUE:
        raise Undecided
    if value.kind not in (Kind.MAP, Kind.LAZY):
        raise Invalid
    return value.pairs()


def select(value: Value, path: str) -> Iterator[Value]:
    """What lies at a path such as `network_interface/network`, through lists. Nulls are absent; unknowns stay."""
    pending = [(value, path.split("/") if path else [])]
    budget = 10_000
    while pending and (budget := budget - 1):
        value, steps = pending.pop()
        if value.kind in SEQUENCE:
            pending.extend((item, steps) for item in reversed(value.elements()))
        elif value.kind in OPAQUE or (not steps and value.kind is not Kind.NULL):
            yield value
        elif steps and (found := value.get(steps[0])):
            pending.append((found, steps[1:]))
            continue
        if value.partial and (steps or value.kind in SEQUENCE):
            pending.insert(0, (Value(Kind.UNKNOWN, value.text.unknown("${...}")), []))


def first(value: Value, path: str) -> Value | None:
    return next(select(value, path), None)
