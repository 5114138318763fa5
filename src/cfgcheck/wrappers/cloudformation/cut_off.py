"""A template in YAML that breaks off, or is wrongly indented, still parses. What is missing shows it."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.core.finding import Finding, Severity
from cfgcheck.syntax.nodes import Entry, Kind, Mapping, Node, Scalar, Sequence, Style, entries_of, get, walk
from cfgcheck.text.mapped import HOLE, ParseError

# CloudFormation's macros, and the Rain CLI's modules, may supply what is missing.
_SUPPLIERS = ("Transform", "Fn::Transform", "Modules", "Rain")
_NEED_TEXT = ("!Base64", "!Sub", "!Join", "!If", "!Ref")
_NO_NULLS = "and CloudFormation refuses a template with a null in it"
_INDENT = "complete it, or indent its value further"


def check_complete(root: Mapping) -> None:
    """Raises ParseError where CloudFormation would refuse the template for the way that it ends."""
    if not root.entries or _may_be_completed(root):
        return
    resources, effect = get(root, "Resources"), "so CloudFormation refuses it"
    if resources is None or _is_empty(resources):
        raise ParseError(root.entries[-1].key.written, f"the template ends without a resource, {effect}")
    entries = entries_of(resources)
    if entries and _lacks_type(entries[-1]):
        raise ParseError(entries[-1].key.written, f"the template's last resource has no `Type`, {effect}")


def _lacks_type(entry: Entry) -> bool:
    name, resource = entry
    if "::" in name.text.raw or get(resource, "Fn::Transform"):  # a function makes the resource
        return False
    return _is_empty(resource) or (isinstance(resource, Mapping) and not resource.tag and not get(resource, "Type"))


def incomplete_user_data(root: Mapping, resource: Node) -> Iterator[Finding]:
    if _may_be_completed(root):
        return
    for key, _ in entries_of(resource):
        if key.text.raw == "UserData":
            message = "UserData is outside `Properties`, so CloudFormation refuses the template"
            yield Finding(key.written, message, "indent it further")
    for entry in _entries_below(get(resource, "Properties")):
        if entry.key.text.raw == "UserData":
            for key, value in (entry, *_entries_below(entry.value)):
                if finding := _without_value(key, value):
                    yield finding


def _entries_below(node: Node | None) -> list[Entry]:
    if node is None:
        return []
    return [entry for part in walk(node) if isinstance(part, Mapping) for entry in part.entries]


def _without_value(key: Scalar, value: Node) -> Finding | None:
    if isinstance(value, Sequence) and any(_is_null(item) for item in value.items):
        return Finding(key.written, f"an item of `{key.text}` has no value, {_NO_NULLS}", _INDENT)
    if _is_null(value):
        return Finding(key.written, f"`{key.text}` has no value, {_NO_NULLS}", _INDENT)
    if not isinstance(value, Scalar) or value.text:
        return None
    if value.style is Style.PLAIN and value.tag in _NEED_TEXT:
        return Finding(key.written, f"nothing follows `{value.tag}`, so the user-data is missing", _INDENT)
    if value.style in (Style.LITERAL, Style.FOLDED) and key.text.raw in ("UserData", "Fn::Base64", "Fn::Sub"):
        return Finding(key.written, "this block is empty, so the user-data is missing", _INDENT, Severity.WARNING)
    return None


def _may_be_completed(root: Mapping) -> bool:
    return any(get(root, key) for key in _SUPPLIERS) or HOLE in root.written.raw


def _is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.kind is Kind.NULL


def _is_empty(node: Node) -> bool:
    return isinstance(node, Scalar) and not node.text
