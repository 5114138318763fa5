"""Terraform's functions on lists, sets, maps, numbers and types. They hand elements on with their origins."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import product

from cfgcheck.hosts.terraform import operators
from cfgcheck.hosts.terraform import values as v
from cfgcheck.hosts.terraform.calls import Call, Function
from cfgcheck.hosts.terraform.values import Invalid, Kind, Mark, Undecided, Value

_LONGEST_RANGE = 1024  # Terraform's own limit


def _length(call: Call, value: Value) -> Value:
    symbol = value.symbol and value.symbol._replace(length=True)
    if value.kind is Kind.UNKNOWN:
        return call.world.unknown(call.at)._replace(symbol=symbol)
    if value.kind is Kind.STRING:
        size = len(v.as_str(value))
    else:
        size = len(v.as_list(value) if value.kind in v.SEQUENCE else v.as_pairs(value))
    return v.number(call.at, size)._replace(symbol=symbol)


def _lookup(call: Call, source: Value, key: Value, fallback: Value | None = None) -> Value:
    if source.kind not in (Kind.MAP, Kind.LAZY, Kind.UNKNOWN):
        raise Invalid
    found = operators.index(call.world, call.at, source, key)
    return fallback if fallback and found.kind is Kind.FAILED and not key.is_vague else found


def _element(call: Call, source: Value, position: Value) -> Value:
    if source.alike or (source.partial and len(source.items) == 1 and (source.items[0].symbol or source.items[0].lazy)):
        return source.elements()[0]
    if not (items := v.as_list(source)):
        raise Invalid
    return items[0] if len(items) == 1 else items[v.as_int(position) % len(items)]


def _concat(call: Call, *lists: Value) -> Value:
    call.spend(sum(len(each.items) for each in lists))
    items = [item for each in lists for item in v.known_elements(each)]
    return v.sequence(call.at, items, any(each.is_vague for each in lists))


def _flatten(call: Call, source: Value) -> Value:
    pending, partial = v.known_elements(source)[::-1], source.is_vague
    items = []
    while pending:
        call.spend()
        item = pending.pop()
        partial = partial or item.kind in v.OPAQUE or (item.kind in v.SEQUENCE and item.partial)
        if item.kind in v.SEQUENCE:
            pending.extend(reversed(item.elements()))
        else:
            items.append(item)
    return v.sequence(call.at, items, partial)


def _merge(call: Call, *maps: Value) -> Value:
    if any(each.kind in (*v.PRIMITIVE, *v.SEQUENCE) for each in maps):
        raise Invalid
    pairs = [pair for each in maps for pair in each.pairs()]
    return v.mapping(call.at, pairs, any(each.is_vague for each in maps))


def _may_be_blank(value: Value) -> bool:
    """An attribute that a provider computes, such as an id, is taken to have a value."""
    return value.kind in v.OPAQUE and not (value.symbol and value.symbol.owner)


def _compact(call: Call, source: Value) -> Value:
    items = [item for item in v.known_elements(source) if not item.is_blank]
    return v.sequence(call.at, items, source.is_vague or any(map(_may_be_blank, items)))


def _coalesce(call: Call, *choices: Value) -> Value:
    for choice in choices:
        if _may_be_blank(choice):
            raise Undecided
        if not choice.is_blank:
            return choice
    if any(choice.symbol for choice in choices):
        raise Undecided  # an empty default that the caller has to override
    raise Invalid


def _coalescelist(call: Call, *choices: Value) -> Value:
    for choice in choices:
        if choice.items or v.as_list(choice):
            return choice
    raise Invalid


def _distinct(call: Call, source: Value) -> Value:
    items = v.known_elements(source)
    if not all(item.kind in v.PRIMITIVE + v.OPAQUE for item in items):
        return v.sequence(call.at, items, partial=len(items) > 1 or source.partial)
    unique: dict[str, Value] = {}
    for item in items:
        unique.setdefault(str(item.text), item)
    return v.sequence(call.at, unique.values(), source.is_vague)


def _position(call: Call, source: Value, wanted: Value) -> int | None:
    items = v.as_list(source)
    return next((place for place, item in enumerate(items) if operators.equal(call.world, wanted, item)), None)


def _index(call: Call, source: Value, wanted: Value) -> Value:
    if (place := _position(call, source, wanted)) is None:
        raise Invalid
    return v.number(call.at, place)


def _slice(call: Call, source: Value, start: Value, end: Value) -> Value:
    items = v.as_list(source)
    if not 0 <= v.as_int(start) <= v.as_int(end) <= len(items):
        raise Invalid
    return v.sequence(call.at, items[v.as_int(start) : v.as_int(end)])


def _range(call: Call, one: Value, two: Value | None = None, stride: Value | None = None) -> Value:
    start, end = (0, v.as_int(one)) if two is None else (v.as_int(one), v.as_int(two))
    step = v.as_int(stride) if stride else 1 if start <= end else -1
    if not step or (end - start) / step > _LONGEST_RANGE:
        raise Invalid
    return v.sequence(call.at, [v.number(call.at, each) for each in range(start, end, step)])


def _chunklist(call: Call, source: Value, size: Value) -> Value:
    items = v.as_list(source)
    if (step := v.as_int(size) or max(len(items), 1)) < 0:
        raise Invalid
    return v.sequence(
        call.at, [v.sequence(call.at, items[start : start + step]) for start in range(0, len(items), step)]
    )


def _parseint(call: Call, digits: Value, base: Value) -> Value:
    try:
        return v.number(call.at, int(v.as_str(digits)[:100], v.as_int(base)))
    except ValueError:
        raise Undecided from None  # Terraform has bases up to 62


def _pow(call: Call, base: Value, exponent: Value) -> Value:
    try:
        return v.number(call.at, math.pow(v.as_number(base), v.as_number(exponent)))
    except (ValueError, OverflowError):
        raise Undecided from None


def _zipmap(call: Call, keys: Value, values: Value) -> Value:
    return v.mapping(call.at, zip(v.as_list(keys), v.as_list(values), strict=False))


def _setproduct(call: Call, *lists: Value) -> Value:
    factors = [v.as_list(each) for each in lists]
    call.spend(math.prod(map(len, factors)))
    return v.sequence(call.at, [v.sequence(call.at, row) for row in product(*factors)])


def _filtered(call: Call, source: Value, other: Value, keep: bool) -> Value:
    names = {v.as_str(item) for item in v.as_list(other)}
    return v.set_of(call.at, [item for item in v.as_list(source) if (v.as_str(item) in names) == keep])


def _one(call: Call, source: Value) -> Value:
    items = source.elements() if len(source.items) == 1 else v.as_list(source)
    if len(items) > 1:
        raise Invalid
    return items[0] if items else v.null(call.at)


def _toset(call: Call, source: Value) -> Value:
    if source.kind not in v.SEQUENCE:
        return source
    return v.set_of(call.at, source.elements(), source.partial)._replace(symbol=source.symbol)


def _tolist(call: Call, source: Value) -> Value:
    return source._replace(kind=Kind.LIST) if source.kind is Kind.SET else source


def _tobool(call: Call, value: Value) -> Value:
    if value.kind is Kind.STRING and v.as_str(value) not in ("true", "false"):
        raise Invalid
    return value._replace(kind=Kind.BOOL) if value.kind is Kind.STRING else value


def _truths(call: Call, source: Value, decisive: bool) -> Value:
    outcomes = [operators.truth(call.world, item) for item in v.as_list(source)]
    if decisive not in outcomes and None in outcomes:
        raise Undecided
    return v.boolean(call.at, decisive if decisive in outcomes else not decisive)


def _numeric(compute: Callable[[float], float]) -> Function:
    return lambda call, value: v.number(call.at, compute(v.as_number(value)))


def _folded(call: Call, fold: Callable[[Iterable[float]], float], values: Iterable[Value]) -> Value:
    if not (numbers := [v.as_number(value) for value in values]):
        raise Invalid
    return v.number(call.at, fold(numbers))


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
    "keys": lambda call, source: v.sequence(call.at, [key for key, _ in v.as_pairs(source)]),
    "length": _length,
    "list": lambda call, *items: v.sequence(call.at, items),
    "lookup": _lookup,
    "map": lambda call, *items: v.mapping(call.at, zip(items[::2], items[1::2], strict=False)),
    "max": lambda call, *values: _folded(call, max, values),
    "merge": _merge,
    "min": lambda call, *values: _folded(call, min, values),
    "nonsensitive": lambda call, value: value,
    "one": _one,
    "parseint": _parseint,
    "pow": _pow,
    "range": _range,
    "reverse": lambda call, source: v.sequence(call.at, v.as_list(source)[::-1]),
    "sensitive": lambda call, value: value.marked(Mark(call.at, secret=True)),
    "setintersection": lambda call, source, other: _filtered(call, source, other, keep=True),
    "setproduct": _setproduct,
    "setsubtract": lambda call, source, other: _filtered(call, source, other, keep=False),
    "setunion": lambda call, *sets: _toset(call, _concat(call, *sets)),
    "signum": _numeric(lambda amount: (amount > 0) - (amount < 0)),
    "slice": _slice,
    "sort": lambda call, source: v.sequence(call.at, sorted(v.as_list(source), key=v.as_str)),
    "sum": lambda call, source: _folded(call, sum, v.as_list(source)),
    "tobool": _tobool,
    "tolist": _tolist,
    "tomap": lambda call, source: source,
    "tonumber": lambda call, value: value if value.kind is Kind.NULL else v.number(value.text, v.as_number(value)),
    "toset": _toset,
    "tostring": lambda call, value: value._replace(kind=Kind.STRING) if value.kind in v.PRIMITIVE else value,
    "values": lambda call, source: v.sequence(call.at, [value for _, value in v.as_pairs(source)]),
    "zipmap": _zipmap,
}
