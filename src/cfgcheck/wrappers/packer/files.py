"""One file of a template or of values, parsed, with the findings that show in its text."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.syntax.hcl.json import parse_json_blocks, parse_json_values
from cfgcheck.syntax.hcl.parser import parse_hcl
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl.checks.interpolation import foreign_syntax
from cfgcheck.wrappers.hcl.checks.repeats import repeated_arguments, repeated_keys
from cfgcheck.wrappers.hcl.source_file import File, read_hcl

TOOL = "Packer"
TEMPLATE_ENDINGS = (".pkr.hcl", ".pkr.json")
VALUE_ENDINGS = (".pkrvars.hcl", ".pkrvars.json")

_JSON_LABELS = {
    "": {"source": 2, "data": 2, "variable": 1, "variables": 0, "local": 1, "locals": 0, "build": 0},
    "build": {"source": 1, "provisioner": 1, "dynamic": 1},
    "dynamic": {"content": 0},
}


def read_file(path: Path, reading: Reading) -> File | None:
    """None, and a finding or an unchecked entry, where it cannot be read."""
    file = read_hcl(path, reading, TOOL, lambda text: File(text, _parse(path, text)))
    if file:
        _check(file, reading)
    return file


def _parse(path: Path, text: Text) -> n.HclFile:
    if path.suffix != ".json":
        return parse_hcl(text)
    if path.name.endswith(TEMPLATE_ENDINGS):
        return parse_json_blocks(text, _JSON_LABELS, TOOL)
    return parse_json_values(text, TOOL)


def _check(file: File, reading: Reading) -> None:
    text, tree = file
    for start, end, what in tree.legacy:
        reading.report(ReaderRule.SYNTAX_ERROR, Finding(text.cut(start, end), f"invalid HCL: {what}"))
    for start, end in tree.foreign:
        reading.report(ReaderRule.UNESCAPED_SHELL_VARIABLE, foreign_syntax(text.cut(start, end), TOOL))
    for finding in (*_repeated_arguments(file), *repeated_keys(text, tree, TOOL)):
        reading.report(ReaderRule.DUPLICATE_ATTRIBUTE, finding)


def _repeated_arguments(file: File) -> Iterator[Finding]:
    for block in file.tree.body.nested():
        for first, later in repeated_arguments(block):
            yield set_twice(name_of(later, file.text), name_of(first, file.text), "twice in one block")


def name_of(attribute: n.Attribute, source: Text) -> Text:
    return source.cut(attribute.start, attribute.name_end)


def set_twice(name: Text, first: Text, where: str) -> Finding:
    message = f"{name} is set {where}, which Packer refuses"
    return Finding(name, message, "keep one of the two", related=((first, "first set here"),))
