"""Where Packer's functions differ from Terraform's."""

from __future__ import annotations

import os

from cfgcheck.core.suggest import near_miss
from cfgcheck.schemas.packer import packer
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.conversions import convert
from cfgcheck.wrappers.hcl.functions import strings
from cfgcheck.wrappers.hcl.functions.call import Call, Function
from cfgcheck.wrappers.hcl.functions.table import FUNCTIONS
from cfgcheck.wrappers.hcl.values import Invalid, Undecided, Value
from cfgcheck.wrappers.packer import paths

_CONVERTED = {"string": t.STRING, "number": t.NUMBER, "bool": t.BOOL}


def unknown_function(name: str) -> Invalid | None:
    """A name that is near no known one may be a function of a later version."""
    known = packer().functions
    if name in known or not (meant := near_miss(name, known)):
        return None
    return Invalid(f"there is no function {name}()", certain=True, help=f"did you mean {meant}()?")


def _only_in_terraform(call: Call, *_: Value) -> Value:
    name = call.node.name
    hint = "use convert(value, type)" if name.startswith("to") else "leave it out, or use one of Packer's functions"
    raise Invalid(f"{name}() is Terraform's function and not Packer's", certain=True, help=hint)


def _from_working_directory(call: Call, path: Value) -> Value:
    """The same path, as it leads from the template's directory."""
    text = v.as_text(path)
    if (found := paths.find(call.evaluation, text)) is None:
        return path
    return v.string(text.becomes(os.path.relpath(found, call.evaluation.directory)))


def _reading(name: str, call: Call, path: Value, *others: Value) -> Value:
    is_from_there = name == "filebase64" or paths.starts_with(v.as_text(path), "path.cwd")
    if is_from_there and name in ("fileexists", "fileset") and not paths.find(call.evaluation, path.text):
        raise Undecided
    return call.apply(FUNCTIONS[name], [_from_working_directory(call, path) if is_from_there else path, *others])


def _reads_a_file(name: str) -> Function:
    return lambda call, path, *others: _reading(name, call, path, *others)


def _abspath(call: Call, path: Value) -> Value:
    if not paths.is_definite(v.as_text(path)):
        raise Undecided
    place = paths.find(call.evaluation, path.text) or call.evaluation.directory / path.text.raw
    return v.string(path.text.becomes(os.path.normpath(place)))


def _convert(call: Call, value: Value, _: Value) -> Value:
    if (wanted := _CONVERTED.get(call.scope.at(call.node.arguments[-1]).raw)) is None:
        raise Undecided
    return convert(call.evaluation, value, wanted)


def _lookup(call: Call, source: Value, key: Value, fallback: Value) -> Value:
    """Packer's needs the default."""
    return FUNCTIONS["lookup"](call, source, key, fallback)


def functions() -> dict[str, Function]:
    return {
        **{name: _only_in_terraform for name in FUNCTIONS if name not in packer().functions},
        **{name: _reads_a_file(name) for name in ("file", "filebase64", "fileexists", "fileset", "templatefile")},
        "abspath": _abspath,
        "convert": _convert,
        "lookup": _lookup,
        "regex_replace": strings.replace_matches,
        "replace": strings.replace_literally,
    }
