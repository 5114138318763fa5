"""What `var`, `local`, `data` and `path` stand for in one template."""

from __future__ import annotations

from functools import cached_property, partial

from cfgcheck.core.finding import RESTS_ON_A_DEFAULT, Doubt, Finding
from cfgcheck.core.secret_names import is_named_as_secret
from cfgcheck.core.suggest import closest
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.blocks import Body
from cfgcheck.wrappers.hcl.evaluation import Evaluation, Failure
from cfgcheck.wrappers.hcl.inputs import as_declared, constant, from_command_line
from cfgcheck.wrappers.hcl.scope import Environment, Scope
from cfgcheck.wrappers.hcl.values import Invalid, Mark, Symbol, Value
from cfgcheck.wrappers.packer import paths
from cfgcheck.wrappers.packer.functions import functions, unknown_function
from cfgcheck.wrappers.packer.template import Declared, Template

_NOUNS = {"var": "variable", "local": "local value", "source": "source"}
_NOT_PACKERS = {
    "locals": "write local, without the s",
    "vars": "write var",
    "variable": "write var",
    "variables": "write var",
    "env": "read it with env() in the default of a variable",
}
_MOST_SUGGESTIONS = 20


class TemplateEnvironment(Environment):
    def __init__(self, template: Template, evaluation: Evaluation) -> None:
        super().__init__(evaluation)
        self.template = template
        self.functions = functions()
        self._suggestions: dict[str, str | None] = {}

    def body(self, declared: Declared) -> Body:
        return Body(declared.block, Scope(self, declared.source))

    def root(self, name: str, at: Text) -> Value:
        if name in _NOT_PACKERS:
            raise Invalid(f"nothing is named {name} in a template", certain=True, help=_NOT_PACKERS[name])
        return v.lazy(at, v.Namespace(lambda member: self._find(name, member, at)))

    def whole(self, name: str, at: Text) -> Value | None:
        if name not in ("var", "local"):
            return None
        members = {member: partial(self._find, name, member, at) for member in self._declared[name]}
        may_be_more = not self.template.complete or self._why_a_file_may_be_added(name) is not None
        return v.lazy(at, v.LazyMap(members))._replace(partial=may_be_more)

    def declares(self, root: str, name: str) -> bool:
        return f"{root}.{name}" in self.template.names

    def unknown_function(self, name: str) -> Invalid | None:
        return unknown_function(name)

    def missing_file(self, path: Text, at: Text) -> Finding:
        return paths.missing_file(self.evaluation, path, at, starts=[self.evaluation.directory])

    @cached_property
    def file_sources(self) -> list[Declared]:
        return [source for address, source in self.template.sources.items() if address.startswith("source.file.")]

    def _find(self, root: str, name: str, at: Text) -> Value:
        address, evaluation = f"{root}.{name}", self.evaluation
        if address in ("path.root", "path.cwd"):
            return v.string(at.becomes("."))
        if root == "path":
            raise Invalid(f"there is no {address[:60]} in a template", certain=True, help="write path.root")
        if root == "data":
            return self.root(address, at)
        if root not in ("var", "local"):
            return evaluation.unknown(at, Symbol.of(address, address if root.startswith("data.") else None))
        if address not in self.template.names:
            return self.undeclared(root, name, at)
        declared, key = self.template.names[address], (self, address)
        if declared is None or evaluation.is_pending(key):
            if declared and root == "local":
                evaluation.report_cycle(at, f"{address} depends on itself")
            return evaluation.unknown(at, Symbol.of(address))
        return evaluation.cached(key, lambda: self._value(root, name, self.body(declared))) or evaluation.unknown(at)

    def _value(self, root: str, name: str, declaration: Body) -> Value | None:
        value = self._variable(name, declaration) if root == "var" else declaration.member("expression")
        if value is None:
            return None
        sensitive = declaration.member("sensitive")
        is_secret_by_name = root == "var" and value.text.known is not None and is_named_as_secret(name, value.text.raw)
        is_secret = is_secret_by_name or (sensitive is not None and sensitive.text.raw == "true")
        return value.marked(Mark(secret=True)) if is_secret else value

    def _variable(self, name: str, declaration: Body) -> Value:
        value = self._given(name, declaration) or self._default(name, declaration)
        if (constraint := declaration.block.get("type")) is None:
            return value
        at = declaration.scope.at(constraint.value)
        try:
            return as_declared(declaration.scope, value, constraint.value)
        except Invalid as error:
            error.reason = f"var.{name} does not fit its type: {error.reason}"
            self.evaluation.fail(at, error)
            return self.evaluation.unknown(at)

    def _given(self, name: str, declaration: Body) -> Value | None:
        """With --var, in the file of values of this variant, or in one that always counts."""
        if (raw := self.evaluation.reading.given.variables.get(name)) is not None:
            return from_command_line(declaration, raw)
        values = self.template.values
        assigned = values.always.get(name)
        if name in self._optional_names and (var_file := self.evaluation.var_file()):
            assigned = values.optional[var_file].get(name, assigned)
        return constant(declaration, assigned.source, assigned.value) if assigned else None

    @cached_property
    def _optional_names(self) -> set[str]:
        return {name for values in self.template.values.optional.values() for name in values}

    def _default(self, name: str, declaration: Body) -> Value:
        symbol, default = Symbol.of(f"var.{name}"), declaration.member("default")
        if default is None or default.kind in v.OPAQUE:  # as env() is
            return self.evaluation.unknown(declaration.header, symbol)
        return default.marked(Mark(default=True))._replace(symbol=symbol)

    def undeclared(self, root: str, name: str, at: Text) -> Value:
        """Packer looks a name up as it evaluates, so try() and an arm that is not taken hide a wrong one."""
        if not self.template.complete:
            return self.evaluation.unknown(at)
        meant = self._meant(root, name)
        finding = Finding(
            at,
            f"this template declares no {_NOUNS[root]} {name[:60]}, so Packer stops when it needs this",
            f"did you mean {root}.{meant}?" if meant else "declare it, or correct the name",
            doubt=self._why_a_file_may_be_added(root),
        )
        self.evaluation.record(Failure(finding, certain=True, doubt=RESTS_ON_A_DEFAULT))
        return v.failed(at)

    def _meant(self, root: str, name: str) -> str | None:
        address = f"{root}.{name}"
        if address not in self._suggestions and len(self._suggestions) < _MOST_SUGGESTIONS:
            self._suggestions[address] = closest(name, self._declared[root])
        return self._suggestions.get(address)

    @cached_property
    def _declared(self) -> dict[str, list[str]]:
        addresses = [address.partition(".") for address in self.template.names]
        return {root: [name for its_root, _, name in addresses if its_root == root] for root in _NOUNS}

    def _why_a_file_may_be_added(self, root: str) -> Doubt | None:
        if not self._declared[root]:
            return Doubt(f"the directory declares no {_NOUNS[root]} at all, so it may be only a part of a template")
        if sources := self.evaluation.reading.listing(self.evaluation.directory, r".*\.pkr\.hcl\.\w+"):
            return Doubt(f"a file made from {sources[0].name} may declare it")
        return None
