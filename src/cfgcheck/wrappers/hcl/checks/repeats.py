"""Arguments and keys that are written twice."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.core.finding import Finding, Severity
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text


def repeated_arguments(block: n.Block) -> Iterator[tuple[n.Attribute, n.Attribute]]:
    """The first of a name, with each later one."""
    first_by_name: dict[str, n.Attribute] = {}
    for attribute in block.attributes:
        first = first_by_name.setdefault(attribute.name, attribute)
        if first is not attribute:
            yield first, attribute


def repeated_keys(text: Text, tree: n.HclFile, tool: str) -> Iterator[Finding]:
    for nodes in tree.repeated_keys:
        first_key, dropped, key, kept = (text.cut(node.start, node.end) for node in nodes)
        yield Finding(
            key,
            f"{key} is set twice in one object, and {tool} silently drops the first value",
            "keep one of the two",
            severity=Severity.INFO if dropped.raw == kept.raw else Severity.WARNING,
            related=((first_key, "first set here"),),
        )
