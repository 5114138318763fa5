"""Values that were never filled in, or are not encoded as they say."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import Finding, Machine, Mapping, Node, Scalar, Severity, items_of, placeholder_signs, rule

_ASKS_FOR_A_VALUE = r"(?i:<(?:your|insert)[ _-][\w -]{1,40}>)"
_COMMANDS = ("runcmd", "bootcmd", "commands", "early-commands", "late-commands")
# Free text, and values that another rule judges.
_SKIPPED = (
    *("content", "contents", "inline", "gecos", "message", "conf", "config", "template", "user-data"),
    *("passwd", "password", "password_hash", "passwordHash", "keys", "Keys"),
)


def _settings(node: Node | None, name: str = "") -> Iterator[tuple[str, Scalar]]:
    if isinstance(node, Scalar):
        yield name, node
    for item in items_of(node):
        yield from _settings(item, name)
    if not isinstance(node, Mapping):
        return
    for key, value in node.entries:
        if not key.text.raw.endswith(_SKIPPED):
            yield from _settings(value, name if name in _COMMANDS else key.text.raw)


@rule(Severity.WARNING)
def placeholder_value(machine: Machine) -> Iterator[Finding]:
    """A placeholder from an example, such as `<token>`, was never replaced.

    The machine takes it literally. An upper-case marker in a file that nothing deploys may be meant for `sed`, and
    is info; so is a variable's default.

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
            raw, signs = node.text.raw, placeholder_signs(node.text, evaluated=machine.instance.evaluated)
            at = signs.placeholder if "\n" not in raw.strip() else None
            if name in _COMMANDS:
                request = re.search(_ASKS_FOR_A_VALUE, raw) if "<" in raw and "sed " not in raw else None
                at = node.text.group(request) if request else None
            if at and name:
                message = f"`{name}` still holds the placeholder `{at}`"
                yield Finding(at, message, "put the real value in", doubt=machine.filled_in(at))


@rule(Severity.ERROR)
def encoding_mismatch(machine: Machine) -> Iterator[Finding]:
    """A file's content is not encoded the way its `encoding` says.

    Where decoding fails, cloud-init writes neither this file nor the later ones, and coreos-cloudinit drops the whole
    document. Plain text that happens to decode is written as garbage.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/motd
            encoding: b64
            content: Welcome, stranger!

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/motd
            encoding: b64
            content: V2VsY29tZQo=
    """
    for document in machine.documents:
        yield from document.encoding_errors()
