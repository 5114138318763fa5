"""The tree that HCL parses to. Every node starts with its offsets in the parsed text."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple, TypeAlias

from cfgcheck.text import limits
from cfgcheck.text.mapped import Text


class HclError(Exception):
    """Text that no version of Terraform parses."""

    def __init__(self, message: str, start: int, end: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.start = start
        self.end = start + 1 if end is None else end


class TooDeep(HclError):
    """Nesting past our own limit, which Terraform may well take."""

    def __init__(self, start: int, end: int | None = None) -> None:
        super().__init__(f"nested deeper than {limits.NESTING} levels", start, end)


class TooLong(TooDeep):
    """More values than our own limit."""

    def __init__(self, start: int) -> None:
        HclError.__init__(self, f"the text has more than {limits.VALUES:,} values", start)


class Form(Enum):
    """How a template is written, which decides its escapes."""

    QUOTED = "quoted"
    HEREDOC = "heredoc"
    FILE = "file"


class Constant(NamedTuple):
    start: int
    end: int
    value: bool | int | float | None


class Name(NamedTuple):
    start: int
    end: int
    name: str


class Member(NamedTuple):
    start: int
    end: int
    target: Expression
    name: str


class Index(NamedTuple):
    start: int
    end: int
    target: Expression
    key: Expression


class Splat(NamedTuple):
    """`target[*].a[0]`: `each` is applied to every element, which it calls SPLAT_ITEM."""

    start: int
    end: int
    target: Expression
    each: Expression


SPLAT_ITEM = "*"


class Call(NamedTuple):
    start: int
    end: int
    name: str
    arguments: tuple[Expression, ...]
    spread: bool


class ListOf(NamedTuple):
    start: int
    end: int
    items: tuple[Expression, ...]


class ObjectOf(NamedTuple):
    start: int
    end: int
    items: tuple[tuple[Expression, Expression], ...]


class Loop(NamedTuple):
    """The `for key, value in source` that expressions and directives share."""

    key: str | None
    value: str
    source: Expression


class For(NamedTuple):
    start: int
    end: int
    loop: Loop
    key: Expression | None
    value: Expression
    condition: Expression | None
    grouped: bool


class Conditional(NamedTuple):
    start: int
    end: int
    condition: Expression
    then: Expression
    otherwise: Expression


class Operation(NamedTuple):
    """A binary operation, or a unary one when there is no left side."""

    start: int
    end: int
    operator: str
    left: Expression | None
    right: Expression


class Chars(NamedTuple):
    """Literal text of a template: the source as it stands, or what an escape means."""

    start: int
    end: int
    meaning: str | None = None


class Interpolation(NamedTuple):
    start: int
    end: int
    value: Expression


class Foreign(NamedTuple):
    """`${NAME:-x}` or `%{http_code}`: another language's syntax, which Terraform refuses."""

    start: int
    end: int


class IfDirective(NamedTuple):
    start: int
    end: int
    condition: Expression
    then: tuple[Part, ...]
    otherwise: tuple[Part, ...]


class ForDirective(NamedTuple):
    start: int
    end: int
    loop: Loop
    body: tuple[Part, ...]


class Template(NamedTuple):
    """A string. `indent` is the white space that `<<-` took off each line."""

    start: int
    end: int
    parts: tuple[Part, ...]
    form: Form
    indent: int = 0


class JsonString(NamedTuple):
    """A string of a .tf.json file: unless `literal`, a template once its escapes are undone."""

    start: int
    end: int
    text: Text
    literal: bool


Part: TypeAlias = Chars | Interpolation | Foreign | IfDirective | ForDirective
Expression: TypeAlias = (Constant | Name | Member | Index | Splat | Call | ListOf | ObjectOf | For | Conditional) | (
    Operation | Template | JsonString
)


class Attribute(NamedTuple):
    start: int
    name_end: int
    name: str
    value: Expression


class Block(NamedTuple):
    """A block, or a whole file (with no type). A repeated attribute is kept twice."""

    start: int
    header_end: int
    type: str
    labels: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    blocks: tuple[Block, ...]

    def get(self, name: str) -> Attribute | None:
        for attribute in reversed(self.attributes):
            if attribute.name == name:
                return attribute
        return None

    def nested(self) -> Iterator[Block]:
        """This block and all the blocks inside it, in source order."""
        pending = [self]
        while pending:
            block = pending.pop()
            yield block
            pending.extend(reversed(block.blocks))


class Legacy(NamedTuple):
    """Syntax that Terraform 0.11 read and later versions refuse."""

    start: int
    end: int
    what: str


class HclFile(NamedTuple):
    body: Block
    legacy: tuple[Legacy, ...] = ()
    foreign: tuple[Foreign, ...] = ()
    repeated_keys: tuple[tuple[Expression, ...], ...] = ()
    """Keys written twice in one object: the earlier and its value, then the later and its value."""


def walk(root: Expression) -> Iterator[tuple[Expression | Part, frozenset[str]]]:
    """Every node under `root` in source order, with the names that loops bind around it."""
    pending: list[tuple[Expression | Part, frozenset[str]]] = [(root, frozenset())]
    while pending:
        node, bound = pending.pop()
        yield node, bound
        inner = bound
        if isinstance(node, For | ForDirective):
            inner = bound | {node.loop.value, node.loop.key or node.loop.value}
        pending.extend((child, inner) for child in reversed(_children(node)) if child is not None)
        if isinstance(node, For | ForDirective):
            pending.append((node.loop.source, bound))


def literal_spans(body: Block) -> Iterator[tuple[int, int]]:
    """Where the literal text of each string in a block or a file lies."""
    for block in body.nested():
        for attribute in block.attributes:
            yield from ((node.start, node.end) for node, _ in walk(attribute.value) if isinstance(node, Chars))


def _children(node: Expression | Part) -> tuple[Expression | Part | None, ...]:
    match node:
        case Chars() | Name() | Constant() | Foreign() | JsonString():
            return ()
        case Template():
            return node.parts
        case Member():
            return (node.target,)
        case Interpolation():
            return (node.value,)
        case Index():
            return (node.target, node.key)
        case Splat():
            return (node.target, node.each)
        case Call():
            return node.arguments
        case ListOf():
            return node.items
        case ObjectOf():
            return tuple(side for item in node.items for side in item)
        case For():
            return (node.key, node.value, node.condition)
        case Conditional():
            return (node.condition, node.then, node.otherwise)
        case Operation():
            return (node.left, node.right)
        case IfDirective():
            return (node.condition, *node.then, *node.otherwise)
        case ForDirective():
            return node.body
