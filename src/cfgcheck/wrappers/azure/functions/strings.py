"""Functions of strings, and conversions."""

from __future__ import annotations

import re
from collections.abc import Callable

from cfgcheck.syntax.azure.arm import as_json
from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.syntax.json import parse_json
from cfgcheck.text.encoding import decode_base64, encode_base64
from cfgcheck.text.mapped import HOLE, LimitExceeded, ParseError, Text, concat, substitute
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.functions.call import Call, Function
from cfgcheck.wrappers.azure.functions.formatting import as_text, format_string, padded, to_string
from cfgcheck.wrappers.azure.values import Undecided, Value


def _replace(call: Call) -> Value:
    text, old, new = call.text(0), call.known(1), call.text(2)
    if not old.raw:
        raise Undecided
    call.spend(text.raw.count(old.raw))
    return v.string(substitute(text, re.escape(old.raw), lambda _: new))


def _join(call: Call) -> Value:
    separator = call.text(1)
    parts = [part for item in call.items(0) for part in (separator, as_text(item, call.evaluation.budget))]
    return v.string(concat(parts[1:]) if parts else call.at.becomes(""))


def _split(call: Call) -> Value:
    text = call.known(0)
    separators = [item.text.known for item in v.select(call.value(1), "")]
    if not separators or not all(separators):
        raise Undecided
    pattern = "|".join(re.escape(separator or "") for separator in separators)
    call.spend(len(text) * len(separators) // 1000)
    parts, start = [], 0
    for match in re.finditer(pattern, text.raw):
        call.spend(1)
        parts.append(text[start : match.start()])
        start = match.end()
    return v.array(call.at, map(v.string, (*parts, text[start:])))


def _in_case(change: Callable[[str], str]) -> Function:
    def changed(call: Call) -> Value:
        """It keeps its symbol, so that a test of it is one of the input."""
        value = call.value(0, Kind.STRING, Kind.UNKNOWN)
        text = substitute(value.text, f"[^{HOLE}]+", lambda match: change(match[0]))
        symbol = value.symbol and value.symbol._replace(spell=change)
        return value._replace(text=text, symbol=symbol)

    return changed


def _substring(call: Call) -> Value:
    text, start = call.known(0), call.number(1)
    end = start + call.number(2) if len(call.arguments) > 2 else len(text)
    if not 0 <= start <= end <= len(text):
        raise Undecided
    return v.string(text[start:end])


def _pad_left(call: Call) -> Value:
    text, character = call.value(0, Kind.STRING, Kind.NUMBER).text, " "
    if len(call.arguments) > 2:
        character = call.known(2).raw[:1]
    if text.known is None:
        raise Undecided
    return v.string(padded(text, max(call.number(1), 0), character))


def _has_affix(test: Callable[[str, str], bool]) -> Function:
    def has(call: Call) -> Value:
        text, affix = call.text(0), call.text(1)
        result = test(text.raw.lower(), affix.raw.lower())
        return call.answer(result if affix.known is not None and (result or text.known is not None) else None)

    return has


def _decoded(call: Call) -> Text:
    if (inner := decode_base64(call.text(0))) is None or inner.gzipped:
        raise Undecided
    return inner.text


def _parsed(call: Call, text: Text) -> Value:
    call.spend(len(text) // 10)
    try:
        return v.from_document(parse_json(as_json(text)))
    except LimitExceeded:
        raise
    except ParseError:
        raise Undecided from None


def _int(call: Call) -> Value:
    text = call.value(0, Kind.STRING, Kind.NUMBER).text
    if not re.fullmatch(r"-?[0-9]{1,18}", text.raw):
        raise Undecided
    return v.number(text, int(text.raw))


def _bool(call: Call) -> Value:
    value = call.value(0)
    if value.kind in (Kind.BOOLEAN, Kind.UNKNOWN):
        return value
    if value.kind is not Kind.NUMBER and value.text.raw.lower() not in ("true", "false"):
        raise Undecided
    return call.answer(value.text.raw.lower() not in ("false", "0"))


FUNCTIONS: dict[str, Function] = {
    "base64": lambda call: v.string(encode_base64(call.text(0), call.at)),
    "base64tojson": lambda call: _parsed(call, _decoded(call)),
    "base64tostring": lambda call: v.string(_decoded(call)),
    "bool": _bool,
    "endswith": _has_affix(str.endswith),
    "format": format_string,
    "int": _int,
    "join": _join,
    "json": lambda call: _parsed(call, call.text(0)),
    "padleft": _pad_left,
    "replace": _replace,
    "split": _split,
    "startswith": _has_affix(str.startswith),
    "string": to_string,
    "substring": _substring,
    "tolower": _in_case(str.lower),
    "toupper": _in_case(str.upper),
    "trim": lambda call: v.string(call.text(0).strip()),
}
