"""Holds each document to the schemas of its kind, and gives every problem one cause."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from cfgcheck.documents.model import Document, DocumentKind
from cfgcheck.documents.schema import REMARKS, Flaw, Problem, validate
from cfgcheck.documents.schema_effect import Effect, effect_of
from cfgcheck.documents.schema_hints import Hint, hint
from cfgcheck.schemas import table
from cfgcheck.syntax.nodes import Kind, Mapping, Node, Scalar, Style, get, value_of

LOOK_ALIKES = "\u201c\u201d\u2018\u2019\u00a0\u200b"
COMMAND_LISTS = ("runcmd", "bootcmd", "early-commands", "late-commands", "error-commands")
# Other programs read files that begin #cloud-config, each with keys of its own.
_OTHER_DIALECTS = ("rancher", "k3os", "stages", "kairos", "elemental", "vyos_config_commands", "set_timezone")
_READERS = {"coreos": "coreos-cloudinit", "autoinstall": "the installer"}
# Looking for a near name costs far more than finding that a key is unknown.
_MOST_HINTS = 200


class Cause(Enum):
    UNKNOWN_KEY = "unknown key"
    FOREIGN_KEY = "a key that something else would read"
    MISSING_KEY = "missing key"
    TYPE = "type"
    VALUE = "value"
    CLASH = "keys that exclude each other"
    COLON = "a colon made a command a mapping"
    RETYPED = "an unquoted scalar is no string"
    DEPRECATED = "deprecated"
    ADDED = "added in a later release"


_CAUSES = {
    Flaw.MISSING_KEY: Cause.MISSING_KEY,
    Flaw.CLASH: Cause.CLASH,
    Flaw.DEPRECATED: Cause.DEPRECATED,
    Flaw.ADDED: Cause.ADDED,
    Flaw.TYPE: Cause.TYPE,
}


class Review(NamedTuple):
    cause: Cause
    problem: Problem
    effect: Effect
    schema: str
    document: Document
    hint: Hint

    @property
    def reader(self) -> str:
        return _READERS.get(self.schema, "cloud-init")


def review(document: Document) -> list[Review]:
    reviews: list[Review] = []
    for schema, node in _subjects(document):
        problems = [p for p in validate(node, schema, as_written=schema == "coreos") if _counts(p, document, schema)]
        refused = {id(problem.place.node) for problem in problems if problem.flaw in (Flaw.TYPE, Flaw.VALUE)}
        for index, problem in enumerate(problems):
            if problem.flaw is Flaw.UNDOCUMENTED and id(problem.place.node) in refused:
                continue
            meant = hint(problem, schema) if problem.flaw is Flaw.UNKNOWN_KEY and index < _MOST_HINTS else Hint()
            effect = Effect.TAKEN if problem.flaw in REMARKS else effect_of(problem)
            reviews.append(Review(_cause(problem, effect, schema), problem, effect, schema, document, meant))
    return _without_consequences(reviews)


def _subjects(document: Document) -> Iterator[tuple[str, Node]]:
    root = document.root
    if root is None or (isinstance(root, Scalar) and root.kind is Kind.NULL):
        return
    if any(get(root, key) is not None for key in _OTHER_DIALECTS):
        return
    match document.kind:
        case DocumentKind.COREOS:
            yield "coreos", root
        case DocumentKind.NETWORK_CONFIG:
            yield from _network(root)
        case DocumentKind.CLOUD_CONFIG | DocumentKind.AUTOINSTALL:
            answers = get(root, "autoinstall")
            if answers is None and document.kind is DocumentKind.AUTOINSTALL:
                answers = root
            else:
                yield "cloud-config", root
            if isinstance(answers, Mapping):
                yield "autoinstall", answers
                if isinstance(network := get(answers, "network"), Mapping):
                    yield from _network(network)


def _network(root: Node) -> Iterator[tuple[str, Node]]:
    body = get(root, "network") or root
    if value_of(body, "config") != "disabled":
        first = value_of(body, "version") != 2 and (value_of(body, "version") == 1 or get(body, "config") is not None)
        yield f"network-config-v{1 if first else 2}", root


def _counts(problem: Problem, document: Document, schema: str) -> bool:
    node, path = problem.place.node, problem.place.path
    if schema == "cloud-config" and path[:1] == ("autoinstall",) and (path[1:] or isinstance(node, Mapping)):
        return False  # the installer's schema speaks for these
    if schema == "coreos" and "boolean" in problem.wanted and node.written.raw in ("y", "n", "Y", "N"):
        return False  # Go's YAML readers take these as booleans
    if problem.flaw not in REMARKS and re.search(f"^[{LOOK_ALIKES}]|[{LOOK_ALIKES}]$", problem.at.raw):
        return False  # the character is reported instead
    is_blank = isinstance(node, Scalar) and not node.written and problem.flaw not in REMARKS
    return not (document.open and (is_blank or problem.flaw in (Flaw.MISSING_KEY, Flaw.EMPTY)))


def _cause(problem: Problem, effect: Effect, schema: str) -> Cause:
    node, path = problem.place.node, problem.place.path
    if problem.flaw is Flaw.UNKNOWN_KEY:
        return Cause.FOREIGN_KEY if foreign_reason(problem, schema) else Cause.UNKNOWN_KEY
    if problem.flaw is Flaw.UNDOCUMENTED and problem.place.key and "type" not in problem.place.schemas[-1]:
        return Cause.UNKNOWN_KEY if len(problem.place.schemas) == 1 else Cause.VALUE
    if problem.flaw is Flaw.TYPE and "string" in problem.wanted:
        is_command = len(path) > 1 and isinstance(path[-1], int) and path[0] in (*COMMAND_LISTS, "snap")
        if isinstance(node, Mapping) and is_command:
            return Cause.COLON
        free_text = not {"enum", "anyOf"} & problem.place.schemas[-1].keys()
        unquoted = isinstance(node, Scalar) and node.style is Style.PLAIN and bool(node.written)
        if free_text and unquoted and effect not in (Effect.TAKEN, Effect.TOLERATED):
            return Cause.RETYPED
    return _CAUSES.get(problem.flaw, Cause.VALUE)


def foreign_reason(problem: Problem, schema: str) -> str | None:
    """For an unknown key that is right somewhere else, the name of that place in `schemas/foreign-keys.json`."""
    name, path = problem.key.text.raw if problem.key else "", problem.place.path
    if schema == "coreos":
        known = table("cloud-config.schema")
        if path[:1] == ("users",):
            known = known["definitions"]["user"]
        elif path[:1] == ("write_files",):
            known = known["properties"]["write_files"]["items"]
        elif path:
            return None
        return "cloud-init" if name in known["properties"] else None
    if schema == "cloud-config" and not path:
        places: dict[str, dict[str, list[str]]] = table("foreign-keys")["places"]
        return next((place for place, entry in places.items() if name in entry["keys"]), None)
    return None


def _without_consequences(reviews: list[Review]) -> list[Review]:
    """A mistyped or misplaced key also leaves a key missing or its parent empty; only the first is worth saying."""
    strays = [review for review in reviews if review.cause is Cause.UNKNOWN_KEY]
    meant = {(review.problem.place.path, review.hint.name) for review in strays}
    homes = {review.hint.home for review in strays}

    def follows(problem: Problem) -> bool:
        node, path = problem.place.node, problem.place.path
        emptied = problem.flaw is Flaw.MISSING_KEY or (problem.flaw is Flaw.TYPE and not node.written)
        mistyped = problem.flaw is Flaw.MISSING_KEY and any((path, name) in meant for name in problem.wanted)
        return mistyped or (emptied and bool(path) and ".".join(s for s in path if isinstance(s, str)) in homes)

    return [review for review in reviews if not follows(review.problem)]
