"""A second opinion on the YAML nodes: ruamel.yaml gives every YAML fixture the same shape, values and positions."""

import pytest
from ruamel.yaml import YAML, MappingNode, SequenceNode, YAMLError
from sample_projects import fixtures_named

from cfgcheck.syntax.nodes import Kind, Mapping, Sequence
from cfgcheck.syntax.yaml import parse_yaml
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import FileText, ParseError
from cfgcheck.text.source import Source

FILES = fixtures_named("*.yaml", "*.yml", "*.bu", "network-config")
FILES |= {path: text for path, text in fixtures_named("*user-data").items() if text.startswith("#cloud-config")}

REFUSED = "refused"
KINDS = {
    "null": Kind.NULL,
    "bool": Kind.BOOLEAN,
    "int": Kind.INTEGER,
    "float": Kind.FLOAT,
    "timestamp": Kind.TIMESTAMP,
}


def our_tree(node):
    """Each scalar as its text, its kind and, but for a block, which the two end differently, the offset of its end."""
    if isinstance(node, Mapping):
        return {key: our_tree(entry.value) for key, entry in node.by_key.items()}
    if isinstance(node, Sequence):
        return [our_tree(item) for item in node.items]
    if not node.written.raw:
        return None
    _, _, end = locate(node.written)
    return node.text.raw, node.kind, end if node.style.value not in ("|", ">") else None


def their_tree(node):
    if isinstance(node, MappingNode):
        merged = {}
        for key, value in node.value:
            if key.value == "<<":
                merged |= their_tree(value)
        return merged | {key.value: their_tree(value) for key, value in node.value if key.value != "<<"}
    if isinstance(node, SequenceNode):
        return [their_tree(item) for item in node.value]
    if not node.value and not node.style:
        return None
    kind = KINDS.get(node.tag.removeprefix("tag:yaml.org,2002:"), Kind.STRING)
    # YAML 1.1 has these as booleans, but PyYAML does not.
    if node.value in ("y", "Y", "n", "N"):
        kind = Kind.STRING
    # ruamel.yaml marks the folds of a folded block with a bell.
    return node.value.replace("\a", ""), kind, node.end_mark.index if node.style not in ("|", ">") else None


def ours(source):
    try:
        return [our_tree(document) for document in parse_yaml(FileText(Source("fixture", source)))]
    except ParseError:
        return REFUSED


def theirs(source):
    reader = YAML(typ="safe", pure=True)
    reader.version = (1, 1)
    try:
        return [their_tree(document) for document in reader.compose_all(source)]
    except (YAMLError, TypeError):  # the second for a list or mapping as a key, as in `{{ name }}`
        return REFUSED


@pytest.mark.parametrize("path", FILES)
def test_ruamel_yaml_agrees(path):
    assert ours(FILES[path]) == theirs(FILES[path])
