"""The built-in functions that are evaluated. A call to any other gives an unknown."""

from __future__ import annotations

from cfgcheck.wrappers.hcl.functions import collections, encoding, files, formatting, strings
from cfgcheck.wrappers.hcl.functions.call import Function

FUNCTIONS: dict[str, Function] = {
    **collections.FUNCTIONS,
    **encoding.FUNCTIONS,
    **files.FUNCTIONS,
    **formatting.FUNCTIONS,
    **strings.FUNCTIONS,
}
