"""What Terragrunt refuses at the top of a file, among the mistakes that would hide a unit's inputs from us."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.core.finding import Finding
from cfgcheck.wrappers.hcl.loose_user_data import names_user_data
from cfgcheck.wrappers.hcl.source_file import File

_WRONG_ARGUMENTS = {
    "input": "write inputs",
    "locals": "write a block, without the =",
    "terraform": "write a block, without the =",
    "include": "write a block, without the =",
    "source": "put it in the terraform block",
}
_WRONG_BLOCKS = {"inputs": "write inputs = { … }", "input": "write inputs = { … }", "local": "write locals"}


def misplaced_at_the_top(file: File) -> Iterator[Finding]:
    text, body = file.text, file.tree.body
    for attribute in body.attributes:
        hint = "put it in inputs" if names_user_data(attribute.name) else _WRONG_ARGUMENTS.get(attribute.name)
        if hint:
            message = f"Terragrunt has no argument {attribute.name[:60]}, and stops"
            yield Finding(text.cut(attribute.start, attribute.name_end), message, hint)
    for block in body.blocks:
        if hint := _WRONG_BLOCKS.get(block.type):
            yield Finding(
                text.cut(block.start, block.header_end), f"Terragrunt has no block {block.type}, and stops", hint
            )
