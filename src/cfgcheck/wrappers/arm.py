"""Azure Resource Manager templates."""

from __future__ import annotations

import re

from cfgcheck.core.reading import Reading
from cfgcheck.syntax.azure.arm import as_json, template_of
from cfgcheck.syntax.azure.nodes import Template
from cfgcheck.syntax.json import is_cut_off, parse_json
from cfgcheck.syntax.nodes import texts_of, walk
from cfgcheck.text.mapped import LimitExceeded, ParseError, Text
from cfgcheck.wrappers.azure.deployment import read_deployment
from cfgcheck.wrappers.azure.modules import Module
from cfgcheck.wrappers.azure.sources import Sources
from cfgcheck.wrappers.model import Deployment


def read_arm_template(text: Text, reading: Reading) -> Deployment:
    template, sources = parse_arm_template(text, reading), Sources()
    if template is None:
        return Deployment()
    return read_deployment(
        template.at, lambda evaluation: Module(template, evaluation, sources, has_inputs=True), sources, reading
    )


def parse_arm_template(text: Text, reading: Reading) -> Template | None:
    """None for one that is listed as unchecked. Raises ParseError."""
    reading.checked(text, "arm")
    plain = as_json(text)
    try:
        root = parse_json(plain)
    except ParseError as error:
        if isinstance(error, LimitExceeded) or is_cut_off(plain.raw):
            raise
        reading.unchecked(error.at, f"this is not JSON, though Azure may take it ({error.message})")
        reading.skip(text, "arm")
        return None
    for node in walk(root) if "cfgcheck" in text.raw else ():
        rules = texts_of(node, "metadata", "cfgcheck", "ignore")
        reading.suppressed_regions += [(rule, node.written) for rule in rules]
    if computed := re.search(r'"template"\s*+:\s*+"\[', plain.raw):
        reading.unchecked(plain.group(computed), "cfgcheck does not read a nested template that an expression gives")
    return template_of(root)
