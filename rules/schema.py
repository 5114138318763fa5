"""Keys and values that a document's schema refuses."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import Finding, Fix, Kind, Machine, Mapping, Scalar, Sequence, Severity, closest, rule
from cfgcheck.documents.schema import Flaw, Problem
from cfgcheck.documents.schema_effect import FALSE_WORDS, TRUE_WORDS, Effect
from cfgcheck.documents.schema_hints import either, found, subject, wanted
from cfgcheck.documents.schema_review import Cause, Review
from cfgcheck.rules.schema_reviews import outcome, reviews


@rule(Severity.WARNING)
def unknown_key(machine: Machine) -> Iterator[Finding]:
    """A key that nothing reads: mistyped, or at the wrong depth.

    cloud-init and coreos-cloudinit log the key and go on, so the setting is silently missing from the machine.
    A key that only holds a YAML anchor, or that the code reads although upstream's schema omits it, is info.

    Bad (user-data.yaml):
        #cloud-config
        pakages: [nginx]

    Good (user-data.yaml):
        #cloud-config
        packages: [nginx]
    """
    for review in reviews(machine, Cause.UNKNOWN_KEY):
        problem = review.problem
        if problem.key is None:
            message = f"{subject(problem)} works, but is not in cloud-init's own schema"
            yield Finding(problem.at, message, "expect `cloud-init schema` to refuse it", Severity.INFO)
            continue
        name, where = problem.key.text.raw, f" in {subject(problem)}" if problem.place.path else ""
        severity, clause = outcome(review)
        if review.effect is Effect.IGNORED:
            clause = f"{review.reader} ignores it"
            if review.schema == "network-config-v2":
                clause = "netplan refuses the whole configuration"
        if _holds_anchor(review, name):
            severity = Severity.INFO
        help, fix = _advice(review, problem.key)
        yield Finding(problem.at, f"`{name}` is not a key{where}; {clause}", help, severity, fix=fix)


def _holds_anchor(review: Review, name: str) -> bool:
    node = review.problem.place.node
    if review.problem.place.path or review.hint.name or not isinstance(node, Mapping):
        return False
    anchor = r"(?:^|[:-] +)&[\w-]+\s"
    return name.startswith(("x-", "_", ".")) or re.search(anchor, node.by_key[name].value.written.raw) is not None


def _advice(review: Review, key: Scalar) -> tuple[str, Fix | None]:
    name, certain, home = review.hint
    if home is not None:
        return f"this key belongs under `{home}`" if home else "this key belongs at the top level", None
    if name is None:
        return "remove it, or check its spelling and indentation", None
    node = review.problem.place.node
    taken = isinstance(node, Mapping) and name in node.by_key
    return f"did you mean `{name}`?", None if taken else Fix.replace(key.text, name, safe=certain)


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
    for review in reviews(machine, Cause.MISSING_KEY):
        problem = review.problem
        names = either(f"`{name}`" for name in problem.wanted)
        severity, clause = outcome(review)
        if review.schema == "cloud-config" and "snapuser" in problem.wanted:
            names, clause = "`name`", "its settings go to the default user"
        split = problem.place.path and isinstance(problem.place.path[-1], int) and problem.place.path[-1] > 0
        help = f"add {names}" + (", or remove the `-` if this belongs to the item above" if split else "")
        yield Finding(problem.at, f"{subject(problem)} has no {names}; {clause}", help, severity)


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
    for review in reviews(machine, Cause.TYPE):
        problem = review.problem
        if problem.place.path[-1:] == ("permissions",) and problem.at.raw in decimal:
            continue
        severity, clause = outcome(review)
        if not problem.place.path:
            severity, clause = Severity.ERROR, f"{review.reader} applies none of it"
        elif review.schema == "coreos":
            flatcar = machine.distro == "flatcar"
            severity = Severity.ERROR if flatcar else Severity.WARNING
            clause = "Flatcar refuses the whole file" if flatcar else "CoreOS drops it, and Flatcar refuses the file"
        elif review.effect is Effect.MISREAD and problem.note("x-reads") == "truth":
            clause = "cloud-init takes any string as true"
        help, fix = _retype(problem, review.effect)
        message = f"{subject(problem)} takes {wanted(problem)} and holds {found(problem)}; {clause}"
        yield Finding(problem.at, message, help, severity, fix=fix)


def _retype(problem: Problem, effect: Effect) -> tuple[str, Fix | None]:
    node = problem.place.node
    if not isinstance(node, Scalar):
        if isinstance(node, Mapping) and "array" in problem.wanted:
            return "begin each item with `- `", None
        unlisted = isinstance(node, Sequence) and "object" in problem.wanted
        return "remove the `- ` before its keys" if unlisted else f"write {wanted(problem)}", None
    word = node.text.raw.lower()
    if node.kind is Kind.NULL:
        return "give it a value, or remove it", None
    if "boolean" in problem.wanted and word in TRUE_WORDS | FALSE_WORDS:
        truth = "true" if word in TRUE_WORDS else "false"
        return f"write {truth}, without quotes", Fix.replace(node.written, truth)
    if "string" in problem.wanted and effect in (Effect.TAKEN, Effect.TOLERATED):
        same = str(node.value) == word or (problem.place.path[-1:] == ("permissions",) and word.isdigit())
        return "put it in quotes", Fix.wrap(node.written, "'", "'") if same else None
    if "array" in problem.wanted:
        return "write it on a line of its own, after `- `", None
    return f"write {wanted(problem)}", None


@rule(Severity.ERROR)
def invalid_value(machine: Machine) -> Iterator[Finding]:
    """A value that its key does not take.

    The severity follows the module's code, as for `invalid-type`. An empty list or a repeated item is info.

    Bad (user-data.yaml):
        #cloud-config
        power_state:
          mode: restart

    Good (user-data.yaml):
        #cloud-config
        power_state:
          mode: reboot
    """
    for review in reviews(machine, Cause.VALUE):
        problem, node = review.problem, review.problem.place.node
        severity, clause = outcome(review)
        if problem.flaw in (Flaw.EMPTY, Flaw.REPEAT):
            state = "is empty" if problem.flaw is Flaw.EMPTY else "is repeated"
            yield Finding(problem.at, f"{subject(problem)} {state}; {clause}", "remove it", severity)
        elif problem.flaw is Flaw.UNDOCUMENTED:
            message = f"this form of {subject(problem)} works, but is not in cloud-init's own schema"
            yield Finding(problem.at, message, "expect `cloud-init schema` to refuse it", severity)
        elif not (problem.place.path[:1] == ("mounts",) and problem.limit):  # invalid-mount says why
            words = [value for value in problem.wanted if isinstance(value, str) and value]
            # Only a value picked from a list is shown: free text may be a secret.
            shown = f"`{node.text.raw[:60]}`" if isinstance(node, Scalar) and problem.wanted else "this value"
            meant = closest(node.text.raw, words) if isinstance(node, Scalar) else None
            fix = Fix.replace(node.text, meant, safe=False) if meant and isinstance(node, Scalar) else None
            help = f"did you mean `{meant}`?" if meant else f"it takes {wanted(problem)}"
            yield Finding(problem.at, f"{subject(problem)} does not take {shown}; {clause}", help, severity, fix=fix)
