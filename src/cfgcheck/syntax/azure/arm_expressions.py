"""The expressions in an ARM template's strings."""

from __future__ import annotations

import re

from cfgcheck.syntax.azure import nodes as n
from cfgcheck.text import limits
from cfgcheck.text.mapped import LimitExceeded, ParseError, Text, substitute

_TOKEN = r"'(?:[^']++|'')*+'|\w++(?:\.\w++)?+\s*+\(|-?\w++|\S"


def parse_string(text: Text) -> n.Expression:
    """A string in brackets is an expression, unless it begins `[[`. Raises LimitExceeded."""
    if not (text.raw.startswith("[") and text.raw.endswith("]")):
        return n.string(text)
    if text.raw.startswith("[["):
        return n.string(text[1:])
    try:
        return _Parser(text[1:-1]).whole()
    except LimitExceeded:
        raise
    except ParseError:
        return n.Unread(text, "cfgcheck cannot read this expression")


class _Parser:
    def __init__(self, source: Text) -> None:
        self._source = source
        self._tokens = re.finditer(_TOKEN, source.raw)
        self._next = next(self._tokens, None)
        self._end = 0
        self._taken = 0

    def whole(self) -> n.Expression:
        expression = self._expression(0)
        if self._next:
            raise ParseError(self._source, "expected the end")
        return expression

    def _take(self) -> re.Match[str]:
        token, self._next = self._next, next(self._tokens, None)
        if token is None:
            raise ParseError(self._source, "the expression breaks off")
        self._taken += 1
        if self._taken > limits.VALUES:
            raise LimitExceeded(self._source.group(token), f"the text has more than {limits.VALUES:,} values")
        self._end = token.end()
        return token

    def _takes(self, mark: str) -> bool:
        return self._next is not None and self._next[0] == mark and bool(self._take())

    def _expect(self, mark: str) -> None:
        if not self._takes(mark):
            raise ParseError(self._source, f"expected {mark}")

    def _expression(self, depth: int) -> n.Expression:
        first = self._take()
        if depth >= limits.NESTING:
            raise LimitExceeded(self._source.group(first), f"nested deeper than {limits.NESTING} levels")
        value = self._operand(first, depth)
        while True:
            key: n.Expression
            if self._takes("."):
                key = n.string(self._source.group(self._take()))
            elif self._takes("["):
                key = self._expression(depth + 1)
                self._expect("]")
            else:
                return value
            value = n.Index(self._source[first.start() : self._end], value, key)

    def _operand(self, first: re.Match[str], depth: int) -> n.Expression:
        at = self._source.group(first)
        if len(at) > 1 and at.raw.startswith("'"):
            return n.Literal(at, n.Kind.STRING, substitute(at[1:-1], "''", lambda _: "'").quoted(_escape))
        if len(at) > 1 and at.raw.endswith("("):
            arguments = self._arguments(depth)
            return _call(self._source[first.start() : self._end], at.raw[:-1].rstrip().lower(), arguments)
        if literal := n.word(at):
            return literal
        raise ParseError(at, "expected a value")

    def _arguments(self, depth: int) -> tuple[n.Expression, ...]:
        arguments: list[n.Expression] = []
        while not self._takes(")"):
            if arguments:
                self._expect(",")
            arguments.append(self._expression(depth + 1))
        return tuple(arguments)


def _call(at: Text, name: str, arguments: tuple[n.Expression, ...]) -> n.Expression:
    """What Bicep has syntax for becomes that syntax."""
    match name, arguments:
        case "true" | "false" | "null", ():
            return n.word(at.becomes(name)) or n.Call(at, name, arguments)
        case "createarray", _:
            return n.Array(at, arguments)
        case "createobject", _:
            return n.Object(at, tuple(map(n.Entry, arguments[::2], arguments[1::2])))
        case "lambda", (*names, body):
            return n.Lambda(at, tuple(name.at.raw.strip("'").lower() for name in names), body)
        case "tryget", (target, *keys):
            for key in keys:
                target = n.Index(at, target, key, safe=True)
            return target
    return n.Call(at, name, arguments)


def _escape(new: str) -> str:
    return new.replace("'", "''")
