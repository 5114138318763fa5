"""Terraform's functions on lists, sets, maps, numbers and types. They hand elements on with their origins."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from itertools import product

from cfgcheck.wrappers.hcl import operators
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.conversions import common_type, convert, fingerprint, type_of
from cfgcheck.wrappers.hcl.functions.call import Call, Function
from cfgcheck.wrappers.hcl.types import Form, Type
from cfgcheck.wrappers.hcl.values import Inferred, Invalid, Kind, Mark, Undecided, Value

_LONGEST_RANGE = 1024  # Terraform's own limit


def _converter(wanted: Type) -> Function:
    return lambda call, value: convert(call.evaluation, value, wanted)


def _collection(call: Call, value: Value, wanted: Type) -> Value:
    """An argument as the collection that the function takes."""
    v.known_elements(value)
    return value if call.loose_types and value.kind is Kind.LIST else convert(call.evaluation, value, wanted)


def _sequence_like(call: Call, source: Value, items: Iterable[Value]) -> Value:
    """Some elements of `source`: a list for a collection, a tuple for a tuple or an object."""
    if source.form in (Form.LIST, Form.SET, Form.MAP):
        return v.sequence(call.at, items, type=t.list_of(type_of(call.evaluation, source).element))
    return v.sequence(call.at, items, type=None if source.form in t.OPEN else Inferred.COMPUTED)


def _ordered(source: Value) -> Value:
    """An argument that must not be a set. Raises Invalid."""
    if source.form is Form.SET:
        raise v.mismatch(source, "a list", "use tolist() first")
    return source


def _length(call: Call, value: Value) -> Value:
    if value.kind is Kind.NULL or value.form in (Form.NUMBER, Form.BOOL):
        raise v.mismatch(value, "a string or a collection")
    symbol = value.symbol and value.symbol._replace(length=True)
    if value.kind is Kind.UNKNOWN:
        return call.evaluation.unknown(call.at)._replace(symbol=symbol)
    if value.kind in v.PRIMITIVE:
        size = len(v.as_characters(value))
    else:
        size = len(v.as_list(value) if value.kind in v.SEQUENCE else v.as_pairs(value))
    return v.number(call.at, size)._replace(symbol=symbol)


def _lookup(call: Call, source: Value, key: Value, fallback: Value | None = None) -> Value:
    if source.kind is Kind.NULL or source.family in (t.PRIMITIVES, t.SEQUENCES):
        raise v.mismatch(source, "a map")
    v.as_text(key)
    if fallback and source.form is Form.MAP and not call.loose_types:
        fallback = convert(call.evaluation, fallback, type_of(call.evaluation, source).element)
    try:
        return operators.index(call.evaluation, call.at, source, key)
    except Invalid:
        if fallback is None:
            raise
        return fallback._replace(type=None) if fallback.kind is Kind.NULL else fallback


def _element(call: Call, source: Value, position: Value) -> Value:
    only = source.items[0] if source.partial and len(source.items) == 1 else None
    if source.alike or (only and (only.symbol or only.lazy)):  # one element stands for each
        return source.elements()[0]
    items = v.as_list(_ordered(source))
    if not items:
        raise Invalid("element() is given an empty list", source)
    if len(items) == 1 and position.has_unknowns:
        return items[0]
    return items[v.as_int(position) % len(items)]


def _concat(call: Call, *sources: Value) -> Value:
    call.spend(sum(len(source.items) for source in sources))
    partial = any(source.has_unknowns for source in sources)
    forms = {source.form for source in sources}
    result_type: Type | Inferred | None = Inferred.COMPUTED if Form.TUPLE in forms else None
    if forms == {Form.LIST}:  # lists give a list where they have a type in common, and otherwise a tuple
        types = [type_of(call.evaluation, source) for source in sources]
        common = t.UNKNOWN if any(type_.has(Form.UNKNOWN) for type_ in types) else t.unify(types, call.spend)
        sources = tuple(convert(call.evaluation, source, common or t.ANY) for source in sources)
        result_type = common or Inferred.COMPUTED
    items = [item for source in sources for item in v.known_elements(_ordered(source))]
    return v.sequence(call.at, items, partial, result_type)


def _flatten(call: Call, source: Value) -> Value:
    pending, partial = v.known_elements(source)[::-1], source.has_unknowns
    items = []
    while pending:
        call.spend()
        item = pending.pop()
        partial = partial or item.kind in v.OPAQUE or (item.kind in v.SEQUENCE and item.partial)
        if item.kind is Kind.NULL and item.family is t.SEQUENCES:
            raise Undecided  # releases differ on a null list
        if item.kind in v.SEQUENCE:
            pending.extend(reversed(item.elements()))
        else:
            items.append(item)
    return v.sequence(call.at, items, partial, Inferred.COMPUTED)


def _merge(call: Call, *maps: Value) -> Value:
    for source in maps:
        if source.family in (t.PRIMITIVES, t.SEQUENCES):
            raise v.mismatch(source, "a map")
    pairs = [pair for source in maps for pair in source.pairs()]
    forms = {source.form for source in maps}
    if maps and all(source.kind is Kind.NULL for source in maps):
        raise Undecided
    result = v.mapping(call.at, pairs, any(source.has_unknowns for source in maps))
    if forms == {Form.MAP} and len({source.type for source in maps}) == 1:
        return result._replace(type=maps[0].type)
    return result._replace(type=Inferred.COMPUTED) if Form.OBJECT in forms else result


def _may_be_blank(value: Value) -> bool:
    """An attribute that a provider computes, such as an id, is taken to have a value."""
    return value.kind in v.OPAQUE and not (value.symbol and value.symbol.owner)


def _compact(call: Call, source: Value) -> Value:
    items = [item for item in _collection(call, source, t.list_of(t.STRING)).elements() if not item.is_blank]
    return v.strings(call.at, items, source.has_unknowns or any(map(_may_be_blank, items)))


def _coalesce(call: Call, *choices: Value) -> Value:
    common = t.ANY if call.loose_types else common_type(call.evaluation, call.at, choices)
    for choice in choices:
        if _may_be_blank(choice):
            raise Undecided
        if not choice.is_blank:
            return convert(call.evaluation, choice, common)
    if any(choice.symbol for choice in choices):
        raise Undecided  # an empty default that the caller has to override
    raise Invalid("every argument of coalesce() is null or empty", *choices)


def _coalescelist(call: Call, *choices: Value) -> Value:
    for choice in choices:
        if choice.kind is Kind.NULL:
            raise Undecided
        v.known_elements(_ordered(choice))
    for choice in choices:
        if choice.items or v.as_list(choice):
            return choice
    raise Invalid("every argument of coalescelist() is empty", *choices)


def _distinct(call: Call, source: Value) -> Value:
    source = _collection(call, source, t.list_of(t.ANY))
    unique: dict[str, Value] = {}
    for item in source.elements():
        unique.setdefault(fingerprint(call.evaluation, item), item)
    return v.sequence(call.at, unique.values(), source.has_unknowns, source.type)


def _position(call: Call, source: Value, wanted: Value) -> int | None:
    items = v.as_list(source)
    if wanted.kind is Kind.NULL:
        raise Undecided
    for position, item in enumerate(items):
        if operators.equal(call.evaluation, wanted, item, loose=call.loose_types):
            return position
    return None


def _index(call: Call, source: Value, wanted: Value) -> Value:
    if (position := _position(call, _ordered(source), wanted)) is None:
        raise Invalid("index() does not find the value in the list", wanted, source)
    return v.number(call.at, position)


def _slice(call: Call, source: Value, start: Value, end: Value) -> Value:
    items = v.as_list(_ordered(source))
    if not 0 <= v.as_int(start) <= v.as_int(end) <= len(items):
        raise Invalid("the bounds of slice() lie outside the list", source, start, end)
    return _sequence_like(call, source, items[v.as_int(start) : v.as_int(end)])


def _range(call: Call, first: Value, second: Value | None = None, stride: Value | None = None) -> Value:
    arguments = [argument for argument in (first, second, stride) if argument]
    if any(v.as_number(argument) % 1 for argument in arguments):
        raise Undecided
    start, end = (0, v.as_int(first)) if second is None else (v.as_int(first), v.as_int(second))
    default_step = 1 if start <= end else -1
    step = v.as_int(stride) if stride else default_step
    if step == 0:
        raise Undecided
    if not 0 <= (end - start) / step <= _LONGEST_RANGE:
        raise Invalid(f"range() must reach its end within {_LONGEST_RANGE:,} steps", *arguments)
    numbers = [v.number(call.at, amount) for amount in range(start, end, step)]
    return v.sequence(call.at, numbers, type=t.list_of(t.NUMBER))


def _chunklist(call: Call, source: Value, size: Value) -> Value:
    source = _collection(call, source, t.list_of(t.ANY))
    items = v.as_list(source)
    step = v.as_int(size) or max(len(items), 1)  # a size of 0 gives one chunk
    if step < 0:
        raise Invalid("chunklist() takes no negative size", size)
    chunks = [_sequence_like(call, source, items[start : start + step]) for start in range(0, len(items), step)]
    return v.sequence(call.at, chunks, type=t.list_of(type_of(call.evaluation, source)))


def _parseint(call: Call, digits: Value, base: Value) -> Value:
    if digits.form in (Form.NUMBER, Form.BOOL):
        raise v.mismatch(digits, "a string")
    raw, radix = v.as_str(digits), v.as_int(base)
    if 36 < radix <= 62 or len(raw) > 100:  # Python's bases end at 36
        raise Undecided
    allowed = "0123456789abcdefghijklmnopqrstuvwxyz"[:radix]
    if not 2 <= radix <= 36 or not re.fullmatch(rf"(?ai)[-+]?[{allowed}]+", raw):
        raise Invalid("parseint() is given no number in this base", digits, base)
    return v.number(call.at, int(raw, radix))


def _pow(call: Call, base: Value, exponent: Value) -> Value:
    try:
        power = math.pow(v.as_number(base), v.as_number(exponent))
        return v.number(call.at, int(power) if power.is_integer() and abs(power) < 2**53 else power)
    except (ValueError, OverflowError):
        raise Undecided from None


def _zipmap(call: Call, keys: Value, values: Value) -> Value:
    names, items = v.as_list(keys), v.as_list(_ordered(values))
    if len(names) != len(items):
        raise Invalid("zipmap() is given more of either keys or values", keys, values)
    result = v.mapping(call.at, zip(names, items, strict=True))
    if values.form is Form.LIST:
        return result._replace(type=t.map_of(type_of(call.evaluation, values).element))
    return result._replace(type=Inferred.COMPUTED) if values.form is Form.TUPLE else result


def _setproduct(call: Call, first: Value, second: Value, *others: Value) -> Value:
    sources = (first, second, *others)
    lists = [_collection(call, source, t.list_of(t.ANY)) for source in sources]
    factors = list(map(v.as_list, lists))
    call.spend(math.prod(map(len, factors)))
    row_type = Type(Form.TUPLE, tuple(type_of(call.evaluation, factor).element for factor in lists))
    rows = v.sequence(call.at, [v.sequence(call.at, row, type=row_type) for row in product(*factors)])
    has_set = any(source.kind is Kind.SET for source in sources)
    return convert(call.evaluation, rows, t.set_of(row_type) if has_set else t.list_of(row_type))


def _sets(call: Call, *sources: Value) -> list[Value]:
    """The arguments of a function on sets, converted to one type."""
    sets = [_collection(call, source, t.set_of(t.ANY)) for source in sources]
    common = common_type(call.evaluation, call.at, sets)
    return [convert(call.evaluation, set_, common) for set_ in sets]


def _setunion(call: Call, first: Value, *others: Value) -> Value:
    sets = _sets(call, first, *others)
    items = v.sequence(
        call.at, [item for set_ in sets for item in set_.elements()], any(set_.has_unknowns for set_ in sets)
    )
    return convert(call.evaluation, items, t.set_of(type_of(call.evaluation, sets[0]).element))


def _filtered(call: Call, first: Value, *others: Value, keep: bool) -> Value:
    """The elements of `first` that are in all the others, or without `keep` those that are in none."""
    source, *filters = _sets(call, first, *others)
    items = v.as_list(source)
    for other in filters:
        if any(item.has_unknowns for item in (*items, *v.as_list(other))):
            raise Undecided
        held = {fingerprint(call.evaluation, item) for item in other.items}
        items = [item for item in items if (fingerprint(call.evaluation, item) in held) == keep]
    return Value(Kind.SET, call.at, items=tuple(items), type=source.type)


def _one(call: Call, source: Value) -> Value:
    items = source.elements() if len(source.items) == 1 else v.as_list(source)
    if len(items) > 1:
        raise Invalid("one() is given several elements", source)
    return items[0] if items else Value(Kind.NULL, call.at)


def _sort(call: Call, source: Value) -> Value:
    return v.strings(call.at, sorted(v.as_list(_collection(call, source, t.list_of(t.STRING))), key=v.as_str))


def _keys(call: Call, source: Value) -> Value:
    keys = [key for key, _ in v.as_pairs(source)]
    return v.strings(call.at, keys) if source.form is Form.MAP else _sequence_like(call, source, keys)


def _truths(call: Call, source: Value, decisive: bool) -> Value:
    """alltrue() or anytrue(). One element that is `decisive` settles the result."""
    items = v.as_list(_collection(call, source, t.list_of(t.BOOL)))
    outcomes = [item.kind is not Kind.NULL and operators.truth(call.evaluation, item) for item in items]
    if decisive not in outcomes and None in outcomes:
        raise Undecided
    return v.boolean(call.at, decisive if decisive in outcomes else not decisive)


def _numeric(compute: Callable[[float], float]) -> Function:
    return lambda call, value: v.number(call.at, compute(v.as_number(value)))


def _extreme(call: Call, pick: Callable[[list[float]], float], values: tuple[Value, ...]) -> Value:
    if not values:
        raise Invalid("there are no numbers to choose from")
    amounts = [v.as_number(value) for value in values]
    return v.written_number(call.at, pick(amounts))


def _sum(call: Call, source: Value) -> Value:
    if not (amounts := [v.as_number(value) for value in v.as_list(source)]):
        raise Invalid("sum() is given an empty list", source)
    if not all(map(v.is_exact, amounts)):
        raise Undecided
    return v.number(call.at, sum(amounts))


FUNCTIONS: dict[str, Function] = {
    "abs": _numeric(abs),
    "alltrue": lambda call, source: _truths(call, source, decisive=False),
    "anytrue": lambda call, source: _truths(call, source, decisive=True),
    "ceil": _numeric(math.ceil),
    "chunklist": _chunklist,
    "coalesce": _coalesce,
    "coalescelist": _coalescelist,
    "compact": _compact,
    "concat": _concat,
    "contains": lambda call, source, wanted: v.boolean(call.at, _position(call, source, wanted) is not None),
    "distinct": _distinct,
    "element": _element,
    "flatten": _flatten,
    "floor": _numeric(math.floor),
    "index": _index,
    "keys": _keys,
    "length": _length,
    "list": lambda call, *items: v.sequence(call.at, items),
    "lookup": _lookup,
    "map": lambda call, *items: v.mapping(call.at, zip(items[::2], items[1::2], strict=False)),
    "max": lambda call, *values: _extreme(call, max, values),
    "merge": _merge,
    "min": lambda call, *values: _extreme(call, min, values),
    "nonsensitive": lambda call, value: value,
    "one": _one,
    "parseint": _parseint,
    "pow": _pow,
    "range": _range,
    "reverse": lambda call, source: _sequence_like(call, source, v.as_list(source)[::-1]),
    "sensitive": lambda call, value: value.marked(Mark(call.at, secret=True)),
    "setintersection": lambda call, source, *others: _filtered(call, source, *others, keep=True),
    "setproduct": _setproduct,
    "setsubtract": lambda call, source, other: _filtered(call, source, other, keep=False),
    "setunion": _setunion,
    "signum": lambda call, value: v.number(call.at, max(-1, min(1, v.as_int(value)))),
    "slice": _slice,
    "sort": _sort,
    "sum": _sum,
    "tobool": _converter(t.BOOL),
    "tolist": _converter(t.list_of(t.ANY)),
    "tomap": _converter(t.map_of(t.ANY)),
    "tonumber": _converter(t.NUMBER),
    "toset": _converter(t.set_of(t.ANY)),
    "tostring": _converter(t.STRING),
    "values": lambda call, source: _sequence_like(call, source, [value for _, value in v.as_pairs(source)]),
    "zipmap": _zipmap,
}
