"""The paths of the constructs that CDK for Terraform writes into each block of its JSON."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.syntax.json import parse_json
from cfgcheck.syntax.nodes import entries_of, text_of
from cfgcheck.text.mapped import Text


def constructs_in(text: Text) -> Iterator[tuple[Text, Text]]:
    """Each path, with its block. Raises ParseError."""
    root = parse_json(text)
    types = (*entries_of(root, "resource"), *entries_of(root, "data"))
    for name, block in (*entries_of(root, "module"), *(entry for _, named in types for entry in entries_of(named))):
        if path := text_of(block, "//", "metadata", "path"):
            yield path, name.written + block.written
