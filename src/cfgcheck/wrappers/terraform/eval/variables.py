"""The value of an input variable: from the caller, the user, a file of values or its default, made to fit its type."""

from __future__ import annotations

from typing import NamedTuple

from cfgcheck.core.secret_names import is_named_as_secret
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
from cfgcheck.wrappers.hcl.values import Inferred, Invalid, Kind, Mark, Symbol, Value
from cfgcheck.wrappers.terraform.project import Project

_PRIMITIVES = {"string": t.STRING, "number": t.NUMBER, "bool": t.BOOL}
_COLLECTIONS = {"list": t.list_of, "set": t.set_of, "map": t.map_of}


class Variable(NamedTuple):
    """An input variable of one instance of a module."""

    name: str
    declaration: Body
    project: Project
    prefix: str
    """What the addresses in that module start with."""
    call: Body | None
    """The `module` block that passes it; None in the root module."""

    def value(self) -> Value:
        value = self._passed(self.call) if self.call else self._given()
        if value is None or (value.kind is Kind.NULL and self._is_set_to("nullable", "false")):
            value = self._default()
        if constraint := self.declaration.block.get("type"):
            value = self._converted(value, constraint.value)
        is_secret_by_name = value.text.known is not None and is_named_as_secret(self.name, value.text.raw)
        return value.marked(Mark(secret=True)) if is_secret_by_name or self._is_set_to("sensitive", "true") else value

    def _is_set_to(self, setting: str, raw: str) -> bool:
        value = self.declaration.member(setting)
        return value is not None and value.text.raw == raw

    def _default(self) -> Value:
        symbol = Symbol.of(f"{self.prefix}var.{self.name}")
        default = self.declaration.member("default")
        if default is None:
            return self.declaration.scope.evaluation.unknown(self.declaration.header, symbol)
        # Only the root module's defaults may be overridden: a caller that we can see has left the others as they are.
        return _block_as_map(default).marked(Mark(default=True))._replace(symbol=None if self.call else symbol)

    def _passed(self, call: Body) -> Value | None:
        value = call.member(self.name)
        return None if value is None else _block_as_map(value)

    def _given(self) -> Value | None:
        """By the user: with --var, in the file of values of this variant, or in one that always counts."""
        project = self.project
        if (raw := project.reading.given.variables.get(self.name)) is not None:
            return self._from_command_line(self.declaration.header.becomes(raw))
        written = project.values.get(self.name)
        if any(self.name in values for values in project.optional_values.values()):
            var_file = self.declaration.scope.evaluation.var_file()
            if var_file:
                written = project.optional_values[var_file].get(self.name, written)
        return self._constant(written.source, written.value) if written else None

    def _from_command_line(self, text: Text) -> Value:
        """As with Terraform's -var, it is a string unless the variable's type is a collection."""
        constraint = self.declaration.block.get("type")
        if constraint is None or (isinstance(constraint.value, n.Name) and constraint.value.name in _PRIMITIVES):
            return v.string(text)
        try:
            return self._constant(text, parse_expression(text.raw))
        except n.HclError:
            return v.string(text)

    def _constant(self, source: Text, node: n.Expression) -> Value:
        return evaluate(Scope(self.declaration.scope.environment, source, closed=True), node)

    def _converted(self, value: Value, constraint: n.Expression) -> Value:
        scope, call = self.declaration.scope, self.call
        if isinstance(constraint, n.JsonString):
            try:
                scope, constraint = scope._replace(source=constraint.text), parse_expression(constraint.text.raw)
            except n.HclError:
                return value
        try:
            return convert(
                scope.evaluation, _with_defaults(scope, value, constraint), _declared_type(scope, constraint)
            )
        except Invalid as error:
            error.reason = f"var.{self.name} does not fit its type: {error.reason}"
            is_loose = scope.environment.loose_types or (call is not None and call.scope.environment.loose_types)
            argument = call.written(self.name) if call else None
            scope.evaluation.fail(argument or scope.at(constraint), error, report=not is_loose)
            return value if is_loose else scope.evaluation.unknown(scope.at(constraint))


def _block_as_map(value: Value) -> Value:
    """Terraform 0.11 wrote maps as blocks."""
    block = value.items[0] if len(value.items) == 1 and value.items[0].text is value.text else None
    return v.mapping(value.text, block.pairs()) if block and block.lazy else value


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
