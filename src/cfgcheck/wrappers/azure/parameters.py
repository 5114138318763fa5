"""The value of a parameter: what its caller passes, what the user gives, or its default."""

from __future__ import annotations

from contextlib import suppress

from cfgcheck.core.secret_names import is_named_as_secret
from cfgcheck.syntax.azure import nodes as n
from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.syntax.json import parse_json
from cfgcheck.text.mapped import ParseError, Text
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.scope import Scope
from cfgcheck.wrappers.azure.values import Reference, Symbol, Value


def parameter_value(parameter: n.Parameter, at: Text, scope: Scope, passed: Value | None, *, is_input: bool) -> Value:
    """`is_input` where whoever deploys the template may give another. `at` is the first reference to it."""
    if passed is not None and passed.kind is not Kind.NULL:
        value = passed
    elif is_input:
        value = _input(parameter, at, scope)
    elif parameter.default is not None:
        value = scope.evaluate(parameter.default)
    elif parameter.nullable or passed is not None:
        value = v.null(at)
    else:
        value = v.unknown(at, parameter.name, is_input=True)
    is_secret_by_name = value.text.known is not None and is_named_as_secret(parameter.name.raw, value.text.raw)
    if parameter.secure or (value.kind is Kind.STRING and is_secret_by_name):
        return value.through(Reference(at, secret=True))
    return value


def _input(parameter: n.Parameter, at: Text, scope: Scope) -> Value:
    choices = tuple(scope.evaluate(parameter.allowed).items) if parameter.allowed and parameter.type != "array" else ()
    if not all(choice.kind in v.PRIMITIVE for choice in choices):
        choices = ()
    if parameter.default is None:
        value = v.unknown(at, parameter.name, is_input=True)
    else:
        value = scope.evaluate(parameter.default).through(Reference(at, default=True))
    is_default = parameter.default is not None and value.kind is not Kind.UNKNOWN
    return scope.evaluation.assumed(value._replace(symbol=Symbol(hash(parameter.name), is_default, choices)))


def given_value(parameter: n.Parameter, at: Text, scope: Scope) -> Value | None:
    """From `--var`, or from one of Azure's JSON files of parameters. All but a string is written as JSON."""
    given, name = scope.evaluation.reading.given.variables, parameter.name.raw
    raw = given.get(name, given.get(f"parameters.{name}.value"))
    if raw is None:
        return None
    if parameter.type != "string":
        with suppress(ParseError):
            return v.from_document(parse_json(at.becomes(raw)))
    return v.string(at.becomes(raw))
