"""The data in a written file: a pod, a kubeadm configuration, Docker's daemon.json."""

from __future__ import annotations

from cfgcheck.machine.facts import File
from cfgcheck.syntax.json import parse_json
from cfgcheck.syntax.nodes import Node
from cfgcheck.syntax.yaml import parse_yaml
from cfgcheck.text.mapped import ParseError


def data_in(file: File, layer: str = "") -> list[Node]:
    """Its JSON or YAML documents. One that does not parse has none; the rules about files report that."""
    if file.content is None or file.removed:
        return []
    text = file.content.within(layer or file.location)
    try:
        if text.raw.lstrip().startswith("{"):
            return [parse_json(text)]
        return parse_yaml(text)
    except ParseError:
        return []
