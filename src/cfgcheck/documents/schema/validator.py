"""Validates positioned nodes against one of our JSON Schemas (draft-07).

Importing jsonschema takes longer than the rest of a run, and it knows neither positions nor holes. So the common
keywords are checked here, and jsonschema is loaded only for a schema that uses another.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from itertools import islice
from typing import Any, NamedTuple

from cfgcheck.schemas import json_schema
from cfgcheck.syntax.nodes import Kind, Mapping, Node, Scalar, Sequence, walk
from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, LimitExceeded, Text

Schema = dict[str, Any]


class Flaw(Enum):
    UNKNOWN_KEY = "key"
    MISSING_KEY = "missing"
    TYPE = "type"
    VALUE = "value"
    EMPTY = "empty"
    REPEAT = "repeat"
    CLASH = "clash"
    """Keys that exclude each other."""
    DEPRECATED = "deprecated"
    UNDOCUMENTED = "undocumented"
    ADDED = "added"
    """The key is younger than the oldest release that the schema covers."""


REMARKS = frozenset({Flaw.DEPRECATED, Flaw.UNDOCUMENTED, Flaw.ADDED})
"""These come from annotations, and leave a document valid."""

_ANNOTATIONS = {"deprecationMessage": Flaw.DEPRECATED, "x-undocumented": Flaw.UNDOCUMENTED, "x-added": Flaw.ADDED}
_HANDLED = frozenset(
    "$comment $id $ref $schema additionalProperties allOf anyOf const default definitions deprecationMessage "
    "description else enum examples format if items maxItems maxLength maximum minItems minProperties minimum not "
    "oneOf pattern patternProperties properties propertyNames required source then title type uniqueItems".split()
)


class Place(NamedTuple):
    node: Node
    path: tuple[str | int, ...] = ()
    key: Scalar | None = None
    """The key whose value the node is."""
    schemas: tuple[Schema, ...] = ()
    """Those that apply to the node, outermost first."""


class Problem(NamedTuple):
    flaw: Flaw
    place: Place
    """For an unknown key, the mapping that holds it."""
    wanted: tuple[Any, ...] = ()
    """The types, values or keys that would do."""
    key: Scalar | None = None
    """The unknown or clashing key."""
    limit: str = ""
    """The bound that a value breaks, in words."""
    other_types: tuple[str, ...] = ()
    """The types that other alternatives take."""

    @property
    def at(self) -> Text:
        node, _, own_key, _ = self.place
        about_value = self.flaw in (Flaw.TYPE, Flaw.VALUE, Flaw.REPEAT) and isinstance(node, Scalar) and node.written
        key = self.key or (None if about_value else own_key)
        return key.written if key else node.written.partition("\n")[0]

    def note(self, name: str) -> Any:
        """An annotation of the schemas that apply here, or None."""
        return next((schema[name] for schema in self.place.schemas if name in schema), None)


def validate(node: Node, name: str, *, as_written: bool = False) -> list[Problem]:
    """What `schemas/NAME.schema.json` has to say about a node. Holes are never invalid.

    `as_written` reads as coreos-cloudinit does: a scalar is compared by its text, and `-` in a key stands for `_`.
    """
    return validate_against(node, json_schema(name), as_written=as_written)


def validate_against(node: Node, schema: Schema, *, as_written: bool = False) -> list[Problem]:
    """Raises LimitExceeded."""
    problems = list(islice(_Walker(schema, as_written).check(Place(node), schema), limits.FINDINGS + 1))
    if len(problems) > limits.FINDINGS:
        message = f"more than {limits.FINDINGS:,} values do not fit the schema"
        raise LimitExceeded(problems[0].place.node.written[:1], message)
    return problems


def resolve(root: Schema, reference: str) -> Schema:
    for step in reference.split("/")[1:]:
        root = root[step]
    return root


def type_name(node: Node) -> str:
    if isinstance(node, Scalar):
        return node.kind.value
    return "array" if isinstance(node, Sequence) else "object"


def _has_holes(node: Node) -> bool:
    return any(HOLE in inner.text.raw if isinstance(inner, Scalar) else _has_unknown_key(inner) for inner in walk(node))


def _has_unknown_key(node: Node) -> bool:
    return isinstance(node, Mapping) and any(HOLE in key for key in node.by_key)


def _plain(node: Node) -> Any:
    if isinstance(node, Scalar):
        return node.value
    if isinstance(node, Sequence):
        return [_plain(item) for item in node.items]
    return {key: _plain(entry.value) for key, entry in node.by_key.items()}


def _faults(problems: list[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.flaw not in REMARKS]


class _Walker(NamedTuple):
    root: Schema
    as_written: bool

    def check(self, place: Place, schema: Schema | bool) -> Iterator[Problem]:
        node = place.node
        if isinstance(schema, bool):
            yield from () if schema else (Problem(Flaw.VALUE, place),)
            return
        if "$ref" in schema:
            yield from self.check(place, resolve(self.root, schema["$ref"]))
            return
        place = Place(node, place.path, place.key, (*place.schemas, schema))
        yield from (Problem(flaw, place) for name, flaw in _ANNOTATIONS.items() if name in schema)
        if isinstance(node, Scalar) and HOLE in node.text.raw:
            return
        if refusal := self._kind(place, schema):
            yield refusal
            return
        if isinstance(node, Scalar):
            yield from self._scalar(place, node, schema)
        elif isinstance(node, Sequence):
            yield from self._sequence(place, node, schema)
        else:
            yield from self._mapping(place, node, schema)
        yield from self._combinations(place, schema)
        if rest := [word for word in schema if word not in _HANDLED and not word.startswith("x-")]:
            yield from self._delegate(place, {word: schema[word] for word in rest})

    def _passes(self, place: Place, schema: Schema) -> bool:
        return all(problem.flaw in REMARKS for problem in self.check(place, schema))

    def _kind(self, place: Place, schema: Schema) -> Problem | None:
        node = place.node
        if types := schema.get("type"):
            types, found = [types] if isinstance(types, str) else types, type_name(node)
            if found not in types and not (found == "integer" and "number" in types):
                return Problem(Flaw.TYPE, place, tuple(types))
        allowed = [schema["const"]] if "const" in schema else schema.get("enum")
        if allowed is None:
            return None
        value = _plain(node)
        if self.as_written and isinstance(node, Scalar) and value is not None:
            value = node.text.raw
        # Python holds True equal to 1; JSON does not.
        fits = any(value == one and isinstance(value, bool) == isinstance(one, bool) for one in allowed)
        return None if fits else Problem(Flaw.VALUE, place, tuple(allowed))

    def _scalar(self, place: Place, node: Scalar, schema: Schema) -> Iterator[Problem]:
        if "minimum" in schema or "maximum" in schema:
            value = node.value
            if isinstance(value, int | float) and not isinstance(value, bool):
                if value < schema.get("minimum", value):
                    yield Problem(Flaw.VALUE, place, limit=f"at least {schema['minimum']}")
                if value > schema.get("maximum", value):
                    yield Problem(Flaw.VALUE, place, limit=f"at most {schema['maximum']}")
        if "pattern" in schema or "maxLength" in schema:
            raw = node.text.raw
            if node.kind is Kind.STRING or (self.as_written and raw and node.kind is not Kind.NULL):
                if len(raw) > schema.get("maxLength", len(raw)):
                    yield Problem(Flaw.VALUE, place, limit=f"at most {schema['maxLength']} characters")
                elif not re.search(schema.get("pattern", ""), raw):
                    yield Problem(Flaw.VALUE, place)

    def _sequence(self, place: Place, node: Sequence, schema: Schema) -> Iterator[Problem]:
        count = len(node.items)
        if count < schema.get("minItems", 0) and not _has_holes(node):
            yield Problem(Flaw.VALUE if count else Flaw.EMPTY, place, limit=f"at least {schema['minItems']} items")
        if count > schema.get("maxItems", count) and not _has_holes(node):
            yield Problem(Flaw.VALUE, place, limit=f"at most {schema['maxItems']} items")
        if isinstance(schema.get("items"), list):
            yield from self._delegate(place, {"items": schema["items"]})
        elif "items" in schema:
            for index, item in enumerate(node.items):
                yield from self.check(Place(item, (*place.path, index)), schema["items"])
        if schema.get("uniqueItems"):
            seen = set()
            for index, item in enumerate(node.items):
                if (value := repr(_plain(item))) in seen and not _has_holes(item):
                    yield Problem(Flaw.REPEAT, Place(item, (*place.path, index), None, place.schemas))
                seen.add(value)

    def _mapping(self, place: Place, node: Mapping, schema: Schema) -> Iterator[Problem]:
        properties = schema.get("properties", {})
        for written, (key, value) in node.by_key.items():
            if HOLE in written:
                continue
            name = written.replace("-", "_") if self.as_written else written
            applying = [sub for form, sub in schema.get("patternProperties", {}).items() if re.search(form, name)]
            if name in properties:
                applying.append(properties[name])
            applying = applying or [schema.get("additionalProperties", True)]
            names = schema.get("propertyNames")
            if applying == [False] or (names and not self._passes(Place(key._replace(tag="!!str")), names)):
                yield Problem(Flaw.UNKNOWN_KEY, place, (*properties, *(names or {}).get("enum", ())), key)
                continue
            for sub in applying:
                yield from self.check(Place(value, (*place.path, written), key), sub)
        missing = [name for name in schema.get("required", ()) if name not in node.by_key]
        short = len(node.by_key) < schema.get("minProperties", 0)
        if (missing or short) and not _has_unknown_key(node):
            yield from (Problem(Flaw.MISSING_KEY, place, (name,)) for name in missing)
            if not missing:
                yield Problem(Flaw.EMPTY, place)

    def _combinations(self, place: Place, schema: Schema) -> Iterator[Problem]:
        for sub in schema.get("allOf", ()):
            yield from self.check(place, sub)
        for word in ("anyOf", "oneOf"):
            if word in schema:
                yield from self._alternatives(place, schema[word], exclusive=word == "oneOf")
        if "not" in schema and self._passes(place, schema["not"]) and not _has_holes(place.node):
            yield _clash(place, schema["not"].get("required", ()))
        if "if" in schema:
            sides = ["then" if self._passes(place, schema["if"]) else "else"]
            looks_inside = not schema["if"].keys() <= {"type", "required"}
            if _has_unknown_key(place.node) or (looks_inside and _has_holes(place.node)):
                sides = ["then", "else"]
            outcomes = [list(self.check(place, schema.get(side, True))) for side in sides]
            yield from min(outcomes, key=lambda problems: len(_faults(problems)))

    def _alternatives(self, place: Place, branches: list[Schema], exclusive: bool) -> Iterator[Problem]:
        passed, failed = [], []
        for branch in branches:
            problems = list(self.check(place, branch))
            if _faults(problems):
                failed.append(problems)
                continue
            passed.append((branch, problems))
            if not exclusive:
                break
        if not passed:
            yield from _closest(place, failed)
        elif len(passed) > 1 and not _has_holes(place.node):
            yield _clash(place, [name for branch, _ in passed for name in branch.get("required", ())])
        else:
            yield from passed[0][1]

    def _delegate(self, place: Place, keywords: Schema) -> Iterator[Problem]:
        if _has_holes(place.node):
            return
        from jsonschema import Draft7Validator

        validator = Draft7Validator(self.root).evolve(schema=keywords)
        if error := next(validator.iter_errors(_plain(place.node)), None):
            yield Problem(Flaw.VALUE, place, limit=f"a value that meets {error.validator}: {error.validator_value}")


def _clash(place: Place, names: list[str]) -> Problem:
    entries = place.node.by_key if isinstance(place.node, Mapping) else {}
    keys = [entry.key for name, entry in entries.items() if name in names]
    return Problem(Flaw.CLASH, place, tuple(names), keys[-1]) if keys else Problem(Flaw.VALUE, place)


def _closest(place: Place, failed: list[list[Problem]]) -> list[Problem]:
    """One account of why no alternative fits: that of the branch most likely meant, or what they all ask for."""
    best = min(failed, key=lambda problems: _misfit(place, _faults(problems)))
    wrong_type, wrong_tag, _ = _misfit(place, faults := _faults(best))
    first = next((problem for problem in faults if _is_tag(place, problem)), faults[0])
    only_missing = all([p.flaw for p in _faults(problems)] == [Flaw.MISSING_KEY] for problems in failed)
    if not (wrong_type or wrong_tag or only_missing or isinstance(place.node, Scalar)):
        return best
    rivals = [
        problem
        for problems in failed
        if all(problem.flaw not in (Flaw.DEPRECATED, Flaw.UNDOCUMENTED) for problem in problems)
        for problem in problems
        if problem.place.node is first.place.node
    ]
    wanted = [want for p in (first, *rivals) if p.flaw is first.flaw for want in p.wanted or p.note("examples") or ()]
    types = [want for p in rivals if p.flaw is Flaw.TYPE for want in p.wanted if want != type_name(first.place.node)]
    first = first._replace(wanted=tuple(dict.fromkeys(wanted)), other_types=tuple(dict.fromkeys(types)))
    return [first._replace(place=place) if wrong_type else first]


def _misfit(place: Place, faults: list[Problem]) -> tuple[bool, bool, int]:
    own = [problem for problem in faults if problem.place.node is place.node]
    wrong_type = any(problem.flaw is Flaw.TYPE or "const" in problem.place.schemas[-1] for problem in own)
    return wrong_type, any(_is_tag(place, problem) for problem in faults), len(faults)


def _is_tag(place: Place, problem: Problem) -> bool:
    """Whether the problem is with the `type` key by which a mapping picks its alternative."""
    return problem.flaw in (Flaw.TYPE, Flaw.VALUE) and problem.place.path == (*place.path, "type")
