"""One use of a template, with its parameters, variables and resources."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.schemas.azure import azure
from cfgcheck.syntax.azure import nodes as n
from cfgcheck.syntax.azure.nodes import Kind
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.azure import ids
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.evaluation import Evaluation
from cfgcheck.wrappers.azure.functions.call import Call, Function
from cfgcheck.wrappers.azure.parameters import given_value, parameter_value
from cfgcheck.wrappers.azure.scope import FUNCTIONS, Once, Scope
from cfgcheck.wrappers.azure.sources import Sources, registry_module
from cfgcheck.wrappers.azure.values import Member, Reference, Undecided, Value

_STEPS_FOR_A_RESOURCE = 20


class Module:
    def __init__(
        self,
        template: n.Template,
        evaluation: Evaluation,
        sources: Sources,
        *,
        caller: Resource | None = None,
        files_of_values: Sequence[Module] = (),
        has_inputs: bool = False,
    ) -> None:
        self.template = template
        self.evaluation = evaluation
        self.sources = sources
        self.caller = caller
        self._files_of_values = files_of_values
        """The first that has a parameter gives it."""
        self._has_inputs = has_inputs
        self.scope: Scope = caller.scope if caller and template.shares_scope else Scope(self)
        self._values: dict[tuple[str, str], Once] = {}
        self._resources: dict[n.Declaration, list[Resource]] = {}
        self._imported: dict[n.Template, Module] = {}

    @cached_property
    def group(self) -> Text:
        """Stands for the id of its resource group."""
        return self.caller.group if self.caller else v.unknown(self.template.at[:0].becomes("group"), "group").text

    def named(self, at: Text) -> Value:
        return self._named(at.raw, at).through(Reference(at))

    def _named(self, name: str, at: Text) -> Value:
        if name in self.template.parameters:
            return self.parameter(name, at)
        if name in self.template.variables:
            return self._variable(name, at)
        if name in self.template.functions:
            return self.scope.evaluate(self.template.functions[name])
        if name in self.template.imports:
            return self._import(self.template.imports[name], at)
        if name in self._by_symbol:
            return self._once("resource", name, at, lambda: self._resource_value(self._by_symbol[name]))
        raise Undecided

    def _once(self, section: str, name: str, at: Text, compute: Callable[[], Value]) -> Value:
        return self._values.setdefault((section, name), Once(at, compute))()

    def _variable(self, name: str, at: Text) -> Value:
        return self._once("variable", name, at, partial(self.scope.evaluate, self.template.variables[name]))

    def parameter(self, name: str, at: Text) -> Value:
        parameter = self.template.parameters[name]

        def compute() -> Value:
            return parameter_value(parameter, at, self.scope, self._passed(parameter, at), is_input=self._has_inputs)

        return self._once("parameter", name, at, compute)

    def _passed(self, parameter: n.Parameter, at: Text) -> Value | None:
        name = parameter.name.raw
        if self.caller:
            return self.caller.argument(name)
        files = (file for file in self._files_of_values if name in file.template.parameters)
        return given_value(parameter, at, self.scope) or next((file.parameter(name, at) for file in files), None)

    def _import(self, imported: n.Import, at: Text) -> Value:
        if (template := self.sources.template(imported.path)) is None:
            raise Undecided
        other = self._imported.setdefault(template, Module(template, self.evaluation, self.sources))
        if imported.name is not None:
            return other.scope.evaluate(n.Name(at.becomes(imported.name)))
        names = (n.Name(at.becomes(name)) for name in (*template.variables, *template.functions))
        return other.scope.evaluate(n.Object(at, tuple(n.Entry(n.string(name.at), name) for name in names)))

    def call(self, call: Call) -> Value:
        owner, _, name = call.name.rpartition(".")
        if call.name in self.template.functions or (owner or name) in self.template.imports:
            function = self._named(call.name if call.name in self.template.functions else owner or name, call.at)
            apply = (function if function.apply else function.get(name) or function).apply
            if apply is None:
                raise Undecided
            return apply(call.arguments)
        functions: Mapping[str, Function] = self._own_functions
        function_name = call.name.lower()
        if builtin := FUNCTIONS.get(function_name) or functions.get(function_name):
            return builtin(call)
        if owner:  # such as `storage.listKeys()`, whose name means something else in another module
            return v.unknown(call.at, (self.template, call.key))
        raise Undecided

    @cached_property
    def _own_functions(self) -> dict[str, Function]:
        return {
            **self.sources.functions,
            "parameters": partial(self._by_name, self.template.parameters, self.parameter),
            "variables": partial(self._by_name, self.template.variables, self._variable),
            "reference": self._reference,
            "resourceid": lambda call: ids.resource_id(call, self.group),
        }

    def _by_name(self, declared: Mapping[str, object], value: Callable[[str, Text], Value], call: Call) -> Value:
        name = call.known(0).raw.lower()
        if name not in declared:
            return v.unknown(call.at, (self.template, call.key), is_input=True)
        return value(name, call.at).through(Reference(call.at))

    def _reference(self, call: Call) -> Value:
        """ARM's way to the properties of a resource, by its symbolic name, its name or its id."""
        wanted = ids.without_group(ids.key_of(call.text(0)))
        for declaration in self.template.declarations:
            call.spend(1)
            if declaration.module is None and not azure().kind(declaration.type).children:
                continue
            for resource in self.resources(declaration):
                call.spend(1)
                if wanted in (resource.symbol.lower(), ids.without_group(resource.key), ids.key_of(resource.name)):
                    return resource.properties
        raise Undecided

    def output(self, name: str) -> Value:
        expression = self.template.outputs[name]
        return self._once("output", name, expression.at, partial(self.scope.evaluate, expression))

    @cached_property
    def _by_symbol(self) -> dict[str, n.Declaration]:
        return {declaration.symbol: declaration for declaration in self.template.declarations}

    def resources(self, declaration: n.Declaration) -> list[Resource]:
        """One for each turn of its loop, whether or not its condition holds."""
        if declaration not in self._resources:
            self._resources[declaration] = []  # ends a cycle
            self._resources[declaration] = list(_instances(declaration, self, self.scope, None))
        return self._resources[declaration]

    def _resource_value(self, declaration: n.Declaration) -> Value:
        return _value_of(declaration, self.resources(declaration))


def _instances(declaration: n.Declaration, module: Module, scope: Scope, parent: Resource | None) -> Iterator[Resource]:
    over = declaration.over
    for index, turn in enumerate(scope.turns(over, scope.evaluate(over.source)) if over else [scope]):
        scope.evaluation.budget.spend(declaration.at, _STEPS_FOR_A_RESOURCE)
        yield Resource(declaration, module, turn, parent, index if over else None)


def _value_of(declaration: n.Declaration, resources: list[Resource]) -> Value:
    if declaration.over is None and resources:
        return resources[0].value
    return v.array(declaration.at, (resource.value for resource in resources))


class Resource:
    """A resource, or the call of a module."""

    def __init__(
        self, declaration: n.Declaration, module: Module, scope: Scope, parent: Resource | None, index: int | None
    ) -> None:
        self.declaration = declaration
        self.module = module
        self.scope = scope
        self._parent = parent
        self.symbol = declaration.symbol if index is None else f"{declaration.symbol}[{index}]"
        outer = parent or module.caller
        self.address: tuple[object, ...] = (*(outer.address if outer else ()), declaration, index)
        """The same in every variant."""
        self._body = Once(declaration.at, partial(scope.evaluate, declaration.body))
        self._id = Once(declaration.at, self._make_id)
        self._children: dict[n.Declaration, list[Resource]] = {}

    @property
    def body(self) -> Value:
        return self._body()

    @property
    def is_deployed(self) -> bool:
        return self.declaration.condition is None or self.scope.holds(self.declaration.condition)

    @property
    def type(self) -> str:
        """For a module from Azure's registry, its name there."""
        path = self.declaration.module
        return registry_module(path)[0] if isinstance(path, Text) else self.declaration.type

    @property
    def label(self) -> str:
        """For messages."""
        if not self.module.template.is_bicep:
            return self.name.known or self.declaration.at.raw
        if self._parent:
            return f"{self._parent.label}::{self.symbol}"
        return f"{self.module.caller.label}.{self.symbol}" if self.module.caller else self.symbol

    @property
    def name(self) -> Text:
        name = v.first(self.body, "params/name" if azure().kind(self.type).makes else "name")
        return name.text if name else v.unknown(self.declaration.at, self).text

    @property
    def group(self) -> Text:
        elsewhere = self.body.get("scope") or self.body.get("resourceGroup")
        if elsewhere is None:
            return self.module.group
        place = v.first(elsewhere, "name") if elsewhere.kind is Kind.OBJECT else elsewhere
        return v.unknown(self.module.group.becomes("group"), v.identity(place.text) if place else self).text

    @property
    def key(self) -> str:
        return ids.key_of(self._id().text)

    def _make_id(self) -> Value:
        type = azure().kind(self.type).makes or self.type
        if self._parent and self.declaration.is_named_within_parent:
            return v.string(ids.within(self._parent._id().text, type, self.name))
        if parent := v.first(self.body, "parent/id"):
            return v.string(ids.within(parent.text, type, self.name))
        with suppress(Undecided):
            return v.string(ids.id_of(self.group, type, [self.name]))
        return v.unknown(self.declaration.at, self)

    def children(self, declaration: n.Declaration) -> list[Resource]:
        if declaration not in self._children:
            self._children[declaration] = list(_instances(declaration, self.module, self.scope, self))
        return self._children[declaration]

    def argument(self, name: str) -> Value | None:
        """What it passes to its module."""
        if self.module.template.is_bicep:
            arguments = self.body.get("params")
            return arguments.get(name) if arguments else None
        argument = next(v.select(self.body, f"properties/parameters/{name}"), None)
        if argument is None:
            return None
        return argument.get("value") or v.unknown(argument.text, (self, name))  # or a reference to a key vault

    @cached_property
    def called(self) -> Module | None:
        """None for a resource, and for a module that is not in the repository."""
        template = self.module.sources.template_of(self.declaration)
        if template is None:
            return None
        outer: Module | None = self.module
        while outer and outer.template is not template:
            self.scope.evaluation.budget.spend(self.declaration.at)
            outer = outer.caller.module if outer.caller else None
        if outer:
            finding = Finding(self.declaration.at, "this module includes itself, so Bicep stops", "break the cycle")
            self.scope.evaluation.reading.report(ReaderRule.REFERENCE_CYCLE, finding)
            return None
        return Module(template, self.scope.evaluation, self.module.sources, caller=self)

    @cached_property
    def value(self) -> Value:
        """What its symbolic name stands for."""
        members: dict[str, Callable[[], Value]]
        members = {"id": self._id, "name": lambda: v.string(self.name), "properties": lambda: self.properties}
        if self.declaration.module:
            members = {"outputs": self._outputs}
        for child in self.declaration.children:
            members[f"::{child.symbol}"] = partial(self._child_value, child)
        return self._partly_known("", members)

    def _child_value(self, child: n.Declaration) -> Value:
        return _value_of(child, self.children(child))

    @property
    def properties(self) -> Value:
        """Azure fills them in, so only the ids of what it holds are known."""
        if self.declaration.module:
            return self._partly_known("properties", {"outputs": self._outputs})
        lists = {} if self.declaration.existing else azure().kind(self.type).children
        return self._partly_known("properties", {name: partial(self._held, name) for name in lists})

    def _held(self, name: str) -> Value:
        declared = (self.body.get("properties") or self.body).get(name)
        if declared is None or declared.kind is not Kind.ARRAY:
            return v.unknown(self.declaration.at, (self, name))
        items = []
        for index, item in enumerate(declared.items):
            own_name = item.get("name") or item
            id = v.string(ids.within(self._id().text, name, own_name.text))
            members = {"id": partial(_same, id), "name": partial(_same, own_name)}
            items.append(self._partly_known(f"{name} {index}", members))
        return v.array(declared.text, items)

    def _outputs(self) -> Value:
        if azure().kind(self.type).makes:
            return self._partly_known("outputs", {"resourceId": self._id, "name": lambda: v.string(self.name)})
        names = self.called.template.outputs if self.called else {}
        return self._partly_known("outputs", {name: partial(self._output, name) for name in names})

    def _output(self, name: str) -> Value:
        value = self.called.output(name) if self.called else v.null(self.declaration.at)
        if self.module.template.is_bicep:
            return value
        return v.mapping(value.text, [v.member(value.text.becomes("value"), value)])

    def _partly_known(self, part: str, known: Mapping[str, Callable[[], Value]]) -> Value:
        at = v.unknown(self.declaration.at, (self.address, part)).text
        return v.mapping(at, (Member(at.becomes(name), at, value) for name, value in known.items()), is_open=True)


def _same(value: Value) -> Value:
    return value
