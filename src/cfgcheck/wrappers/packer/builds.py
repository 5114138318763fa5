"""The sources that a `build` block starts, and the provisioners that it runs on each."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.text.mapped import HOLE, Text
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.blocks import Body, for_each_turns
from cfgcheck.wrappers.hcl.scope import Scope
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.packer.environment import TemplateEnvironment
from cfgcheck.wrappers.packer.files import name_of, set_twice
from cfgcheck.wrappers.packer.template import Declared


class Labelled(NamedTuple):
    """A `source` or `provisioner` block of a build, perhaps one that a dynamic block makes."""

    label: Text
    body: Body
    is_certain: bool = True


class Source(NamedTuple):
    """One machine that is started. Its type and name are holes where its build does not show them."""

    type: str
    name: str
    body: Body
    """Its settings. For a source that is not known, the build's own."""
    declared: Declared | None = None

    @property
    def address(self) -> str:
        """As `only` and `except` name it."""
        return f"{self.type}.{self.name}"

    def sees_itself(self, scope: Scope) -> Scope:
        """With `source.type` and `source.name`."""
        if self.declared is None:
            return scope
        at = self.body.header
        fields = {"type": v.string(at.becomes(self.type)), "name": v.string(at.becomes(self.name))}
        return scope.binding({"source": v.record(at, **fields)})


def text_at(block: Value, path: str) -> Text | None:
    """A setting that is given and not empty. An empty default is for the caller to fill, and so a hole."""
    *outer, name = path.split("/")
    parent = v.first(block, "/".join(outer))
    value = parent if parent is None or parent.kind in v.OPAQUE else parent.get(name)
    if value is None or (value.is_blank and not value.symbol):
        return None
    return value.text if value.kind in (*v.PRIMITIVE, *v.OPAQUE) and not value.is_blank else value.text.unknown()


def texts_at(block: Value, path: str) -> list[Text]:
    """The strings of a list. A hole stands for any others."""
    values = (value for value in v.select(block, path))
    return [value.text if value.kind in (*v.PRIMITIVE, *v.OPAQUE) else value.text.unknown() for value in values]


def made_files(environment: TemplateEnvironment) -> dict[str, Text]:
    """By path, the content of each file that a source of the type `file` writes for the others to use."""
    made = {}
    for declared in environment.file_sources:
        settings = environment.body(declared).value
        environment.evaluation.budget.spend(settings.text)
        if (target := text_at(settings, "target")) and target.known:
            is_copy = settings.get("source") is not None
            content = target.unknown() if is_copy else text_at(settings, "content")
            made[posixpath.normpath(target.raw)] = content or target[:0]
    return made


def labelled_blocks(build: Body, kind: str, scope: Scope) -> Iterator[Labelled]:
    for block in build.block.blocks:
        body = Body(block, scope)
        if block.type == kind and block.labels:
            yield Labelled(body.header.becomes(block.labels[0]), body)
        elif block.type == "dynamic" and block.labels == (kind,):
            yield from _made_by(body)


def _made_by(dynamic: Body) -> Iterator[Labelled]:
    if (collection := dynamic.member("for_each")) is None:
        return
    written = dynamic.written("iterator")
    iterator = dynamic.block.labels[0] if written is None else written.raw.strip('"')
    turns, partial = for_each_turns(dynamic.scope, collection, dynamic.header)
    for _, turn in turns:
        scope = dynamic.scope.binding({iterator: turn}, partial)
        labels = texts_at(Body(dynamic.block, scope).value, "labels")
        for content in dynamic.block.blocks:
            if labels and content.type == "content":
                body = Body(content, scope)
                yield Labelled(labels[0], body, is_certain=not partial)


def sources_of(build: Body, environment: TemplateEnvironment) -> list[Source]:
    """One source that is not known stands for all such."""
    uses = [(reference, None) for reference in texts_at(build.value, "sources")]
    blocks = [(block.label, block.body) for block in labelled_blocks(build, "source", build.scope)]
    sources = [_source(reference, use, environment) for reference, use in (*uses, *blocks)]
    known = [source for source in sources if source]
    return known if sources and all(sources) else [*known, Source(HOLE, HOLE, build)]


def _source(reference: Text, use: Body | None, environment: TemplateEnvironment) -> Source | None:
    if reference.known is None:
        return None
    parts = reference.raw.split(".")
    name = ".".join(parts[1:3] if len(parts) > 2 else parts)
    if not environment.declares("source", name):
        environment.undeclared("source", name, reference)
    declared = environment.template.names.get(f"source.{name}")
    return declared and as_used(declared, use, environment)


def as_used(declared: Declared, use: Body | None, environment: TemplateEnvironment) -> Source:
    """`use` is a build's `source` block, which adds settings."""
    base, labels = environment.body(declared), declared.block.labels
    name = use.member("name") if use else None
    source = Source(labels[0], name.text.raw if name and name.kind is Kind.STRING else labels[-1], base, declared)
    body = Body(declared.block, source.sees_itself(base.scope))
    if use is None:
        return source._replace(body=body)
    _check_additions(use, body)
    scope = use.scope if "source" in use.scope.names else source.sees_itself(use.scope)
    return source._replace(body=Body(use.block, scope, body))


def _check_additions(use: Body, source: Body) -> None:
    firsts = {attribute.name: attribute for attribute in source.block.attributes}
    for attribute in use.block.attributes:
        if attribute.name != "name" and (first := firsts.get(attribute.name)):
            names = name_of(attribute, use.scope.source), name_of(first, source.scope.source)
            finding = set_twice(*names, "both in the source and where the build uses it")
            use.scope.evaluation.report(ReaderRule.DUPLICATE_ATTRIBUTE, finding)
