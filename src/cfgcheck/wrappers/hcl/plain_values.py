"""A .tfvars or .pkrvars.hcl file as plain values, for the other formats. Its own tool's reader evaluates it."""

from __future__ import annotations

from collections.abc import Mapping

from cfgcheck.syntax.hcl import nodes
from cfgcheck.syntax.hcl.parser import parse_file
from cfgcheck.text.mapped import ParseError, Text


def read_plain_values(text: Text) -> Mapping[str, object]:
    try:
        attributes = parse_file(text.raw).body.attributes
    except nodes.HclError as error:
        raise ParseError(text[error.start : error.start + 1], error.message) from None
    return {attribute.name: _literal(attribute.value, text.raw) for attribute in attributes}


def _literal(value: nodes.Expression, raw: str) -> object:
    match value:
        case nodes.ListOf(items=items):
            return [_literal(item, raw) for item in items]
        case nodes.ObjectOf(items=pairs):
            return {str(_literal(key, raw)): _literal(item, raw) for key, item in pairs}
        case nodes.Template(parts=parts):
            return "".join(_characters(part, raw) for part in parts)
    return raw[value.start : value.end]


def _characters(part: nodes.Part, raw: str) -> str:
    if isinstance(part, nodes.Chars) and part.meaning is not None:
        return part.meaning
    return raw[part.start : part.end]
