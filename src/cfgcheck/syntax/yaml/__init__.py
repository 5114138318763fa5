"""YAML, read as cloud-init reads it."""

from cfgcheck.syntax.nodes import Node
from cfgcheck.text.mapped import Text


def parse_yaml(text: Text, *, as_pyyaml: bool = False) -> list[Node]:
    """One node for each document. Raises ParseError.

    With `as_pyyaml`, also refuse what libyaml takes and PyYAML's safe loader, which cloud-init uses, does not.
    """
    from cfgcheck.syntax.yaml.parser import parse  # a run that reads only scripts and units does without PyYAML

    return parse(text, as_pyyaml=as_pyyaml)
