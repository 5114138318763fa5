"""A rule's docstring, taken apart for `explain`, the rule reference and the tests that run its examples."""

from __future__ import annotations

import re
from textwrap import dedent
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cfgcheck.machine.rule import Rule


class Documentation(NamedTuple):
    summary: str
    details: str
    bad: dict[str, str]
    """File names and their content."""
    good: dict[str, str]
    options: list[str]
    """Flags that both examples need."""


def documentation_of(rule: Rule) -> Documentation:
    summary, _, rest = rule.documentation.partition("\n")
    details, *blocks = re.split(r"(?m)^(Bad|Good|Options)(?: \((.+)\))?:", dedent(rest))
    examples: dict[str, dict[str, str]] = {"Bad": {}, "Good": {}, "Options": {}}
    for label, name, body in zip(blocks[::3], blocks[1::3], blocks[2::3], strict=True):
        examples[label][name or "user-data"] = re.sub(r"(?m)^ {1,4}", "", body).strip("\n") + "\n"
    options = " ".join(examples["Options"].values()).split()
    return Documentation(summary.strip(), details.strip(), examples["Bad"], examples["Good"], options)
