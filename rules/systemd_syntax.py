"""Lines of a unit that systemd cannot read, or reads otherwise than they look."""

import re
from collections.abc import Iterator

from cfgcheck.api import Finding, Fix, Machine, Scalar, Severity, Style, Text, Unit, closest, rule, walk

_OLD_VALUES = {
    "StandardOutput=syslog": "journal",
    "StandardError=syslog": "journal",
    "StandardOutput=syslog+console": "journal+console",
    "StandardError=syslog+console": "journal+console",
    "KillMode=none": "mixed",
}
_DEFAULTS = ("StartLimitIntervalSec=10", "StartLimitIntervalSec=10s")
# Without one of these a unit runs something else, as someone else, or never.
_DECISIVE = (
    r"Exec|Listen|On(?:Calendar|\w+Sec)|Environment"
    r"|(?:User|Group|WantedBy|RequiredBy|What|Where|Address|Gateway|DHCP)$"
)
# A word that makes no sense leaves the others in force.
_WORD_BY_WORD = "command units environment urls paths statuses capabilities families system-calls servers".split()


def _lost(key: str) -> Severity:
    """How severe it is that systemd drops a line of this directive."""
    return Severity.ERROR if re.match(_DECISIVE, key) else Severity.WARNING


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
    yield from machine.quadlet_findings("malformed-unit-line")
    for unit in machine.units:
        for file in unit.files:
            outside = [stray.line for stray in file.strays if stray.kind == "outside any section"]
            if outside:
                message = f"this stands before any section of {unit.name}, so systemd ignores it"
                harmless = file.sections and not any("=" in line.raw for line in outside)
                help = "put a header such as [Unit] or [Service] above it"
                yield Finding(outside[0], message, help, Severity.WARNING if harmless else None)
            for stray in file.strays:
                if stray.kind == "bad header" and not _is_folded(machine, stray.line):
                    message = f"a section header must end in `]`, so systemd refuses to load {unit.name}"
                    yield Finding(stray.line, message, "put the header on a line of its own")
                elif stray.kind == "no assignment" and not stray.continues:
                    message = f"this line of {unit.name} is not `Key=value`, so systemd ignores it"
                    yield Finding(stray.line, message, "write Key=value, or end the line above with a backslash")


def _is_folded(machine: Machine, line: Text) -> bool:
    """YAML has joined it from several lines, which folded-script reports."""
    nodes = (node for document in machine.documents if document.root is not None for node in walk(document.root))
    return any(
        isinstance(node, Scalar)
        and line.raw in node.text.raw
        and line.raw not in node.written.raw
        and node.style in (Style.FOLDED, Style.PLAIN)
        for node in nodes
    )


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
    yield from machine.quadlet_findings("broken-continuation")
    for unit in machine.units:
        for file in unit.files:
            cut = {above.key: stray.line for stray in reversed(file.strays) if (above := stray.continues)}
            for setting in file.settings:
                key = setting.key
                if setting.cut_short:
                    message = f"white space follows this backslash, so {key}= ends here, backslash and all"
                    yield Finding(setting.value[-1:], message, "remove the white space after the backslash")
                elif key in cut:
                    message = f"{key}= ends above this line, so systemd ignores it"
                    help = "end each line but the last with a backslash, and leave no empty line between them"
                    yield Finding(cut[key], message, help, related=[(setting.value[-1:], "it ends here")])
                elif swallowed := unit.swallowed_by(setting):
                    message = f"a backslash above makes `{swallowed}` part of {key}=, so it has no effect of its own"
                    yield Finding(swallowed, message, "remove the backslash from the last line of the value")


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
    yield from machine.quadlet_findings("inline-unit-comment")
    for setting, directive in (line for unit in machine.units for line in unit.directives):
        key = setting.key.raw
        prose = directive.type == "text" and re.search("Description|Text|Credential|Pattern|Identifier", key)
        if not prose and (comment := setting.comment):
            effect = (
                "passes it to the program as arguments"
                if directive.type == "command"
                else f"reads it as part of {key}="
            )
            survives = directive.type in _WORD_BY_WORD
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
    yield from machine.quadlet_findings("ignored-section")
    for unit in machine.units:
        for file in unit.files:
            known = unit.section_names
            for name, header in file.sections:
                if name.raw == "X-Fleet" and unit.installed:
                    message = f"{unit.name} goes straight to systemd, so [X-Fleet] has no effect"
                    yield Finding(header, message, "submit the unit with fleetctl, or remove the section")
                elif name.known is not None and name.raw not in known and not name.raw.startswith("X-"):
                    stripped = name.raw.strip()
                    meant = closest(stripped, known) or (stripped if stripped in known else None)
                    message = f"systemd ignores [{name}] in {unit.name}, and every setting in it"
                    help = f"did you mean [{meant}]?" if meant else f"it reads [{'], ['.join(known[:4])}]"
                    fix = Fix.replace(name, meant) if meant else None
                    yield Finding(header, message, help, Severity.ERROR if meant else None, fix=fix)


@rule(Severity.WARNING)
def unknown_directive(machine: Machine) -> Iterator[Finding]:
    """A directive is misspelt, in the wrong section, or newer than `--target systemd=…`.

    systemd logs a line that nobody reads, and runs the unit without the setting. That is an error where the setting
    decides what runs, as whom or when, and info where the right section has it too or it asks for the default.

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
    yield from machine.quadlet_findings("unknown-directive")
    for unit in machine.units:
        for file in unit.files:
            for above, setting in zip((None, *file.settings), file.settings, strict=False):
                key, known = setting.key, unit.known_in(setting.section)
                if not known or key.raw.startswith("X-") or (above and above.cut_short):
                    continue
                if key.raw not in known:
                    yield from _unknown(unit, setting.section, key, setting.value, hidden_headers=not file.complete)
                elif older := _older_systemd(machine, key.raw, known[key.raw].since):
                    message = f"{key}= came with systemd {known[key.raw].since}; {older} ignores it"
                    yield Finding(key, message, "remove it, or use a newer image")


def _older_systemd(machine: Machine, feature: str, since: int) -> str:
    """The machine's systemd, as the subject of a message; empty unless it is known to lack the feature."""
    version = Unit.target(machine.targets)
    if not version or version >= since:
        return ""
    if "systemd" in machine.given.targets:
        return str(version)
    return "" if machine.image.may_have_backport(feature) else f"{machine.image.title} has {version}, which"


def _changes_nothing(unit: Unit, setting: str) -> bool:
    """A unit that waits 3 s or more between starts never reaches the default limit, five in 10 s."""
    slow = re.fullmatch(r"(?:[3-9]|[1-9]\d+)s?", str(unit.value("Service", "RestartSec")))
    return setting in _DEFAULTS or bool(slow and setting == "StartLimitIntervalSec=0")


def _unknown(unit: Unit, section: str, key: Text, value: Text, hidden_headers: bool) -> Iterator[Finding]:
    message = f"[{section}] has no {key}=, so systemd ignores this line"
    if homes := [name for name in unit.section_names if key.raw in unit.known_in(name)]:
        twice = unit.settings(homes[0], key.raw) and not unit.known_in(homes[0])[key.raw].list
        help = f"remove it: [{homes[0]}] sets it" if twice else f"move it to [{homes[0]}]"
        severity = Severity.INFO if twice or _changes_nothing(unit, f"{key.raw}={value.raw}") else _lost(key.raw)
        if not hidden_headers:
            yield Finding(key, f"systemd ignores {key}= in [{section}]", help, severity)
    elif meant := closest(key.raw, unit.known_in(section)):
        fix = Fix.replace(key, meant, safe=meant.lower() == key.raw.lower())
        yield Finding(key, message, f"did you mean {meant}=?", _lost(meant), fix=fix)
    else:
        is_variable = key.raw.isupper() and "Environment" in unit.known_in(section)
        help = "set a variable with Environment=NAME=value" if is_variable else "remove it, or begin it with X-"
        yield Finding(key, message, help)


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
    version = Unit.target(machine.targets)
    for (_, key, value, _), directive in (line for unit in machine.units for line in unit.directives):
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

    Most such lines are dropped, so the unit runs with the default; a few keep it from loading. It is an error for
    those, and where the setting decides what runs, as whom or when.

    Bad (web.service):
        [Service]
        ExecStart=/usr/bin/web
        Restart=on-fail

    Good (web.service):
        [Service]
        ExecStart=/usr/bin/web
        Restart=on-failure
    """
    yield from machine.quadlet_findings("invalid-unit-value")
    for unit in machine.units:
        for setting, directive in unit.directives:
            key, value = setting.key, setting.value
            if setting.comment or setting.cut_short or unit.swallowed_by(setting):
                continue
            form, since = directive.value_since(setting)
            if older := _older_systemd(machine, form, since):
                yield Finding(value, f"{form} came with systemd {since}; {older} ignores this line")
            if directive.needs_value and not value:
                yield Finding(
                    key, f"an empty {key}= resets nothing: systemd ignores it", "give it a value", Severity.WARNING
                )
            if invalid := directive.invalid_value(setting):
                fatal = directive.fatal and not value.raw.startswith("-")
                yield from _refused(unit, key, *invalid, fatal=fatal)


def _refused(
    unit: Unit, key: Text, at: Text, wanted: str, choices: tuple[str, ...], *, fatal: bool
) -> Iterator[Finding]:
    if not unit.installed and re.search(r"\$\{|\{\{|<[^<>]+>|@\w+@|__\w{1,80}__", at.raw):
        return  # an installer fills it in
    outcome = f"refuses {unit.name}" if fatal else "ignores it"
    word = at[1:] if at.raw.startswith("~") else at  # `~` turns a list into its opposite
    meant = closest(word.raw.strip("\"'"), choices) if ":" not in word.raw else None
    fix = Fix.replace(word, meant, safe=False) if meant else None
    severity = None if fatal else _lost(key.raw)
    if key.raw == "Documentation":
        severity = Severity.INFO
    yield Finding(at, f"{key}= cannot be `{at}`, so systemd {outcome}", f"it takes {wanted}", severity, fix=fix)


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
    yield from machine.quadlet_findings("unescaped-percent")
    for unit in machine.units:
        for setting, directive in unit.directives:
            if (strays := directive.stray_percents(setting)) and not setting.comment:
                at, known = min(strays, key=lambda stray: stray[1])
                fatal = directive.fatal and not setting.value.raw.startswith("-")
                outcome = f"refuses to load {unit.name}" if fatal else f"drops this {setting.key}="
                effect = "with a value of its own before the program sees it"
                message = (
                    f"systemd replaces {at} {effect}" if known else f"systemd has no specifier {at}, so it {outcome}"
                )
                fix = Fix(tuple(edit for stray, _ in strays for edit in Fix.wrap(stray, "%").edits))
                severity = Severity.WARNING if setting.key.raw in ("Description", "Documentation") else None
                yield Finding(at, message, "write %% for a percent sign", severity, fix=fix)
