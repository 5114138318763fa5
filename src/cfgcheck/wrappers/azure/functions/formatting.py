"""Values as text: in an interpolation, in format(), which is .NET's, and in string()."""

from __future__ import annotations

import re

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.syntax.json import escape_json
from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, Text, concat, join, substitute
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.evaluation import Budget
from cfgcheck.wrappers.azure.functions.call import Call
from cfgcheck.wrappers.azure.values import Undecided, Value

_STEPS_FOR_A_VALUE = 10
_FIELD = rf"\{{\{{|\}}\}}|\{{([0-9]{{1,6}}+|{HOLE}) *+(?:, *+(-?[0-9]{{1,6}}+) *+)?+(?::([^{{}}]*+))?+\}}|[{{}}]"


def as_text(value: Value, budget: Budget) -> Text:
    """As an interpolation and format() write it."""
    match value.kind:
        case Kind.BOOLEAN:
            return value.text.becomes(value.text.raw.title())
        case Kind.NULL:
            return value.text.becomes("")
        case Kind.ARRAY | Kind.OBJECT:
            return substitute(_as_json(value, budget), '"', lambda _: "'")
    return value.text


def _as_json(value: Value, budget: Budget) -> Text:
    budget.enter(value.text)
    text = _level_as_json(value, budget)
    budget.leave()
    return text


def _level_as_json(value: Value, budget: Budget) -> Text:
    at = value.text
    budget.spend(at, _STEPS_FOR_A_VALUE + (len(at) // 1000 if value.kind is Kind.STRING else 0))
    if value.kind is Kind.STRING:
        return _in_quotes(at)
    if value.kind is Kind.ARRAY:
        return _enclosed(at, "[]", [_as_json(item, budget) for item in value.items])
    if value.is_open or value.kind is Kind.FUNCTION:
        return at.unknown("${...}")
    if value.kind is Kind.OBJECT:
        pairs = [join(":", (_in_quotes(key), _as_json(evaluate(), budget))) for key, _, evaluate in value.entries()]
        return _enclosed(at, "{}", pairs)
    return at.becomes("null") if value.kind is Kind.NULL else at


def _in_quotes(text: Text) -> Text:
    escaped = substitute(text.quoted(escape_json), r'["\\\x00-\x1f]', lambda match: escape_json(match[0]))
    return _enclosed(text, '""', [escaped])


def _enclosed(at: Text, marks: str, parts: list[Text]) -> Text:
    inside = [join(",", parts)] if parts else []
    return concat((at[:0].becomes(marks[0]), *inside, at[len(at) :].becomes(marks[1])))


def to_string(call: Call) -> Value:
    value, budget = call.value(0), call.evaluation.budget
    if value.kind is Kind.UNKNOWN:
        return value
    return v.string(_as_json(value, budget) if value.kind in (Kind.ARRAY, Kind.OBJECT) else as_text(value, budget))


def format_string(call: Call) -> Value:
    template = call.text(0).quoted(_with_doubled_braces)
    call.spend(template.raw.count("{") + template.raw.count("}"))
    faults: list[Text] = []

    def fill(field: re.Match[str]) -> Text | str:
        if field[0] in ("{{", "}}") or field[1] == HOLE:
            return field[0][0] if field[1] is None else template.group(field, 1)
        if field[1] is None or int(field[1]) + 1 >= len(call.arguments):
            faults.append(template.group(field))
            return field[0]
        return _formatted(call, call.arguments[int(field[1]) + 1], int(field[2] or 0), field[3] or "")

    text = substitute(template, _FIELD, fill)
    if faults:
        _report(call, faults[0])
    return v.string(text)


def _with_doubled_braces(new: str) -> str:
    return new.replace("{", "{{").replace("}", "}}")


def _formatted(call: Call, value: Value, width: int, style: str) -> Text:
    text = as_text(value, call.evaluation.budget)
    if style and value.kind is Kind.NUMBER:
        digits = re.fullmatch(r"[Dd]([0-9]{0,2})|(0{1,99})", style)
        if digits is None or text.raw.startswith("-"):
            return text.unknown("${format...}")
        text = text.becomes(text.raw.zfill(len(digits[2]) if digits[2] else int(digits[1] or 0)))
    return padded(text, width, " ") if width and text.known else text


def padded(text: Text, width: int, character: str) -> Text:
    """On the left, or for a negative width on the right."""
    if abs(width) > limits.TEXT_CHARACTERS:
        raise Undecided
    padding = text[:0].becomes(character * (abs(width) - len(text)))
    return padding + text if width > 0 else text + padding


def _report(call: Call, at: Text) -> None:
    report = call.evaluation.reading.report
    if len(at) > 1:
        message = f"format() is given no value for `{at}`, so the deployment fails"
        hint = "pass one, or double the braces where they are meant for the machine"
        report(ReaderRule.MISSING_TEMPLATE_VARIABLE, Finding(at, message, hint, related=[(call.at[:6], "the call")]))
    else:
        message = f"format() takes this `{at}` for a part of a placeholder, so the deployment fails"
        hint = "double each brace that is meant for the machine, as in ${{HOME}}"
        report(ReaderRule.SYNTAX_ERROR, Finding(at, message, hint, related=[(call.at[:6], "the call")]))
