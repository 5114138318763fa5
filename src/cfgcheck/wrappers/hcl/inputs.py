"""The value that a `variable` block is given, read as its `type` says."""

from __future__ import annotations

from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.syntax.hcl.parser import parse_expression
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.blocks import Body
from cfgcheck.wrappers.hcl.conversions import convert
from cfgcheck.wrappers.hcl.evaluator import evaluate
from cfgcheck.wrappers.hcl.scope import Scope
from cfgcheck.wrappers.hcl.types import Form, Type
from cfgcheck.wrappers.hcl.values import Inferred, Kind, Mark, Value

_PRIMITIVES = {"string": t.STRING, "number": t.NUMBER, "bool": t.BOOL}
_COLLECTIONS = {"list": t.list_of, "set": t.set_of, "map": t.map_of}


def from_command_line(declaration: Body, raw: str) -> Value:
    """As with -var, it is a string unless the variable's type is a collection."""
    return _from_text(declaration, declaration.header.becomes(raw))


def from_environment(declaration: Body, value: Value) -> Value:
    """A value that travels in a TF_VAR_ variable: a string as it is, and anything else as JSON."""
    unknown = declaration.scope.evaluation.unknown
    if value.kind in v.OPAQUE or (value.kind is Kind.STRING and _takes_text(declaration)):
        return value
    if value.kind is Kind.STRING:
        return unknown(value.text) if value.has_unknowns else _from_text(declaration, value.text)
    if not _takes_text(declaration):
        return value
    return v.string(value.text) if value.kind in v.PRIMITIVE else unknown(value.text)._replace(type=t.STRING)


def _takes_text(declaration: Body) -> bool:
    constraint = declaration.block.get("type")
    return constraint is None or (isinstance(constraint.value, n.Name) and constraint.value.name in _PRIMITIVES)


def _from_text(declaration: Body, text: Text) -> Value:
    if _takes_text(declaration):
        return v.string(text)
    try:
        return constant(declaration, text, parse_expression(text.raw))
    except n.HclError:
        return v.string(text)


def constant(declaration: Body, source: Text, node: n.Expression) -> Value:
    """An expression that sees no names, as in a file of values."""
    return evaluate(Scope(declaration.scope.environment, source, closed=True), node)


def as_declared(scope: Scope, value: Value, constraint: n.Expression) -> Value:
    """Converted to the type that `constraint` gives. Raises Invalid."""
    if isinstance(constraint, n.JsonString):
        try:
            scope, constraint = scope._replace(source=constraint.text), parse_expression(constraint.text.raw)
        except n.HclError:
            return value
    return convert(scope.evaluation, _with_defaults(scope, value, constraint), _declared_type(scope, constraint))


def _attributes(scope: Scope, node: n.ObjectOf) -> dict[str, n.Expression]:
    return {scope.at(key).raw.strip('"'): inner for key, inner in node.items}


def _declared_type(scope: Scope, node: n.Expression) -> Type:
    match node:
        case n.Name(name=name) if name in _PRIMITIVES:
            return _PRIMITIVES[name]
        case n.Name(name="list" | "map" as name):
            return _COLLECTIONS[name](t.ANY)
        case n.Call(name="optional", arguments=(inner, *_)):
            return _declared_type(scope, inner)
        case n.Call(name=name, arguments=(inner,)) if name in _COLLECTIONS:
            return _COLLECTIONS[name](_declared_type(scope, inner))
        case n.Call(name="tuple", arguments=(n.ListOf(items=items),)):
            return Type(Form.TUPLE, tuple(_declared_type(scope, item) for item in items))
        case n.Call(name="object", arguments=(n.ObjectOf() as fields,)):
            attributes = _attributes(scope, fields)
            names = tuple(sorted(attributes))
            return Type(Form.OBJECT, tuple(_declared_type(scope, attributes[name]) for name in names), names)
    return t.ANY


def _with_defaults(scope: Scope, value: Value, constraint: n.Expression) -> Value:
    """Each optional attribute that is left out gets its default, or null."""
    if "optional" not in scope.at(constraint).raw:
        return value
    scope.evaluation.budget.spend(value.text)
    match constraint:
        case n.Call(name="optional", arguments=(inner, *default)):
            if value.kind is Kind.NULL and default:
                value = evaluate(scope, default[0]).marked(Mark(default=True))
            return _with_defaults(scope, value, inner)
        case n.Call(name="list" | "set", arguments=(inner,)) if value.kind in v.SEQUENCE:
            items = tuple(_with_defaults(scope, item, inner) for item in value.items)
            return value._replace(kind=Kind.LIST, items=items, type=Inferred.COMPUTED)
        case n.Call(name="tuple", arguments=(n.ListOf(items=inners),)) if len(inners) == len(value.items) > 0:
            items = tuple(_with_defaults(scope, item, inner) for item, inner in zip(value.items, inners, strict=True))
            return value._replace(kind=Kind.LIST, items=items, type=Inferred.COMPUTED)
        case n.Call(name="map", arguments=(inner,)) if value.kind is Kind.MAP:
            entries = {name: (key, _with_defaults(scope, item, inner)) for name, (key, item) in value.entries.items()}
            return value._replace(entries=entries, type=Inferred.COMPUTED)
        case n.Call(name="object", arguments=(n.ObjectOf() as fields,)) if value.kind is Kind.MAP and not value.partial:
            entries = dict(value.entries)
            for name, inner in _attributes(scope, fields).items():
                at = scope.at(inner)
                if name in entries or (isinstance(inner, n.Call) and inner.name == "optional"):
                    key, item = entries.get(name, (at.becomes(name), v.null(at)))
                    entries[name] = (key, _with_defaults(scope, item, inner))
            return value._replace(entries=entries, type=Inferred.COMPUTED)
    return value
