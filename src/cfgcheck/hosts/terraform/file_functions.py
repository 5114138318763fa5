"""Terraform's functions that read files. Nothing outside the repository is read: it is an unknown."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from cfgcheck.documents.charset import miscoded
from cfgcheck.hosts.recipes import is_made_beforehand
from cfgcheck.hosts.terraform import templates
from cfgcheck.hosts.terraform import values as v
from cfgcheck.hosts.terraform.calls import Call, Function
from cfgcheck.hosts.terraform.values import Invalid, Undecided, Value
from cfgcheck.text.encoding import encode_base64
from cfgcheck.text.finding import Finding
from cfgcheck.text.locate import is_defaulted
from cfgcheck.text.mapped import FileText, StandIn, Text
from cfgcheck.text.reading import Refusal, Unreadable

if TYPE_CHECKING:
    from cfgcheck.hosts.terraform.scope import Scope

# Keys, certificates and the like are often made just before a run and never committed; these are not.
_COMMITTED_SUFFIXES = (".tftpl", ".tpl", ".tmpl", ".sh", ".yaml", ".yml", ".bu")


def _name(path: Value) -> str:
    name = v.as_str(path)
    if not name or name.startswith("~"):
        raise Undecided
    return name


def _resolved(scope: Scope, path: Value) -> Path:
    return scope.module.project.directory / _name(path)


def read_file(scope: Scope, path: Value, at: Text, *, template: bool = False) -> FileText:
    """The file that `path` names, as seen from the root module. Raises Undecided or Invalid."""
    reading = scope.module.project.reading
    try:
        text = scope.module.project.read(_name(path))
    except Unreadable as error:
        if error.refusal is not Refusal.MISSING or not _is_certain(scope, path, template):
            reading.passed_over(at, f"the file that this names {error.refusal.value}")
            raise Undecided from None
        message = f"{os.path.normpath(path.text.raw)} does not exist, so Terraform stops before it plans anything"
        hint = 'correct the path; one that is relative to the module starts with "${path.module}/"'
        scope.world.fault("missing-template-file", Finding(at, message, hint))
        raise Invalid from None
    scope.world.notes[text] = None
    return text


def _is_certain(scope: Scope, path: Value, template: bool) -> bool:
    """Whether this is the path that Terraform will use, and the file one that ought to be in the repository."""
    if is_defaulted(path.text):
        return False
    start, _ = path.text.atom_at(0)
    anchored = isinstance(start, StandIn) and start.origin.raw == "path.module"
    if not anchored and not scope.module.project.is_root_module:
        return False
    missing, reading = _resolved(scope, path), scope.module.project.reading
    committed = template or (reading.listing(missing.parent) and path.text.raw.endswith(_COMMITTED_SUFFIXES))
    return bool(committed) and not is_made_beforehand(missing, reading)


def _read_text(call: Call, path: Value, *, template: bool = False) -> FileText:
    text = read_file(call.scope, path, call.at, template=template)
    if "\0" in text.raw and text.source.encoding == "latin-1":
        message = f"{call.node.name}() reads only UTF-8 text, and stops on this binary file"
        call.world.fault("syntax-error", Finding(call.at, message, "use filebase64()"))
        raise Invalid
    if finding := miscoded(text, f"Terraform's {call.node.name}()"):
        call.world.fault("syntax-error", finding)
    return text


def _file(call: Call, path: Value) -> Value:
    return v.string(_read_text(call, path).through(call.at))


def _filebase64(call: Call, path: Value) -> Value:
    text = read_file(call.scope, path, call.at)
    if text.source.encoding == "utf-8":
        return v.string(encode_base64(text.through(call.at), call.at))
    from binascii import b2a_base64

    return v.string(call.at.becomes(b2a_base64(text.raw.encode(text.source.encoding), newline=False).decode()))


def _fileexists(call: Call, path: Value) -> Value:
    file, reading = _resolved(call.scope, path), call.scope.module.project.reading
    if not reading.allows(file):
        raise Undecided
    return v.boolean(call.at, file in reading.listing(file.parent))


def _fileset(call: Call, directory: Value, pattern: Value) -> Value:
    from fnmatch import fnmatchcase

    *folders, wanted = v.as_str(pattern).split("/")
    choice = re.fullmatch(r"([^{]*+)\{([^{}]*+)\}([^{]*+)", wanted)
    patterns = [choice[1] + each + choice[3] for each in choice[2].split(",")] if choice else [wanted]
    if "**" in wanted or "{" in patterns[0] or any(mark in folder for folder in folders for mark in "*?[{"):
        raise Undecided
    folder, reading = _resolved(call.scope, directory).joinpath(*folders), call.scope.module.project.reading
    if not reading.allows(folder):
        raise Undecided
    matching = (path for path in reading.listing(folder) if any(fnmatchcase(path.name, each) for each in patterns))
    files = [path.name for path in matching if not path.is_dir()]
    return v.set_of(call.at, [v.string(call.at.becomes("/".join((*folders, name)))) for name in files])


def _templatefile(call: Call, path: Value, variables: Value) -> Value:
    text = _read_text(call, path, template=True)
    return templates.render_with(call.scope, text, variables, call.at, "templatefile")


def _templatestring(call: Call, template: Value, variables: Value) -> Value:
    return templates.render_with(call.scope, v.as_text(template), variables, call.at, "templatestring")


FUNCTIONS: dict[str, Function] = {
    "file": _file,
    "filebase64": _filebase64,
    "fileexists": _fileexists,
    "fileset": _fileset,
    "templatefile": _templatefile,
    "templatestring": _templatestring,
}
