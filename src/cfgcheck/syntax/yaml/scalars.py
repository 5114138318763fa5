"""Lines a YAML scalar's value up with the characters that were written for it."""

from __future__ import annotations

import re
import sys
from functools import partial

from cfgcheck.syntax.json import escape_json
from cfgcheck.syntax.nodes import Style
from cfgcheck.text.mapped import Escape, Text, concat, substitute

_BLANK = " \t\r\n\x85\u2028\u2029"
_GAP = re.compile(f"[{_BLANK}]*")
_ESCAPE = r"\\(?:\r?\n[ \t]*|x..|u....|U........|.)"
_ESCAPED = dict(zip("0abtnvfreN_LP", "\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029", strict=True))


def map_scalar(value: str, written: Text, style: Style) -> Text:
    """`value` as mapped text. Once escapes are undone, it differs from what is written only in white space."""
    escape: Escape
    match style:
        case Style.PLAIN:
            body, escape = written, _one_line
        case Style.SINGLE:
            body, escape = substitute(written[1:-1], "''", lambda _: "'"), _single_quoted
        case Style.DOUBLE:
            body, escape = substitute(written[1:-1], _ESCAPE, _unescaped), escape_json
        case _:
            body = written[written.raw.find("\n") + 1 or len(written) :]
            escape = partial(_indented, body.raw) if style is Style.LITERAL else _one_line
    return (_aligned(value, body) or written.becomes(value)).quoted(escape)


def _aligned(value: str, body: Text) -> Text | None:
    parts = []
    done = position = 0
    for line in re.finditer(f"[^{_BLANK}](?:[^\n]*[^{_BLANK}])?", value):
        whole = body.raw.startswith(line[0], _skip(body.raw, position))
        runs = [line] if whole else re.compile(f"[^{_BLANK}]+").finditer(value, *line.span())
        for run in runs:
            start = _skip(body.raw, position)
            if not body.raw.startswith(run[0], start):
                return None
            parts += _gap(value[done : run.start()], body.cut(position, start))
            done, position = run.end(), start + len(run[0])
            parts.append(body.cut(start, position))
    rest = value[done:]
    return concat([*parts, body[position : position + len(rest)].becomes(rest)])


def _skip(raw: str, position: int) -> int:
    gap = _GAP.match(raw, position)
    return gap.end() if gap else position


def _gap(wanted: str, written: Text) -> list[Text]:
    """White space: the indentation that the value keeps maps to itself, and the line breaks to what precedes it."""
    if wanted == written.raw:
        return [written]
    kept = min(len(wanted) - len(wanted.rstrip(" \t")), len(written) - len(written.raw.rstrip(" \t")))
    edge = len(written) - kept
    if written.raw[edge:] != wanted[len(wanted) - kept :]:
        return [written.becomes(wanted)]
    return [written[:edge].becomes(wanted[: len(wanted) - kept]), written[edge:]]


def _unescaped(match: re.Match[str]) -> str:
    letter, digits = match[0][1], match[0][2:]
    if letter in "\r\n":
        return ""
    if letter in "xuU" and digits:
        return chr(min(int(digits, 16), sys.maxunicode))
    return _ESCAPED.get(letter, letter)


def _one_line(text: str) -> str | None:
    return None if "\n" in text else text


def _single_quoted(text: str) -> str | None:
    return _one_line(text.replace("'", "''"))


def _indented(body: str, text: str) -> str:
    first = body.lstrip("\r\n")
    return text.replace("\n", "\n" + " " * (len(first) - len(first.lstrip(" "))))
