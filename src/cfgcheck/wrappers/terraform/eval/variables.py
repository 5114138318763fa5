"""The value of an input variable: from the caller, the user, a file of values or its default, made to fit its type."""

from __future__ import annotations

from typing import NamedTuple

from cfgcheck.core.secret_names import is_named_as_secret
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.blocks import Body
from cfgcheck.wrappers.hcl.inputs import as_declared, constant, from_command_line, from_environment
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Mark, Symbol, Value
from cfgcheck.wrappers.terraform.project import Project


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
        return _block_as_map(default).marked(Mark(default=True))._replace(symbol=None if self._has_caller() else symbol)

    def _has_caller(self) -> bool:
        launch = self.project.launch
        if self.call or self.project.root.is_outline:
            return True
        return launch is not None and not launch.inputs().has_unknowns

    def _passed(self, call: Body) -> Value | None:
        value = call.member(self.name)
        return None if value is None else _block_as_map(value)

    def _given(self) -> Value | None:
        """By the user: with --var, in this variant's file of values, in one that always counts, or as an input."""
        project = self.project
        if (raw := project.reading.given.variables.get(self.name)) is not None:
            return from_command_line(self.declaration, raw)
        written = project.values.get(self.name)
        if any(self.name in values for values in project.optional_values.values()):
            var_file = self.declaration.scope.evaluation.var_file()
            if var_file:
                written = project.optional_values[var_file].get(self.name, written)
        if written:
            return constant(self.declaration, written.source, written.value)
        value = project.launch.inputs().get(self.name) if project.launch else None
        if value is None or value.kind is Kind.NULL:
            return None
        return value if project.root.is_outline else from_environment(self.declaration, value)

    def _converted(self, value: Value, constraint: n.Expression) -> Value:
        scope, call = self.declaration.scope, self.call
        try:
            return as_declared(scope, value, constraint)
        except Invalid as error:
            error.reason = f"var.{self.name} does not fit its type: {error.reason}"
            is_loose = scope.environment.loose_types or (call is not None and call.scope.environment.loose_types)
            argument = call.written(self.name) if call else self._input()
            scope.evaluation.fail(argument or scope.at(constraint), error, report=not is_loose)
            return value if is_loose else scope.evaluation.unknown(scope.at(constraint))

    def _input(self) -> Text | None:
        """The first line of the value that Terragrunt gives it."""
        launch = self.project.launch
        value = launch.inputs().get(self.name) if launch and self.name not in self.project.values else None
        return None if value is None or value.kind is Kind.NULL else value.text.partition("\n")[0]


def _block_as_map(value: Value) -> Value:
    """Terraform 0.11 wrote maps as blocks."""
    block = value.items[0] if len(value.items) == 1 and value.items[0].text is value.text else None
    return v.mapping(value.text, block.pairs()) if block and block.lazy else value
