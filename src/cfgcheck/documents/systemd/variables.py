"""Variables in a unit that are written as for a shell, and that systemd expands otherwise or not at all."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.finding import Doubt, Finding, Fix, Severity
from cfgcheck.documents.systemd.unit import BRACED_VARIABLE, VARIABLE_NAME, assignments, is_split_variable
from cfgcheck.syntax.ini import Setting
from cfgcheck.text.mapped import Text


def in_argument(word: Text, names: set[str], *, from_files: bool, shell: bool) -> Iterator[Finding]:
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
        taken = (
            use for use in re.finditer(BRACED_VARIABLE, word.raw) if use[1] and use[1] in local and use[1] not in names
        )
        if match := next(taken, None):
            at = word.group(match)
            message = f"systemd replaces {at} with nothing before the shell has set {match[1]}"
            doubt = Doubt("an EnvironmentFile= may set it", Severity.WARNING) if from_files else None
            yield Finding(at, message, f"write ${at} to leave it for the shell", fix=Fix.wrap(at, "$"), doubt=doubt)


def in_environment(setting: Setting, names: set[str], scripts: str) -> Iterator[Finding]:
    """A shell that is handed the variable's text, in `scripts`, expands it after all."""
    for name, value in assignments(setting.value):
        match = re.search(r"\$\{?([A-Za-z_]\w*)\}?", value.raw)
        if match and match[1] in names and f"${{{name.raw}}}" not in scripts:
            message = f"nothing is expanded in Environment=, so {name} holds the characters {match[0]}"
            yield Finding(value.group(match), message, "write the value out in full", Severity.WARNING)
