"""Keys and values that a document's schema refuses."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.api import Finding, Fix, Kind, Machine, Mapping, Scalar, Sequence, Severity, Violation, closest, get, rule

_TRUTHS = {**dict.fromkeys(("true", "yes", "on", "1"), "true"), **dict.fromkeys(("false", "no", "off", "0"), "false")}


@rule(Severity.WARNING)
def unknown_key(machine: Machine) -> Iterator[Finding]:
    """A key that nothing reads: mistyped, or at the wrong depth.

    cloud-init, coreos-cloudinit, Butane and Ignition log the key and go on, so the setting is missing from the
    machine. A key that only holds a YAML anchor, or that the code reads although upstream's schema omits it, is info.

    Bad (user-data.yaml):
        #cloud-config
        pakages: [nginx]

    Good (user-data.yaml):
        #cloud-config
        packages: [nginx]
    """
    for document in machine.documents:
        for misfit in document.violations("undocumented key"):
            message = f"{misfit.subject} works, but is not in cloud-init's own schema"
            yield Finding(misfit.at, message, "expect `cloud-init schema` to refuse it", Severity.INFO)
        for misfit in document.violations("unknown key"):
            name, meant = misfit.key.text if misfit.key else misfit.at, misfit.meant
            message = f"`{name}` is not a key{f' in {misfit.subject}' if misfit.path else ''}; {misfit.outcome}"
            help = f"did you mean `{meant}`?" if meant else "remove it, or check its spelling and indentation"
            fix = Fix.replace(name, meant, safe=misfit.certain) if meant and not get(misfit.node, meant) else None
            yield Finding(misfit.at, message, misfit.advice or help, misfit.severity, fix=fix)


@rule(Severity.WARNING)
def missing_key(machine: Machine) -> Iterator[Finding]:
    """A mapping lacks a key that it needs.

    Often a stray `-` has split one entry in two. Depending on the module, the entry is skipped or the module fails.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/motd
          - content: Welcome

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/motd
            content: Welcome
    """
    for document in machine.documents:
        for misfit in document.violations("missing key"):
            split = misfit.path and isinstance(misfit.path[-1], int) and misfit.path[-1] > 0
            help = f"add {misfit.wanted}" + (", or remove the `-` if this belongs to the item above" if split else "")
            message = f"{misfit.subject} has no {misfit.wanted}; {misfit.outcome}"
            yield Finding(misfit.at, message, help, misfit.severity)


@rule(Severity.ERROR)
def invalid_type(machine: Machine) -> Iterator[Finding]:
    """A value of the wrong type, such as a string where a list belongs.

    The severity follows the module's code: an error where it fails or misreads the value, a warning where it drops
    it, and info where it takes a value that the schema refuses.

    Bad (user-data.yaml):
        #cloud-config
        runcmd: systemctl restart ssh

    Good (user-data.yaml):
        #cloud-config
        runcmd:
          - systemctl restart ssh
    """
    decimal = {file.mode.at.raw for file in machine.files if file.mode.decimal}
    for misfit in (misfit for document in machine.documents for misfit in document.violations("type")):
        if misfit.path[-1:] == ("permissions",) and misfit.at.raw in decimal:
            continue
        severity, clause = misfit.severity, misfit.outcome
        if misfit.path and misfit.reader == "coreos-cloudinit":
            flatcar = machine.distro == "flatcar"
            severity = Severity.ERROR if flatcar else Severity.WARNING
            clause = "Flatcar refuses the whole file" if flatcar else "CoreOS drops it, and Flatcar refuses the file"
        help, fix = _retype(misfit)
        message = f"{misfit.subject} takes {misfit.wanted} and holds {misfit.found}; {clause}"
        yield Finding(misfit.at, message, help, severity, fix=fix)


def _retype(misfit: Violation) -> tuple[str, Fix | None]:
    node, types = misfit.node, misfit.choices
    if not isinstance(node, Scalar):
        if isinstance(node, Mapping) and "array" in types:
            return "begin each item with `- `", None
        unlisted = isinstance(node, Sequence) and "object" in types
        return "remove the `- ` before its keys" if unlisted else f"write {misfit.wanted}", None
    word = node.text.raw.lower()
    if node.kind is Kind.NULL:
        return "give it a value, or remove it", None
    if "boolean" in types and word in _TRUTHS:
        return f"write {_TRUTHS[word]}, without quotes", Fix.replace(node.written, _TRUTHS[word])
    if "string" in types and misfit.effect in ("taken", "tolerated"):
        same = str(node.value) == word or (misfit.path[-1:] == ("permissions",) and word.isdigit())
        return "put it in quotes", Fix.wrap(node.written, "'", "'") if same else None
    if "integer" in types and misfit.path[-1:] == ("mode",) and word and set(word) <= set("01234567"):
        number = str(int(word, 8)) if misfit.reader == "Ignition" else f"0{word.removeprefix('0')}"
        return f"write {number}, without quotes", Fix.replace(node.written, number, safe=word.startswith("0"))
    if "array" in types and misfit.path and isinstance(misfit.path[-1], int):
        return "write its parts as a list: [first, second]", None
    if "array" in types:
        return "write it on a line of its own, after `- `", None
    return f"write {misfit.wanted}", None


@rule(Severity.ERROR)
def invalid_value(machine: Machine) -> Iterator[Finding]:
    """A value that its key does not take.

    The severity follows the module's code, as for `invalid-type`. An empty list or a repeated item is info.

    Bad (user-data.yaml):
        #cloud-config
        growpart:
          mode: always

    Good (user-data.yaml):
        #cloud-config
        growpart:
          mode: auto
    """
    for document in machine.documents:
        for misfit in document.violations("empty", "repeat"):
            state = "is empty" if misfit.cause == "empty" else "is repeated"
            yield Finding(misfit.at, f"{misfit.subject} {state}; {misfit.outcome}", "remove it", misfit.severity)
        for misfit in document.violations("undocumented form"):
            message = f"this form of {misfit.subject} works, but is not in cloud-init's own schema"
            yield Finding(misfit.at, message, "expect `cloud-init schema` to refuse it", misfit.severity)
        for misfit in document.violations("value"):
            if not (misfit.path[:1] == ("mounts",) and misfit.wanted.startswith("at ")):  # invalid-mount says why
                yield _refused(misfit)


def _refused(misfit: Violation) -> Finding:
    # Only a value picked from a list is shown: free text may be a secret.
    picked = misfit.node.text if isinstance(misfit.node, Scalar) and misfit.choices else None
    words = [value for value in misfit.choices if isinstance(value, str) and value]
    meant = closest(picked.raw, words) if picked and not picked.raw[0].isdigit() else None
    fix = Fix.replace(picked, meant, safe=False) if picked and meant else None
    message = f"{misfit.subject} does not take {f'`{picked.raw[:60]}`' if picked else 'this value'}; {misfit.outcome}"
    help = f"did you mean `{meant}`?" if meant else f"it takes {misfit.wanted}"
    return Finding(misfit.at, message, help, misfit.severity, fix=fix)
