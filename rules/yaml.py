"""YAML that parses, and does not mean what it seems to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import (
    HOLE,
    DocumentKind,
    Entry,
    Finding,
    Fix,
    Kind,
    Machine,
    Mapping,
    Scalar,
    Severity,
    Writer,
    rule,
    text_of,
    walk,
)

_READ_BY_PYYAML = (DocumentKind.CLOUD_CONFIG, DocumentKind.AUTOINSTALL, DocumentKind.NETWORK_CONFIG)
_REPEAT_EFFECTS = {
    DocumentKind.COREOS: "Flatcar refuses the whole file",
    DocumentKind.BUTANE: "Butane refuses the file",
    DocumentKind.CONTAINER_LINUX: "the transpiler refuses the file",
}


@rule(Severity.ERROR)
def duplicate_key(machine: Machine) -> Iterator[Finding]:
    """A key is given twice in one mapping.

    cloud-init keeps the last and says nothing, so a second `runcmd` drops every command of the first. Flatcar and
    Butane refuse the file. Where cloud-init gets the same value twice, this is info.

    Bad (user-data.yaml):
        #cloud-config
        packages: [nginx]
        packages: [git]

    Good (user-data.yaml):
        #cloud-config
        packages: [nginx, git]
    """
    for document in machine.documents:
        if document.root is None:
            continue
        for node in walk(document.root):
            if not isinstance(node, Mapping) or len(node.by_key) == len(node.entries):
                continue
            seen: dict[str, Entry] = {}
            for entry in node.entries:
                name = entry.key.text.raw
                if HOLE not in name and name in seen:
                    yield _repeat(document.kind, seen[name], entry)
                seen[name] = entry


def _repeat(kind: DocumentKind, first: Entry, second: Entry) -> Finding:
    effect, severity = _REPEAT_EFFECTS.get(kind, "the first is silently dropped"), None
    same = str(first.value.written) == str(second.value.written)
    if kind not in _REPEAT_EFFECTS and (same or not first.value.written):
        effect, severity = "nothing is lost", Severity.INFO
    help = "keep one of the two" if isinstance(second.value, Scalar) else "merge the two, or begin a new item with `- `"
    message = f"`{second.key.text}` is given twice; {effect}"
    return Finding(second.key.written, message, help, severity, [(first.key.written, "first given here")])


@rule(Severity.ERROR)
def extra_yaml_document(machine: Machine) -> Iterator[Finding]:
    """A `---` line begins a second YAML document.

    cloud-init then loads nothing at all, even where the second document is empty. The other readers stop after the
    first. It usually comes of joining two files.

    Bad (user-data.yaml):
        #cloud-config
        packages: [nginx]
        ---
        timezone: Etc/UTC

    Good (user-data.yaml):
        #cloud-config
        ---
        packages: [nginx]
        timezone: Etc/UTC
    """
    for document in machine.documents:
        fatal = document.kind in _READ_BY_PYYAML
        if document.root is None or not any(fatal or root.written for root in document.further_roots):
            continue
        body = document.text.raw.find(document.root.written.raw) + len(document.root.written)
        marker = re.compile(r"^---", re.MULTILINE).search(document.text.raw, body)
        at = document.text.group(marker) if marker else document.further_roots[0].written[:1]
        effect = "cloud-init refuses the whole file" if fatal else "nothing after it is read"
        yield Finding(at, f"a second YAML document begins here; {effect}", "remove the `---` and merge the keys")


@rule(Severity.ERROR)
def retyped_scalar(machine: Machine) -> Iterator[Finding]:
    """An unquoted value that YAML 1.1 reads as a number, a boolean or a date where text is needed.

    `0755` becomes 493, `3.10` becomes 3.1, `yes` becomes True, `~` becomes None, and a MAC address of digits alone
    becomes one number in base 60.

    Bad (user-data.yaml):
        #cloud-config
        runcmd:
          - [chmod, 0755, /srv]

    Good (user-data.yaml):
        #cloud-config
        runcmd:
          - [chmod, "0755", /srv]
    """
    for violation in (violation for document in machine.documents for violation in document.violations("retyped")):
        node, severity, clause = violation.node, violation.severity, violation.outcome
        if not isinstance(node, Scalar):
            continue
        secret = "passw" in violation.subject
        kind = {Kind.TIMESTAMP: "a date", Kind.BOOLEAN: "a boolean", Kind.NULL: "null"}.get(node.kind, "a number")
        if violation.effect == "misread":
            clause = "cloud-init uses another password" if secret else f"cloud-init passes on `{node.value}`"
            if node.kind is Kind.TIMESTAMP or str(node.value).lower() == node.text.raw.lower():
                severity = Severity.INFO  # at most the case of `true` changes
        message = f"YAML reads {'this' if secret else f'`{node.text}`'} in {violation.subject} as {kind}; {clause}"
        safe = violation.effect == "misread" or node.kind not in (Kind.BOOLEAN, Kind.NULL)
        fix = Fix.wrap(node.written, "'", "'", safe=safe)
        yield Finding(node.written, message, "put it in quotes", severity, fix=fix)


@rule(Severity.ERROR)
def decimal_file_mode(machine: Machine) -> Iterator[Finding]:
    """A file mode without its leading zero is read as a decimal number.

    `644` gives mode 1204: sticky, and unreadable to its owner. A decimal that spells a usual mode, such as 420 for
    0644, is taken as meant.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/motd
            permissions: 644
            content: Welcome

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/motd
            permissions: "0644"
            content: Welcome
    """
    in_json = any(document.kind is DocumentKind.IGNITION for document in machine.documents)
    for file in machine.files:
        at = text_of(file.node, "permissions") or text_of(file.node, "mode") or file.mode.at
        if not file.mode.decimal or not re.fullmatch(r"[1-7][0-7]{2,3}", at.raw):
            continue
        right = f"'0{at}'"
        if file.writer is Writer.IGNITION:  # it takes a number, and JSON has no octal ones
            right = str(int(at.raw, 8)) if in_json else f"0{at}"
        message = f"{at} is read as decimal, so {file.path} gets mode {int(at.raw):04o}"
        yield Finding(at, message, f"write {right}", fix=Fix.replace(at, right))
