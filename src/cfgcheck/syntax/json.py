"""JSON with positions and duplicate keys. YAML parsers refuse some JSON, such as surrogate escapes and long keys."""

from __future__ import annotations

import json
import re
from functools import partial
from typing import cast

from cfgcheck.syntax.nodes import Entry, Mapping, Node, Scalar, Sequence, Style
from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, Deferred, LimitExceeded, ParseError, Text, substitute

_TOKEN = re.compile(
    r'[ \t\r\n]*+(?:("(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+")'
    rf"|(true|false|null|{HOLE}++|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)|(.|\Z))",
    re.DOTALL,
)
_ESCAPE = r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\."
_STRING, _LITERAL, _MARK = 1, 2, 3


def parse_json(text: Text) -> Node:
    """Raises ParseError. A hole may stand for a value."""
    parser = _Parser(text.without_bom())
    node = parser.value(parser.next(), 0)
    if (rest := parser.next())[_MARK] != "":
        raise parser.expected(rest, "the end of the document")
    return node


def is_cut_off(raw: str) -> bool:
    """More brackets are opened than closed, so that it is no JSON of any dialect."""
    outside_strings = re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", raw)
    return sum(map(outside_strings.count, "{[")) > sum(map(outside_strings.count, "]}"))


def escape_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _unescape(body: Text) -> Text:
    return substitute(body, _ESCAPE, lambda match: str(json.loads(f'"{match[0]}"'))).quoted(escape_json)


class _Parser:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.end = 0
        self.values = 0

    def next(self) -> re.Match[str]:
        token = cast("re.Match[str]", _TOKEN.match(self.text.raw, self.end))  # it matches anywhere
        self.end = token.end()
        return token

    def expected(self, token: re.Match[str], wanted: str) -> ParseError:
        at = self.text.group(token, token.lastindex or 0)
        if token[_MARK] == '"':
            return ParseError(at, "invalid JSON: this string is not closed on its line, or has a bad escape")
        actual = f"`{at}`" if at else "the end of the text"
        if token[_MARK] is None:
            actual = "a value"
        return ParseError(at, f"invalid JSON: expected {wanted}, found {actual}")

    def count(self, token: re.Match[str], values: int) -> None:
        self.values += values
        if self.values > limits.VALUES:
            at = self.text.group(token, token.lastindex or 0)[:1]
            raise LimitExceeded(at, f"the text has more than {limits.VALUES:,} values")

    def string(self, token: re.Match[str]) -> Scalar:
        written = self.text.group(token, _STRING)
        body = written.cut(1, len(written.raw) - 1)
        value = body.raw
        if escapes := value.count("\\"):
            self.count(token, escapes)
            value = json.loads(written.raw)
        return Scalar(Deferred(value, partial(_unescape, body)), written, Style.DOUBLE)

    def value(self, token: re.Match[str], depth: int) -> Node:
        self.count(token, 1)
        if token[_STRING]:
            return self.string(token)
        if token[_LITERAL]:
            written = self.text.group(token, _LITERAL)
            return Scalar(written, written)
        opener, start = token[_MARK], token.start(_MARK)
        if opener not in ("[", "{"):
            raise self.expected(token, "a value")
        if depth >= limits.NESTING:
            raise LimitExceeded(self.text.group(token, _MARK), f"nested deeper than {limits.NESTING} levels")
        closer = "]" if opener == "[" else "}"
        items: list[Node] = []
        entries: list[Entry] = []
        while (token := self.next())[_MARK] != closer:
            if items or entries:
                token = self.after_comma(token, closer)
            if opener == "[":
                items.append(self.value(token, depth + 1))
            else:
                entries.append(self.entry(token, depth + 1))
        written = self.text.cut(start, self.end)
        return (
            Sequence(tuple(items), written, flow=True)
            if opener == "["
            else Mapping.of(tuple(entries), written, flow=True)
        )

    def after_comma(self, comma: re.Match[str], closer: str) -> re.Match[str]:
        if comma[_MARK] != ",":
            raise self.expected(comma, f"`,` or `{closer}`")
        if (token := self.next())[_MARK] == closer:
            raise ParseError(self.text.group(comma, _MARK), f"invalid JSON: a comma before `{closer}`", "remove it")
        return token

    def entry(self, token: re.Match[str], depth: int) -> Entry:
        if not token[_STRING]:
            raise self.expected(token, "a key in double quotes")
        if (colon := self.next())[_MARK] != ":":
            raise self.expected(colon, "`:`")
        return Entry(self.string(token), self.value(self.next(), depth))
