"""Lines of a unit that systemd cannot read, or reads otherwise than they look."""

import re
from collections.abc import Iterator

from cfgcheck.api import Finding, Fix, Machine, Severity, Text, Unit, closest, rule
from cfgcheck.documents.unit_directives import Directive, directives, section_names
from cfgcheck.documents.unit_shell import stray_percents
from cfgcheck.documents.unit_values import VALUE_SINCE, comment_in, refusals
from cfgcheck.machine.unit import systemd_version
from cfgcheck.syntax.ini import Flaw, Setting, Stray, UnitFile, ends_in_backslash

_OLD_VALUES = {
    "StandardOutput=syslog": "journal",
    "StandardError=syslog": "journal",
    "StandardOutput=syslog+console": "journal+console",
    "StandardError=syslog+console": "journal+console",
    "KillMode=none": "mixed",
}


def _files(machine: Machine) -> Iterator[tuple[Unit, UnitFile]]:
    return ((unit, fragment.parsed) for unit in machine.units for fragment in unit.fragments)


def _lines(machine: Machine) -> Iterator[tuple[Unit, Setting, Directive]]:
    return ((unit, setting, directive) for unit in machine.units for setting, directive in unit.directives)


def _continues(stray: Stray) -> bool:
    above = stray.after
    return above is not None and (ends_in_backslash(above.value.raw) or above.key.raw.startswith("Exec"))


@rule(Severity.ERROR)
def malformed_unit_line(machine: Machine) -> Iterator[Finding]:
    """A line of a unit is neither a section header nor `Key=value` under one.

    systemd drops such a line, and refuses the whole file for a header that does not end in `]`.

    Bad (web.service):
        [Service]
        Restart: always
        ExecStart=/usr/bin/web

    Good (web.service):
        [Service]
        Restart=always
        ExecStart=/usr/bin/web
    """
    for unit, file in _files(machine):
        outside = [stray.line for stray in file.strays if stray.flaw is Flaw.OUTSIDE_SECTION]
        if outside:
            message = f"this stands before any section of {unit.name}, so systemd ignores it"
            harmless = file.sections and not any("=" in line.raw for line in outside)
            help = "put a header such as [Unit] or [Service] above it"
            yield Finding(outside[0], message, help, Severity.WARNING if harmless else None)
        for stray in file.strays:
            if stray.flaw is Flaw.BAD_HEADER:
                message = f"a section header must end in `]`, so systemd refuses to load {unit.name}"
                yield Finding(stray.line, message, "put the header on a line of its own")
            elif stray.flaw is Flaw.NO_ASSIGNMENT and not _continues(stray):
                message = f"this line of {unit.name} is not `Key=value`, so systemd ignores it"
                yield Finding(stray.line, message, "write Key=value, or end the line above with a backslash")


@rule(Severity.ERROR)
def broken_continuation(machine: Machine) -> Iterator[Finding]:
    r"""A value that runs over several lines ends too early or too late.

    Only a backslash that is the last character of its line continues it. Without one the next lines are dropped; with
    one too many the next directive becomes part of the value.

    Bad (web.service):
        [Service]
        ExecStart=/usr/bin/web \
          --port=8080
          --verbose

    Good (web.service):
        [Service]
        ExecStart=/usr/bin/web \
          --port=8080 \
          --verbose
    """
    for unit, file in _files(machine):
        cut = {
            s.after.key: s.line
            for s in reversed(file.strays)
            if s.after and s.flaw is Flaw.NO_ASSIGNMENT and _continues(s)
        }
        for setting in file.settings:
            key = setting.key
            if ends_in_backslash(setting.value.raw):
                message = f"white space follows this backslash, so {key}= ends here, backslash and all"
                yield Finding(setting.value[-1:], message, "remove the white space after the backslash")
            elif key in cut:
                message = f"{key}= ends above this line, so systemd ignores it"
                help = "end each line but the last with a backslash, and leave no empty line between them"
                yield Finding(cut[key], message, help, related=[(setting.value[-1:], "it ends here")])
            elif swallowed := _swallowed(unit, setting):
                message = f"a backslash above makes `{swallowed}` part of {key}=, so it has no effect of its own"
                yield Finding(swallowed, message, "remove the backslash from the last line of the value")


def _swallowed(unit: Unit, setting: Setting) -> Text | None:
    if "systemd-run" in setting.value.raw or "systemctl" in setting.value.raw:
        return None
    for line in setting.continued:
        match = re.match(r"\s*((\w+)=|\[(\w+)\]\s*$)", line.raw)
        if match and (match[2] in directives(unit.type, setting.section) or match[3] in section_names(unit.type)):
            return line.group(match, 1)
    return None


@rule(Severity.ERROR)
def inline_unit_comment(machine: Machine) -> Iterator[Finding]:
    """A comment follows a value on the same line of a unit.

    systemd knows comments only at the start of a line. Anywhere else `#` is part of the value: the setting is dropped,
    or the program gets the comment as arguments.

    Bad (web.service):
        [Service]
        ExecStart=/usr/bin/web
        Restart=always # it crashes at times

    Good (web.service):
        [Service]
        ExecStart=/usr/bin/web
        # it crashes at times
        Restart=always
    """
    for _, setting, directive in _lines(machine):
        key = setting.key.raw
        prose = directive.type == "text" and re.search("Description|Text|Credential|Pattern|Identifier", key)
        if not prose and (comment := comment_in(setting.value)):
            effect = (
                "passes it to the program as arguments"
                if directive.type == "command"
                else f"reads it as part of {key}="
            )
            survives = directive.type in ("command", "units", "environment", "urls", "paths", "statuses")
            message = f"this is no comment: systemd {effect}"
            yield Finding(comment, message, "move it to a line of its own", Severity.WARNING if survives else None)


@rule(Severity.WARNING)
def ignored_section(machine: Machine) -> Iterator[Finding]:
    """A unit has a section that systemd skips, with all that is in it.

    Section names are case-sensitive, and each type of unit has its own. `[X-Fleet]` is read by fleet alone, which never
    sees a unit that is handed straight to systemd.

    Bad (web.service):
        [Service]
        ExecStart=/usr/bin/web

        [install]
        WantedBy=multi-user.target

    Good (web.service):
        [Service]
        ExecStart=/usr/bin/web

        [Install]
        WantedBy=multi-user.target
    """
    for unit, file in _files(machine):
        known = section_names(unit.type)
        for name, header in file.sections:
            if name.raw == "X-Fleet" and unit.installed:
                message = f"{unit.name} goes straight to systemd, so [X-Fleet] has no effect"
                yield Finding(header, message, "submit the unit with fleetctl, or remove the section")
            elif name.known is not None and name.raw not in known and not name.raw.startswith("X-"):
                meant = closest(name.raw.strip(), known) or next((s for s in known if s == name.raw.strip()), None)
                message = f"systemd ignores [{name}] in {unit.name}, and every setting in it"
                help = f"did you mean [{meant}]?" if meant else f"it reads [{'], ['.join(known[:4])}]"
                fix = Fix.replace(name, meant) if meant else None
                yield Finding(header, message, help, Severity.ERROR if meant else None, fix=fix)


@rule(Severity.WARNING)
def unknown_directive(machine: Machine) -> Iterator[Finding]:
    """A directive is misspelt, in the wrong section, or newer than `--target systemd=…`.

    systemd logs a line that nobody reads, and runs the unit without the setting.

    Bad (web.service):
        [Service]
        After=network.target
        ExecStart=/usr/bin/web

    Good (web.service):
        [Unit]
        After=network.target

        [Service]
        ExecStart=/usr/bin/web
    """
    version = systemd_version(machine.given.targets)
    for unit, file in _files(machine):
        for above, setting in zip((None, *file.settings), file.settings, strict=False):
            key, known = setting.key, directives(unit.type, setting.section)
            if not known or key.raw.startswith("X-") or (above and ends_in_backslash(above.value.raw)):
                continue
            if key.raw not in known:
                yield from _unknown(unit, setting, hidden_headers=not file.complete)
            elif version and known[key.raw].since > version:
                message = f"{key}= came with systemd {known[key.raw].since}; {version} ignores it"
                yield Finding(key, message, "remove it, or use a newer image")


def _unknown(unit: Unit, setting: Setting, hidden_headers: bool) -> Iterator[Finding]:
    key = setting.key
    if homes := [name for name in section_names(unit.type) if key.raw in directives(unit.type, name)]:
        if not hidden_headers:
            message = f"systemd ignores {key}= in [{setting.section}]"
            yield Finding(key, message, f"move it to [{homes[0]}]", Severity.ERROR)
    elif meant := closest(key.raw, directives(unit.type, setting.section)):
        message = f"[{setting.section}] has no {key}=, so systemd ignores this line"
        fix = Fix.replace(key, meant, safe=meant.lower() == key.raw.lower())
        yield Finding(key, message, f"did you mean {meant}=?", Severity.ERROR, fix=fix)
    else:
        help = "set a variable with Environment=NAME=value" if key.raw.isupper() else "remove it, or begin it with X-"
        yield Finding(key, f"[{setting.section}] has no {key}=, so systemd ignores this line", help)


@rule(Severity.INFO)
def deprecated_directive(machine: Machine) -> Iterator[Finding]:
    """A directive or value has been superseded.

    It is a warning where `--target systemd=…` names a version that no longer acts on it.

    Bad (web.service):
        [Service]
        ExecStart=/usr/bin/web
        MemoryLimit=1G

    Good (web.service):
        [Service]
        ExecStart=/usr/bin/web
        MemoryMax=1G
    """
    version = systemd_version(machine.given.targets)
    for _, (_, key, value, _), directive in _lines(machine):
        if newer := _OLD_VALUES.get(f"{key.raw}={value.raw}"):
            yield Finding(value, f"{key}={value} is deprecated", f"write {newer}")
        elif (directive.use or directive.removed) and not (version and version < directive.deprecated):
            message = f"systemd {directive.removed} ignores {key}=" if directive.removed else f"{key}= is deprecated"
            gone = version and directive.removed and version >= directive.removed
            renamed = re.fullmatch(r"(\w+)=", directive.use) if not directive.removed else None
            fix = Fix.replace(key, renamed[1], safe=key.raw == "BindTo") if renamed else None
            help = f"use {directive.use}" if directive.use else "remove it"
            yield Finding(key, message, help, Severity.WARNING if gone else None, fix=fix)


@rule(Severity.ERROR)
def invalid_unit_value(machine: Machine) -> Iterator[Finding]:
    """A directive has a value that systemd cannot parse.

    Most such lines are dropped, so the unit runs with the default; a few keep it from loading.

    Bad (web.service):
        [Service]
        ExecStart=/usr/bin/web
        Restart=on-fail

    Good (web.service):
        [Service]
        ExecStart=/usr/bin/web
        Restart=on-failure
    """
    version = systemd_version(machine.given.targets)
    for unit, setting, directive in _lines(machine):
        key, value = setting.key, setting.value
        if comment_in(value) or ends_in_backslash(value.raw) or _swallowed(unit, setting):
            continue
        prefix = f"{value.raw.partition(':')[0]}:" if directive.type == "stream" else f"{key.raw}={value.raw}"
        if version and VALUE_SINCE.get(prefix, 0) > version:
            yield Finding(value, f"{prefix} came with systemd {VALUE_SINCE[prefix]}; {version} ignores this line")
        if directive.needs_value and not value:
            yield Finding(
                key, f"an empty {key}= resets nothing: systemd ignores it", "give it a value", Severity.WARNING
            )
        refusal = next(refusals(setting, directive), None)
        if refusal and (unit.installed or not re.search(r"\$\{|\{\{|<.+>|@\w+@|__\w+__", refusal.at.raw)):
            fatal = directive.fatal and not value.raw.startswith("-")
            message = f"{key}= cannot be `{refusal.at}`, so systemd {f'refuses {unit.name}' if fatal else 'ignores it'}"
            meant = closest(refusal.at.raw.strip("\"'"), refusal.choices)
            fix = Fix.replace(refusal.at, meant, safe=False) if meant else None
            severity = Severity.INFO if key.raw == "Documentation" else None
            yield Finding(refusal.at, message, f"it takes {refusal.wanted}", severity, fix=fix)


@rule(Severity.ERROR)
def unescaped_percent(machine: Machine) -> Iterator[Finding]:
    """A `%` that is meant for the program is taken by systemd as a specifier.

    An unknown one, such as `%F`, makes systemd drop the line or refuse the unit. A known one is replaced in silence:
    `date +%m` prints the machine ID.

    Bad (stamp.service):
        [Service]
        ExecStart=/usr/bin/date +%F

    Good (stamp.service):
        [Service]
        ExecStart=/usr/bin/date +%%F
    """
    for unit, setting, directive in _lines(machine):
        strays = list(stray_percents(setting.value, command=directive.type == "command"))
        if directive.specifiers and strays and not comment_in(setting.value):
            at, known = min(strays, key=lambda stray: stray[1])
            fatal = directive.fatal and not setting.value.raw.startswith("-")
            outcome = f"refuses to load {unit.name}" if fatal else f"drops this {setting.key}="
            effect = "with a value of its own before the program sees it"
            message = f"systemd replaces {at} {effect}" if known else f"systemd has no specifier {at}, so it {outcome}"
            fix = Fix(tuple(edit for stray, _ in strays for edit in Fix.wrap(stray, "%").edits))
            severity = Severity.WARNING if setting.key.raw in ("Description", "Documentation") else None
            yield Finding(at, message, "write %% for a percent sign", severity, fix=fix)
