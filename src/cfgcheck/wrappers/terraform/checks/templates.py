"""The syntax of each template whose path a module writes out, even where no variant reaches the call."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from cfgcheck.core.files import Unreadable
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import LimitExceeded
from cfgcheck.wrappers.hcl.source_file import File
from cfgcheck.wrappers.hcl.templates import syntax_error
from cfgcheck.wrappers.terraform.module import TOOL, ModuleConfig

_PATH_IN_THE_MODULE = r'"\$\{path\.module\}/([^"$%\\]++)"'


def check_template_syntax(config: ModuleConfig, reading: Reading) -> None:
    for file in config.files:
        for name in _template_paths(file):
            with suppress(Unreadable, LimitExceeded):  # which evaluation reports, where it matters
                text = reading.read(config.directory / name)
                if finding := syntax_error(text, reading, TOOL):
                    reading.checked(text, "template")
                    reading.report(ReaderRule.SYNTAX_ERROR, finding)


def _template_paths(file: File) -> Iterator[str]:
    raw = file.text.raw
    if "templatefile" not in raw:
        return
    for value in (attribute.value for block in file.tree.body.nested() for attribute in block.attributes):
        if raw.find("templatefile", value.start, value.end) < 0:
            continue
        for node, _ in n.walk(value):
            if isinstance(node, n.Call) and node.name == "templatefile" and node.arguments:
                path = node.arguments[0]
                if written := re.fullmatch(_PATH_IN_THE_MODULE, raw[path.start : path.end]):
                    yield written[1]
