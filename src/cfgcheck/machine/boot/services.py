"""The commands that a machine's units run."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from cfgcheck.documents.systemd.unit import environment_file, exec_lines, expand, expand_specifiers
from cfgcheck.machine.command import Context
from cfgcheck.machine.disk import umask_bits
from cfgcheck.machine.facts import Stage
from cfgcheck.machine.shell.launch import run_program
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unit import Unit
from cfgcheck.schemas import tables
from cfgcheck.text.mapped import Text

_AT_START = ("ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost")
_EXEC = (*_AT_START, "ExecReload", "ExecStop", "ExecStopPost")


def run_units(boot: Boot, units: list[Unit], *, whole: bool) -> None:
    """Unless we see the `whole` of the boot configuration, a unit may have further drop-ins."""
    by_name = {unit.name: unit for unit in units if not unit.for_a_user}
    for unit in units:
        with boot.reading.tolerating():
            _run(boot, unit)
    for name, stock in tables.programs().stock_units.items():
        own = by_name.get(name)
        if not own or not (own.main or own.settings("Service", "ExecStart")):
            environment = _environment(boot, name, own, stock.files)
            context = Context(Stage.UNITS, name, "ExecStart", unseen_environment=not whole)
            _run_stock(boot, context, stock.program, stock.arguments, environment)


def _environment(boot: Boot, name: str, unit: Unit | None, stock_files: Sequence[str]) -> dict[str, Text]:
    """A file's values beat those of Environment=, whatever their order."""

    def content_of(location: str) -> Text | None:
        file = boot.disk.get(posixpath.normpath(location))
        return file.content.within(location) if file and file.content is not None else None

    declared = {key: expand_specifiers(value, name) for key, value in boot.unit_variables.get(name, {}).items()}
    stock = {key.raw: value for text in map(content_of, stock_files) if text for key, value in environment_file(text)}
    return {**declared, **(unit.environment(content_of) if unit else {}), **stock}


def _context_of(boot: Boot, unit: Unit) -> Context:
    files = (boot.disk.get(posixpath.normpath(path)) for path in unit.environment_files)
    files_are_known = all(file and file.content is not None and not file.edited for file in files)
    context = Context(
        Stage.UNITS,
        unit.name,
        user=_user_of(unit),
        cwd=unit.value("Service", "WorkingDirectory"),
        unseen_environment=not (files_are_known and unit.complete),
    )
    umask = unit.value("Service", "UMask")
    return context._replace(umask=umask_bits(umask)) if umask else context


def _user_of(unit: Unit) -> Text | None:
    """None for root."""
    user = unit.value("Service", "User")
    if user is None and (unit.for_a_user or unit.is_on("Service", "DynamicUser")):
        return unit.at.unknown("the unit's user")
    return user


def _stays_root(unit: Unit, directive: str, prefixes: str) -> bool:
    """User= does not hold for this command."""
    if unit.for_a_user:
        return False
    only_start = directive != "ExecStart" and unit.is_on("Service", "PermissionsStartOnly")
    return bool(only_start) or "+" in prefixes or prefixes.count("!") == 1


def _run(boot: Boot, unit: Unit) -> None:
    environment, context = _environment(boot, unit.name, unit, []), _context_of(boot, unit)
    # A template's commands are followed once, for the template.
    inherited = {setting.key for fragment in unit.inherited for setting in fragment.parsed.settings}
    for directive in _EXEC:
        for setting in unit.settings("Service", directive):
            if setting.key in inherited:
                continue
            if words := boot.generated_commands.get(setting.key):
                argv = expand(words, environment, unit.name)
                run_program(boot, argv, context._replace(directive=directive), environment)
                continue
            for line in exec_lines(setting.value.within(directive)):
                argv = expand(line.words, environment, unit.name)
                if ":" in line.prefixes:  # variables are then left as they are
                    argv = tuple(expand_specifiers(word, unit.name) for word in line.words)
                here = context._replace(
                    directive=directive, tolerated="-" in line.prefixes, conditional=directive not in _AT_START
                )
                if _stays_root(unit, directive, line.prefixes):
                    here = here._replace(user=None)
                run_program(boot, argv, here, environment)


def _run_stock(
    boot: Boot, context: Context, program: str, variables: Sequence[str], environment: dict[str, Text]
) -> None:
    """The command line of a unit that the image supplies, as far as the user's variables decide it."""
    if not environment:
        return
    at = next(iter(environment.values()))[:0]
    words = [at.becomes(f"${variable}") for variable in variables if variable in environment]
    argv = [at.becomes(program), *expand(words, environment, context.unit or "")]
    if variables:  # the unit may have arguments of its own beside them
        argv.append(at.unknown("…"))
    run_program(boot, argv, context, environment)
