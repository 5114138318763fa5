"""Modules, resources and blocks as lazy objects: nothing in them is evaluated until something asks for it."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple

from cfgcheck.schemas import tables
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl import operators
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.conversions import convert
from cfgcheck.wrappers.hcl.evaluation import ZERO, World
from cfgcheck.wrappers.hcl.evaluator import Scope, evaluate_or_unknown
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Made, Mark, Members, Symbol, Undecided, Value
from cfgcheck.wrappers.terraform.eval.data_sources import generated
from cfgcheck.wrappers.terraform.eval.variables import variable_value
from cfgcheck.wrappers.terraform.module import Config, Declared
from cfgcheck.wrappers.terraform.project import Project

MOST_INSTANCES = 256
"""A larger count or for_each is taken as unknown."""


def lazy(at: Text, members: Members) -> Value:
    return Value(Kind.LAZY, at, None, (), v.NO_ENTRIES, members)


class Namespace(NamedTuple):
    """`var`, `local`, `data`, a resource's type."""

    find: Callable[[str], Value]

    def member(self, name: str) -> Value:
        return self.find(name)

    def names(self) -> None:
        return None


class Body:
    """A block's arguments, and its nested blocks (dynamic ones too) as lists."""

    def __init__(self, block: n.Block, scope: Scope, base: Body | None = None) -> None:
        self.block = block
        self.scope = scope
        self.base = base

    @classmethod
    def of(cls, declared: Declared, module: ModuleInstance, names: Mapping[str, Value]) -> Body:
        base = declared.base and cls.of(declared.base, module, names)
        return cls(declared.block, Scope(module, declared.source, names), base)

    @property
    def value(self) -> Value:
        return lazy(self.scope.source.cut(self.block.start, self.block.header_end), self)

    def names(self) -> Iterable[str]:
        blocks = (
            block.labels[0] if block.type == "dynamic" and block.labels else block.type for block in self.block.blocks
        )
        return dict.fromkeys([*(attribute.name for attribute in self.block.attributes), *blocks])

    def member(self, name: str) -> Value | None:
        if self.base is None and not self.block.blocks and self.block.get(name) is None:
            return None
        world = self.scope.world
        if world.is_pending((self, name)):
            return world.unknown(self.value.text)
        return world.cached((self, name), lambda: self._member(name))

    def written(self, name: str) -> Text | None:
        """An argument's expression as it is written."""
        attribute = self.block.get(name)
        return self.scope.at(attribute.value) if attribute else None

    def _member(self, name: str) -> Value | None:
        if attribute := self.block.get(name):
            return evaluate_or_unknown(self.scope, attribute.value)
        items: list[Value] = []
        at, partial = None, False
        for block in self.block.blocks:
            if block.type == name:
                items.append(Body(block, self.scope).value)
                at = items[0].text
            elif block.type == "dynamic" and block.labels == (name,):
                dynamic = Body(block, self.scope)
                contents, uncertain = dynamic._contents()
                items += contents
                at, partial = dynamic.value.text, partial or uncertain
        if at is None:
            return self.base.member(name) if self.base else None
        return v.sequence(at, items, partial)

    def _contents(self) -> tuple[list[Value], bool]:
        source, named = self.member("for_each"), self.written("iterator")
        iterator = self.block.labels[0] if named is None else named.raw.strip('"')
        turns, partial = _turns(self.scope, source, self.value.text) if source else ([], False)
        scopes = [self.scope.binding({iterator: turn}, partial) for _, turn in turns]
        blocks = [block for block in self.block.blocks if block.type == "content"]
        return [Body(block, scope).value for scope in scopes for block in blocks], partial


def _record(at: Text, **fields: Value) -> Value:
    return Value(Kind.MAP, at, entries={name: (at, value) for name, value in fields.items()})


def _turns(scope: Scope, source: Value, at: Text) -> tuple[list[tuple[Value, Value]], bool]:
    """For a `for_each`: each key with its `each` object, and whether they are uncertain."""
    if len(source.items) + len(source.entries) > MOST_INSTANCES:
        scope.world.unchecked(at, f"a for_each over more than {MOST_INSTANCES:,} elements is taken as unknown")
        source = scope.world.unknown(at)
    try:
        pairs, partial = operators.iterate(scope.world, at, source)
    except (Invalid, Undecided):
        pairs, partial = operators.iterate(scope.world, at, scope.world.unknown(at))
    return [(key, _record(at, key=key, value=value)) for key, value in pairs], partial


def _count(world: World, count: Value, at: Text) -> int | None:
    try:
        zero = Value(ZERO.kind, count.text.becomes(ZERO.raw))
        if count.symbol and operators.equal(world, count._replace(type=None), zero):
            return 0
        amount = int(count.text.raw == "true") if count.text.raw in ("true", "false") else v.as_int(count)
    except (Undecided, Invalid):
        return None
    if amount > MOST_INSTANCES:
        world.unchecked(at, f"a count above {MOST_INSTANCES:,} is taken as unknown")
        return None
    return max(amount, 0)


def _as_attribute(body: Body, name: str) -> Value | None:
    """An argument as a reference sees it: of a type that the provider chooses, and the provider's to fill if null."""
    found = body.member(name)
    if found is None or found.kind is Kind.NULL:
        return None
    items = (lazy(item.text, _NestedBlock(item.lazy)) if isinstance(item.lazy, Body) else item for item in found.items)
    return convert(body.scope.world, found._replace(items=tuple(items)), t.UNKNOWN)


class _NestedBlock(NamedTuple):
    body: Body

    def member(self, name: str) -> Value | None:
        return _as_attribute(self.body, name)

    def names(self) -> None:
        return None


class Resource(NamedTuple):
    """One instance of a resource or a data source. What its provider computes is unknown."""

    address: str
    type: str
    body: Body
    header: Text

    def member(self, name: str) -> Value:
        world = self.body.scope.world
        found = None
        if name in ("rendered", "output") and not world.is_pending((self, name)):
            found = world.cached((self, name), lambda: generated(self.type, name, self.body))
        found = found or _as_attribute(self.body, name)
        if found and found.kind is not Kind.NULL:
            return found
        unknown = world.unknown(self.header, Symbol.of(f"{self.address}.{name}", self.address))
        secret = f"{self.type}.{name}" in tables.providers().secret_attributes
        return unknown.marked(Mark(secret=True)) if secret else unknown

    def names(self) -> None:
        return None


class ModuleInstance:
    """A module with its inputs. As a value, it is its outputs."""

    def __init__(
        self, project: Project, world: World, config: Config, prefix: str = "", call: Body | None = None
    ) -> None:
        self.project = project
        self.world = world
        self.config = config
        self.prefix = prefix
        self.call = call
        self.lineage: tuple[Config, ...] = (*(call.scope.module.lineage if call else ()), config)

    def names(self) -> Iterable[str]:
        return self.config.outputs

    def member(self, name: str) -> Value | None:
        if (declared := self.config.outputs.get(name)) is None:
            return None
        return self._once(("output", name), declared.header, lambda: Body.of(declared, self, {}).member("value"))

    def root(self, name: str, at: Text) -> Value:
        """What the first name of a reference stands for."""
        return lazy(at, Namespace(lambda member: self._find(name, member, at)))

    def _find(self, kind: str, name: str, at: Text) -> Value:
        if kind == "var" and (declared := self.config.variables.get(name)):
            return self._once(
                (kind, name), at, lambda: variable_value(self, name, declared, Body.of(declared, self, {}))
            )
        if kind == "local" and name in self.config.locals:
            return self.local(name, at)
        if kind in ("var", "local"):
            self.project.undeclared(self.config, kind, name, at)
        if kind in ("data", "resource"):
            return self.root(f"data.{name}" if kind == "data" else name, at)
        if kind == "path" and name in ("module", "root", "cwd"):
            here = self.config.directory if name == "module" else self.project.directory
            return v.string(at.becomes(os.path.relpath(here, self.project.directory).replace(os.sep, "/")))
        if kind == "module" and name in self.config.modules:
            return self.child(name)
        if f"{kind}.{name}" in self.config.resources:
            return self.resource(f"{kind}.{name}")
        address = f"{self.prefix}{kind}.{name}"
        return self.world.unknown(at, Symbol.of(address, None if kind in ("var", "local", "terraform") else address))

    def local(self, name: str, at: Text) -> Value:
        written = self.config.locals[name]
        if self.world.is_pending((self, ("local", name))):
            self.project.cycle(at, f"local.{name} depends on itself")
        return self._once(
            ("local", name), at, lambda: evaluate_or_unknown(Scope(self, written.source, {}), written.value)
        )

    def _once(self, key: Hashable, at: Text, compute: Callable[[], Value | None]) -> Value:
        found = None if self.world.is_pending((self, key)) else self.world.cached((self, key), compute)
        return found or self.world.unknown(at)

    def resource(self, address: str) -> Value:
        declared = self.config.resources[address]

        def make(name: str, body: Body) -> Value:
            return lazy(declared.header, Resource(name, declared.block.labels[0], body, declared.header))

        return self._once(address, declared.header, lambda: self._expanded(declared, address, make))

    def child(self, name: str) -> Value:
        declared, config = self.config.modules[name], self.project.child(self.lineage, name)

        def make(address: str, call: Body) -> Value:
            if config is None:
                return self.world.unknown(declared.header, Symbol.of(address, address))
            return lazy(declared.header, ModuleInstance(self.project, self.world, config, f"{address}.", call))

        return self._once(("module", name), declared.header, lambda: self._expanded(declared, f"module.{name}", make))

    def calls(self, name: str) -> Value:
        """The arguments of a module call, for each of its instances."""
        declared = self.config.modules[name]
        return self._expanded(declared, f"module.{name}", lambda _, call: call.value)

    def _expanded(self, declared: Declared, address: str, make: Callable[[str, Body], Value]) -> Value:
        """A block's instances as a reference sees them: one, a list for `count`, a map for `for_each`."""
        address, at, plain = self.prefix + address, declared.header, Body.of(declared, self, {})
        self.world.budget.spend(at)

        def instance(key: Value, names: Mapping[str, Value]) -> Value:
            self.world.budget.spend(at)
            shown = "*" if key.is_vague else key.text.raw if key.kind is Kind.NUMBER else f'"{key.text.raw}"'
            return make(f"{address}[{shown}]", Body.of(declared, self, names))

        if source := plain.member("for_each"):
            turns, partial = _turns(plain.scope, source, at)
            pairs = [(key, instance(key, {"each": each})) for key, each in turns if key.kind in v.PRIMITIVE + v.OPAQUE]
            return v.mapping(at, pairs, partial, Made.COMPUTED)
        if (count := plain.member("count")) is None:
            return make(address, plain)
        if (amount := _count(self.world, count, at)) is None:
            indexes = [self.world.unknown(at, Symbol.of(f"{address}.count.index"))]
        else:
            indexes = [v.number(at, index) for index in range(amount)]
        instances = [instance(index, {"count": _record(at, index=index)}) for index in indexes]
        return v.sequence(at, instances, amount is None)._replace(alike=amount is None)


def instances_of(value: Value) -> list[Members]:
    """The instances in what `ModuleInstance.resource`, `child` or `calls` gives."""
    found = (value, *value.items, *(item for _, item in value.entries.values()))
    return [item.lazy for item in found if item.lazy is not None]
