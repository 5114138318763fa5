"""User-data that no resource in the table takes: it goes to a remote module, another provider, a file or an output."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text
from cfgcheck.text.source import Span
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.model import Instance
from cfgcheck.wrappers.terraform.eval.objects import Body, ModuleInstance, Resource, instances_of
from cfgcheck.wrappers.terraform.eval.walker import ModulePath, Survey, resources_at
from cfgcheck.wrappers.terraform.module import Declared
from cfgcheck.wrappers.terraform.resources.instances import distinct
from cfgcheck.wrappers.terraform.resources.providers import section
from cfgcheck.wrappers.terraform.resources.user_data import as_payloads, decoded, is_user_data, transpiled_from

_PROMISING = re.compile(
    r"#cloud-config|\((?:(?<=\bfile\()|(?<=\bfilebase64\()|(?<=templatefile\()|(?<=templatestring\())"
)
_USER_DATA_NAME = r"(?i)(?:user|custom|vendor)[-_]?data(?:_base64)?$|cloud[-_]?(?:init|config)$"
_MULTIPART = ("cloudinit_config", "template_cloudinit_config", "ct_config")
_MOST_BEGINNINGS = 500
"""A document after these is checked a second time, by itself."""


class Candidate(NamedTuple):
    name: str
    at: Text
    value: Value
    declared: bool = False
    """Its place says that it is user-data, so a script counts too."""


Source = Callable[[ModuleInstance], Iterable[Candidate]]


def read_strays(survey: Survey, instances: Iterable[Instance]) -> Iterator[Instance]:
    taken = {place for instance in instances for payload in instance.payloads for place in _beginnings(payload.text)}
    for place, at, source in _sources(survey):
        look = partial(_instances, source, frozenset(taken))
        for instance in distinct(survey, survey.outcomes(place, at, look)):
            taken.update(place for payload in instance.payloads for place in _beginnings(payload.text))
            yield instance


def _beginnings(text: Text) -> set[Span]:
    """Where the payload, and each document inside it, is written to begin."""
    text = text.strip()
    starts = [0, *(found.start() for found in re.finditer("#(?:cloud-config|!|# template:)", text.raw))]
    return {locate(text.cut(start, start + 1)) for start in starts[:_MOST_BEGINNINGS] if text}


def _sources(survey: Survey) -> Iterator[tuple[ModulePath, Text, Source]]:
    """Consumers come before what they are made from, so that a text is seen in its finished form only."""
    for place, address in survey.resources(lambda kind: kind.removeprefix("data.") in _MULTIPART):
        yield place, place.config.resources[address].header, partial(_in_resource, survey, address, _rendered)
    for place in survey.places:
        for address, declared in place.config.resources.items():
            is_known = declared.block.labels[0] in (*_MULTIPART, "template_file", *section("machines"))
            if not is_known and _has_promise(declared):
                yield place, declared.header, partial(_in_resource, survey, address, _arguments)
        for name, declared in place.config.modules.items():
            if _has_promise(declared):
                yield place, declared.header, partial(_in_call, survey, name)
    for place, address in survey.resources(lambda kind: kind.removeprefix("data.") == "template_file"):
        yield place, place.config.resources[address].header, partial(_in_resource, survey, address, _rendered)
    for place in survey.places:
        for name, declared in place.config.outputs.items():
            if _has_promise(declared):
                yield place, declared.header, partial(_output, name)
        for name, (value, source) in place.config.locals.items():
            if _is_promising(source, name, value):
                yield place, source.cut(value.start, value.start + 1), partial(_local, name)
        for name, declared in place.config.variables.items():
            if _has_promising_default(place, name):
                yield place, declared.header, partial(_variable, name)


def _has_promising_default(place: ModulePath, name: str) -> bool:
    declared = place.config.variables[name]
    default = declared.block.get("default")
    return default is not None and "#cloud-config" in declared.source.raw[default.value.start : default.value.end]


def _is_promising(source: Text, name: str, value: n.Expression) -> bool:
    return bool(_PROMISING.search(source.raw, value.start, value.end)) or _names_user_data(name)


@lru_cache(maxsize=4096)
def _names_user_data(name: str) -> bool:
    return re.search(_USER_DATA_NAME, name) is not None


def _has_promise(declared: Declared) -> bool:
    attributes = (attribute for block in declared.block.nested() for attribute in block.attributes)
    return any(_is_promising(declared.source, attribute.name, attribute.value) for attribute in attributes)


def _rendered(resource: Resource) -> list[Candidate]:
    return [Candidate(resource.address, resource.header, resource.member("rendered"), resource.type in _MULTIPART)]


def _arguments(resource: Resource) -> list[Candidate]:
    return list(_in_body(resource.address, resource.header, resource.body))


def _in_resource(
    survey: Survey, address: str, look: Callable[[Resource], list[Candidate]], module: ModuleInstance
) -> list[Candidate]:
    return survey.of_each(module.config.resources[address].header, resources_at(module, address), look)


def _in_call(survey: Survey, name: str, module: ModuleInstance) -> list[Candidate]:
    # A local module may take a script as one part of its user-data, or as a template.
    local = module.project.child(module.lineage, name) is not None

    def look(call: Body) -> list[Candidate]:
        found = _in_body(f"{module.prefix}module.{name}", call.value.text, call)
        return [each._replace(declared=each.declared and not local) for each in found]

    calls = [call for call in instances_of(module.calls(name)) if isinstance(call, Body)]
    return survey.of_each(module.config.modules[name].header, calls, look)


def _in_body(name: str, at: Text, body: Body) -> Iterator[Candidate]:
    for key in body.names():
        attribute = body.block.get(key)
        if key in ("provisioner", "connection", "lifecycle", "count", "for_each"):
            continue
        if attribute and _is_promising(body.scope.source, key, attribute.value) and (value := body.member(key)):
            yield Candidate(name, at, value, _names_user_data(key))
        elif attribute is None:
            for block in v.select(body.value, key):
                if isinstance(block.lazy, Body):
                    yield from _in_body(name, at, block.lazy)


def _output(name: str, module: ModuleInstance) -> Iterator[Candidate]:
    if value := module.member(name):
        yield Candidate(f"{module.prefix}output.{name}", module.config.outputs[name].header, value)


def _local(name: str, module: ModuleInstance) -> Iterator[Candidate]:
    value, source = module.config.locals[name]
    at = source.cut(value.start, value.end).partition("\n")[0]
    yield Candidate(f"{module.prefix}local.{name}", at, module.local(name, at))


def _variable(name: str, module: ModuleInstance) -> Iterator[Candidate]:
    at = module.config.variables[name].header
    if value := module.root("var", at).get(name):
        yield Candidate(f"{module.prefix}var.{name}", at, value)


def _strings(module: ModuleInstance, value: Value) -> Iterator[Text]:
    pending = [value]
    while pending:
        value = pending.pop()
        module.world.budget.spend(value.text)
        if value.kind is Kind.STRING:
            yield value.text
        elif value.lazy is None:
            pending += reversed([*value.elements(), *(item for _, item in value.pairs())])


def _instances(source: Source, taken: frozenset[Span], module: ModuleInstance) -> list[Instance]:
    found = []
    for name, at, value, declared in source(module):
        for written in _strings(module, value):
            inner = decoded(written)
            text = inner.text if inner else written
            if not (
                is_user_data(text)
                if declared
                else re.match(r"\s*(?:## template: jinja\s+)?#cloud-config\b.*+\s++\S", text.raw)
            ):
                continue
            if not all(
                _beginnings(each) & taken for each in transpiled_from(text) or (text.strip().partition("\n")[0],)
            ):
                payloads = as_payloads(module.world, text, gzipped=bool(inner and inner.gzipped), delivered=declared)
                found.append(Instance(name, at, tuple(payloads), evaluated=declared))
    return found
