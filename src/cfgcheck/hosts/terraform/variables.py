"""The value of an input variable: from the caller, the user, a file of values or its default, made to fit its type."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cfgcheck.hosts.terraform import values as v
from cfgcheck.hosts.terraform.config import Declared
from cfgcheck.hosts.terraform.scope import Scope
from cfgcheck.hosts.terraform.values import Kind, Mark, Symbol, Value
from cfgcheck.syntax import hcl_nodes as n
from cfgcheck.syntax.hcl import parse_expression

if TYPE_CHECKING:
    from cfgcheck.hosts.terraform.objects import Body, ModuleInstance

_PRIMITIVES = {"string": Kind.STRING, "number": Kind.NUMBER, "bool": Kind.BOOL}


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
        value = _converted(body.scope, value, wanted.value)
    return value.marked(Mark(secret=True)) if _is(body, "sensitive", "true") else value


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


def _converted(scope: Scope, value: Value, wanted: n.Expression) -> Value:
    scope.world.budget.spend(value.text)
    match wanted:
        case n.Name(name=name) if name in _PRIMITIVES and value.kind in v.PRIMITIVE and not value.is_vague:
            return value._replace(kind=_PRIMITIVES[name])
        case n.Call(name="optional", arguments=(inner, *default)):
            if value.kind is Kind.NULL and default:
                value = scope.evaluate(default[0]).marked(Mark(default=True))
            return _converted(scope, value, inner)
        case n.Call(name="list" | "set", arguments=(inner,)) if value.kind in v.SEQUENCE:
            items = [_converted(scope, item, inner) for item in value.items]
            if wanted.name == "set":
                return value._replace(kind=Kind.SET, items=v.set_of(value.text, items).items)
            return value._replace(kind=Kind.LIST, items=tuple(items))
        case n.Call(name="map", arguments=(inner,)) if value.kind is Kind.MAP:
            entries = {name: (key, _converted(scope, item, inner)) for name, (key, item) in value.entries.items()}
            return value._replace(entries=entries)
        case n.Call(name="object", arguments=(n.ObjectOf(items=fields),)) if (
            value.kind is Kind.MAP and not value.partial
        ):
            entries = {}
            for field, inner in fields:
                at = scope.at(field).strip('"')
                key, item = value.entries.get(at.raw, (at, v.null(at)))
                entries[at.raw] = (key, _converted(scope, item, inner))
            return value._replace(entries=entries)
    return value
