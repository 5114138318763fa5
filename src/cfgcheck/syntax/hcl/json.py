"""Read HCL's JSON syntax (.tf.json, .pkr.json and their files of values) into the tree of the native syntax.

JSON does not say what is a nested block and what is an object, so only the language's own blocks become blocks.
"""

from __future__ import annotations

from collections import abc
from collections.abc import Iterator

from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.syntax.json import parse_json
from cfgcheck.syntax.nodes import Entry, Mapping, Node, Scalar, Sequence, Style
from cfgcheck.text.mapped import ParseError, Text

InnerLabels = abc.Mapping[str, abc.Mapping[str, int]]
"""For each type of block, and "" for the file: the types of the blocks in it, with the number of their labels."""

_TOP_LABELS = {"resource": 2, "data": 2, "variable": 1, "output": 1, "module": 1, "provider": 1, "locals": 0}
_RESOURCE_LABELS = {"dynamic": 1, "provisioner": 1, "connection": 0}
_INNER_LABELS = {
    "": _TOP_LABELS,
    "resource": _RESOURCE_LABELS,
    "data": _RESOURCE_LABELS,
    "provisioner": _RESOURCE_LABELS,
    "content": _RESOURCE_LABELS,
    "dynamic": {"content": 0},
}


def parse_json_module(text: Text) -> n.HclFile:
    """Raises ParseError."""
    return parse_json_blocks(text, _INNER_LABELS, "Terraform")


def parse_json_blocks(text: Text, inner: InnerLabels, tool: str) -> n.HclFile:
    """Raises ParseError."""
    return n.HclFile(_block("", (), 0, 0, _root(text, tool), inner))


def parse_json_values(text: Text, tool: str = "Terraform") -> n.HclFile:
    """A file of variables' values, whose strings are not templates. Raises ParseError."""
    attributes = tuple(_attribute(entry, literal=True) for entry in _root(text, tool).entries)
    return n.HclFile(n.Block(0, 0, "", (), attributes, ()))


def _root(text: Text, tool: str) -> Mapping:
    root = parse_json(text)
    if not isinstance(root, Mapping):
        raise ParseError(root.written[:1], f"{tool} needs one JSON object here")
    return root


def _span(node: Node) -> tuple[int, int]:
    start = node.written.atom_at(0)[1]
    return start, start + len(node.written)


def _block(kind: str, labels: tuple[str, ...], start: int, end: int, body: Mapping, inner: InnerLabels) -> n.Block:
    label_counts = inner.get(kind, {})
    attributes: list[n.Attribute] = []
    blocks: list[n.Block] = []
    for entry in body.entries:
        name = entry.key.text.raw
        if name in label_counts:
            blocks.extend(_blocks(name, (), label_counts[name], entry.key, entry.value, inner))
        elif name != "//" and kind:
            attributes.append(_attribute(entry, literal=kind == "variable"))
    return n.Block(start, end, kind, labels, tuple(attributes), tuple(blocks))


def _blocks(
    kind: str, labels: tuple[str, ...], label_count: int, key: Scalar, node: Node, inner: InnerLabels
) -> Iterator[n.Block]:
    """The blocks below `key`. Each level of objects gives one more label, until there are `label_count`."""
    items = node.items if isinstance(node, Sequence) else (node,)
    for item in items:
        if isinstance(item, Mapping) and len(labels) == label_count:
            yield _block(kind, labels, *_span(key), item, inner)
        elif isinstance(item, Mapping):
            for label, value in item.entries:
                yield from _blocks(kind, (*labels, label.text.raw), label_count, label, value, inner)


def _attribute(entry: Entry, literal: bool) -> n.Attribute:
    return n.Attribute(*_span(entry.key), entry.key.text.raw, _expression(entry.value, literal))


def _expression(node: Node, literal: bool) -> n.Expression:
    start, end = _span(node)
    if isinstance(node, Sequence):
        return n.ListOf(start, end, tuple(_expression(item, literal) for item in node.items))
    if isinstance(node, Mapping):
        items = ((_expression(key, literal), _expression(value, literal)) for key, value in node.entries)
        return n.ObjectOf(start, end, tuple(items))
    if node.style is Style.DOUBLE:
        return n.JsonString(start, end, node.text, literal)
    value = node.value
    return n.Constant(start, end, float(value) if isinstance(value, str) else value)
