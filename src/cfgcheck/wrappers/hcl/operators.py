"""Comparison, arithmetic, indexing and iteration, on values that may be unknown."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from cfgcheck.core.suggest import closest
from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, Text
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.conversions import convert, type_of
from cfgcheck.wrappers.hcl.evaluation import EMPTY, FALSE, TRUE, ZERO, Constant, World
from cfgcheck.wrappers.hcl.types import Form, Type
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Made, Symbol, Undecided, Value

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if a % b else a // b,
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
}
_ORDER: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Comparisons of a length that only ask whether it is zero, and their answer when it is.
_EMPTINESS = {(">", "0"): False, (">=", "1"): False, ("<", "1"): True, ("<=", "0"): True}


def computed(world: World, at: Text, operation: str, operands: Sequence[Value]) -> Value:
    """The unknown result of an operation, named so that the same operation on the same inputs is the same unknown."""
    if any(operand.kind is Kind.FAILED for operand in operands):
        return v.failed(at)
    names: list[object] = [operation]
    inputs: frozenset[str] = frozenset()
    for operand in operands:
        if operand.kind is Kind.UNKNOWN and operand.symbol:
            names.append(operand.symbol)
            inputs |= operand.symbol.inputs
        elif operand.kind in v.PRIMITIVE and not operand.is_vague:
            names.append(operand.text.raw)
        elif not operand.is_vague and all(item.kind in v.PRIMITIVE and not item.is_vague for item in operand.items):
            names.append((id(operand.entries), id(operand.lazy), *(item.text.raw for item in operand.items)))
        else:
            return world.unknown(at)
    return world.unknown(at, Symbol(f"{operation} {hash(tuple(names))}", inputs) if inputs else None)


def truth(world: World, value: Value) -> bool | None:
    if value.kind is Kind.UNKNOWN and value.symbol:
        return world.decide(value.symbol, TRUE)
    if value.kind not in v.PRIMITIVE or value.text.raw not in ("true", "false", "1", "0"):
        return None
    outcome = value.text.raw in ("true", "1")
    if value.symbol:
        world.tested(value.symbol, TRUE, outcome)
    return outcome


def as_condition(world: World, value: Value) -> Value:
    """Raises Invalid for what Terraform cannot take for a bool."""
    if value.kind is Kind.NULL or value.family in (t.SEQUENCES, t.MAPPINGS) or value.form is Form.NUMBER:
        raise v.mismatch(value, "a bool", 'compare it with something, as in != null, != "" or length(...) > 0')
    if value.kind is Kind.STRING:
        convert(world, value, t.BOOL)
    return value


def _never_equal(world: World, left: Value, right: Value) -> bool:
    """`==` converts nothing, so a list never equals a tuple. Nulls are equal whatever their types."""
    kinds = (left.kind, right.kind)
    if Kind.NULL in kinds or kinds == (Kind.UNKNOWN, Kind.UNKNOWN):
        return False
    return t.differ(type_of(world, left), type_of(world, right))


def same(world: World, left: Value, right: Value, depth: int = 0) -> bool:
    """Whether the contents are equal, with no assumptions. Raises Undecided."""
    world.budget.spend(left.text)
    kinds = (left.kind, right.kind)
    if Kind.UNKNOWN in kinds or Kind.FAILED in kinds or depth > limits.NESTING:
        raise Undecided
    if left.kind in v.PRIMITIVE and right.kind in v.PRIMITIVE and t.UNKNOWN in (left.type, right.type):
        if left.is_vague or right.is_vague or left.text.raw == right.text.raw:
            raise Undecided
        return False
    if left.kind is not right.kind or left.kind is Kind.NULL:
        return left.kind is right.kind
    if left.is_vague or right.is_vague:
        fixed, other = (left, right) if right.is_vague else (right, left)
        if left.kind is Kind.STRING and not fixed.is_vague and len(other.text.raw.replace(HOLE, "")) > len(fixed.text):
            return False
        raise Undecided
    if left.kind in v.PRIMITIVE:
        return left.text.raw == right.text.raw
    ours, theirs = ([*side.items, *(part for pair in side.pairs() for part in pair)] for side in (left, right))
    return len(ours) == len(theirs) and all(same(world, a, b, depth + 1) for a, b in zip(ours, theirs, strict=True))


def _constant(value: Value) -> Constant | None:
    if value.is_vague or value.lazy or value.items or value.entries:
        return None
    if value.kind in v.PRIMITIVE:
        return Constant(value.kind, value.text.raw)
    return Constant(Kind.NULL, "") if value.kind is Kind.NULL else EMPTY


def equal(world: World, left: Value, right: Value, loose: bool = False) -> bool:
    """`==`, taking a side where an open input meets a constant. Terraform 0.11 was `loose` about types."""
    if right.symbol and (left.symbol is None or right.kind is Kind.UNKNOWN):
        left, right = right, left
    symbol, constant = left.symbol, _constant(right)
    if not loose and _never_equal(world, left, right):
        if symbol and not isinstance(left.type, Type):  # with no declared type, a caller may give another
            rests_on_defaults(world, (left,))
        return False
    if symbol and symbol.length:
        symbol, constant = symbol._replace(length=False), EMPTY if constant == ZERO else None
    if left.kind is Kind.UNKNOWN and symbol and constant:
        if (decided := world.decide(symbol, constant)) is None:
            raise Undecided
        return decided
    if loose and left.kind in v.PRIMITIVE and right.kind in v.PRIMITIVE:
        spellings = {TRUE.raw: "1", FALSE.raw: "0"}
        ours, theirs = (spellings.get(raw, raw) for raw in (v.as_str(left), v.as_str(right)))
        outcome = ours == theirs
    else:
        outcome = same(world, left, right)
        if outcome and not loose and left.family in (t.SEQUENCES, t.MAPPINGS) and left.kind is not Kind.NULL:
            ours_type, their_type = type_of(world, left), type_of(world, right)
            if ours_type != their_type or ours_type.has(Form.UNKNOWN):
                raise Undecided
    if symbol and constant:
        world.tested(symbol, constant, outcome)
    return outcome


def _arithmetic(at: Text, sign: str, left: Value, right: Value) -> Value:
    first, second = v.as_number(left), v.as_number(right)
    if sign in "/%" and not second:
        raise Undecided
    result = _ARITHMETIC[sign](first, second)
    if not (v.is_exact(first) and v.is_exact(second)) and (sign == "%" or v.is_exact(round(result, 9))):
        raise Undecided  # rounding decides on which side of a round number it falls
    if sign in "*/%" and not result and min(first, second) < 0:
        raise Undecided  # Terraform keeps the sign of a zero
    return v.number(at, result)


def calculate(world: World, at: Text, sign: str, left: Value, right: Value) -> Value:
    """Arithmetic and ordering. Raises Undecided or Invalid."""
    if sign in _ARITHMETIC:
        return _arithmetic(at, sign, left, right)
    when_empty = _EMPTINESS.get((sign, right.text.raw))
    if left.symbol and when_empty is not None and _may_be_a_count(left):
        return v.boolean(at, equal(world, left, v.number(at, 0)) == when_empty)
    outcome = _ORDER[sign](v.as_number(left), v.as_number(right))
    rests_on_defaults(world, (left, right))
    return v.boolean(at, outcome)


def _may_be_a_count(value: Value) -> bool:
    if value.kind is Kind.UNKNOWN:
        return value.form in (Form.NUMBER, *t.OPEN)
    return value.form is Form.NUMBER and value.text.raw.isdecimal()


def rests_on_defaults(world: World, operands: Sequence[Value]) -> None:
    """Note that a truth value could be different if a caller gave these operands other values."""
    for operand in operands:
        if operand.symbol and operand.kind not in v.OPAQUE:
            world.tested(operand.symbol._replace(length=False), None, outcome=True)


def index(world: World, at: Text, target: Value, key: Value) -> Value:
    """`target[key]`. Raises Invalid."""
    v.as_text(key)
    if _all_alike(target):
        return member(world, at, target, key.text.raw)
    if key.kind in v.PRIMITIVE and not key.is_vague:
        try:
            return member(world, at, target, str(v.as_int(key)) if target.family is t.SEQUENCES else key.text.raw)
        except Invalid as error:
            values = (*error.values, key)
            raise Invalid(error.reason, *values, certain=error.certain and not key.symbol, help=error.help) from None
    _check_indexable(target)
    shown = target.get(str(key.text)) if target.partial and key.kind in (Kind.UNKNOWN, Kind.STRING) else None
    return shown or computed(world, at, "index", (target, key))


def _check_indexable(target: Value) -> None:
    if target.kind is Kind.NULL or target.family is t.PRIMITIVES:
        raise v.mismatch(target, "an object, a map or a list")
    if target.form is Form.SET:
        raise Invalid("a set's elements have no index or key", target, certain=True, help="use tolist() first")


def _no_such(target: Value, name: str) -> Invalid:
    if target.family is t.SEQUENCES:
        if name.removeprefix("-").isdecimal():
            return Invalid(f"this list has no element {name}", target)
        return Invalid(f"{v.described(target)} has no attribute {name}", target, certain=True, help="index it first")
    declared = isinstance(target.type, Type) and target.form is Form.OBJECT
    meant = closest(name, target.type.names if isinstance(target.type, Type) and declared else list(target.entries))
    what = "this map has no key" if target.form is Form.MAP else "this object has no attribute"
    certain = declared or target.type is Made.WRITTEN
    return Invalid(f"{what} {name[:60]}", target, certain=certain, help=f"did you mean {meant}?" if meant else "")


def _member_type(target: Value, name: str) -> Type | None:
    """Of an unknown's member, by its declared type."""
    declared = target.type
    if not isinstance(declared, Type):
        return None
    if declared.form in (Form.TUPLE, Form.OBJECT):
        names = declared.names or tuple(map(str, range(len(declared.parts))))
        if name not in names:
            raise _no_such(target, name)
        return declared.parts[names.index(name)]
    if declared.form is Form.LIST and not name.isdecimal():
        raise _no_such(target, name)
    return declared.element


def _all_alike(target: Value) -> bool:
    """A resource with an unknown count."""
    return target.alike or (target.partial and len(target.items) == 1 and target.items[0].lazy is not None)


def member(world: World, at: Text, target: Value, name: str) -> Value:
    """`target.name`, and `target[key]` where the key is known. Raises Invalid."""
    if target.items and _all_alike(target):
        return target.elements()[0]
    if target.kind is not Kind.LAZY:
        _check_indexable(target)
    step = f"[{name}]" if name.isdigit() else f".{name}"
    if target.kind in v.OPAQUE:
        if target.kind is Kind.FAILED:
            return v.failed(at)
        unknown = world.unknown(at, target.symbol and target.symbol.child(step))
        return world.applied(target.taken(unknown._replace(type=_member_type(target, name))))
    if target.kind in v.SEQUENCE:
        listed = not target.partial and name.isdecimal() and int(name[:18]) < len(target.items)
        found = target.taken(target.items[int(name[:18])]) if listed else None
    else:
        found = target.get(name)
    if found is None:
        # A provider adds attributes to the blocks that are written.
        if target.partial or target.kind is Kind.LAZY:
            return world.unknown(at)
        raise _no_such(target, name)
    if target.symbol and found.symbol is None and found.kind not in v.OPAQUE:
        found = found._replace(symbol=target.symbol.child(step))
    return world.applied(found)


def iterate(world: World, at: Text, source: Value) -> tuple[list[tuple[Value, Value]], bool]:
    """The keys and values that a `for` sees, and whether that is uncertain. An unknown gives one unknown element."""
    if source.kind is Kind.NULL or source.family is t.PRIMITIVES:
        raise v.mismatch(source, "a collection to go through")
    if source.kind is Kind.UNKNOWN:
        if world.is_empty(source.symbol):
            return [], False
        key, value = (world.unknown(at, source.symbol and source.symbol.child(step)) for step in ("[key]", "[*]"))
        return [(key, source.taken(value._replace(type=type_of(world, source).element)))], True
    if source.kind is Kind.SET:
        pairs = [(item, item) for item in source.elements()]
    elif source.kind is Kind.LIST:
        pairs = [(v.number(at, position), item) for position, item in enumerate(source.elements())]
    elif source.kind in (Kind.MAP, Kind.LAZY):
        pairs = source.pairs()
    else:
        raise Invalid()
    world.budget.spend(at, len(pairs))
    if source.symbol and not pairs:
        world.tested(source.symbol, EMPTY, outcome=True)
    return pairs, source.partial
