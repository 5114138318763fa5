"""The schema that each part of an EKS node's user-data is held to, and what its reader does with a mistake there."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.core.suggest import closest
from cfgcheck.documents.kind import DocumentKind
from cfgcheck.documents.model import Document
from cfgcheck.documents.schema.go_yaml import as_kubernetes_reads
from cfgcheck.documents.schema.kubernetes import KUBELET
from cfgcheck.documents.schema.programs import Reader, Settings
from cfgcheck.documents.schema.validator import Schema
from cfgcheck.machine.cluster.extra_arguments import Handed
from cfgcheck.machine.contents import data_in
from cfgcheck.machine.facts import File
from cfgcheck.schemas import json_schema
from cfgcheck.syntax.ini import split_words
from cfgcheck.syntax.nodes import Entry, Mapping, Node, entries_of, get, texts_of
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.model import EKSCTL, KARPENTER, Instance

_NO_BOOT = "does not finish booting"
_NODEADM = Reader("nodeadm", "ignores it", "nodeadm refuses the configuration and the node does not join")
# The nodeadm of hybrid nodes is another program, which decodes strictly.
_HYBRID = _NODEADM._replace(on_unknown_key="refuses the configuration")
_BOTTLEROCKET = Reader("Bottlerocket", _NO_BOOT, f"Bottlerocket {_NO_BOOT}")
# Of the whole text, it takes the `settings` table and looks at nothing else.
_BESIDE_SETTINGS = _BOTTLEROCKET._replace(on_unknown_key="ignores it")
# Karpenter writes [settings.kubernetes] anew, from the keys that it knows.
_THROUGH_KARPENTER = Reader("Bottlerocket", "Karpenter drops it", "no node comes up with it")


def settings_in(document: Document, instance: Instance) -> Iterator[Settings]:
    root = document.root
    if root is None:
        return
    if document.kind is DocumentKind.BOTTLEROCKET:
        yield from _bottlerocket(root, instance, is_open=document.open)
    elif instance.provider == EKSCTL:
        yield from _node_config(_in_any_case(root, json_schema("nodeadm")), is_open=document.open)
    else:
        yield from _node_config(root, is_open=document.open)


def written_settings(file: File) -> Iterator[Settings]:
    """For a NodeConfig that is written to the disk."""
    if file.content and file.name.endswith((".yaml", ".yml", ".json")):
        for root in data_in(file)[:1]:
            yield from _node_config(root, is_open=file.content.known is None)


def _node_config(written: Node, *, is_open: bool) -> Iterator[Settings]:
    root = as_kubernetes_reads(written)
    is_hybrid = any(
        key.text.raw == "hybrid" or closest(key.text.raw, ["hybrid"]) for key, _ in entries_of(root, "spec")
    )
    if is_hybrid:
        root = _in_any_case(root, json_schema("nodeadm"))
    yield Settings(_HYBRID if is_hybrid else _NODEADM, json_schema("nodeadm"), root, is_open)
    if isinstance(config := get(root, "spec", "kubelet", "config"), Mapping):
        yield Settings(KUBELET, json_schema("kubelet"), config, is_open)


def _in_any_case(node: Node, schema: Schema) -> Node:
    """For a reader that finds a key whatever its case, as eksctl does before it writes it anew."""
    known = schema.get("properties", {})
    if not known or not isinstance(node, Mapping):
        return node
    spelling = {name.lower(): name for name in known}
    entries = []
    for key, value in node.entries:
        if name := spelling.get(key.text.raw.lower()):
            key, value = key._replace(text=key.text.becomes(name)), _in_any_case(value, known[name])
        entries.append(Entry(key, value))
    return Mapping.of(tuple(entries), node.written, node.tag, node.flow)


def _bottlerocket(root: Node, instance: Instance, *, is_open: bool) -> Iterator[Settings]:
    schema = json_schema("bottlerocket")
    inner = schema["properties"]["settings"]
    if get(root, "settings") is None:
        merges = instance.provider == KARPENTER
        yield Settings(_BESIDE_SETTINGS if merges else _BOTTLEROCKET, schema, root, is_open or merges)
        return
    top = {**schema, "properties": {"settings": {"properties": dict.fromkeys(inner["properties"], True)}}}
    yield Settings(_BESIDE_SETTINGS, top, root, is_open)
    sections = inner["properties"]
    if instance.provider == KARPENTER:
        only_kubernetes = {"properties": {"kubernetes": sections["kubernetes"]}}
        yield Settings(_THROUGH_KARPENTER, _for_settings(schema, only_kubernetes), root, is_open)
        inner = {**inner, "properties": {**sections, "kubernetes": {}}}
    yield Settings(_BOTTLEROCKET, _for_settings(schema, inner), root, is_open)


def _for_settings(schema: Schema, inner: Schema) -> Schema:
    return {"properties": {"settings": inner}, "definitions": schema["definitions"]}


def kubelet_arguments(document: Document) -> list[Text]:
    """nodeadm joins the flags into one variable, which systemd splits again."""
    flags = texts_of(document.root, "spec", "kubelet", "flags") if document.kind is DocumentKind.NODE_CONFIG else []
    return [word.text for flag in flags for word in split_words(flag)]


def handed_to_kubelet(document: Document) -> Handed:
    """The image decides the release."""
    return Handed("kubelet", kubelet_arguments(document), document.text[:1].unknown(), conditional=False)
