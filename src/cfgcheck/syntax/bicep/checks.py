"""Mistakes that no version of Bicep takes. That the grammar refuses something proves nothing, since it lags behind."""

from __future__ import annotations

from itertools import dropwhile, pairwise

from cfgcheck.syntax.bicep.tokens import Kind, Token, Tokens, is_loop, is_property, lines, on_one_line, written
from cfgcheck.text.mapped import ParseError, Text

_KEYWORDS = ("for", "in", "if")
_PREFIXES = ("!", "-")
_BEFORE_A_MEMBER = ("...", "?", "^")
"""A spread, or an index that may be absent or counts from the end."""


def invalid(text: Text, token: Token, problem: str, hint: str = "") -> ParseError:
    at = written(text, [token])
    return ParseError(at[: len(token.raw)], f"invalid Bicep: {problem}", hint)


def check_value(text: Text, before: Token, tokens: Tokens) -> None:
    """For the expression after `before`, or the list of them in it. Raises ParseError."""
    if not tokens:
        raise invalid(text, before, f"expected a value after `{before.raw}`")
    if tokens[0].kind is Kind.MARK and tokens[0].raw not in _PREFIXES:
        raise invalid(text, tokens[0], f"expected a value before `{tokens[0].raw}`")
    if tokens[-1].kind is Kind.MARK and tokens[-1].raw != "!":
        raise invalid(text, tokens[-1], f"expected a value after `{tokens[-1].raw}`")
    for index, (first, second) in enumerate(pairwise(tokens)):
        is_condition = first.raw == "(" and index > 0 and tokens[index - 1].raw == "if"
        if _ends_value(first) and _begins_value(second) and not is_condition:
            raise invalid(text, second, "expected an operator, a comma or a line end before this")
        if second.raw == "=":
            raise invalid(text, second, "a value cannot hold `=`", "compare with ==")
        if second.raw == "@" or _lacks_value_between(first, second):
            raise invalid(text, second, f"expected a value before `{second.raw}`")
    for token in tokens:
        _check_inside(text, token)


def check_decorator(text: Text, line: Tokens) -> None:
    """Raises ParseError."""
    check_value(text, line[0], line[1:])
    if line[-1].raw != "(":
        raise invalid(text, line[0], "a decorator is a call", "write it as @secure() is written")


def _lacks_value_between(first: Token, second: Token) -> bool:
    """`!` may also follow a value, and `.?` is one operator."""
    if first.raw == "." and second.kind is not Kind.WORD:
        return second.raw != "?"
    if first.kind is not Kind.MARK or second.kind is not Kind.MARK:
        return False
    return first.raw != "!" and second.raw not in _PREFIXES


def _ends_value(token: Token) -> bool:
    return token.kind is not Kind.MARK and token.raw not in _KEYWORDS


def _begins_value(token: Token) -> bool:
    return _ends_value(token) and token.raw not in ("(", "[")


def _check_inside(text: Text, token: Token) -> None:
    if token.kind is Kind.STRING:
        for interpolation in token.inner[1::2]:
            check_value(text, interpolation, interpolation.inner)
    elif (token.raw == "(" and token.inner) or is_loop(token):
        check_value(text, token, on_one_line(token.inner))
    elif token.inner:
        _check_commas(text, token.inner)
        for member in lines(token.inner):
            if token.raw == "[" or member[0].raw == "...":
                check_value(text, member[0], list(dropwhile(lambda mark: mark.raw in _BEFORE_A_MEMBER, member)))
            elif member[0].raw == "@":
                check_decorator(text, member)
            elif is_property(member):
                _check_property(text, member)


def _check_commas(text: Text, tokens: Tokens) -> None:
    if tokens[0].raw == ",":
        raise invalid(text, tokens[0], "expected a value before `,`", "remove it")
    for first, second in pairwise(tokens):
        if first.raw == "," and second.kind is Kind.NEWLINE:
            raise invalid(text, first, "a comma cannot end a line of an array or an object", "remove it")
        if second.raw == "," and (first.raw == "," or first.kind is Kind.NEWLINE):
            raise invalid(text, second, "expected a value before `,`", "remove it")


def _check_property(text: Text, member: Tokens) -> None:
    key, *rest = member
    if key.kind not in (Kind.WORD, Kind.STRING):
        raise invalid(text, key, "expected the name of a property")
    if not rest or rest[0].raw != ":":
        raise invalid(text, rest[0] if rest else key, "expected `:` after the name of a property")
    _check_inside(text, key)
    check_value(text, rest[0], rest[1:])
