"""Formats that hold boot configuration and that cfgcheck does not read. They are listed as unchecked."""

from __future__ import annotations

import re
from typing import NamedTuple

from cfgcheck.wrappers.format import Candidate


class _Format(NamedTuple):
    name: str
    endings: tuple[str, ...]
    sign: str
    """Matches the line on which its boot configuration begins."""


_FORMATS = (
    _Format("Packer", (".pkr.hcl",), r"(?:user|custom)_data(?:_file)? *=|(?:cd|http)_(?:content|files|directory) *="),
    _Format("Terragrunt's stack", ("terragrunt.stack.hcl",), r"\w*(?:user_?data|custom_data)\w* *="),
    _Format("Terragrunt's JSON", ("terragrunt.hcl.json",), r'"\w*(?:user_?data|custom_data)\w*" *:'),
)
UNREAD_ENDINGS = tuple(ending for format in _FORMATS for ending in format.endings)


def is_in_unread_format(file: Candidate) -> bool:
    return file.name.endswith(UNREAD_ENDINGS)


def unread_entry(name: str, text: str) -> tuple[int, str] | None:
    """The line and the reason for a file's entry in `unchecked`."""
    for format in _FORMATS:
        if name.endswith(format.endings) and (sign := re.search(rf"(?m)^[ \t]*+(?:{format.sign})", text)):
            return text.count("\n", 0, sign.start()) + 1, f"cfgcheck does not read {format.name} files"
    return None
