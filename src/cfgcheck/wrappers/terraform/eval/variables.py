"""The value of an input variable: from the caller, the user, a file of values or its default, made to fit its type."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cfgcheck.core.secret_names import is_named_as_secret
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.syntax.hcl.parser import parse_expression
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.conversions import convert
from cfgcheck.wrappers.hcl.evaluator import Scope
from cfgcheck.wrappers.hcl.types import Form, Type
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Made, Mark, Symbol, Value
from cfgcheck.wrappers.terraform.module import Declared

if TYPE_CHECKING:
    from cfgcheck.wrappers.terraform.eval.objects import Body, ModuleInstance

_PRIMITIVES = {"string": t.STRING, "number": t.NUMBER, "bool": t.BOOL}
_COLLECTIONS = {"list": t.list_of, "set": t.set_of, "map": t.map_of}


def variable_value(module: ModuleInstance, name: str, declared: Declared, body: Body) -> Value:
    symbol = Symbol.of(f"{module.prefix}var.{name}")
    value = _given(module, name, declared)
    if value and value.kind is Kind.NULL and _is(body, "nullable", "false"):
        value = None
    if value is None and (default := body.member("default")):
        # Only the root module's defaults are open: a caller that we can see has left the others as they are.
        value = _plain(default).marked(Mark(default=True))._replace(symbol=None if module.call else symbol)
    if value is None:
        value = module.world.unknown(declared.header, symbol)
    if wanted := declared.block.get("type"):
        value = _converted(body.scope, name, value, wanted.value)
    telling = value.text.known is not None and is_named_as_secret(name, value.text.raw)
    return value.marked(Mark(secret=True)) if telling or _is(body, "sensitive", "true") else value


def _is(body: Body, name: str, raw: str) -> bool:
    found = body.member(name)
    return found is not None and found.text.raw == raw


def _plain(value: Value) -> Value:
    """Terraform 0.11 wrote maps as blocks."""
    block = value.items[0] if len(value.items) == 1 and value.items[0].text is value.text else None
    return v.mapping(value.text, block.pairs()) if block and block.lazy else value


def _given(module: ModuleInstance, name: str, declared: Declared) -> Value | None:
    if module.call:
        passed = module.call.member(name)
        return passed and _plain(passed)
    project = module.project
    if (raw := project.reading.given.variables.get(name)) is not None:
        text, wanted = declared.header.becomes(raw), declared.block.get("type")
        if wanted is None or (isinstance(wanted.value, n.Name) and wanted.value.name in _PRIMITIVES):
            return v.string(text)
        try:
            return Scope(module, text, {}, closed=True).evaluate(parse_expression(raw))
        except n.HclError:
            return v.string(text)
    var_file = module.world.var_file() if any(name in values for values in project.optional_values.values()) else None
    written = (project.optional_values[var_file].get(name) if var_file else None) or project.values.get(name)
    return Scope(module, written.source, {}, closed=True).evaluate(written.value) if written else None


def _converted(scope: Scope, name: str, value: Value, wanted: n.Expression) -> Value:
    if isinstance(wanted, n.JsonString):
        try:
            scope, wanted = scope._replace(source=wanted.text), parse_expression(wanted.text.raw)
        except n.HclError:
            return value
    try:
        return convert(scope.world, _with_defaults(scope, value, wanted), _declared_type(scope, wanted))
    except Invalid as error:
        call = scope.module.call
        error.reason = f"var.{name} does not fit its type: {error.reason}"
        report = not (scope.module.config.old or (call and call.scope.module.config.old))
        at = call.written(name) if call else None
        scope.world.fail(at or scope.at(wanted), error, report=report)
        return scope.world.unknown(scope.at(wanted)) if report else value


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


def _with_defaults(scope: Scope, value: Value, wanted: n.Expression) -> Value:
    """Each optional attribute that is left out gets its default, or null."""
    if "optional" not in scope.at(wanted).raw:
        return value
    scope.world.budget.spend(value.text)
    match wanted:
        case n.Call(name="optional", arguments=(inner, *default)):
            if value.kind is Kind.NULL and default:
                value = scope.evaluate(default[0]).marked(Mark(default=True))
            return _with_defaults(scope, value, inner)
        case n.Call(name="list" | "set", arguments=(inner,)) if value.kind in v.SEQUENCE:
            items = tuple(_with_defaults(scope, item, inner) for item in value.items)
            return value._replace(kind=Kind.LIST, items=items, type=Made.COMPUTED)
        case n.Call(name="tuple", arguments=(n.ListOf(items=inners),)) if len(inners) == len(value.items) > 0:
            items = tuple(_with_defaults(scope, item, inner) for item, inner in zip(value.items, inners, strict=True))
            return value._replace(kind=Kind.LIST, items=items, type=Made.COMPUTED)
        case n.Call(name="map", arguments=(inner,)) if value.kind is Kind.MAP:
            entries = {name: (key, _with_defaults(scope, item, inner)) for name, (key, item) in value.entries.items()}
            return value._replace(entries=entries, type=Made.COMPUTED)
        case n.Call(name="object", arguments=(n.ObjectOf() as fields,)) if value.kind is Kind.MAP and not value.partial:
            entries = dict(value.entries)
            for name, inner in _attributes(scope, fields).items():
                at = scope.at(inner)
                if name in entries or (isinstance(inner, n.Call) and inner.name == "optional"):
                    key, item = entries.get(name, (at.becomes(name), v.null(at)))
                    entries[name] = (key, _with_defaults(scope, item, inner))
            return value._replace(entries=entries, type=Made.COMPUTED)
    return value
