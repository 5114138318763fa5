"""Parsing Bottlerocket's user-data, which is TOML."""

from __future__ import annotations

import re

from cfgcheck.core.finding import Unchecked
from cfgcheck.documents.files.data import toml
from cfgcheck.documents.repairs import Parsed
from cfgcheck.syntax.toml import parse_toml
from cfgcheck.text.mapped import HOLE, LimitExceeded, ParseError, Text, substitute

# A hole for whole lines may hold a header, so we do not know the table of the keys below it.
_UP_TO_NEXT_HEADER = rf"(?m)^[ \t]*+{HOLE}[ \t{HOLE}]*+\r?$(?:\n(?![ \t]*+\[++[\w\"]).*+)*+"


def parse_settings(text: Text, *, evaluated: bool) -> Parsed:
    """Raises ParseError for what no hole repairs."""
    known = substitute(text, _UP_TO_NEXT_HEADER, lambda _: "")
    for error in toml(text):
        may_be_filled_in = not evaluated and re.search(r"= *[$<]", error.at.raw)
        if error.doubt is None and not may_be_filled_in:
            raise ParseError(error.at, error.message)
    try:
        return Parsed([parse_toml(known)], open=known is not text)
    except LimitExceeded:
        raise
    except ParseError as error:
        reason = f"this does not parse, though a value that is not known, or TOML 1.1, may allow it ({error.message})"
        return Parsed([], True, (Unchecked(error.at, reason),))
