"""Text that stands in for a value which somebody, or something, was meant to fill in."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import Finding, Machine, Mapping, Node, Scalar, Severity, Text, items_of, rule

# What sed, envsubst and their like replace in a file before it is used.
_MARKER = r"\$\(?[A-Za-z_]|__[A-Za-z]|@[A-Z_]+@|%[A-Z_]+%|\{[A-Za-z_{]|<%|\b[A-Z]{2,20}_[A-Z_]{2}|^[A-Z]{4,}$"
_ANGLED = r"(?<![<\w])<[A-Za-z][\w -]{1,40}(?<! )>"
_PLEA = r"(?i:<(?:your|insert)[ _-][\w -]{1,40}>)"
_WORDS = r"(?i:\b(?:change|replace)[_-]?(?:me|this)\b|\byour[_-][\w-]{1,30}[_-]here\b)"
_COMMANDS = ("runcmd", "bootcmd", "commands", "early-commands", "late-commands")
# Free text, and values that another rule judges.
_PASSED_OVER = re.compile(
    r"(content|contents|inline|gecos|message|conf|config|template|user-data|passwd|password|password_hash|keys)$"
)


def is_filled_later(machine: Machine, value: Text) -> bool:
    """Whether the value may be a marker in a template that we see no caller of."""
    return not machine.instance.evaluated and re.search(_MARKER, value.raw) is not None


def is_stand_in(machine: Machine, value: Text) -> bool:
    """Whether the value is unknown, or is reported by the rule for placeholders or for look-alike characters."""
    raw = value.raw
    if value.known is None or raw[:1] in "\u201c\u201d\u2018\u2019\u00a0" or is_filled_later(machine, value):
        return True
    return re.search(f"{_ANGLED}|{_WORDS}", raw) is not None


def _settings(node: Node | None, name: str = "") -> Iterator[tuple[str, Scalar]]:
    if isinstance(node, Scalar):
        yield name, node
    for item in items_of(node):
        yield from _settings(item, name)
    for key, value in node.entries if isinstance(node, Mapping) else ():
        if not _PASSED_OVER.search(key.text.raw):
            yield from _settings(value, name if name in _COMMANDS else key.text.raw)


@rule(Severity.WARNING)
def placeholder_value(machine: Machine) -> Iterator[Finding]:
    """A placeholder from an example, such as `<token>`, was never replaced.

    The machine takes it literally. An upper-case marker in a file that nothing deploys may be meant for `sed`, and
    is info.

    Bad (user-data.yaml):
        #cloud-config
        phone_home:
          url: https://example.org/ready/<token>

    Good (user-data.yaml):
        #cloud-config
        phone_home:
          url: https://example.org/ready/$INSTANCE_ID
    """
    for document in machine.documents:
        for name, node in _settings(document.root):
            raw = node.text.raw
            if name in _COMMANDS:
                found = re.search(_PLEA, raw) if "<" in raw and "sed " not in raw else None
            else:
                found = re.search(f"{_ANGLED}|{_WORDS}", raw) if "\n" not in raw.strip() else None
            if found and name:
                at = node.text.group(found)
                severity = Severity.INFO if found[0].isupper() and not machine.instance.evaluated else None
                yield Finding(at, f"`{name}` still holds the placeholder `{at}`", "put the real value in", severity)
