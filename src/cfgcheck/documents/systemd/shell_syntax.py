"""Habits from the shell that mean something else, or nothing, on a systemd command line."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

from cfgcheck.syntax.ini import Word
from cfgcheck.text.mapped import Text

if TYPE_CHECKING:
    from cfgcheck.documents.systemd.unit import ExecLine

_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "su", "runuser")
# These join their arguments and hand them to a shell, or take operators as operands.
_TAKES_OPERATORS = ("ssh", "watch", "parallel", "expr", "test", "[", "tmux", "machinectl")
_EXPECTS_FILES = ("rm", "cp", "mv", "chmod", "chown", "chgrp", "cat", "ls", "ln", "gzip", "touch")
_BUILTINS = ("cd", "source", ".", "export", "exec", "eval", "set", "ulimit", "umask", "if", "for", "while", "until")
_SIGNS = frozenset("|&<>$`;*~")
_OPERATORS = (
    (r"\|&?", "a pipe"),
    (r"&&|\|\|", "a list of commands"),
    (r"&", "running in the background"),
    (r"[0-9&]?>>?(?:&[0-9-]|[/$%.\w][^<>]*)?|<<?<?|</[^<>]+", "a redirection"),
)


def program_of(line: ExecLine) -> str:
    return posixpath.basename(line.words[0].raw)


def reaches_shell(line: ExecLine) -> bool:
    """Whether some of its words may be read by a shell, here or in a container."""
    names = {posixpath.basename(word.raw).rpartition("=")[2] for word in line.words}
    unknown = line.words[0].known is None or program_of(line).startswith("$")
    return "|" in line.prefixes or unknown or not names.isdisjoint((*_SHELLS, *_TAKES_OPERATORS, "-c"))


def shell_syntax(line: ExecLine) -> tuple[Text, str] | None:
    """The first thing in the line that only a shell would act on, and what a shell would make of it."""
    first = line.words[0]
    if "|" in line.prefixes or any(posixpath.basename(word.raw) in _TAKES_OPERATORS for word in line.words):
        return None
    if first.raw in _BUILTINS:
        return first, "a built-in command"
    if re.match(r"[A-Za-z_]\w*=", first.raw):
        return first.partition("=")[0], "setting a variable"
    shell, program = reaches_shell(line), program_of(line)
    for word, following in zip(line.written, (*line.words[1:], None), strict=True):
        if word.written.raw.startswith("#"):
            break
        if found := _in_word(word, following, program, shell):
            return found
    return None


def _in_word(word: Word, following: Text | None, program: str, shell: bool) -> tuple[Text, str] | None:
    text, bare = word.written, word.written.raw == word.text.raw
    if _SIGNS.isdisjoint(text.raw):
        return None
    if meaning := next((meaning for form, meaning in _OPERATORS if bare and re.fullmatch(form, text.raw)), None):
        return text, meaning
    if (bare or (not shell and re.match(r"[-$`]|\w+=", word.text.raw))) and (
        call := re.search(r"(?<![\\$])\$\(|(?<![(,])`(?=[a-z/])", text.raw)
    ):
        return None if shell and not bare else (text.group(call), "command substitution")
    if bare and text.raw.endswith(";") and following is not None and following.raw.startswith("/"):
        return text[-1:], "the end of a command"
    if bare and program in _EXPECTS_FILES and (pattern := re.search(r"\*|^~(?=/)", text.raw)):
        return text.group(pattern), "a file name pattern" if pattern[0] == "*" else "the home directory"
    return None
