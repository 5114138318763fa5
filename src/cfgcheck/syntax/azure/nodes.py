"""A deployment template. Bicep's operators are calls of the functions that they compile to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from cfgcheck.text.mapped import Text


class Kind(Enum):
    STRING = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    NULL = auto()
    ARRAY = auto()
    OBJECT = auto()
    FUNCTION = auto()
    UNKNOWN = auto()


class Literal(NamedTuple):
    at: Text
    kind: Kind
    text: Text


class Interpolation(NamedTuple):
    at: Text
    parts: tuple[Expression, ...]


class Name(NamedTuple):
    at: Text


class Call(NamedTuple):
    at: Text
    name: str
    """With its namespace, if it has one."""
    arguments: tuple[Expression, ...]


class Index(NamedTuple):
    """A member or an item. A nested resource is the member `::NAME`."""

    at: Text
    target: Expression
    key: Expression
    safe: bool = False
    from_end: bool = False


class Spread(NamedTuple):
    value: Expression


class Array(NamedTuple):
    at: Text
    items: tuple[Expression | Spread, ...]


class Entry(NamedTuple):
    key: Expression
    value: Expression


class Object(NamedTuple):
    at: Text
    entries: tuple[Entry | Spread, ...]


class Repetition(NamedTuple):
    source: Expression
    items: tuple[str, ...]
    """The names that each item gets."""
    counter: str = ""


class Loop(NamedTuple):
    at: Text
    over: Repetition
    body: Expression


class Lambda(NamedTuple):
    at: Text
    names: tuple[str, ...]
    body: Expression


class Unread(NamedTuple):
    at: Text
    reason: str


@dataclass(eq=False)
class Unparsed:
    """Most of a template has nothing to do with booting, so an expression is parsed when it is first needed."""

    at: Text
    parse: Callable[[], Expression]

    @cached_property
    def parsed(self) -> Expression:
        return self.parse()


Expression = Literal | Interpolation | Name | Call | Index | Array | Object | Loop | Lambda | Unread | Unparsed


class Parameter(NamedTuple):
    name: Text
    type: str
    """In lower case: `string`, `int`, `bool`, `array`, `object`, or another name."""
    default: Expression | None = None
    allowed: Expression | None = None
    secure: bool = False
    nullable: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Declaration:
    """A resource or a module."""

    at: Text
    symbol: str = ""
    """Most ARM templates give none."""
    type: str = ""
    """In lower case, with its parent's, and without a version."""
    body: Expression
    over: Repetition | None = None
    condition: Expression | None = None
    existing: bool = False
    children: tuple[Declaration, ...] = ()
    is_named_within_parent: bool = False
    module: Text | Template | None = None
    """Bicep's path, or the template of a nested deployment."""


class Import(NamedTuple):
    path: Text
    name: str | None
    """None for all that the file exports."""


@dataclass(eq=False, kw_only=True)
class Template:
    at: Text
    is_bicep: bool
    """ARM ignores the case of names, and has them here in lower case."""
    parameters: dict[str, Parameter] = field(default_factory=dict)
    """In a `.bicepparam` file, the values are their defaults."""
    variables: dict[str, Expression] = field(default_factory=dict)
    outputs: dict[str, Expression] = field(default_factory=dict)
    functions: dict[str, Lambda] = field(default_factory=dict)
    imports: dict[str, Import] = field(default_factory=dict)
    declarations: list[Declaration] = field(default_factory=list)
    using: Text | None = None
    extends: Text | None = None
    shares_scope: bool = False
    """A nested template whose expressions are evaluated in the one around it."""
    unread: list[Unread] = field(default_factory=list)
    """Declarations of a form that is not known."""


def string(text: Text) -> Literal:
    return Literal(text, Kind.STRING, text)


def word(at: Text) -> Literal | None:
    """A number, `true`, `false` or `null`."""
    if at.raw in ("true", "false"):
        return Literal(at, Kind.BOOLEAN, at)
    if at.raw == "null":
        return Literal(at, Kind.NULL, at)
    digits = at.raw.removeprefix("-")
    return Literal(at, Kind.NUMBER, at) if digits.isascii() and digits.isdigit() and len(digits) < 20 else None
