"""The scripts that Azure's agent runs on a machine: the CustomScript extension, and run commands."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.text.encoding import decode_base64
from cfgcheck.text.mapped import HOLE, Text, substitute
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.resources import Part
from cfgcheck.wrappers.azure.values import Value
from cfgcheck.wrappers.model import Payload, Role

_SETTINGS = ("properties/settings", "properties/protectedSettings")
_PARAMETERS = ("properties/parameters", "properties/protectedParameters")


def scripts_of(part: Part, *, is_linux: bool) -> Iterator[Payload]:
    """`is_linux` where the machine is known to be."""
    if part.kind.role == "extension":
        return (Payload(text, Role.STARTUP_SCRIPT, shell="sh") for text in _custom_script(part))
    has_parameters = any(v.first(part.body, path) for path in _PARAMETERS)
    scripts = _run_command(part, is_linux)
    return (Payload(text, Role.STARTUP_SCRIPT, shell="bash", unseen_environment=has_parameters) for text in scripts)


def _custom_script(part: Part) -> Iterator[Text]:
    """The first that is set is run."""
    name = (v.setting(part.body, "properties/publisher"), v.setting(part.body, "properties/type"))
    if name == ("microsoft.ostcextensions", "customscriptforlinux"):
        yield _unread(part, part.resource.declaration.at, "cfgcheck does not read version 1 of CustomScript")
    if name != ("microsoft.azure.extensions", "customscript"):
        return
    if address := _setting(part, "fileUris"):
        yield _unread(part, address.text, "this names a script that is fetched at boot")
    if command := _setting(part, "commandToExecute"):
        yield command.text.within("commandToExecute")
    elif (script := _setting(part, "script")) and (inner := decode_base64(script.text)):
        keeps_line_ends = v.setting(part.body, "properties/settings/skipDos2Unix") not in ("", "false")
        is_converted = not keeps_line_ends and inner.text.without_bom().raw.startswith("#!")
        yield (_as_on_unix(inner.text) if is_converted else inner.text).within("script")
    elif script:
        yield _unread(part, script.text, "this script is not known, or is not base64")


def _setting(part: Part, name: str) -> Value | None:
    """One that is known comes first, since all the protected settings may be one unknown."""
    found = [value for path in _SETTINGS if (value := v.first(part.body, f"{path}/{name}"))]
    return min(found, key=lambda value: value.text.raw == HOLE, default=None)


def _run_command(part: Part, is_linux: bool) -> Iterator[Text]:
    script, address = (v.first(part.body, f"properties/source/{name}") for name in ("script", "scriptUri"))
    if not (is_linux or (script and script.text.raw.startswith("#!"))):
        return
    if script and (user := v.first(part.body, "properties/runAsUser")):
        yield _unread(part, user.text, "cfgcheck does not read a run command for another user than root")
    elif script:
        yield _as_on_unix(script.text).within("script")
    elif address:
        yield _unread(part, address.text, "this names a script that is fetched at boot")


def _as_on_unix(script: Text) -> Text:
    return substitute(script.without_bom(), "\r\n", lambda _: "\n")


def _unread(part: Part, at: Text, reason: str) -> Text:
    if not v.is_input(at):
        part.resource.scope.evaluation.reading.unchecked(at, reason)
    return at.unknown("${script}")
