"""The files that `--var-file` names: JSON, YAML, NAME=VALUE lines, and the kinds that formats add."""

from __future__ import annotations

import re
from collections.abc import Mapping

from cfgcheck.syntax import nodes
from cfgcheck.syntax.json import parse_json
from cfgcheck.syntax.yaml import parse_yaml
from cfgcheck.text.mapped import ParseError, Text
from cfgcheck.wrappers.format import ValuesReader
from cfgcheck.wrappers.registry import FORMATS


def read_values(text: Text, suffix: str) -> Mapping[str, object]:
    """Raises ParseError."""
    readers: dict[str, ValuesReader] = {".json": _json, ".yaml": _yaml, ".yml": _yaml}
    for format in FORMATS.values():
        readers.update(format.values_readers)
    return readers.get(suffix, _assignments)(text)


def _assignments(text: Text) -> Mapping[str, object]:
    values = {}
    for line in text.lines():
        if match := re.fullmatch(r"(?:export +)?([\w.-]+) *=(.*)", line.raw.strip()):
            name, value = match.groups()
            quoted = re.fullmatch(r"""\s*(["'])(.*)\1(?:\s+#.*)?""", value)
            values[name] = quoted[2] if quoted else value.partition(" #")[0].strip()
        elif line.raw.strip() and not line.raw.lstrip().startswith("#"):
            raise ParseError(line, "expected NAME=VALUE")
    return values


def _json(text: Text) -> Mapping[str, object]:
    return _table(parse_json(text))


def _yaml(text: Text) -> Mapping[str, object]:
    return {name: value for root in parse_yaml(text) for name, value in _table(root).items()}


def _table(root: nodes.Node) -> Mapping[str, object]:
    """A mapping, or either of the AWS CLI's two forms of parameters."""
    if isinstance(root, nodes.Sequence) and all(nodes.get(item, "ParameterKey") for item in root.items):
        pairs = ((nodes.text_of(item, "ParameterKey"), nodes.text_of(item, "ParameterValue")) for item in root.items)
        return {name.raw: value.raw for name, value in pairs if name is not None and value is not None}
    if isinstance(values := _plain(nodes.get(root, "Parameters") or root), dict):
        return values
    if isinstance(root, nodes.Scalar) and root.kind is nodes.Kind.NULL:
        return {}
    raise ParseError(root.written, "expected a mapping of names to values")


def _plain(node: nodes.Node) -> object:
    """Scalars stay as they are written, so that 0644 does."""
    if isinstance(node, nodes.Mapping):
        return {name: _plain(entry.value) for name, entry in node.by_key.items()}
    return [_plain(item) for item in node.items] if isinstance(node, nodes.Sequence) else node.text.raw
