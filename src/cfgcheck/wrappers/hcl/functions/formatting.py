"""Terraform's format() and formatlist(), whose verbs are go-cty's and differ from both Go's and Python's."""

from __future__ import annotations

import re
from typing import NamedTuple

from cfgcheck.text.mapped import HOLE, Text, concat, substitute
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.conversions import convert
from cfgcheck.wrappers.hcl.functions.call import Call, Function
from cfgcheck.wrappers.hcl.functions.encoding import to_json
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Undecided, Value

_VERB = r"%(?:%|([-+ #0]*+)([1-9]\d*+)?(?:\.(\d*+))?(?:\[([1-9]\d{0,8})\])?([a-zA-Z]))?"
_PREFIXES = {"b": "0b", "o": "0", "x": "0x", "X": "0X"}
_WIDEST = 4  # digits


class _Verb(NamedTuple):
    flags: str
    width: int
    precision: int | None
    letter: str


def _format(call: Call, template: Value, *arguments: Value) -> Value:
    position = highest = 0

    def fill(match: re.Match[str]) -> Text | str:
        nonlocal position, highest
        flags, width, precision, index, letter = match.groups()
        if match[0] == "%%":
            return "%"
        if letter is None:
            if template.has_unknowns:
                raise Undecided
            raise Invalid("this format has a `%` that starts no verb (`%%` gives one)", template)
        position = int(index) if index else position + 1
        highest = max(highest, position)
        if position > len(arguments):
            raise Invalid(f"this format has no argument for {match[0][:20]}", template)
        if precision == "" or len(width or "") > _WIDEST or len(precision or "") > _WIDEST:
            raise Undecided
        verb = _Verb(flags, int(width or 0), int(precision) if precision else None, letter)
        call.spend(1 + (verb.width + (verb.precision or 0)) // 100)
        try:
            return _formatted(call, verb, arguments[position - 1])
        except Undecided:
            return call.evaluation.unknown(call.at).text

    if template.kind in v.OPAQUE:
        raise Undecided
    text = substitute(v.as_text(template), _VERB, fill)
    if highest < len(arguments) and not template.has_unknowns and not call.loose_types:
        raise Invalid("this format has more arguments than verbs", template)
    return v.string(text)


def _formatted(call: Call, verb: _Verb, value: Value) -> Text:
    if verb.letter == "v":
        return _padded(verb, _default_format(call, verb, value))
    if verb.letter not in "sqtbdoxXeEfgG":
        raise Invalid(f"format() has no verb %{verb.letter}")
    text = v.as_text(value)
    if verb.letter == "t":
        return convert(call.evaluation, value, t.BOOL).text
    if verb.letter in "sq":
        if verb.precision:
            text = text[: min(verb.precision, len(v.as_characters(value)))]
        return _padded(verb, to_json(call, v.string(text)) if verb.letter == "q" else text)
    if value.kind in v.OPAQUE and verb == _Verb("", 0, None, "d"):
        return text
    amount = v.as_number(value)
    return text.becomes(_integer(verb, v.as_int(value)) if verb.letter in "bdoxX" else _decimal(verb, amount))


def _default_format(call: Call, verb: _Verb, value: Value) -> Text:
    if "#" in verb.flags or value.kind not in v.PRIMITIVE + v.OPAQUE:
        return to_json(call, value)
    if value.kind is Kind.NUMBER and (amount := abs(v.as_number(value))) and not 1e-4 <= amount < 1e6:
        raise Undecided  # it is written with an exponent
    return value.text


def _padded(verb: _Verb, text: Text) -> Text:
    if not verb.width or (HOLE in text.raw and len(text.raw.replace(HOLE, "")) >= verb.width):
        return text
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(v.as_characters(v.string(text))))
    if "-" in verb.flags:
        return concat((text, text[len(text) :].becomes(padding)))
    return concat((text[:0].becomes(padding), text))


def _signed(verb: _Verb, negative: bool, digits: str, prefix: str = "", *, zeros: bool = True) -> str:
    sign = "-" if negative else next((flag for flag in "+ " if flag in verb.flags), "")
    if "-" in verb.flags:
        return f"{sign}{prefix}{digits}".ljust(verb.width)
    if "0" in verb.flags and zeros:
        digits = digits.rjust(verb.width - len(sign + prefix), "0")
    return f"{sign}{prefix}{digits}".rjust(verb.width)


def _integer(verb: _Verb, amount: int) -> str:
    if verb.precision == 0 and amount == 0:
        return ""
    digits = format(abs(amount), verb.letter).rjust(verb.precision or 0, "0")
    prefix = _PREFIXES.get(verb.letter, "") if "#" in verb.flags else ""
    return _signed(verb, amount < 0, digits, prefix, zeros=verb.precision is None)


def _decimal(verb: _Verb, amount: float) -> str:
    """Terraform has 512 bits to our 53, so only digits that both agree on are given."""
    precision = 6 if verb.precision is None else verb.precision
    if verb.letter in "gG" or {"-", "0"} <= set(verb.flags) or {"+", " "} <= set(verb.flags):
        raise Undecided
    low, high = (format(abs(amount) * factor, f".{precision}{verb.letter}") for factor in (1 - 1e-14, 1 + 1e-14))
    if low != high:
        raise Undecided
    return _signed(verb, amount < 0, low)


def _formatlist(call: Call, template: Value, *arguments: Value) -> Value:
    if any(argument.kind in v.OPAQUE for argument in arguments):
        raise Undecided
    lists = [v.as_list(argument) if argument.kind in v.SEQUENCE else None for argument in arguments]
    lengths = {len(items) for items in lists if items is not None} or {1}
    if len(lengths) > 1:
        raise Invalid("the lists given to formatlist() differ in length", *arguments)
    rows = lengths.pop()
    columns = [[argument] * rows if items is None else items for argument, items in zip(arguments, lists, strict=True)]
    lines = [_format(call, template, *(column[row] for column in columns)) for row in range(rows)]
    return v.strings(call.at, lines)


FUNCTIONS: dict[str, Function] = {"format": _format, "formatlist": _formatlist}
