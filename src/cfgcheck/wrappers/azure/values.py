"""The values of a deployment. The members of an object are evaluated when they are asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

from cfgcheck.syntax import nodes as json
from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.text.mapped import HOLE, Encoded, Hole, Text

PRIMITIVE = (Kind.STRING, Kind.NUMBER, Kind.BOOLEAN)
_MOST_REFERENCES = 8


class Undecided(Exception):
    """The result is not known, or Azure would refuse to work it out."""


class Unknown(Hole):
    __slots__ = ("is_input", "key")

    def __init__(self, origin: Text, key: int, is_input: bool) -> None:
        super().__init__(origin, f"${{{_label(origin.raw)}}}")
        self.key = key
        """The same for the same value, which its label need not be."""
        self.is_input = is_input


def _label(written: str) -> str:
    """Without literal arguments, one of which may be a secret."""
    if re.fullmatch(r"(?:(?:parameters|variables)\('\w++'\))?+[\w.:?]*+", written):
        return written
    return f"{re.split(r'[^A-Za-z0-9_.]', written[:100], maxsplit=1)[0]}..."


class Symbol(NamedTuple):
    """Stands on a value that another variant may replace: an unknown, or a default of the outermost template."""

    key: int
    is_default: bool = False
    choices: tuple[Value, ...] = ()
    """The only values that it may have."""
    spell: Callable[[str], str] = str
    """What has become of the case of its letters."""


class Reference(NamedTuple):
    at: Text
    default: bool = False
    secret: bool = False


class Member(NamedTuple):
    key: Text
    written: Text
    evaluate: Callable[[], Value]


class Value(NamedTuple):
    kind: Kind
    text: Text
    """A primitive's characters, which may hold holes; for the rest, their place."""
    own_items: tuple[Value, ...] = ()
    """An unknown has those that it is known to hold, if it is an array."""
    members: Mapping[str, Member] = MappingProxyType({})
    """By their keys in lower case."""
    is_open: bool = False
    """It may have further members."""
    symbol: Symbol | None = None
    references: tuple[Reference, ...] = ()
    """What its items and members have come through."""
    apply: Callable[[Sequence[Value]], Value] | None = None

    def through(self, *references: Reference) -> Value:
        if not references:
            return self
        text = self.text
        for at, default, secret in references:
            text = text.through(at, default=default, secret=secret)
        has_parts = self.own_items or self.members
        return self._replace(text=text, references=_few(self.references + references) if has_parts else ())

    @property
    def items(self) -> list[Value]:
        return [item.through(*self.references) for item in self.own_items]

    def get(self, key: str) -> Value | None:
        """None for a member that it is known to lack."""
        if member := self.members.get(key.lower()):
            return member.evaluate().through(*self.references)
        if self.kind is Kind.UNKNOWN or self.is_open:
            return unknown(self.text, (identity(self.text), key.lower()), is_input=is_input(self.text))
        return None

    def entries(self) -> Iterator[Member]:
        for key, member in self.members.items():
            yield member._replace(evaluate=partial(self._member, key)) if self.references else member

    def _member(self, key: str) -> Value:
        return self.members[key].evaluate().through(*self.references)

    @property
    def is_blank(self) -> bool:
        if self.kind in (Kind.ARRAY, Kind.OBJECT):
            return not (self.own_items or self.members or self.is_open)
        return self.kind is Kind.NULL or not self.text.raw


def _few(references: tuple[Reference, ...]) -> tuple[Reference, ...]:
    """Each part pays for them, so those in the middle of a long way count as one."""
    if len(references) <= _MOST_REFERENCES:
        return references
    *early, last = references[_MOST_REFERENCES - 2 :]
    middle = Reference(early[0].at, any(each.default for each in early), any(each.secret for each in early))
    return (*references[: _MOST_REFERENCES - 2], middle, last)


def string(text: Text) -> Value:
    return Value(Kind.STRING, text)


def number(at: Text, value: int) -> Value:
    if abs(value) >= 2**63:
        raise Undecided
    return Value(Kind.NUMBER, at.becomes(str(value)))


def boolean(at: Text, value: bool) -> Value:
    return Value(Kind.BOOLEAN, at.becomes("true" if value else "false"))


def null(at: Text) -> Value:
    return Value(Kind.NULL, at)


def array(at: Text, items: Iterable[Value]) -> Value:
    return Value(Kind.ARRAY, at, tuple(items))


def joined(at: Text, arrays: Sequence[Value]) -> Value:
    """The items of several arrays, any of which may be unknown."""
    items = tuple(item for part in arrays for item in part.items)
    if all(part.kind in (Kind.ARRAY, Kind.NULL) for part in arrays):
        return array(at, items)
    return unknown(at, tuple(identity(part.text) for part in arrays))._replace(own_items=items)


def mapping(at: Text, members: Iterable[Member], *, is_open: bool = False) -> Value:
    by_key = {comparable(member.key).lower(): member for member in members}
    return Value(Kind.OBJECT, at, members=by_key, is_open=is_open)


def member(key: Text, value: Value) -> Member:
    return Member(key, value.text, lambda: value)


def unknown(at: Text, made_of: object, *, is_input: bool = False) -> Value:
    key = hash(made_of)
    return Value(Kind.UNKNOWN, Unknown(at, key, is_input), symbol=Symbol(key))


def is_input(text: Text) -> bool:
    """Whether it is just a parameter that has no value here, or a part of one."""
    atom = text.atom_at(0)[0] if text.raw == HOLE else None
    return isinstance(atom, Unknown) and atom.is_input


def comparable(text: Text) -> str:
    """Equal for two texts only if their values are."""
    if HOLE not in text.raw:
        return text.raw
    return re.sub(HOLE, lambda hole: f"{HOLE}{_key_of_hole(text.atom_at(hole.start())[0])}{HOLE}", text.raw)


def _key_of_hole(atom: Text) -> int:
    if isinstance(atom, Unknown):
        return atom.key
    return hash(("base64", identity(atom.plain))) if isinstance(atom, Encoded) else id(atom)


def identity(text: Text) -> int:
    return hash(comparable(text))


def select(value: Value, path: str) -> Iterator[Value]:
    """What lies at a path such as `properties/subnets/id`. Arrays stand for their items, and null for nothing."""
    step, _, rest = path.partition("/")
    for item in value.items if value.kind is Kind.ARRAY or value.own_items else [value]:
        if item.kind is Kind.NULL:
            continue
        if not step:
            yield item
        elif (found := item.get(step)) is not None:
            yield from select(found, rest)
    if value.kind is Kind.UNKNOWN and value.own_items:
        yield value._replace(own_items=())


def first(value: Value, path: str) -> Value | None:
    """None too for one that is empty."""
    return next((found for found in select(value, path) if not found.is_blank), None) if path else None


def setting(value: Value, path: str) -> str | None:
    """The word or number at a path, in lower case; "" where it is absent, None where it is unknown."""
    found = first(value, path)
    if found is None:
        return ""
    return found.text.raw.lower() if found.kind in PRIMITIVE and found.text.known else None


def written_at(value: Value, path: str) -> Text | None:
    """The expression of the member at a path."""
    outer, _, name = path.rpartition("/")
    found = next(select(value, outer), value).members.get(name.lower())
    return found.written if found else None


def from_document(node: json.Node) -> Value:
    """JSON or YAML, in which no string is an expression."""
    if isinstance(node, json.Mapping):
        members = (Member(key.text, item.written, partial(from_document, item)) for key, item in json.entries_of(node))
        return mapping(node.written, members)
    if isinstance(node, json.Sequence):
        return array(node.written, map(from_document, node.items))
    if node.kind is json.Kind.NULL:
        return null(node.written)
    if node.kind is json.Kind.UNKNOWN:
        return Value(Kind.UNKNOWN, node.text[:1]) if node.text.raw == HOLE else string(node.text)
    if node.kind is json.Kind.BOOLEAN and node.text.raw in ("true", "false"):
        return Value(Kind.BOOLEAN, node.text)
    is_number = node.kind is json.Kind.INTEGER and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", node.text.raw)
    return Value(Kind.NUMBER if is_number else Kind.STRING, node.text)
