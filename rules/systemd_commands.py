"""Command lines and environment in units, which look like shell and are not."""

import re
from collections.abc import Iterator, Mapping

from cfgcheck.api import HOLE, Doubt, Finding, Fix, Machine, Severity, Text, Unit, rule

_FIRST_WITH_SEARCH_PATH = 239
# In `--title=My shop` the space may belong to the value.
_SEVERAL_FLAGS = r"""-(?:[^\s'"=]*+\s++\S|[^'"]*?\s--?\w)"""


def _environment(machine: Machine, unit: Unit) -> Mapping[str, Text]:
    return unit.environment(lambda path: file.content if (file := machine.file(path)) else None)


@rule(Severity.ERROR)
def shell_syntax_without_shell(machine: Machine) -> Iterator[Finding]:
    """An Exec line uses a pipe, a redirection or other shell syntax, and no shell reads it.

    systemd starts the program itself, which gets `>`, `|` or `&&` as plain arguments.

    Bad (disks.service):
        [Service]
        Type=oneshot
        ExecStart=/usr/bin/lsblk > /var/log/disks

    Good (disks.service):
        [Service]
        Type=oneshot
        ExecStart=/bin/sh -c '/usr/bin/lsblk > /var/log/disks'
    """
    for unit in machine.units:
        for setting, line in unit.exec_lines:
            if not line.unclosed and (syntax := line.shell_syntax):
                at, meaning = syntax
                effect = (
                    "is taken for the program"
                    if line.words[0].raw.startswith(at.raw)
                    else "reaches the program as it is"
                )
                message = f"{setting.key}= has no shell, so `{at}` is not {meaning}: it {effect}"
                plain = not line.prefixes and not re.search(r"['\\$;#]", setting.value.raw)
                fix = Fix.wrap(setting.value, "/bin/sh -c '", "'", safe=False) if plain else None
                yield Finding(at, message, "run the line with /bin/sh -c '…'", fix=fix)


@rule(Severity.ERROR)
def invalid_exec_line(machine: Machine) -> Iterator[Finding]:
    """systemd cannot tell which program an Exec line runs.

    The program must be an absolute path or a bare name, never a relative path or a variable, and quotes must close.

    Bad (web.service):
        [Service]
        WorkingDirectory=/srv/web
        ExecStart=./bin/web

    Good (web.service):
        [Service]
        WorkingDirectory=/srv/web
        ExecStart=/srv/web/bin/web
    """
    for unit in machine.units:
        for setting, line in unit.exec_lines:
            program, escape = line.words[0], line.unknown_escape
            outcome = "drops this command" if "-" in line.prefixes else f"cannot start {unit.name}"
            if line.unclosed:
                if unit.understood and not setting.comment:
                    message = f"this quote never closes, so systemd {outcome}"
                    yield Finding(line.unclosed, message, "close it, or escape it")
            elif "|" not in line.prefixes and not line.shell_syntax and (why := _why_not_run(machine, unit, program)):
                message, help = f"{why}, so systemd {outcome}", "begin with the program's absolute path"
                yield Finding(program, message, help, doubt=_may_be_filled_in(unit, program))
            elif escape and len(escape) > 1:
                message = f"systemd knows no escape {escape}; it logs a warning and keeps the backslash"
                yield Finding(escape, message, "double the backslash", Severity.INFO, fix=Fix.wrap(escape, "\\"))


def _may_be_filled_in(unit: Unit, program: Text) -> Doubt | None:
    sets_variables = any(setting.key.raw.startswith("Environment") for setting, _ in unit.directives)
    if "$" not in program.raw or unit.installed or sets_variables:
        return None
    return Doubt("the unit sets no variables, so an installer may fill this one in")


def _why_not_run(machine: Machine, unit: Unit, word: Text) -> str | None:
    program, version = word.raw, unit.target(machine.targets)
    if word.known is None or program.startswith("%"):
        return None
    if "$" in program:
        return "a variable is not expanded in the program's name"
    if re.search(r" [-/]", program):
        return "the quotes make the whole command one program name"
    if not program or program.endswith("/"):
        return "this names no program"
    if not program.startswith("/") and "/" in program and (unit.installed or re.match(r"[.~a-z]", program)):
        return "the program's path is relative"
    if not program.startswith("/") and version and version < _FIRST_WITH_SEARCH_PATH:
        return f"systemd {version} does not search for programs"
    return None


@rule(Severity.ERROR)
def braced_variable_joins_flags(machine: Machine) -> Iterator[Finding]:
    """`${NAME}` holds several flags, and the program gets them as one argument.

    In a unit `${NAME}` is always exactly one argument. Only `$NAME`, as a word of its own, is split at white space.

    Bad (web.service):
        [Service]
        Environment="FLAGS=--port=8080 --verbose"
        ExecStart=/usr/bin/web ${FLAGS}

    Good (web.service):
        [Service]
        Environment="FLAGS=--port=8080 --verbose"
        ExecStart=/usr/bin/web $FLAGS
    """
    for unit in machine.units:
        lines = [line for _, line in unit.exec_lines if ":" not in line.prefixes and "|" not in line.prefixes]
        environment = _environment(machine, unit) if lines else {}
        for line in lines:
            for before, word in zip(line.words, line.words[1:], strict=False):
                name = re.fullmatch(r"\$\{(\w+)\}", word.raw)
                value = environment.get(name[1]) if name else None
                takes_text = re.fullmatch(r"-c|-e|--?[\w.-]*(?:opts|options|args|flags|command)", before.raw)
                if name and value and re.match(_SEVERAL_FLAGS, value.raw) and not takes_text:
                    message = f"{word} is never split, so {line.words[0]} gets all of its flags as one argument"
                    related = [(value, "several words")]
                    fix = Fix.replace(word, f"${name[1]}")
                    yield Finding(word, message, f"write ${name[1]}", related=related, fix=fix)


@rule(Severity.ERROR)
def unexpanded_variable(machine: Machine) -> Iterator[Finding]:
    """A variable in a unit is written in a way that systemd does not expand as a shell would.

    `$NAME` works only as a whole word, `${NAME:-default}` not at all, and nothing is expanded inside Environment=.
    systemd also replaces `${name}` before a shell sees it, so a variable that the script sets comes out empty.

    Bad (web.service):
        [Service]
        Environment=PORT=8080
        ExecStart=/usr/bin/web --port=$PORT

    Good (web.service):
        [Service]
        Environment=PORT=8080
        ExecStart=/usr/bin/web --port=${PORT}
    """
    for unit in machine.units:
        if any("$" in setting.value.raw for setting, _ in unit.directives):
            yield from unit.misread_variables(_environment(machine, unit))


@rule(Severity.ERROR)
def invalid_unit_environment(machine: Machine) -> Iterator[Finding]:
    """Part of an Environment= line is not `NAME=value`, most often because a value has a space and no quotes.

    The variable gets only its first word, and systemd drops the rest.

    Bad (web.service):
        [Service]
        Environment=JAVA_OPTS=-Xms1g -Xmx2g
        ExecStart=/usr/bin/web

    Good (web.service):
        [Service]
        Environment="JAVA_OPTS=-Xms1g -Xmx2g"
        ExecStart=/usr/bin/web
    """
    yield from machine.quadlet_findings("invalid-unit-environment")
    for unit in machine.units:
        for setting in (setting for setting, directive in unit.directives if directive.type == "environment"):
            words = [] if setting.cut_short else setting.words
            for index, word in enumerate(words):
                if broken := word.unclosed or word.unknown_escape:
                    why = "this quote never closes" if word.unclosed else "systemd knows no such escape"
                    yield Finding(broken, f"{why}, so the rest of the line sets nothing", "escape it with a backslash")
                elif re.match(rf"[A-Za-z_][\w{HOLE}]*=", word.text.raw, re.ASCII) or word.text[:1].known is None:
                    continue
                elif index and "=" in words[index - 1].text.raw:
                    name = words[index - 1].text.partition("=")[0]
                    message = f"{name} ends at the space before this, and systemd drops what follows"
                    yield Finding(word.written, message, f'quote the whole assignment: "{name}=…"')
                else:
                    harmless = Severity.INFO if word.text.raw == "export" else None
                    yield Finding(
                        word.written, "this is not NAME=value, so systemd drops it", "write NAME=value", harmless
                    )
                break
