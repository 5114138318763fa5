"""User-data that no resource in the table takes: it goes to a remote module, another provider, a file or an output."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text
from cfgcheck.text.source import Span
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.blocks import Body
from cfgcheck.wrappers.hcl.distinct import distinct
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.loose_user_data import has_key_for_user_data, may_be_user_data, strings_in
from cfgcheck.wrappers.hcl.user_data import as_payloads, transpiled_from
from cfgcheck.wrappers.hcl.values import Value
from cfgcheck.wrappers.hcl.variants import read_each
from cfgcheck.wrappers.model import KARPENTER, Instance
from cfgcheck.wrappers.terraform.eval.objects import ModuleInstance, Resource
from cfgcheck.wrappers.terraform.eval.walker import ModulePath, Walker
from cfgcheck.wrappers.terraform.module import Declared
from cfgcheck.wrappers.terraform.resources.providers import machine_rows

_BEGINNING = r"#(?:cloud-config|!|# template:)|---\s++apiVersion|apiVersion: node\.eks|\[settings\."
_MULTIPART = ("cloudinit_config", "template_cloudinit_config", "ct_config")
_META_ARGUMENTS = ("provisioner", "connection", "lifecycle", "count", "for_each")
_MOST_BEGINNINGS = 500
"""A document after these is checked a second time, by itself."""


class _Candidate(NamedTuple):
    """A value that may hold user-data."""

    name: str
    at: Text
    value: Value
    argument: str = ""
    """The name that it is passed under, where that may say that it is user-data."""
    by_keys: bool = False
    """So may the keys in it, since what takes it is not read."""


_FindCandidates = Callable[[ModuleInstance], Iterable[_Candidate]]


class _Place(NamedTuple):
    """A block or a local value that is worth evaluating."""

    module: ModulePath
    at: Text
    find: _FindCandidates


class LooseValue(NamedTuple):
    """One that is written outside the module, such as an input in a Terragrunt file."""

    name: str
    at: Text
    value: Callable[[], Value]
    argument: str = ""
    by_keys: bool = False

    def candidates(self, _: ModuleInstance) -> list[_Candidate]:
        return [_Candidate(self.name, self.at, self.value(), self.argument, self.by_keys)]


def read_unattached(walker: Walker, instances: Iterable[Instance], loose: Iterable[LooseValue]) -> Iterator[Instance]:
    """The user-data that is not yet part of `instances`."""
    taken = {start for instance in instances for payload in instance.payloads for start in _beginnings(payload.text)}
    outside = (_Place(walker.module_paths[0], value.at, value.candidates) for value in loose)
    for module, at, find in chain(_places(walker), outside):
        read = partial(_instances, find, frozenset(taken))
        for instance in distinct(walker.evaluation, walker.module_variants(module, at, read)):
            taken.update(start for payload in instance.payloads for start in _beginnings(payload.text))
            yield instance


def _beginnings(text: Text) -> set[Span]:
    """Where the payload, and each document inside it, is written to begin."""
    text = text.strip()
    if not text:
        return set()
    starts = [0, *(header.start() for header in re.finditer(_BEGINNING, text.raw))]
    return {locate(text.cut(start, start + 1)) for start in starts[:_MOST_BEGINNINGS]}


def _places(walker: Walker) -> Iterator[_Place]:
    """Consumers come before what they are made from, so that a text is seen in its finished form only."""
    modules = [module for module in walker.module_paths if not module.config.is_outline]
    yield from _rendering_resources(walker, _MULTIPART)
    for module in modules:
        yield from _other_resources_and_calls(module)
    yield from _rendering_resources(walker, ("template_file",))
    for module in modules:
        yield from _named_values(module)


def _rendering_resources(walker: Walker, types: tuple[str, ...]) -> Iterator[_Place]:
    for module, address in walker.resources({*types, *(f"data.{type_}" for type_ in types)}):
        if not module.config.is_outline:
            yield _Place(module, module.config.resources[address].header, partial(_in_resource, address, _rendered))


def _other_resources_and_calls(module: ModulePath) -> Iterator[_Place]:
    known_types = {*_MULTIPART, "template_file", *machine_rows()}
    for address, declared in module.config.resources.items():
        if declared.block.labels[0] not in known_types and _block_may_hold_user_data(declared):
            yield _Place(module, declared.header, partial(_in_resource, address, _arguments))
    for name, declared in module.config.modules.items():
        if _block_may_hold_user_data(declared) or _has_key_for_user_data(declared):
            yield _Place(module, declared.header, partial(_in_call, name))


def _named_values(module: ModulePath) -> Iterator[_Place]:
    for name, declared in module.config.outputs.items():
        if _block_may_hold_user_data(declared):
            yield _Place(module, declared.header, partial(_output, name))
    for name, (value, source) in module.config.locals.items():
        if may_be_user_data(source, name, value):
            yield _Place(module, source.cut(value.start, value.start + 1), partial(_local, name))
    for name, declared in module.config.variables.items():
        default = declared.block.get("default")
        if default and "#cloud-config" in declared.source.raw[default.value.start : default.value.end]:
            yield _Place(module, declared.header, partial(_variable, name))


def _block_may_hold_user_data(declared: Declared) -> bool:
    attributes = (attribute for block in declared.block.nested() for attribute in block.attributes)
    return any(may_be_user_data(declared.source, attribute.name, attribute.value) for attribute in attributes)


def _has_key_for_user_data(call: Declared) -> bool:
    return any(has_key_for_user_data(call.source, attribute.value) for attribute in call.block.attributes)


def _rendered(resource: Resource) -> list[_Candidate]:
    value = resource.member("rendered")
    return [_Candidate(resource.address, resource.header, value, "user-data" if resource.type in _MULTIPART else "")]


def _arguments(resource: Resource) -> list[_Candidate]:
    return list(_in_body(resource.address, resource.header, resource.body))


def _in_resource(
    address: str, find: Callable[[Resource], list[_Candidate]], module: ModuleInstance
) -> list[_Candidate]:
    header = module.config.resources[address].header
    return read_each(module.evaluation, header, module.resource_instances(address), find)


def _in_call(name: str, module: ModuleInstance) -> list[_Candidate]:
    child = module.project.child(module.lineage, name)

    def find(call: Body) -> list[_Candidate]:
        candidates = list(_in_body(f"{module.prefix}module.{name}", call.header, call, by_keys=child is None))
        if child and not child.is_outline:  # it may take a script as one part of its user-data, or as a template
            return [candidate._replace(argument="") for candidate in candidates]
        return candidates

    return read_each(module.evaluation, module.config.modules[name].header, module.call_instances(name), find)


def _in_body(name: str, at: Text, body: Body, *, by_keys: bool = False) -> Iterator[_Candidate]:
    for key in body.names():
        if key in _META_ARGUMENTS:
            continue
        attribute = body.block.get(key)
        if attribute is None:
            for block in v.select(body.value, key):
                if isinstance(block.lazy, Body):
                    yield from _in_body(name, at, block.lazy)
            continue
        has_key = by_keys and has_key_for_user_data(body.scope.source, attribute.value)
        if (has_key or may_be_user_data(body.scope.source, key, attribute.value)) and (value := body.member(key)):
            yield _Candidate(name, at, value, key, by_keys)


def _output(name: str, module: ModuleInstance) -> Iterator[_Candidate]:
    if value := module.member(name):
        yield _Candidate(f"{module.prefix}output.{name}", module.config.outputs[name].header, value)


def _local(name: str, module: ModuleInstance) -> Iterator[_Candidate]:
    value, source = module.config.locals[name]
    at = source.cut(value.start, value.end).partition("\n")[0]
    yield _Candidate(f"{module.prefix}local.{name}", at, module.local(name, at))


def _variable(name: str, module: ModuleInstance) -> Iterator[_Candidate]:
    at = module.config.variables[name].header
    yield _Candidate(f"{module.prefix}var.{name}", at, module.variable(name, at))


def _instances(find: _FindCandidates, taken: frozenset[Span], module: ModuleInstance) -> list[Instance]:
    evaluation, instances = module.evaluation, []
    for name, at, value, argument, by_keys in find(module):
        strings = list(strings_in(evaluation, value, argument, by_keys=by_keys))
        provider = KARPENTER if any(string.text.raw == "EC2NodeClass" for string in strings) else ""
        for string in strings:
            instances += _karpenter_nodes(evaluation, string.text, taken)
            if (role := string.role()) and not _is_taken(string.text, taken):
                payloads = as_payloads(evaluation, string.text, role, string.gzipped, delivered=string.is_named)
                instances.append(Instance(name, at, tuple(payloads), provider=provider, evaluated=string.is_named))
    return instances


def _karpenter_nodes(evaluation: Evaluation, text: Text, taken: frozenset[Span]) -> list[Instance]:
    if "userData" not in text.raw or not re.search(r'(?m)^"?kind"?: "?EC2NodeClass', text.raw):
        return []
    from cfgcheck.wrappers.kubernetes import read_manifest

    nodes = read_manifest(text, evaluation.reading)
    return [node for node in nodes if not any(_is_taken(payload.text, taken) for payload in node.payloads)]


def _is_taken(text: Text, taken: frozenset[Span]) -> bool:
    first_line = text.strip().partition("\n")[0]
    return all(_beginnings(source) & taken for source in transpiled_from(text) or (first_line,))
