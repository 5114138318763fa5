"""Arithmetic and comparisons."""

from __future__ import annotations

import operator
from collections.abc import Callable

from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.functions.call import Call, Function
from cfgcheck.wrappers.azure.values import Undecided, Value


def _quotient(left: int, right: int) -> int:
    """Rounded towards zero."""
    if right == 0:
        raise Undecided
    size = abs(left) // abs(right)
    return size if (left < 0) == (right < 0) else -size


def _arithmetic(compute: Callable[[int, int], int]) -> Function:
    return lambda call: v.number(call.origin, compute(call.number(0), call.number(1)))


def _comparison(compare: Callable[[int, int], bool]) -> Function:
    def compared(call: Call) -> Value:
        """An unknown is taken to be large, as a count or a length that is not zero."""
        left, right = call.value(0), call.value(1)
        if left.kind is right.kind is Kind.NUMBER:
            return call.answer(compare(call.number(0), call.number(1)))
        return call.answer(None, usual=compare(left.kind is Kind.UNKNOWN, left.kind is not Kind.UNKNOWN))

    return compared


def _extreme(pick: Callable[[list[int]], int]) -> Function:
    def extreme(call: Call) -> Value:
        values = [item for argument in call.arguments for item in v.select(argument, "")]
        call.spend(len(values))
        if not values or any(value.kind is not Kind.NUMBER for value in values):
            raise Undecided
        return v.number(call.origin, pick([int(value.text.raw) for value in values]))

    return extreme


FUNCTIONS: dict[str, Function] = {
    "add": _arithmetic(operator.add),
    "div": _arithmetic(_quotient),
    "equals": lambda call: v.boolean(call.at, call.evaluation.equals(call.at, call.value(0), call.value(1))),
    "greater": _comparison(operator.gt),
    "greaterorequals": _comparison(operator.ge),
    "less": _comparison(operator.lt),
    "lessorequals": _comparison(operator.le),
    "max": _extreme(max),
    "min": _extreme(min),
    "mod": _arithmetic(lambda left, right: left - right * _quotient(left, right)),
    "mul": _arithmetic(operator.mul),
    "not": lambda call: v.boolean(call.at, not call.evaluation.truth(call.value(0))),
    "sub": _arithmetic(operator.sub),
}
