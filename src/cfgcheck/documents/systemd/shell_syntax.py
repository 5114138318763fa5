"""Habits from the shell that mean something else, or nothing, on a systemd command line."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from cfgcheck.syntax.ini import Word
from cfgcheck.text.mapped import Text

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


def reaches_shell(words: Sequence[Word]) -> bool:
    """Whether some of a command's words may be read by a shell, here or in a container."""
    names = {_base_name(word).rpartition("=")[2] for word in words}
    unknown = words[0].text.known is None or _base_name(words[0]).startswith("$")
    return unknown or not names.isdisjoint((*_SHELLS, *_TAKES_OPERATORS, "-c"))


def shell_syntax(words: Sequence[Word]) -> tuple[Text, str] | None:
    """The first thing in a command that only a shell would act on, and what a shell would make of it."""
    first = words[0].text
    if any(_base_name(word) in _TAKES_OPERATORS for word in words):
        return None
    if first.raw in _BUILTINS:
        return first, "a built-in command"
    if re.match(r"[A-Za-z_]\w*=", first.raw):
        return first.partition("=")[0], "setting a variable"
    shell, program = reaches_shell(words), _base_name(words[0])
    for word, following in zip(words, (*words[1:], None), strict=True):
        if word.written.raw.startswith("#"):
            break
        if syntax := _in_word(word, following, program, shell):
            return syntax
    return None


def _base_name(word: Word) -> str:
    return posixpath.basename(word.text.raw)


def _in_word(word: Word, following: Word | None, program: str, shell: bool) -> tuple[Text, str] | None:
    text = word.written
    if _SIGNS.isdisjoint(text.raw):
        return None
    call = re.search(r"(?<![\\$])\$\(|(?<![(,])`(?=[a-z/])", text.raw)
    if text.raw != word.text.raw:  # in quotes, only a substitution that no shell gets is a sign
        if call and not shell and re.match(r"[-$`]|\w+=", word.text.raw):
            return text.group(call), "command substitution"
        return None
    for form, meaning in _OPERATORS:
        if re.fullmatch(form, text.raw):
            return text, meaning
    if call:
        return text.group(call), "command substitution"
    if text.raw.endswith(";") and following is not None and following.text.raw.startswith("/"):
        return text[-1:], "the end of a command"
    if program in _EXPECTS_FILES and (pattern := re.search(r"\*|^~(?=/)", text.raw)):
        return text.group(pattern), "a file name pattern" if pattern[0] == "*" else "the home directory"
    return None
