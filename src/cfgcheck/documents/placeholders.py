"""Placeholders: text in place of a value which somebody, or something, was meant to fill in."""

from __future__ import annotations

import re
from typing import NamedTuple

from cfgcheck.text.mapped import Text

# What sed, envsubst and their like replace in a file before it is used.
_MARKER = (
    r"\$\(?[A-Za-z_]|__[A-Za-z]|@[A-Z_]+@|%[A-Z_]+%|\{[A-Za-z_{]|<%|(?<![A-Za-z0-9])[A-Z]{2,20}_[A-Z_]{2}|^[A-Z]{4,}$"
)
_ANGLED = r"(?<![<\w])<[A-Za-z][\w -]{1,40}(?<! )>"
_WORDS = r"(?i:\b(?:change|replace)[_-]?(?:me|this)\b|\byour[_-][\w-]{1,30}[_-]here\b)"


class PlaceholderSigns(NamedTuple):
    """The signs that a value is not the one that a machine will get."""

    placeholder: Text | None
    """Words addressed to the reader, such as `<token>`."""
    marker: bool
    """It looks like something for another tool to replace, and no wrapper that we saw has had its turn."""
    value: Text
    evaluated: bool


def placeholder_signs(value: Text, *, evaluated: bool) -> PlaceholderSigns:
    lower = value.raw.lower()
    hinted = "<" in lower or "change" in lower or "replace" in lower or "your" in lower
    words = re.search(f"{_ANGLED}|{_WORDS}", value.raw) if hinted else None
    marker = not evaluated and re.search(_MARKER, value.raw) is not None
    return PlaceholderSigns(value.group(words) if words else None, marker, value, evaluated)
