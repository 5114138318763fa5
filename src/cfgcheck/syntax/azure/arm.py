"""From the JSON of an ARM template to its tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from cfgcheck.syntax import nodes as json
from cfgcheck.syntax.azure import nodes as n
from cfgcheck.syntax.azure.arm_expressions import parse_string
from cfgcheck.syntax.json import parse_json
from cfgcheck.text.mapped import Text, substitute

# Azure takes comments, and line ends within strings; JSON takes neither.
_BEYOND_JSON = r'"(?:[^"\\]++|\\.)*+"?|//.*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?'
COPY = "copy "
"""Before the name of a loop, it names the loop's index. Alone, it names that of the resource."""


def as_json(text: Text) -> Text:
    return substitute(text, _BEYOND_JSON, lambda match: _token_as_json(text.group(match)))


def _token_as_json(token: Text) -> Text | str:
    if not token.raw.startswith('"'):
        return ""
    return substitute(token, r"[\r\n\t]", lambda _: " ") if re.search(r"[\r\n\t]", token.raw) else token.raw


def parse_lenient_json(text: Text) -> json.Node:
    """Raises ParseError."""
    return parse_json(as_json(text))


def template_of(root: json.Node, *, shares_scope: bool = False) -> n.Template:
    template = n.Template(at=root.written, is_bicep=False, shares_scope=shares_scope)
    for key, node in json.entries_of(_get(root, "parameters")):
        template.parameters[key.text.raw.lower()] = _parameter(key.text, node)
    for key, node in json.entries_of(_get(root, "variables")):
        for name, value in _members(key, node):
            template.variables[name.raw.lower()] = value
    for key, node in json.entries_of(_get(root, "outputs")):
        if output := _optional(node, "value"):
            template.outputs[key.text.raw] = output
    for namespace in json.items_of(_get(root, "functions")):
        template.functions.update(_functions(namespace))
    template.declarations += _declarations(root, "", is_symbolic=_get(root, "languageVersion") is not None)
    return template


def _get(node: json.Node | None, *keys: str) -> json.Node | None:
    """Azure ignores the case of keys."""
    for key in keys:
        others = (entry.value for entry in json.entries_of(node) if entry.key.text.raw.lower() == key.lower())
        node = json.get(node, key) or next(others, None)
    return node


def _lower(node: json.Node | None, *keys: str) -> str:
    text = json.text_of(_get(node, *keys))
    return text.raw.lower() if text else ""


def _optional(node: json.Node, key: str) -> n.Expression | None:
    value = _get(node, key)
    return None if value is None else expression_of(value)


def _parameter(name: Text, node: json.Node) -> n.Parameter:
    type = _lower(node, "type")
    return n.Parameter(
        name,
        type.removeprefix("secure"),
        default=_optional(node, "defaultValue"),
        allowed=_optional(node, "allowedValues"),
        secure=type.startswith("secure"),
        nullable=_lower(node, "nullable") == "true",
    )


def _functions(namespace: json.Node) -> Iterator[tuple[str, n.Lambda]]:
    for key, node in json.entries_of(_get(namespace, "members")):
        if body := _get(node, "output", "value"):
            names = tuple(_lower(parameter, "name") for parameter in json.items_of(_get(node, "parameters")))
            name = f"{_lower(namespace, 'namespace')}.{key.text.raw.lower()}"
            yield name, n.Lambda(key.text, names, expression_of(body))


def _declarations(owner: json.Node, parent_type: str, *, is_symbolic: bool) -> Iterator[n.Declaration]:
    resources = _get(owner, "resources")
    named = [(key.text.raw, node) for key, node in json.entries_of(resources)]
    for symbol, node in named or [("", node) for node in json.items_of(resources)]:
        type = _lower(node, "type").partition("@")[0]
        is_relative = bool(parent_type) and "/" not in type
        if is_relative:
            type = f"{parent_type}/{type}"
        copy = _get(node, "copy")
        yield n.Declaration(
            at=json.text_of(_get(node, "name")) or node.written[:1],
            symbol=symbol,
            type=type or _type_by_content(node),
            body=expression_of(node),
            over=_repetition(copy, COPY) if copy else None,
            condition=_optional(node, "condition"),
            existing=_lower(node, "existing") == "true",
            children=tuple(_declarations(node, type, is_symbolic=is_symbolic)),
            is_named_within_parent=is_relative,
            module=_nested_template(node, is_symbolic) if type == "microsoft.resources/deployments" else None,
        )


def _type_by_content(node: json.Node) -> str:
    if _get(node, "properties", "virtualMachineProfile"):
        return "microsoft.compute/virtualmachinescalesets"
    return "microsoft.compute/virtualmachines" if _get(node, "properties", "osProfile") else ""


def _nested_template(deployment: json.Node, is_symbolic: bool) -> n.Template | None:
    root = _get(deployment, "properties", "template")
    if not isinstance(root, json.Mapping):
        return None
    scope = _lower(deployment, "properties", "expressionEvaluationOptions", "scope")
    return template_of(root, shares_scope=scope == "outer" or not (scope or is_symbolic))


def _repetition(copy: json.Node, *names: str) -> n.Repetition:
    at = copy.written
    count = _optional(copy, "count") or n.Unread(at, "this loop has no count")
    source = n.Call(count.at, "range", (n.Literal(at, n.Kind.NUMBER, at.becomes("0")), count))
    return n.Repetition(source, (COPY + _lower(copy, "name"), *names))


def _members(key: json.Scalar, node: json.Node) -> Iterator[tuple[Text, n.Expression]]:
    """A list under `copy` stands for one member for each of its loops."""
    if key.text.raw.lower() != "copy" or not isinstance(node, json.Sequence):
        yield key.text, expression_of(node)
        return
    for copy in node.items:
        if (name := json.text_of(_get(copy, "name"))) and (body := _optional(copy, "input")):
            yield name, n.Loop(copy.written, _repetition(copy), body)


def expression_of(node: json.Node) -> n.Expression:
    is_string = isinstance(node, json.Scalar) and node.style is json.Style.DOUBLE
    return n.Unparsed(node.text if isinstance(node, json.Scalar) and is_string else node.written, partial(_parse, node))


def _parse(node: json.Node) -> n.Expression:
    if isinstance(node, json.Sequence):
        return n.Array(node.written, tuple(map(expression_of, node.items)))
    if isinstance(node, json.Mapping):
        members = (member for key, value in json.entries_of(node) for member in _members(key, value))
        return n.Object(node.written, tuple(n.Entry(parse_string(key), value) for key, value in members))
    if node.style is json.Style.DOUBLE:
        return parse_string(node.text)
    return n.word(node.text) or n.string(node.text)
