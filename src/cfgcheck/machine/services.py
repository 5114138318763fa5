"""Units, gathered from wherever they were written, and the commands that they run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from cfgcheck.documents.unit import environment_file, exec_lines, expand, expand_specifiers, read_unit
from cfgcheck.documents.unit_name import NETWORK_TYPES, UNIT_TYPES
from cfgcheck.machine.boot import Boot, UnitText
from cfgcheck.machine.command import Context
from cfgcheck.machine.facts import Stage
from cfgcheck.machine.launch import run_program
from cfgcheck.machine.unit import Fragment, Unit
from cfgcheck.schemas import table
from cfgcheck.text.mapped import HOLE, Text

_UNIT_PATH = (
    rf"/systemd/(?:system|user|network)/([^/]+\.(?:{'|'.join([*UNIT_TYPES, *NETWORK_TYPES])}))(?:\.d/([^/]+\.conf))?$"
)
_EXEC = ("ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecStop", "ExecStopPost")


def gather_units(boot: Boot, *, installed: bool) -> list[Unit]:
    named: dict[str, Text] = {}
    fragments: dict[str, dict[str | None, Fragment]] = {}
    for name, drop_in, at, content in (*_unit_files(boot), *boot.unit_texts):
        if drop_in is None or name not in named:
            named[name] = at
        if content is not None and content.raw.strip() != HOLE:
            text = content.within(f"unit {name}" if drop_in is None else f"drop-in {name}.d/{drop_in}")
            fragments.setdefault(name, {})[drop_in] = Fragment(at, text, read_unit(text))
        elif content is not None:
            boot.unknowns.append(content)
    units = []
    for name, at in named.items():
        parts = fragments.get(name, {})
        drop_ins = tuple(parts[key] for key in sorted(key for key in parts if key is not None))
        units.append(Unit(name, at, parts.get(None), drop_ins, installed))
    return units


def _unit_files(boot: Boot) -> Iterator[UnitText]:
    for file in boot.disk.files():
        if "/systemd/" in file.path.raw and not file.removed and (place := re.search(_UNIT_PATH, file.location)):
            whole = not file.append and file.content is not None
            if whole or not file.conditional:
                yield UnitText(place[1], place[2], file.path, file.content if whole else None)


def run_units(boot: Boot, units: list[Unit], *, whole: bool) -> None:
    """Unless we see the `whole` of what the machine is told, a unit may have further drop-ins."""
    by_name = {unit.name: unit for unit in units}
    for unit in units:
        with boot.reading.tolerating():
            _run(boot, unit)
    for name, stock in table("programs")["stock_units"].items():
        own = by_name.get(name)
        if not own or not (own.main or own.settings("Service", "ExecStart")):
            environment = _environment(boot, name, own, stock.get("files", ()))
            context = Context(Stage.UNITS, name, "ExecStart", unseen_environment=not whole)
            _run_stock(boot, context, stock["program"], stock.get("arguments", ()), environment)


def _environment(boot: Boot, name: str, unit: Unit | None, stock_files: list[str]) -> dict[str, Text]:
    """A file's values beat those of Environment=, whatever their order."""

    def content_of(location: str) -> Text | None:
        file = boot.disk.get(posixpath.normpath(location))
        return file.content.within(location) if file and file.content is not None else None

    declared = {key: expand_specifiers(value, name) for key, value in boot.unit_variables.get(name, {}).items()}
    stock = {key.raw: value for text in map(content_of, stock_files) if text for key, value in environment_file(text)}
    return {**declared, **(unit.environment(content_of) if unit else {}), **stock}


def _run(boot: Boot, unit: Unit) -> None:
    environment = _environment(boot, unit.name, unit, [])
    umask, folder = unit.value("Service", "UMask"), unit.value("Service", "WorkingDirectory")
    context = Context(Stage.UNITS, unit.name, user=unit.value("Service", "User"), cwd=folder)
    files = (boot.disk.get(posixpath.normpath(each)) for each in unit.environment_files)
    whole = all(file and file.content is not None and not file.edited for file in files)
    context = context._replace(unseen_environment=not (whole and unit.complete))
    if umask:
        context = context._replace(umask=int(umask.raw, 8) if re.fullmatch("[0-7]{1,4}", umask.raw) else None)
    for directive in _EXEC:
        for setting in unit.settings("Service", directive):
            for line in exec_lines(setting.value.within(directive)):
                argv = expand(line.words, environment, unit.name)
                if ":" in line.prefixes:
                    argv = tuple(expand_specifiers(word, unit.name) for word in line.words)
                here = context._replace(directive=directive, tolerated="-" in line.prefixes)
                run_program(boot, argv, here._replace(conditional=directive not in _EXEC[:4]), environment)


def _run_stock(boot: Boot, context: Context, program: str, variables: list[str], environment: dict[str, Text]) -> None:
    """The command line of a unit that the image supplies, as far as the user's variables decide it."""
    if not environment:
        return
    at = next(iter(environment.values()))[:0]
    words = [at.becomes(f"${variable}") for variable in variables if variable in environment]
    argv = (
        at.becomes(program),
        *expand(words, environment, context.unit or ""),
        *([at.unknown("…")] if variables else []),
    )
    run_program(boot, argv, context, environment)
