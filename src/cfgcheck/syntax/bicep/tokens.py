"""Bicep's tokens, nested by their brackets. What Bicep's own lexer refuses is a ParseError."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, cast

from cfgcheck.text import limits
from cfgcheck.text.mapped import Deferred, LimitExceeded, ParseError, Text, substitute


class Kind(Enum):
    WORD = auto()
    NUMBER = auto()
    MARK = auto()
    NEWLINE = auto()
    GROUP = auto()
    """Brackets, or the `${ }` in a string, with what they hold."""
    STRING = auto()
    """It holds pieces, with a group between each two."""
    PIECE = auto()


class Token(NamedTuple):
    kind: Kind
    raw: str
    """Of a group or a string, what opens it; of a piece, what opens its string."""
    start: int
    end: int
    inner: Sequence[Token] = ()


Tokens = Sequence[Token]

_COMMENT = r"//[^\r\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/"
_PRAGMA = r"#(?:disable|restore)-[^\r\n]*+"
_TOKEN = re.compile(
    rf"(?:[ \t]++|{_COMMENT}|{_PRAGMA})*+"
    r"(?:(?P<WORD>[A-Za-z_][A-Za-z0-9_]*+)|(?P<NEWLINE>[\r\n]++)|(?P<STRING>\$*+'''|')|(?P<GROUP>[(\[{])"
    r"|(?P<NUMBER>[0-9]++)|(?P<MARK>\.\.\.|\?\?|::|[=!<>]=|[=!]~|=>|&&|\|\||/(?!\*)|[-+*%@,.?:^!<>=|])|(?P<other>.|\Z))"
)
_ESCAPE = r"""\\(?:[nrt\\'$]|u\{0*+(?:10[0-9A-Fa-f]{4}|[0-9A-Fa-f]{0,5})(?<!\{)\})"""
_PIECE = re.compile(rf"(?:[^'\\$\r\n]++|\$(?!\{{)|{_ESCAPE})*+")
_QUOTES_OR_DOLLARS = re.compile(r"'{3,}+|\$++\{?")
CLOSERS = {"(": ")", "[": "]", "{": "}", "${": "}"}
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_HINTS = {'"': "Bicep's strings take single quotes", "#": "a comment begins with //", ";": "remove it"}


def tokenize(text: Text) -> list[Token]:
    """Raises ParseError."""
    return _Lexer(text).until(None, 0)


class _Lexer:
    def __init__(self, text: Text) -> None:
        self._text = text
        self._end = len(text) - len(text.without_bom())
        self._count = 0
        self._quotes: list[Token] = []
        """Of the strings whose `${` is open."""

    def until(self, opener: Token | None, depth: int) -> list[Token]:
        """Up to the bracket that closes `opener`, or the end."""
        if opener and depth > limits.NESTING:
            raise LimitExceeded(written(self._text, [opener]), f"nested deeper than {limits.NESTING} levels")
        tokens: list[Token] = []
        while True:
            match = cast("re.Match[str]", _TOKEN.match(self._text.raw, self._end))  # it matches anywhere
            group = cast(str, match.lastgroup)
            start, self._end = match.span(group)
            if group == "other":
                self._check_closer(opener, self._text.cut(start, self._end))
                return tokens
            token = Token(Kind[group], match[group], start, self._end)
            self._spend(token, 1)
            if group == "GROUP":
                inner = self.until(token, depth + 1)
                token = Token(Kind.GROUP, token.raw, start, self._end, inner)
            elif group == "STRING":
                inner = list(self._parts(token, depth))
                token = Token(Kind.STRING, token.raw, start, self._end, inner)
            elif group == "NEWLINE" and self._quotes and self._quotes[-1].raw == "'":
                raise self._not_closed(self._quotes[-1])
            elif group == "NEWLINE" and opener and opener.raw in ("(", "${"):
                continue
            tokens.append(token)

    def _spend(self, token: Token, count: int) -> None:
        self._count += count
        if self._count > limits.VALUES:
            raise LimitExceeded(written(self._text, [token])[:1], f"the text has more than {limits.VALUES:,} values")

    def _check_closer(self, opener: Token | None, found: Text) -> None:
        if found.raw == (CLOSERS[opener.raw] if opener else ""):
            return
        if found.raw == "/":
            raise ParseError(found, "invalid Bicep: this comment is never closed", "end it with */")
        if opener and found.raw in ("", *CLOSERS.values()):
            at = written(self._text, [opener])
            raise ParseError(at, f"invalid Bicep: this `{at}` is never closed", f"add its `{CLOSERS[opener.raw]}`")
        raise ParseError(found, f"invalid Bicep: unexpected `{found}`", _HINTS.get(found.raw, ""))

    def _parts(self, quote: Token, depth: int) -> Iterator[Token]:
        if quote.raw != "'":  # a line end straight after the quotes is not part of the string
            self._end += self._text.raw.startswith("\r", self._end)
            self._end += self._text.raw.startswith("\n", self._end)
        while True:
            start = self._end
            end, self._end = self._on_one_line(quote) if quote.raw == "'" else self._on_many_lines(quote)
            self._spend(quote, 1 + self._text.raw.count("\\", start, end))
            yield Token(Kind.PIECE, quote.raw, start, end)
            if self._text.raw[self._end - 1] == "'":
                return
            self._quotes.append(quote)
            inner = self.until(Token(Kind.GROUP, "${", end, self._end), depth + 1)
            self._quotes.pop()
            yield Token(Kind.GROUP, "${", end, self._end, inner)

    def _on_one_line(self, quote: Token) -> tuple[int, int]:
        """Where the piece ends, and where the quote or the `${` after it does."""
        end = cast("re.Match[str]", _PIECE.match(self._text.raw, self._end)).end()
        after = self._text[end : end + 2]
        if after.raw.startswith("'"):
            return end, end + 1
        if after.raw == "${":
            return end, end + 2
        if after.raw.startswith("\\"):
            raise ParseError(
                after.strip(), f"invalid Bicep: `{after.strip()}` is no escape", "write \\\\ for a backslash"
            )
        raise self._not_closed(quote)

    def _not_closed(self, quote: Token) -> ParseError:
        hint = "close it, or use ''' for a string of several lines"
        return ParseError(written(self._text, [quote]), "invalid Bicep: this string is not closed on its line", hint)

    def _on_many_lines(self, quote: Token) -> tuple[int, int]:
        dollars = quote.raw.count("$")
        for match in _QUOTES_OR_DOLLARS.finditer(self._text.raw, self._end):
            if match[0].endswith("'"):
                return match.end() - 3, match.end()
            if dollars and match[0].endswith("{") and len(match[0]) > dollars:
                return match.end() - dollars - 1, match.end()
        raise ParseError(written(self._text, [quote]), "invalid Bicep: this string is never closed", "end it with '''")


def written(text: Text, tokens: Tokens) -> Text:
    return text.cut(tokens[0].start, tokens[-1].end)


def piece_value(text: Text, piece: Token) -> Text:
    body = written(text, [piece])
    if piece.raw != "'":
        return body.quoted(partial(_in_many_lines, piece.raw.count("$")))
    return Deferred(
        re.sub(_ESCAPE, _unescaped, body.raw), lambda: substitute(body, _ESCAPE, _unescaped).quoted(_escape)
    )


def _unescaped(escape: re.Match[str]) -> str:
    letter = escape[0][1]
    if letter != "u":
        return _ESCAPED.get(letter, letter)
    code = int(escape[0][3:-1], 16)
    return "\ufffd" if 0xD800 <= code <= 0xDFFF else chr(code)


def _escape(new: str) -> str:
    new = re.sub(r"[\\']|\$(?=\{|\Z)", r"\\\g<0>", new)
    return new.replace("\n", r"\n").replace("\r", r"\r").replace("\t", r"\t")


def _in_many_lines(dollars: int, new: str) -> str | None:
    """Such a string has no escapes."""
    return None if "'''" in new or (dollars and "$" * dollars + "{" in new) else new


def lines(tokens: Tokens) -> Iterator[list[Token]]:
    """The declarations of a file, or the members between brackets."""
    line: list[Token] = []
    is_broken = has_condition = False
    for token in tokens:
        if token.kind is Kind.NEWLINE:
            is_broken = True
            continue
        if line and (token.raw == "," or (is_broken and not _goes_on(line[-1], token, has_condition=has_condition))):
            yield line
            line, has_condition = [], False
        is_broken = False
        has_condition |= token.raw == "?"
        if token.raw != ",":
            line.append(token)
    if line:
        yield line


def _goes_on(last: Token, following: Token, *, has_condition: bool) -> bool:
    """Conditions, lambdas and types may be spread over lines."""
    if following.raw == ":":
        return has_condition
    return following.raw in ("?", "|", ">") or last.raw in ("=>", "<") or (last.raw, following.raw) == ("=", "if")


def on_one_line(tokens: Tokens) -> list[Token]:
    return [token for token in tokens if token.kind is not Kind.NEWLINE]


def is_loop(token: Token) -> bool:
    first = on_one_line(token.inner)[:2] if token.raw == "[" else []
    return len(first) == 2 and first[0].raw == "for" and (first[1].kind is Kind.WORD or first[1].raw == "(")


def is_nested_resource(member: Tokens) -> bool:
    return len(member) > 1 and member[0].raw == "resource" and member[1].kind is Kind.WORD


def is_property(member: Tokens) -> bool:
    """Or a spread, in an object that may also hold resources and their decorators."""
    return member[0].raw != "@" and not is_nested_resource(member)
