"""Tests for the first or the last turn of a `%{ for }` over a collection of unknown length.

The turns that are rendered stand for the whole loop, so separators and `if`/`elif` must come out as if there were no
others. Only a comparison with a position takes that view: everywhere else positions and lengths stay unknown.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from cfgcheck.wrappers.hcl.types import Form
from cfgcheck.wrappers.hcl.values import Kind, LoopRole, Ordinal, Value

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SUMS: dict[str, Callable[[int, int], int]] = {"+": operator.add, "-": operator.sub}


def numbered(source: Value, pairs: Sequence[tuple[Value, Value]]) -> list[tuple[Value, Value]]:
    """The keys and values of a loop's turns, each knowing which turn it belongs to."""
    start, turns = _ordinal(source, LoopRole.RANGE), len(pairs)
    result = []
    for index, (key, value) in enumerate(pairs):
        element = Ordinal(LoopRole.ELEMENT, index, turns)
        of_key = element if source.form is Form.SET else Ordinal(LoopRole.POSITION, index, turns)
        of_value = Ordinal(LoopRole.POSITION, start.amount + index, turns) if start else element
        result.append((key._replace(ordinal=of_key), value._replace(ordinal=of_value)))
    return result


def of_call(name: str, arguments: Sequence[Value]) -> Ordinal | None:
    """What a function's result is to a loop."""
    match name, arguments:
        case "length", [_]:
            return Ordinal(LoopRole.LENGTH, 0)
        case "index", [_, wanted] if turn := _ordinal(wanted, LoopRole.ELEMENT, LoopRole.POSITION):
            return turn._replace(role=LoopRole.POSITION)
        case "element", [_, key]:
            return of_index(key)
        case "range", [_]:
            return Ordinal(LoopRole.RANGE, 0)
        case "range", [first, _] if (start := _whole(first)) is not None:
            return Ordinal(LoopRole.RANGE, start)
    return None


def of_index(key: Value) -> Ordinal | None:
    """What `list[key]` is to a loop: its first or its last element, or nothing."""
    if key.ordinal == Ordinal(LoopRole.LENGTH, -1) or _whole(key) == -1:
        return Ordinal(LoopRole.END, -1)
    return Ordinal(LoopRole.END, 0) if _whole(key) == 0 else None


def of_sum(sign: str, left: Value, right: Value) -> Ordinal | None:
    """What a sum or a difference is to a loop."""
    if sign not in _SUMS:
        return None
    if position := _ordinal(left, LoopRole.POSITION) or _ordinal(right, LoopRole.POSITION):
        first, second = _amount(left, position.turns), _amount(right, position.turns)
        if first is None or second is None:
            return None
        return position._replace(amount=_SUMS[sign](first, second))
    length, step = _ordinal(left, LoopRole.LENGTH), _whole(right)
    if step is None or not (length or _is_input(left)):
        return None
    return Ordinal(LoopRole.LENGTH, _SUMS[sign](length.amount if length else 0, step))


def compare(sign: str, left: Value, right: Value) -> bool | None:
    """None where this is no test of which turn it is."""
    if sign not in _COMPARISONS:
        return None
    for one, other in ((left, right), (right, left)):
        turn, end = _ordinal(one, LoopRole.ELEMENT, LoopRole.POSITION), _ordinal(other, LoopRole.END)
        if turn and end and sign in ("==", "!=") and one.has_unknowns:
            return _COMPARISONS[sign](turn.amount, end.amount % turn.turns)
        position = _ordinal(one, LoopRole.POSITION)
        if position is None or _ordinal(other, LoopRole.POSITION):
            continue
        if position.amount == 0 and _is_input(other) and not _ordinal(other, LoopRole.LENGTH):
            return None  # `i == var.leader` picks a turn, where `i + 1 == var.count` asks for the last
        first, second = _amount(left, position.turns), _amount(right, position.turns)
        return None if first is None or second is None else _COMPARISONS[sign](first, second)
    return None


def _ordinal(value: Value, *roles: LoopRole) -> Ordinal | None:
    return value.ordinal if value.ordinal and value.ordinal.role in roles else None


def _whole(value: Value) -> int | None:
    is_whole = value.kind is Kind.NUMBER and value.text.raw.removeprefix("-").isdecimal()
    return int(value.text.raw) if is_whole else None


def _is_input(value: Value) -> bool:
    return value.kind is Kind.UNKNOWN or (value.kind is Kind.NUMBER and value.symbol is not None)


def _amount(value: Value, turns: int) -> int | None:
    """Beside a position, a length or an input is the number of turns."""
    if position := _ordinal(value, LoopRole.POSITION):
        return position.amount
    if length := _ordinal(value, LoopRole.LENGTH):
        return turns + length.amount
    return turns if _is_input(value) else _whole(value)
