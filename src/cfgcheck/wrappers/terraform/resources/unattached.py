"""User-data that no resource in the table takes: it goes to a remote module, another provider, a file or an output."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

from cfgcheck.documents.detect import for_eks
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text
from cfgcheck.text.source import Span
from cfgcheck.wrappers.encodings import decoded
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.blocks import Body
from cfgcheck.wrappers.hcl.distinct import distinct
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.user_data import as_payloads, is_network_config, is_user_data, transpiled_from
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.hcl.variants import read_each
from cfgcheck.wrappers.model import KARPENTER, Instance, Role
from cfgcheck.wrappers.terraform.eval.objects import ModuleInstance, Resource
from cfgcheck.wrappers.terraform.eval.walker import ModulePath, Walker
from cfgcheck.wrappers.terraform.module import Declared
from cfgcheck.wrappers.terraform.resources.providers import machine_rows

# A header, or a call that reads a file or renders a template. Searching for the `(` first is several times faster.
_SIGN_OF_USER_DATA = re.compile(
    r"#cloud-config|node\.eks\.aws|\[settings\.|EC2NodeClass"
    r"|\((?:(?<=\bfile\()|(?<=\bfilebase64\()|(?<=templatefile\()|(?<=templatestring\())"
)
_USER_DATA_NAME = r"(?i)(?:user|custom|vendor)[-_]?data(?:_base64)?$|cloud[-_]?(?:init|config)$|network[-_]?data$"
_CLOUD_CONFIG_WITH_CONTENT = r"\s*(?:## template: jinja\s+)?#cloud-config\b.*+\s++\S"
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
    declared: bool = False
    """Its place says that it is user-data, so a script counts too."""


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
    declared: bool

    def candidates(self, _: ModuleInstance) -> list[_Candidate]:
        return [_Candidate(self.name, self.at, self.value(), self.declared)]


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
        if _block_may_hold_user_data(declared):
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


def may_be_user_data(source: Text, name: str, value: n.Expression) -> bool:
    """By its text alone, which spares evaluating all the others."""
    return bool(_SIGN_OF_USER_DATA.search(source.raw, value.start, value.end)) or names_user_data(name)


@lru_cache(maxsize=4096)
def names_user_data(name: str) -> bool:
    return re.search(_USER_DATA_NAME, name) is not None


def _block_may_hold_user_data(declared: Declared) -> bool:
    attributes = (attribute for block in declared.block.nested() for attribute in block.attributes)
    return any(may_be_user_data(declared.source, attribute.name, attribute.value) for attribute in attributes)


def _rendered(resource: Resource) -> list[_Candidate]:
    value = resource.member("rendered")
    return [_Candidate(resource.address, resource.header, value, declared=resource.type in _MULTIPART)]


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
        candidates = list(_in_body(f"{module.prefix}module.{name}", call.header, call))
        if child and not child.is_outline:  # it may take a script as one part of its user-data, or as a template
            return [candidate._replace(declared=False) for candidate in candidates]
        return candidates

    return read_each(module.evaluation, module.config.modules[name].header, module.call_instances(name), find)


def _in_body(name: str, at: Text, body: Body) -> Iterator[_Candidate]:
    for key in body.names():
        if key in _META_ARGUMENTS:
            continue
        attribute = body.block.get(key)
        if attribute is None:
            for block in v.select(body.value, key):
                if isinstance(block.lazy, Body):
                    yield from _in_body(name, at, block.lazy)
        elif may_be_user_data(body.scope.source, key, attribute.value) and (value := body.member(key)):
            yield _Candidate(name, at, value, declared=names_user_data(key))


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


def _strings(evaluation: Evaluation, value: Value) -> Iterator[Text]:
    """All the strings in a value, but for those in blocks and resources."""
    pending = [value]
    while pending:
        value = pending.pop()
        evaluation.budget.spend(value.text)
        if value.kind is Kind.STRING:
            yield value.text
        elif value.lazy is None:
            pending += reversed([*value.elements(), *(item for _, item in value.pairs())])


def _instances(find: _FindCandidates, taken: frozenset[Span], module: ModuleInstance) -> list[Instance]:
    instances = []
    for name, at, value, declared in find(module):
        strings = list(_strings(module.evaluation, value))
        provider = KARPENTER if any(text.raw == "EC2NodeClass" for text in strings) else ""
        for written in strings:
            text, gzipped = decoded(written) or (written, False)
            instances += _karpenter_nodes(module.evaluation, text, taken)
            is_known = is_user_data(text) if declared else re.match(_CLOUD_CONFIG_WITH_CONTENT, text.raw)
            is_wanted = is_known or for_eks(text.raw, delivered=False)
            role = Role.NETWORK_CONFIG if declared and is_network_config(text) else Role.USER_DATA
            if (is_wanted or role is Role.NETWORK_CONFIG) and not _is_taken(text, taken):
                payloads = as_payloads(module.evaluation, text, role, gzipped, delivered=declared)
                instances.append(Instance(name, at, tuple(payloads), provider=provider, evaluated=declared))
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
