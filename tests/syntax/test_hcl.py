"""A second opinion on the HCL parser: python-hcl2 reads every Terraform fixture the same way."""

import hcl2
import pytest
from lark.exceptions import LarkError
from sample_projects import fixtures_named

from cfgcheck.syntax.hcl.nodes import Chars, Constant, Form, HclError, ListOf, Operation, Template
from cfgcheck.syntax.hcl.parser import parse_file

FILES = fixtures_named("*.tf", "*.tofu", "*.tfvars")
KNOWN_DIFFERENCES = {
    "lint/terraform-legacy/newline-in-an-interpolated-string/main.tf": "it takes a line break in a quoted string",
    "lint/terraform-syntax/newline-in-a-string/main.tf": "it takes a line break in a quoted string",
    "lint/terraform-templates/open-block-in-a-heredoc/main.tf": "it does not parse the template in a heredoc",
    "lint/terraform-undeclared/functions/main.tf": "it refuses a function of the `core::` namespace",
}
"""The fixtures on which python-hcl2 is not Terraform, and why."""

REFUSED = "refused"
EXPRESSION = "an expression"
"""In place of any value but a literal or a list, since python-hcl2 gives an expression only as text."""


def our_value(node, source):
    match node:
        case Constant():
            return node.value
        case Operation(operator="-", left=None, right=Constant(value=number)):
            return -number
        case ListOf():
            return [our_value(item, source) for item in node.items]
        case Template(form=Form.QUOTED) if all(isinstance(part, Chars) for part in node.parts):
            return their_value(source[node.start : node.end])
    return EXPRESSION


def their_value(value):
    match value:
        case list():
            return [their_value(item) for item in value]
        case str() if value.startswith('"') and not any(opening in value for opening in ("${", "%{", '"<<')):
            return value
        case str() | dict():
            return EXPRESSION
    return value


def our_outline(block, source, path=()):
    """The line of each block and the value of each attribute, with the types and labels that lead to it."""
    for attribute in block.attributes:
        if block.get(attribute.name) is attribute:
            yield (*path, attribute.name), our_value(attribute.value, source)
    for inner in block.blocks:
        inner_path = (*path, inner.type, *inner.labels)
        yield inner_path, f"a block on line {source.count(chr(10), 0, inner.start) + 1}"
        yield from our_outline(inner, source, inner_path)


def their_outline(body, path=()):
    for name, value in body.items():
        if name.startswith("__"):
            continue
        blocks = [their_block(item, (*path, name)) for item in value] if isinstance(value, list) else []
        if not blocks or None in blocks:
            yield (*path, name), their_value(value)
            continue
        for inner_path, inner in blocks:
            yield inner_path, f"a block on line {inner['__start_line__']}"
            yield from their_outline(inner, inner_path)


def their_block(value, path):
    """The path and body of a block, which comes nested in one dictionary for each label. None for any other value."""
    if not isinstance(value, dict):
        return None
    if value.get("__is_block__"):
        return path, value
    if len(value) != 1:
        return None
    [(label, inner)] = value.items()
    return their_block(inner, (*path, label.strip('"')))


def ours(source):
    try:
        file = parse_file(source)
    except HclError:
        return REFUSED
    if file.legacy or file.foreign:
        return REFUSED
    return sorted(our_outline(file.body, source), key=repr)


def theirs(source):
    try:
        body = hcl2.loads(source, serialization_options=hcl2.SerializationOptions(with_meta=True))
    except (LarkError, RuntimeError):
        return REFUSED
    return sorted(their_outline(body), key=repr)


@pytest.mark.parametrize("path", FILES)
def test_python_hcl2_agrees(path):
    if path in KNOWN_DIFFERENCES:
        assert ours(FILES[path]) != theirs(FILES[path])
    else:
        assert ours(FILES[path]) == theirs(FILES[path])
