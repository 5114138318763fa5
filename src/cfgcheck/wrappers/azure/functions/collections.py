"""Functions of arrays and objects, some of which also take strings."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.text.mapped import concat
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.functions.call import Call, Function
from cfgcheck.wrappers.azure.functions.formatting import as_text
from cfgcheck.wrappers.azure.values import Member, Undecided, Value

_LONGEST_RANGE = 10_000
"""Azure refuses more."""


def _is_array(value: Value) -> bool:
    return value.kind is Kind.ARRAY or bool(value.own_items)


def joined(call: Call, arrays: list[Value]) -> Value:
    call.spend(sum(len(part.own_items) for part in arrays))
    for part in arrays:
        if part.is_blank:  # in another variant, a caller fills it
            call.evaluation.is_empty(part)
    return v.joined(call.at, arrays)


def _concat(call: Call) -> Value:
    if any(map(_is_array, call.arguments)):
        return joined(call, list(call.arguments))
    if all(argument.kind is Kind.UNKNOWN for argument in call.arguments):
        raise Undecided
    return v.string(concat(as_text(argument, call.evaluation.budget) for argument in call.arguments))


def _union(call: Call) -> Value:
    if not any(map(_is_array, call.arguments)):
        return merged(call, list(call.arguments), deep=True)
    every = joined(call, list(call.arguments))
    unique: dict[int, Value] = {}
    for item in every.items:
        unique.setdefault(call.evaluation.identity(item), item)
    return every._replace(own_items=tuple(unique.values()))


def merged(call: Call, objects: list[Value], *, deep: bool) -> Value:
    """An unknown object may replace any member of those before it."""
    members: dict[str, Member] = {}
    is_open = False
    for part in objects:
        call.spend(1 + len(part.members))
        if part.kind not in (Kind.OBJECT, Kind.NULL) or part.is_open:
            members, is_open = {}, True
        for key, later in zip(part.members, part.entries(), strict=True):
            if deep and key in members:
                later = later._replace(evaluate=cache(partial(_merged_member, call, members[key], later)))
            members[key] = later
    if is_open and not members:
        raise Undecided
    return v.mapping(call.at, members.values(), is_open=is_open)


def _merged_member(call: Call, earlier: Member, later: Member) -> Value:
    value = later.evaluate()
    if value.kind is not Kind.OBJECT or value.is_open or earlier.evaluate().kind is not Kind.OBJECT:
        return value
    return merged(call, [earlier.evaluate(), value], deep=True) if value.members else earlier.evaluate()


def _length(call: Call) -> Value:
    value = call.value(0)
    if value.kind in (Kind.ARRAY, Kind.OBJECT, Kind.NULL) and not value.is_open:
        return v.number(call.origin, len(value.own_items) + len(value.members))
    return v.number(call.origin, len(call.known(0)))


def _contains(call: Call) -> Value:
    container, wanted = call.value(0), call.value(1)
    if container.kind is Kind.ARRAY:
        items = call.items(0)
        return v.boolean(call.at, any(call.evaluation.equals(call.at, item, wanted) for item in items))
    if container.kind is Kind.OBJECT:
        is_there = v.comparable(wanted.text).lower() in container.members
        is_certain = not container.is_open
    else:
        is_there, is_certain = (
            v.comparable(wanted.text) in v.comparable(container.text),
            container.text.known is not None,
        )
    return call.answer(is_there if is_there or (is_certain and wanted.text.known is not None) else None)


def _part(call: Call, part: slice) -> Value:
    if call.value(0).kind is Kind.ARRAY:
        return v.array(call.at, call.items(0)[part])
    return v.string(call.known(0)[part])


def _end(call: Call, part: slice) -> Value:
    value = _part(call, part)
    return next(iter(value.items), v.null(call.at)) if value.kind is Kind.ARRAY else value


def _position(call: Call, *, last: bool) -> Value:
    """Case is ignored in a string."""
    if call.value(0).kind is not Kind.ARRAY:
        text, wanted = call.known(0).raw.lower(), call.known(1).raw.lower()
        return v.number(call.origin, text.rfind(wanted) if last else text.find(wanted))
    items = call.items(0)
    if any(item.text.known is None for item in (*items, call.value(1))):
        raise Undecided
    key = call.evaluation.identity(call.value(1))
    found = [index for index, item in enumerate(items) if call.evaluation.identity(item) == key] or [-1]
    return v.number(call.origin, found[-1 if last else 0])


def _range(call: Call) -> Value:
    start, count = call.number(0), call.number(1)
    if count > _LONGEST_RANGE:
        raise Undecided
    call.spend(max(count, 0))
    origin = call.origin
    return v.array(origin, (v.number(call.at, start + offset) for offset in range(count)))


def _sorted_members(call: Call) -> list[Member]:
    value = call.value(0, Kind.OBJECT)
    if value.is_open:
        raise Undecided
    call.spend(len(value.members))
    return sorted(value.entries(), key=lambda member: member.key.raw.lower())


def _items(call: Call) -> Value:
    def pair(member: Member) -> Value:
        key = v.member(member.key.becomes("key"), v.string(member.key))
        return v.mapping(member.written, (key, member._replace(key=member.key.becomes("value"))))

    return v.array(call.at, map(pair, _sorted_members(call)))


def _numbered(call: Call) -> Iterator[tuple[Value, Value]]:
    return ((item, v.number(call.at, index)) for index, item in enumerate(call.items(0)))


def _filter(call: Call) -> Value:
    return v.array(call.at, (pair[0] for pair in _numbered(call) if call.evaluation.truth(call.apply(1, *pair))))


def _reduce(call: Call) -> Value:
    result = call.value(1)
    for item, index in _numbered(call):
        result = call.apply(2, result, item, index)
    return result


def _to_object(call: Call) -> Value:
    has_values = len(call.arguments) > 2
    pairs = ((call.apply(1, item).text, call.apply(2, item) if has_values else item) for item in call.items(0))
    return v.mapping(call.at, (v.member(*pair) for pair in pairs))


def _array(call: Call) -> Value:
    value = call.value(0)
    return value if value.kind in (Kind.ARRAY, Kind.UNKNOWN) else v.array(call.at, [value])


FUNCTIONS: dict[str, Function] = {
    "any": lambda call: call.value(0),
    "array": _array,
    "concat": _concat,
    "contains": _contains,
    "empty": lambda call: v.boolean(call.at, call.evaluation.is_empty(call.value(0))),
    "filter": _filter,
    "first": lambda call: _end(call, slice(1)),
    "flatten": lambda call: joined(call, call.items(0)),
    "indexof": partial(_position, last=False),
    "items": _items,
    "last": lambda call: _end(call, slice(-1, None)),
    "lastindexof": partial(_position, last=True),
    "length": _length,
    "map": lambda call: v.array(call.at, (call.apply(1, *pair) for pair in _numbered(call))),
    "objectkeys": lambda call: v.array(call.at, (v.string(member.key) for member in _sorted_members(call))),
    "range": _range,
    "reduce": _reduce,
    "shallowmerge": lambda call: merged(call, call.items(0), deep=False),
    "skip": lambda call: _part(call, slice(max(call.number(1), 0), None)),
    "take": lambda call: _part(call, slice(max(call.number(1), 0))),
    "toobject": _to_object,
    "union": _union,
}
