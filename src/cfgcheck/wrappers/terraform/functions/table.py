"""The built-in functions that are evaluated. A call to any other gives an unknown."""

from __future__ import annotations

from cfgcheck.wrappers.terraform.functions.call import Function
from cfgcheck.wrappers.terraform.reader import (
    collection_functions,
    encoding_functions,
    file_functions,
    formatting,
    string_functions,
)

FUNCTIONS: dict[str, Function] = {
    **collection_functions.FUNCTIONS,
    **encoding_functions.FUNCTIONS,
    **file_functions.FUNCTIONS,
    **formatting.FUNCTIONS,
    **string_functions.FUNCTIONS,
}
