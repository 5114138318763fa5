"""What the values in a systemd unit mean: command lines, environment, variables and specifiers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cfgcheck.documents.systemd.names import SPECIFIER, UnitName
from cfgcheck.documents.systemd.shell_syntax import reaches_shell, shell_syntax
from cfgcheck.syntax.ini import BLANKS, Section, Setting, UnitFile, Word, read_unit, split_words
from cfgcheck.text.mapped import HOLE, Text, concat, substitute

__all__ = [
    "ExecLine",
    "Section",
    "Setting",
    "UnitFile",
    "assignments",
    "environment_file",
    "exec_lines",
    "expand",
    "expand_specifiers",
    "read_unit",
]

VARIABLE_NAME = rf"[A-Za-z_{HOLE}][A-Za-z0-9_{HOLE}]*"
BRACED_VARIABLE = r"\$\$|\$\{([^}:$]*+)\}"
"""With a colon, as in ${NAME:-default}, systemd leaves the text alone."""
_FILE_ASSIGNMENT = (
    r"""(?ms)^[ \t]*+(?:[#;][^\n]*+|(?P<name>[^=\n]++)=(?P<quoted>(?:[ \t]*+(?:'[^']*+'?|"(?:[^"\\]++|\\.)*+"?))*+)"""
    r"(?P<bare>(?:[^\n\\]++|\\.)*+))"
)


class ExecLine(NamedTuple):
    prefixes: str
    """Of `-@+!:|`. With `:` no variable is expanded; with `|` a shell reads the words."""
    words: tuple[Text, ...]
    """The program and its arguments, never empty. The process name that follows an `@` program is left out."""
    written: tuple[Word, ...]
    """The same words with their quoting."""

    @property
    def reaches_shell(self) -> bool:
        return "|" in self.prefixes or reaches_shell(self.written)

    @property
    def shell_syntax(self) -> tuple[Text, str] | None:
        return None if "|" in self.prefixes else shell_syntax(self.written)

    @property
    def unclosed(self) -> Text | None:
        return next((word.unclosed for word in self.written if word.unclosed), None)

    @property
    def unknown_escape(self) -> Text | None:
        return next((word.unknown_escape for word in self.written if word.unknown_escape), None)


def exec_lines(value: Text) -> list[ExecLine]:
    """The commands in one Exec*= value, where a lone `;` separates them. Variables and specifiers stay as written."""
    commands: list[list[Word]] = [[]]
    for word in split_words(value):
        if word.written.raw == ";":
            commands.append([])
        elif word.written.raw == "\\;":
            commands[-1].append(Word(word.written.becomes(";"), word.written))
        else:
            commands[-1].append(word)
    lines = []
    for first, *rest in filter(None, commands):
        count = len(first.text) - len(first.text.raw.lstrip("-@+!:|"))
        prefixes = first.text.raw[:count]
        if "@" in prefixes and "|" not in prefixes:
            rest = rest[1:]  # the process's name
        words = (first._replace(text=first.text[count:]), *rest)
        lines.append(ExecLine(prefixes, tuple(word.text for word in words), words))
    return lines


def assignments(value: Text) -> list[tuple[Text, Text]]:
    """The names and values that an Environment= line sets. systemd stops at a word whose quoting is broken."""
    pairs = []
    for word in split_words(value):
        if word.unclosed or word.unknown_escape:
            break
        name, content = word.text.partition("=")
        if content is not None and re.fullmatch(VARIABLE_NAME, name.raw):
            pairs.append((name, content))
    return pairs


def environment_file(text: Text) -> list[tuple[Text, Text]]:
    """The names and values in an EnvironmentFile=. No variable is expanded, and `export NAME=…` sets nothing."""
    pairs = []
    for match in re.finditer(_FILE_ASSIGNMENT, text.raw):
        if match["name"] and re.fullmatch(VARIABLE_NAME, match["name"].rstrip(BLANKS)):
            quoted = text.group(match, "quoted")
            parts = []
            for part in re.finditer(r"""(?s)'([^']*+)'?|"((?:[^"\\]++|\\.)*+)"?""", quoted.raw):
                double = part[1] is None
                parts.append(_unescaped(quoted.group(part, 2), '["\\\\`$\n]') if double else quoted.group(part, 1))
            parts.append(_unescaped(text.group(match, "bare").strip(BLANKS), "."))
            pairs.append((text.group(match, "name").strip(BLANKS), concat(parts)))
    return pairs


def _unescaped(text: Text, escapable: str) -> Text:
    return substitute(text, rf"(?s)\\({escapable})", lambda match: match[1].strip("\n"))


def expand_specifiers(text: Text, unit_name: str) -> Text:
    """What depends on the machine, or on an instance that is not named, becomes a hole."""
    if "%" not in text.raw:
        return text
    values = {"%": "%", **UnitName.of(unit_name).specifiers()}

    def replace(match: re.Match[str]) -> Text | str:
        value = values.get(match[0][1], HOLE)
        return text.group(match).unknown() if HOLE in value else value

    return substitute(text, SPECIFIER, replace).quoted(lambda new: new.replace("%", "%%"))


def is_split_variable(word: str) -> bool:
    """Whether systemd takes all of the word after its `$` as a name, and puts the value's words in its place."""
    return word.startswith("$") and not word.startswith(("${", "$$"))


def expand(words: Iterable[Text], environment: Mapping[str, Text], unit_name: str) -> tuple[Text, ...]:
    """The arguments that the program receives. A variable that `environment` lacks becomes a hole."""
    arguments: list[Text] = []
    for written in words:
        word = expand_specifiers(written, unit_name)
        if not is_split_variable(word.raw):
            arguments.append(_expand_braces(word, environment) if "$" in word.raw else word)
        elif (value := environment.get(word.raw[1:])) is None:
            arguments.append(word.unknown())
        else:
            arguments += [part.text for part in split_words(value.through(word))]
    return tuple(arguments)


def _expand_braces(word: Text, environment: Mapping[str, Text]) -> Text:
    def replace(match: re.Match[str]) -> Text | str:
        if match[1] is None:
            return "$"
        value = environment.get(match[1])
        return word.group(match).unknown() if value is None else value.through(word.group(match))

    return substitute(word, BRACED_VARIABLE, replace)
