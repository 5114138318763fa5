"""HCL's values, each with the text that it was written as."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple, Protocol

from cfgcheck.text.mapped import HOLE, Hole, LimitExceeded, Marked, Text
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl.types import Form, Type

_LARGEST_NUMBER = 1e60
_FLOAT_DIGITS = 15
_MOST_SELECTED = 10_000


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

_FORMS = {Kind.STRING: Form.STRING, Kind.NUMBER: Form.NUMBER, Kind.BOOL: Form.BOOL, Kind.SET: Form.SET}


class Inferred(Enum):
    """Stands for the type of a tuple or an object, which follows from its elements."""

    LITERAL = "literal"
    """Between brackets or braces, so it has the same elements whatever the inputs are."""
    COMPUTED = "computed"


class Rounded(Hole):
    """A number whose size we know, and not the 150 digits that Terraform would write."""

    __slots__ = ("amount",)

    def __init__(self, origin: Text, amount: float) -> None:
        super().__init__(origin, f"${{about {amount:g}}}")
        self.amount = amount


class Undecided(Exception):
    """The answer depends on something unknown."""


class Invalid(Exception):
    """Terraform would refuse this operation. It is reported where there is a reason."""

    def __init__(self, reason: str = "", *values: Value, certain: bool = False, help: str = "") -> None:
        self.reason = reason
        self.values = values
        """Those that cause it."""
        self.certain = certain
        """It follows from types, so other values of the module's inputs would not avoid it."""
        self.help = help


class Symbol(NamedTuple):
    """Says which unknown or overridable input a value is, so that every test of it gets the same answer."""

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
    """How a value was reached: through a reference, as a default, or as a secret."""

    reference: Text | None = None
    default: bool = False
    secret: bool = False


class LoopRole(Enum):
    """What a value is to a loop, and what its `Ordinal.amount` then means."""

    POSITION = auto()
    """A turn's index, or a sum with it. The amount is its value."""
    ELEMENT = auto()
    """A turn's element. The amount is its index."""
    LENGTH = auto()
    """A length, or a sum with it. The amount is what was added."""
    END = auto()
    """A list's first or last element. The amount is 0 or -1."""
    RANGE = auto()
    """A list of positions. The amount is the first."""


class Ordinal(NamedTuple):
    """What loop_positions.py needs to tell a loop's first and last turn."""

    role: LoopRole
    amount: int
    turns: int = 1


class Members(Protocol):
    """What a lazy value asks for its members."""

    def member(self, name: str) -> Value | None: ...

    def names(self) -> Iterable[str] | None:
        """None where they cannot all be listed."""


class LazyMap(NamedTuple):
    """An object that has just these members, each of which is worked out on demand."""

    members: Mapping[str, Callable[[], Value]]

    def member(self, name: str) -> Value | None:
        return self.members[name]() if name in self.members else None

    def names(self) -> Iterable[str]:
        return self.members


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
    type: Type | Inferred | None = None
    """None where the kind is all that is known."""
    ordinal: Ordinal | None = None

    def marked(self, *marks: Mark) -> Value:
        kind, text, symbol, items, entries, lazy, partial, alike, trail, known_type, ordinal = self
        for reference, default, secret in marks:
            text = Marked(text, None, reference, default, secret)
        trail = () if kind in PRIMITIVE else trail + marks
        return Value(kind, text, symbol, items, entries, lazy, partial, alike, trail, known_type, ordinal)

    @property
    def form(self) -> Form:
        if isinstance(self.type, Type):
            return self.type.form
        if self.type is not None:
            return Form.TUPLE if self.kind is Kind.LIST else Form.OBJECT
        return _FORMS.get(self.kind, Form.UNKNOWN)

    @property
    def family(self) -> tuple[Form, ...]:
        """Whether it is a primitive, a sequence or a mapping, which may be known where its form is not."""
        if self.kind in PRIMITIVE:
            return t.PRIMITIVES
        if self.kind in SEQUENCE:
            return t.SEQUENCES
        return t.MAPPINGS if self.kind is Kind.MAP else t.family(self.form)

    def taken(self, element: Value) -> Value:
        """One of its elements, with the marks that the collection holds for them."""
        return element.marked(*self.trail) if self.trail else element

    def get(self, name: str) -> Value | None:
        """A member of a map or an object; None where there is none to be seen."""
        if self.lazy is not None:
            member = self.lazy.member(name)
        else:
            member = self.entries[name][1] if name in self.entries else None
        return None if member is None else self.taken(member)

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
    def has_unknowns(self) -> bool:
        """Whether anything at its top level is not known."""
        return self.partial or self.kind in OPAQUE or (self.kind is Kind.STRING and HOLE in self.text.raw)

    @property
    def is_empty(self) -> bool:
        if self.kind is Kind.STRING:
            return not self.text.raw
        return self.kind in (*SEQUENCE, Kind.MAP) and not (self.items or self.entries or self.partial)

    @property
    def is_blank(self) -> bool:
        return self.kind is Kind.NULL or (self.kind is Kind.STRING and not self.text.raw)


class Namespace(NamedTuple):
    """Members that are found by name and cannot be listed: `var`, `local`, `data`, a resource's type."""

    find: Callable[[str], Value]

    def member(self, name: str) -> Value:
        return self.find(name)

    def names(self) -> None:
        return None


def string(text: Text) -> Value:
    return Value(Kind.STRING, text)


def boolean(at: Text, truth: bool) -> Value:
    return Value(Kind.BOOL, at.becomes("true" if truth else "false"))


def is_exact(amount: float) -> bool:
    """Whether a result is the same in our 53 bits as in Terraform's 512."""
    return isinstance(amount, int) or (abs(amount) < 2**32 and (amount * 1024).is_integer())


def number(at: Text, amount: float) -> Value:
    """The result of a calculation."""
    if not abs(amount) < _LARGEST_NUMBER:
        raise Undecided
    if not is_exact(amount):
        return Value(Kind.UNKNOWN, Rounded(at, amount), type=t.NUMBER)
    raw = str(int(amount)) if amount == int(amount) else f"{amount:.10f}".rstrip("0")
    return Value(Kind.NUMBER, at if at.raw == raw else at.becomes(raw))


def written_number(at: Text, amount: float) -> Value:
    """A number that was read from decimal digits, which Terraform writes back as they were."""
    if is_exact(amount):
        return number(at, amount)
    raw = repr(amount).removesuffix(".0")
    if not re.fullmatch(rf"-?[0-9.]{{1,{_FLOAT_DIGITS}}}", raw):
        raise Undecided
    return Value(Kind.NUMBER, at if at.raw == raw else at.becomes(raw))


def null(at: Text) -> Value:
    return Value(Kind.NULL, at, type=t.ANY)


def failed(at: Text) -> Value:
    return Value(Kind.FAILED, at.unknown(f"${{{' '.join(at.raw.split())[:60]}}}"))


def sequence(at: Text, items: Iterable[Value], partial: bool = False, type: Type | Inferred | None = None) -> Value:
    return Value(Kind.LIST, at, items=tuple(items), partial=partial, type=type)


def strings(at: Text, items: Iterable[Value], partial: bool = False) -> Value:
    return sequence(at, items, partial, t.list_of(t.STRING))


def mapping(
    at: Text, pairs: Iterable[tuple[Value, Value]], partial: bool = False, type: Type | Inferred | None = None
) -> Value:
    """A key that is not known keeps its entry, under the name that it is shown by."""
    entries = {}
    for key, value in pairs:
        text = as_text(key)
        entries[str(text)] = (text, value)
        partial = partial or key.has_unknowns
    return Value(Kind.MAP, at, entries=entries, partial=partial, type=type)


def record(at: Text, **fields: Value) -> Value:
    """An object that the language itself provides, such as `each` or `count`."""
    return Value(Kind.MAP, at, entries={name: (at, value) for name, value in fields.items()})


def lazy(at: Text, members: Members) -> Value:
    return Value(Kind.LAZY, at, lazy=members)


def described(value: Value) -> str:
    if value.kind is Kind.NULL:
        return "null"
    if value.form not in t.OPEN:
        return value.form.value
    if value.kind in PRIMITIVE:
        return "a single value"
    return "a list" if value.kind is Kind.LIST else "an object"


def mismatch(value: Value, wanted: str, help: str = "") -> Invalid:
    """The error for a value of the wrong type. A null is certain only if written: another input may give a value."""
    certain = value.kind is not Kind.NULL or value.type == t.ANY
    return Invalid(f"this gives {described(value)} where {wanted} is needed", value, certain=certain, help=help)


def as_text(value: Value) -> Text:
    """The string form, which may hold holes."""
    if value.kind in PRIMITIVE or (value.kind in OPAQUE and value.family in (t.PRIMITIVES, t.OPEN)):
        return value.text
    help = "test for null first, or use coalesce()" if value.kind is Kind.NULL else "use jsonencode() or join()"
    raise mismatch(value, "a string", help)


def as_str(value: Value) -> str:
    if (known := as_text(value).known) is None:
        raise Undecided
    return known


def as_characters(value: Value) -> str:
    """A string in which each code point is a character to Terraform, which counts grapheme clusters."""
    if re.search("\r\n|[^\x00-\u02ff]", raw := as_str(value)):
        raise Undecided
    return raw


def as_number(value: Value) -> float:
    if value.kind is Kind.UNKNOWN and isinstance(atom := value.text.atom_at(0)[0], Rounded):
        return atom.amount
    if value.kind is Kind.NULL or value.form is Form.BOOL or value.family in (t.SEQUENCES, t.MAPPINGS):
        raise mismatch(value, "a number")
    raw = as_str(value)
    if re.fullmatch(r"[-+]?[0-9]{1,60}", raw):
        return int(raw)
    if not re.fullmatch(r"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eEpP][-+]?[0-9]++)?|[Ii]nf)", raw):
        raise Invalid("this string is not a number, where one is needed", value)
    if "p" in raw.lower() or len(raw) > _FLOAT_DIGITS or not math.isfinite(float(raw)):
        raise Undecided
    return float(raw)


def as_int(value: Value) -> int:
    amount = as_number(value)
    if amount != int(amount):
        raise Invalid("this gives a fraction where a whole number is needed", value)
    if not is_exact(amount):
        raise Undecided
    return int(amount)


def as_list(value: Value) -> list[Value]:
    """All the elements of a list or a set."""
    items = known_elements(value)
    if value.partial or value.kind in OPAQUE:
        raise Undecided
    return items


def known_elements(value: Value) -> list[Value]:
    """The elements that can be seen; check `has_unknowns` for whether there are others."""
    if value.kind is Kind.NULL or value.kind is Kind.LAZY or value.family in (t.PRIMITIVES, t.MAPPINGS):
        raise mismatch(value, "a list")
    return value.elements()


def as_pairs(value: Value) -> list[tuple[Value, Value]]:
    if value.kind is Kind.NULL or value.family in (t.PRIMITIVES, t.SEQUENCES):
        raise mismatch(value, "a map")
    if value.partial or value.kind in OPAQUE:
        raise Undecided
    return value.pairs()


def select(value: Value, path: str) -> Iterator[Value]:
    """What lies at a path such as `network_interface/network`, through lists. Nulls are absent; unknowns stay."""
    pending = [(value, path.split("/") if path else [])]
    visited = 0
    while pending:
        value, steps = pending.pop()
        visited += 1
        if visited > _MOST_SELECTED:
            raise LimitExceeded(value.text, f"one argument holds more than {_MOST_SELECTED:,} values")
        if value.kind in SEQUENCE:
            pending.extend((item, steps) for item in reversed(value.elements()))
        elif value.kind in OPAQUE or (not steps and value.kind is not Kind.NULL):
            yield value
        elif steps and (member := value.get(steps[0])):
            pending.append((member, steps[1:]))
            continue
        if value.partial and (steps or value.kind in SEQUENCE):
            pending.insert(0, (Value(Kind.UNKNOWN, value.text.unknown("${...}")), []))


def first(value: Value, path: str) -> Value | None:
    return next(select(value, path), None)
