"""Command lines and environment in units, which look like shell and are not."""

import re
from collections.abc import Iterator, Mapping

from cfgcheck.api import Finding, Fix, Machine, Severity, Text, Unit, rule
from cfgcheck.documents.unit import BRACED_VARIABLE, VARIABLE_NAME, ExecLine, assignments, is_split_variable
from cfgcheck.documents.unit_shell import reaches_shell, shell_syntax
from cfgcheck.documents.unit_values import without_comment
from cfgcheck.machine.unit import systemd_version
from cfgcheck.syntax.ini import ends_in_backslash, split_words

_SET_BY_SYSTEMD = ("HOME", "USER", "PATH", "MAINPID", "RUNTIME_DIRECTORY", "STATE_DIRECTORY", "CREDENTIALS_DIRECTORY")
_FIRST_WITH_SEARCH_PATH = 239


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
            if not any(word.unclosed for word in line.written) and (found := shell_syntax(line)):
                at, meaning = found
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
    version = systemd_version(machine.given.targets)
    for unit in machine.units:
        for setting, line in unit.exec_lines:
            unclosed = next((word.unclosed for word in line.written if word.unclosed), None)
            outcome = "drops this command" if "-" in line.prefixes else f"cannot start {unit.name}"
            if unclosed and unit.understood and without_comment(setting.value) is setting.value:
                yield Finding(unclosed, f"this quote never closes, so systemd {outcome}", "close it, or escape it")
            elif not unclosed and not shell_syntax(line) and (flaw := _program_flaw(line, unit, version)):
                yield Finding(line.words[0], f"{flaw}, so systemd {outcome}", "begin with the program's absolute path")
            elif (escape := next(filter(None, (w.unknown_escape for w in line.written)), None)) and len(escape) > 1:
                message = f"systemd knows no escape {escape}; it logs a warning and keeps the backslash"
                yield Finding(escape, message, "double the backslash", Severity.INFO, fix=Fix.wrap(escape, "\\"))


def _program_flaw(line: ExecLine, unit: Unit, version: int | None) -> str | None:
    program = line.words[0].raw
    if "|" in line.prefixes or line.words[0].known is None or program.startswith("%"):
        return None
    if "$" in program:
        # In a file linted alone, a variable that the unit does not set may be an installer's placeholder.
        filled_in = not unit.installed and not any(s.key.raw.startswith("Environment") for s, _ in unit.directives)
        return None if filled_in else "a variable is not expanded in the program's name"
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
                if name and value and value.raw.startswith("-") and len(split_words(value)) > 1 and not takes_text:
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
        if not any("$" in setting.value.raw for setting, _ in unit.directives):
            continue
        names = {*_environment(machine, unit), *_SET_BY_SYSTEMD}
        from_files = bool(unit.settings(unit.type.title(), "EnvironmentFile"))
        for _, line in unit.exec_lines:
            if ":" not in line.prefixes and not shell_syntax(line):
                for word in line.words[1:]:
                    yield from _in_argument(word, names, from_files=from_files, shell=reaches_shell(line))
        yield from _in_environment(unit, names)


def _in_argument(word: Text, names: set[str], *, from_files: bool, shell: bool) -> Iterator[Finding]:
    bare = re.search(r"(?<![$\\])\$([A-Za-z_]\w*)", word.raw)
    ours = bare and (bare[1] in names or (from_files and bare[1].isupper()))
    whole = is_split_variable(word.raw)
    if bare and ours and (not re.fullmatch(VARIABLE_NAME, word.raw[1:]) if whole else not shell):
        at = word.group(bare)
        effect = "so systemd drops the argument" if whole else "so the program gets these very characters"
        fix = Fix.replace(at, f"${{{bare[1]}}}")
        yield Finding(at, f"{at} is only part of a word, {effect}", f"write ${{{bare[1]}}}", fix=fix)
    elif not shell and (default := re.search(r"(?<!\$)\$\{\w+:[-=+]", word.raw)):
        message = "systemd has no defaults for variables, so the program gets these very characters"
        yield Finding(word.group(default), message, "set the default with Environment=", Severity.WARNING)
    elif shell:
        local = {name for pair in re.findall(r"(?:^|[\s;(])(\w+)=|\b(?:for|read) (\w+)", word.raw) for name in pair}
        taken = (m for m in re.finditer(BRACED_VARIABLE, word.raw) if m[1] and m[1] in local and m[1] not in names)
        if match := next(taken, None):
            at = word.group(match)
            message = f"systemd replaces {at} with nothing before the shell has set {match[1]}"
            severity = Severity.WARNING if from_files else None
            yield Finding(at, message, f"write ${at} to leave it for the shell", severity, fix=Fix.wrap(at, "$"))


def _in_environment(unit: Unit, names: set[str]) -> Iterator[Finding]:
    """A shell that is handed the variable's text expands it after all."""
    scripts = " ".join(setting.value.raw for setting, line in unit.exec_lines if reaches_shell(line))
    for setting in unit.settings(unit.type.title(), "Environment"):
        for name, value in assignments(setting.value):
            match = re.search(r"\$\{?([A-Za-z_]\w*)\}?", value.raw)
            if match and match[1] in names and f"${{{name.raw}}}" not in scripts:
                message = f"nothing is expanded in Environment=, so {name} holds the characters {match[0]}"
                yield Finding(value.group(match), message, "write the value out in full", Severity.WARNING)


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
    for unit in machine.units:
        for setting in (setting for setting, directive in unit.directives if directive.type == "environment"):
            words = [] if ends_in_backslash(setting.value.raw) else split_words(without_comment(setting.value))
            for index, word in enumerate(words):
                if broken := word.unclosed or word.unknown_escape:
                    why = "this quote never closes" if word.unclosed else "systemd knows no such escape"
                    yield Finding(broken, f"{why}, so the rest of the line sets nothing", "escape it with a backslash")
                elif re.match(f"{VARIABLE_NAME}=", word.text.raw) or word.text[:1].known is None:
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
