"""Formats that hold boot configuration and that cfgcheck does not read. They are listed as unchecked."""

from __future__ import annotations

import re
from typing import NamedTuple


class _Format(NamedTuple):
    name: str
    endings: tuple[str, ...]
    sign: str
    """Matches the line on which its boot configuration begins."""


_FORMATS = (
    _Format("Bicep", (".bicep",), r"(?:customData|userData):"),
    _Format("Packer", (".pkr.hcl",), r"(?:user|custom)_data(?:_file)? *=|(?:cd|http)_(?:content|files|directory) *="),
    _Format("Terragrunt", ("terragrunt.hcl",), r"\w*(?:user_?data|custom_data)\w* *="),
    _Format("Quadlet", (".container", ".kube", ".pod", ".volume"), r"\[(?:Container|Kube|Pod|Volume)\]"),
    _Format(
        "Quadlet",
        (".network",),
        r"(?:NetworkName|Subnet|Driver|Internal|DisableDNS|IPRange|IPAMDriver|IPv6|Label|PodmanArgs|Options)=",
    ),
)
UNREAD_ENDINGS = tuple(ending for each in _FORMATS for ending in each.endings)


def unread_format(name: str, raw: str) -> tuple[int, str] | None:
    """The line and the reason for a file's entry."""
    for each in _FORMATS:
        if name.endswith(each.endings) and (sign := re.search(rf"(?m)^[ \t]*+(?:{each.sign})", raw)):
            return raw.count("\n", 0, sign.start()) + 1, f"cfgcheck does not read {each.name} files"
    return None
