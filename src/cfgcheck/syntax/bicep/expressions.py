"""From tree-sitter's tree of a respelt expression to ours. Names and strings are taken from the tokens."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

import tree_sitter_bicep
from tree_sitter import Language, Node, Parser

from cfgcheck.syntax.azure import nodes as n
from cfgcheck.syntax.bicep.respelling import Respelling
from cfgcheck.syntax.bicep.tokens import Kind, Token, Tokens, is_property, lines, piece_value, written
from cfgcheck.text import limits
from cfgcheck.text.mapped import LimitExceeded, Text

_MOST_TOKENS = 15_000
"""The time that tree-sitter takes to recover from errors grows faster than the text."""
_OPERATORS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "%": "mod",
    "&&": "and",
    "||": "or",
    "??": "coalesce",
    "==": "equals",
    ">": "greater",
    ">=": "greaterorequals",
    "<": "less",
    "<=": "lessorequals",
}


class _Refused(Exception):
    """The grammar read something that is no expression of Bicep's."""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bicep.language()))


def expression_of(text: Text, tokens: Tokens) -> n.Expression:
    return n.Unparsed(written(text, tokens), partial(_parse, text, tokens))


def _parse(text: Text, tokens: Tokens) -> n.Expression:
    spelt = Respelling(tokens)
    if len(spelt.starting) > _MOST_TOKENS:
        return n.Unread(written(text, tokens), f"cfgcheck reads no expression of more than {_MOST_TOKENS:,} tokens")
    tree = _parser().parse(bytes(spelt.data))
    root = tree.root_node
    try:
        if root.has_error or root.named_child_count != 1:
            raise _Refused
        return _Converter(text, spelt).convert(root.named_children[0].named_children[-1])
    except _Refused:
        return n.Unread(written(text, tokens), "cfgcheck cannot read this expression")


class _Converter:
    def __init__(self, text: Text, spelt: Respelling) -> None:
        self._text = text
        self._spelt = spelt
        self._depth = 0

    def _token(self, node: Node) -> Token:
        if node.start_byte not in self._spelt.starting or node.end_byte not in self._spelt.ending:
            raise _Refused
        return self._spelt.starting[node.start_byte]

    def _at(self, node: Node) -> Text:
        return self._text.cut(self._token(node).start, self._spelt.ending[node.end_byte].end)

    def convert(self, node: Node) -> n.Expression:
        at = self._at(node)
        self._depth += 1
        if self._depth > limits.EVALUATION_DEPTH:
            raise LimitExceeded(at[:1], f"this expression is more than {limits.EVALUATION_DEPTH} levels deep")
        expression = self._converted(node, at)
        self._depth -= 1
        return expression

    def _converted(self, node: Node, at: Text) -> n.Expression:
        match node.type, node.named_children:
            case "identifier", _:
                return n.word(at) or n.Name(at)
            case "string", _:
                return self._string(node, at)
            case "parenthesized_expression", [inner]:
                return self.convert(inner)
            case "array", _:
                return n.Array(at, tuple(map(self._item, lines(self._token(node).inner))))
            case "object", _:
                members = filter(is_property, lines(self._token(node).inner))
                return n.Object(at, tuple(map(self._entry, members)))
            case "member_expression" | "resource_expression" | "subscript_expression", [target, key]:
                return self._access(node, at, target, key)
            case "call_expression", [function, arguments]:
                name = self._at(function).raw.removeprefix("sys.").removeprefix("az.")
                return n.Call(at, name, tuple(map(self.convert, arguments.named_children)))
            case "ternary_expression", parts:
                return n.Call(at, "if", tuple(map(self.convert, parts)))
            case "binary_expression", [left, right]:
                return _operation(at, self._token(node.children[1]).raw, self.convert(left), self.convert(right))
            case "unary_expression", [operand] if self._token(node).raw == "!":
                return n.Call(at, "not", (self.convert(operand),))
            case "unary_expression", [operand] if self._token(node).raw == "-":
                zero = n.Literal(at, n.Kind.NUMBER, at.becomes("0"))
                return n.word(at) or n.Call(at, "sub", (zero, self.convert(operand)))
            case "lambda_expression", [names, body]:
                return n.Lambda(at, tuple(self._names(names)), self.convert(body))
            case "for_statement", [names, source, body]:
                item, *index = self._names(names)
                return n.Loop(at, n.Repetition(self.convert(source), (item,), *index), self.convert(body))
        raise _Refused

    def _names(self, node: Node) -> Iterator[str]:
        names = [node] if node.type == "identifier" else node.named_children
        return (self._token(name).raw for name in names)

    def _string(self, node: Node, at: Text) -> n.Expression:
        first, *pieces = (n.string(piece_value(self._text, piece)) for piece in self._token(node).inner[::2])
        values = [self.convert(child.named_children[0]) for child in node.named_children if child.named_children]
        if len(values) != len(pieces):
            raise _Refused
        rest = (part for pair in zip(values, pieces, strict=True) for part in pair)
        return n.Interpolation(at, (first, *rest)) if pieces else first._replace(at=at)

    def _item(self, tokens: Tokens) -> n.Expression | n.Spread:
        if tokens[0].raw == "...":
            return n.Spread(expression_of(self._text, tokens[1:]))
        return expression_of(self._text, tokens)

    def _entry(self, tokens: Tokens) -> n.Entry | n.Spread:
        if tokens[0].raw == "...":
            return n.Spread(expression_of(self._text, tokens[1:]))
        key = n.string(written(self._text, tokens[:1])) if tokens[0].kind is Kind.WORD else None
        return n.Entry(key or expression_of(self._text, tokens[:1]), expression_of(self._text, tokens[2:]))

    def _access(self, node: Node, at: Text, target: Node, key: Node) -> n.Index:
        is_safe = any(child.type in (".?", "?") for child in node.children)
        if node.type == "member_expression":
            return n.Index(at, self.convert(target), n.string(self._at(key)), is_safe)
        if node.type == "resource_expression":
            return n.Index(at, self.convert(target), n.string(at.becomes(f"::{self._token(key).raw}")))
        if self._token(key).raw == "^" and key.type == "unary_expression":
            return n.Index(at, self.convert(target), self.convert(key.named_children[0]), is_safe, from_end=True)
        return n.Index(at, self.convert(target), self.convert(key), is_safe)


def _operation(at: Text, operator: str, left: n.Expression, right: n.Expression) -> n.Expression:
    if operator in ("!=", "!~"):
        return n.Call(at, "not", (_operation(at, f"={operator[1]}", left, right),))
    if operator == "=~":
        return n.Call(at, "equals", (n.Call(left.at, "tolower", (left,)), n.Call(right.at, "tolower", (right,))))
    if operator not in _OPERATORS:
        raise _Refused
    return n.Call(at, _OPERATORS[operator], (left, right))
