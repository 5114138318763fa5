"""Convert values between HCL's types, keeping the place where each was written."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.types import Form, Type
from cfgcheck.wrappers.hcl.values import Inferred, Invalid, Kind, Undecided, Value

_TRUTHS = {"true": "true", "1": "true", "false": "false", "0": "false"}


def type_of(evaluation: Evaluation, value: Value) -> Type:
    if isinstance(value.type, Type):
        return value.type
    if value.kind in v.PRIMITIVE:
        return Type(value.form)
    if value.type is None or value.partial:
        return t.UNKNOWN
    evaluation.budget.spend(value.text, len(value.items) + len(value.entries))
    if value.kind is Kind.LIST:
        return Type(Form.TUPLE, tuple(type_of(evaluation, item) for item in value.items))
    names = tuple(sorted(value.entries))
    return Type(Form.OBJECT, tuple(type_of(evaluation, value.entries[name][1]) for name in names), names)


def common_type(evaluation: Evaluation, at: Text, values: Sequence[Value], *, more: bool = False) -> Type:
    """The type that all the values are converted to; with `more`, there may be others. Raises Invalid."""
    types = [type_of(evaluation, value) for value in values]
    common = t.unify([*types, t.UNKNOWN] if more else types, partial(evaluation.budget.spend, at))
    if common is None:
        raise Invalid("the values here have no type in common", *values)
    return common


def convert(evaluation: Evaluation, value: Value, wanted: Type) -> Value:
    """Raises Invalid."""
    if wanted.form is Form.ANY or value.kind in (Kind.FAILED, Kind.LAZY) or value.type == wanted:
        return value
    evaluation.budget.spend(value.text)
    if wanted.form is Form.UNKNOWN:
        return _of_unknown_type(evaluation, value)
    if value.family is not t.OPEN and value.family is not t.family(wanted.form):
        raise v.mismatch(value, wanted.form.value)
    if {value.form, wanted.form} == {Form.NUMBER, Form.BOOL}:
        raise v.mismatch(value, wanted.form.value)
    if value.kind is Kind.NULL:
        return value._replace(type=wanted)
    if value.kind is Kind.UNKNOWN:
        return value._replace(type=_without_any(wanted))
    if wanted.form in t.PRIMITIVES:
        return _primitive(value, wanted)
    if wanted.form is Form.TUPLE:
        return _tuple(evaluation, value, wanted)
    if wanted.form is Form.OBJECT:
        return _object(evaluation, value, wanted)
    return _collection(evaluation, value, wanted)


def _without_any(wanted: Type) -> Type:
    return t.UNKNOWN if wanted == t.ANY else wanted._replace(parts=tuple(map(_without_any, wanted.parts)))


def _of_unknown_type(evaluation: Evaluation, value: Value) -> Value:
    """A number or a bool may have become a string, and a tuple a list. Its text is the same either way."""
    if value.kind is Kind.STRING:
        return value
    items = tuple(convert(evaluation, item, t.UNKNOWN) for item in value.items)
    entries = {name: (key, convert(evaluation, item, t.UNKNOWN)) for name, (key, item) in value.entries.items()}
    return value._replace(items=items, entries=entries or v.NO_ENTRIES, type=t.UNKNOWN)


def _primitive(value: Value, wanted: Type) -> Value:
    if wanted == t.STRING:
        return value._replace(kind=Kind.STRING, type=wanted)
    try:
        if wanted == t.NUMBER:
            text = value.text if value.kind is Kind.NUMBER else v.written_number(value.text, v.as_number(value)).text
            return value._replace(kind=Kind.NUMBER, text=text, type=wanted)
        if (raw := _TRUTHS.get(v.as_str(value))) is None:
            raise Invalid("this string is neither true nor false, where a bool is needed", value)
    except Undecided:
        return Value(Kind.UNKNOWN, value.text.unknown("${...}"), type=wanted)
    text = value.text if raw == value.text.raw else value.text.becomes(raw)
    return value._replace(kind=Kind.BOOL, text=text, type=wanted)


def _tuple(evaluation: Evaluation, value: Value, wanted: Type) -> Value:
    if value.partial or value.form is not Form.TUPLE:
        return _of_unknown_type(evaluation, value)
    if len(value.items) != len(wanted.parts):
        raise Invalid(f"this tuple needs {len(wanted.parts)} elements and has {len(value.items)}", value)
    items = tuple(convert(evaluation, item, part) for item, part in zip(value.items, wanted.parts, strict=True))
    return value._replace(items=items, type=Inferred.COMPUTED)


def _object(evaluation: Evaluation, value: Value, wanted: Type) -> Value:
    if value.partial:
        return _of_unknown_type(evaluation, value)
    entries = {}
    for name, part in zip(wanted.names, wanted.parts, strict=True):
        if name not in value.entries:
            raise Invalid(f"this object lacks the attribute {name}, which its type requires", value)
        key, item = value.entries[name]
        entries[name] = (key, convert(evaluation, item, part))
    parts = tuple(type_of(evaluation, item) for _, item in entries.values())
    return value._replace(entries=entries, type=wanted._replace(parts=parts))


def _collection(evaluation: Evaluation, value: Value, wanted: Type) -> Value:
    element = wanted.element
    items = [
        convert(evaluation, item, element) for item in (*value.items, *(item for _, item in value.entries.values()))
    ]
    if element.has(Form.ANY):
        if items or value.partial:
            element = common_type(evaluation, value.text, [value.taken(item) for item in items], more=value.partial)
            items = [convert(evaluation, item, element) for item in items]
        elif value.form not in (Form.TUPLE, Form.OBJECT):
            element = type_of(evaluation, value).element
    result = Type(wanted.form, (element,))
    if wanted.form is Form.MAP:
        entries = {name: (key, item) for (name, (key, _)), item in zip(value.entries.items(), items, strict=True)}
        return value._replace(entries=entries, type=result)
    if wanted.form is Form.SET:
        return value._replace(kind=Kind.SET, items=_as_set(evaluation, items), type=result)
    return value._replace(kind=Kind.LIST, items=tuple(items), type=result)


def _as_set(evaluation: Evaluation, items: list[Value]) -> tuple[Value, ...]:
    """Each element once, in Terraform's order, with null last."""
    unique = {fingerprint(evaluation, item): item for item in items}
    nulls = [item for item in unique.values() if item.kind is Kind.NULL]
    others = [unique[key] for key in sorted(unique) if unique[key].kind is not Kind.NULL]
    if all(item.kind is Kind.NUMBER for item in others):
        others.sort(key=v.as_number)
    elif all(item.kind in v.PRIMITIVE + v.OPAQUE for item in others):
        others.sort(key=lambda item: str(item.text))
    return (*others, *nulls)


def fingerprint(evaluation: Evaluation, value: Value) -> str:
    """The same for equal values of one type. It sorts as the bytes do that go-cty orders a set's collections by."""
    evaluation.budget.spend(value.text)
    if value.kind is Kind.NULL:
        return "~"
    if value.kind is Kind.LAZY:
        return f"?{id(value.lazy)}"
    if value.kind in v.SEQUENCE:
        return "[" + "".join(f"{fingerprint(evaluation, item)};" for item in value.items) + "]"
    if value.kind is Kind.MAP:
        rows = (f'"{name}":{fingerprint(evaluation, value.entries[name][1])};' for name in sorted(value.entries))
        return "{" + "".join(rows) + "}"
    evaluation.budget.spend(value.text, len(value.text) // 1000)
    return f'"{value.text}"' if value.kind is Kind.STRING else str(value.text)
