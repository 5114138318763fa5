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


class ErrorKind(Enum):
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


REMARKS = frozenset({ErrorKind.DEPRECATED, ErrorKind.UNDOCUMENTED, ErrorKind.ADDED})
"""These come from annotations, and leave a document valid."""

_ANNOTATIONS = {
    "deprecationMessage": ErrorKind.DEPRECATED,
    "x-undocumented": ErrorKind.UNDOCUMENTED,
    "x-added": ErrorKind.ADDED,
}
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


class SchemaError(NamedTuple):
    kind: ErrorKind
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
        about_value = (
            self.kind in (ErrorKind.TYPE, ErrorKind.VALUE, ErrorKind.REPEAT)
            and isinstance(node, Scalar)
            and node.written
        )
        key = self.key or (None if about_value else own_key)
        return key.written if key else node.written.partition("\n")[0]

    def note(self, name: str) -> Any:
        """An annotation of the schemas that apply here, or None."""
        return next((schema[name] for schema in self.place.schemas if name in schema), None)


def validate(node: Node, name: str, *, as_written: bool = False) -> list[SchemaError]:
    """What `schemas/NAME.schema.json` has to say about a node. Holes are never invalid.

    `as_written` reads as coreos-cloudinit does: a scalar is compared by its text, and `-` in a key stands for `_`.
    """
    return validate_against(node, json_schema(name), as_written=as_written)


def validate_against(node: Node, schema: Schema, *, as_written: bool = False) -> list[SchemaError]:
    """Raises LimitExceeded."""
    errors = list(islice(_Walker(schema, as_written).check(Place(node), schema), limits.FINDINGS + 1))
    if len(errors) > limits.FINDINGS:
        message = f"more than {limits.FINDINGS:,} values do not fit the schema"
        raise LimitExceeded(errors[0].place.node.written[:1], message)
    return errors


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


def _invalid(errors: list[SchemaError]) -> list[SchemaError]:
    return [error for error in errors if error.kind not in REMARKS]


class _Walker(NamedTuple):
    root: Schema
    as_written: bool

    def check(self, place: Place, schema: Schema | bool) -> Iterator[SchemaError]:
        node = place.node
        if isinstance(schema, bool):
            if not schema:
                yield SchemaError(ErrorKind.VALUE, place)
            return
        if "$ref" in schema:
            yield from self.check(place, resolve(self.root, schema["$ref"]))
            return
        place = Place(node, place.path, place.key, (*place.schemas, schema))
        yield from (SchemaError(kind, place) for name, kind in _ANNOTATIONS.items() if name in schema)
        if isinstance(node, Scalar) and HOLE in node.text.raw:
            return
        if mismatch := self._kind(place, schema):
            yield mismatch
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
        return all(error.kind in REMARKS for error in self.check(place, schema))

    def _kind(self, place: Place, schema: Schema) -> SchemaError | None:
        node = place.node
        if types := schema.get("type"):
            types = [types] if isinstance(types, str) else types
            actual = type_name(node)
            if actual not in types and not (actual == "integer" and "number" in types):
                return SchemaError(ErrorKind.TYPE, place, tuple(types))
        allowed = [schema["const"]] if "const" in schema else schema.get("enum")
        if allowed is None:
            return None
        value = _plain(node)
        if self.as_written and isinstance(node, Scalar) and value is not None:
            value = node.text.raw
        # Python holds True equal to 1; JSON does not.
        fits = any(value == one and isinstance(value, bool) == isinstance(one, bool) for one in allowed)
        return None if fits else SchemaError(ErrorKind.VALUE, place, tuple(allowed))

    def _scalar(self, place: Place, node: Scalar, schema: Schema) -> Iterator[SchemaError]:
        if "minimum" in schema or "maximum" in schema:
            value = node.value
            if isinstance(value, int | float) and not isinstance(value, bool):
                if value < schema.get("minimum", value):
                    yield SchemaError(ErrorKind.VALUE, place, limit=f"at least {schema['minimum']}")
                if value > schema.get("maximum", value):
                    yield SchemaError(ErrorKind.VALUE, place, limit=f"at most {schema['maximum']}")
        if "pattern" in schema or "maxLength" in schema:
            raw = node.text.raw
            if node.kind is Kind.STRING or (self.as_written and raw and node.kind is not Kind.NULL):
                if len(raw) > schema.get("maxLength", len(raw)):
                    yield SchemaError(ErrorKind.VALUE, place, limit=f"at most {schema['maxLength']} characters")
                elif not re.search(schema.get("pattern", ""), raw):
                    yield SchemaError(ErrorKind.VALUE, place)

    def _sequence(self, place: Place, node: Sequence, schema: Schema) -> Iterator[SchemaError]:
        count = len(node.items)
        if count < schema.get("minItems", 0) and not _has_holes(node):
            yield SchemaError(
                ErrorKind.VALUE if count else ErrorKind.EMPTY, place, limit=f"at least {schema['minItems']} items"
            )
        if count > schema.get("maxItems", count) and not _has_holes(node):
            yield SchemaError(ErrorKind.VALUE, place, limit=f"at most {schema['maxItems']} items")
        if isinstance(schema.get("items"), list):
            yield from self._delegate(place, {"items": schema["items"]})
        elif "items" in schema:
            for index, item in enumerate(node.items):
                yield from self.check(Place(item, (*place.path, index)), schema["items"])
        if schema.get("uniqueItems"):
            seen = set()
            for index, item in enumerate(node.items):
                if (value := repr(_plain(item))) in seen and not _has_holes(item):
                    yield SchemaError(ErrorKind.REPEAT, Place(item, (*place.path, index), None, place.schemas))
                seen.add(value)

    def _mapping(self, place: Place, node: Mapping, schema: Schema) -> Iterator[SchemaError]:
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
                yield SchemaError(ErrorKind.UNKNOWN_KEY, place, (*properties, *(names or {}).get("enum", ())), key)
                continue
            for sub in applying:
                yield from self.check(Place(value, (*place.path, written), key), sub)
        missing = [name for name in schema.get("required", ()) if name not in node.by_key]
        short = len(node.by_key) < schema.get("minProperties", 0)
        if (missing or short) and not _has_unknown_key(node):
            yield from (SchemaError(ErrorKind.MISSING_KEY, place, (name,)) for name in missing)
            if not missing:
                yield SchemaError(ErrorKind.EMPTY, place)

    def _combinations(self, place: Place, schema: Schema) -> Iterator[SchemaError]:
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
            yield from min(outcomes, key=lambda errors: len(_invalid(errors)))

    def _alternatives(self, place: Place, branches: list[Schema], exclusive: bool) -> Iterator[SchemaError]:
        passed, failed = [], []
        for branch in branches:
            errors = list(self.check(place, branch))
            if _invalid(errors):
                failed.append(errors)
                continue
            passed.append((branch, errors))
            if not exclusive:
                break
        if not passed:
            yield from _closest(place, failed)
        elif len(passed) > 1 and not _has_holes(place.node):
            yield _clash(place, [name for branch, _ in passed for name in branch.get("required", ())])
        else:
            yield from passed[0][1]

    def _delegate(self, place: Place, keywords: Schema) -> Iterator[SchemaError]:
        if _has_holes(place.node):
            return
        from jsonschema import Draft7Validator

        validator = Draft7Validator(self.root).evolve(schema=keywords)
        if first := next(validator.iter_errors(_plain(place.node)), None):
            yield SchemaError(
                ErrorKind.VALUE, place, limit=f"a value that meets {first.validator}: {first.validator_value}"
            )


def _clash(place: Place, names: list[str]) -> SchemaError:
    entries = place.node.by_key if isinstance(place.node, Mapping) else {}
    keys = [entry.key for name, entry in entries.items() if name in names]
    return SchemaError(ErrorKind.CLASH, place, tuple(names), keys[-1]) if keys else SchemaError(ErrorKind.VALUE, place)


def _closest(place: Place, failed: list[list[SchemaError]]) -> list[SchemaError]:
    """One account of why no alternative fits: that of the branch most likely meant, or what they all ask for."""
    best = min(failed, key=lambda errors: _distance(place, _invalid(errors)))
    invalid = _invalid(best)
    wrong_type, wrong_tag, _ = _distance(place, invalid)
    only_missing = all([error.kind for error in _invalid(errors)] == [ErrorKind.MISSING_KEY] for errors in failed)
    if not (wrong_type or wrong_tag or only_missing or isinstance(place.node, Scalar)):
        return best
    first = next((error for error in invalid if _is_tag(place, error)), invalid[0])
    first = _with_what_others_take(first, failed)
    return [first._replace(place=place) if wrong_type else first]


def _with_what_others_take(first: SchemaError, failed: list[list[SchemaError]]) -> SchemaError:
    """Alternatives that are deprecated or undocumented are not offered."""
    node = first.place.node
    offered = [
        errors
        for errors in failed
        if all(error.kind not in (ErrorKind.DEPRECATED, ErrorKind.UNDOCUMENTED) for error in errors)
    ]
    rivals = [error for errors in offered for error in errors if error.place.node is node]
    alike = [error for error in (first, *rivals) if error.kind is first.kind]
    wanted = [value for error in alike for value in error.wanted or error.note("examples") or ()]
    types = [name for error in rivals if error.kind is ErrorKind.TYPE for name in error.wanted]
    other_types = [name for name in types if name != type_name(node)]
    return first._replace(wanted=tuple(dict.fromkeys(wanted)), other_types=tuple(dict.fromkeys(other_types)))


def _distance(place: Place, invalid: list[SchemaError]) -> tuple[bool, bool, int]:
    """How far a node is from one alternative: whether its type is wrong, whether its tag is, and the errors in all."""
    own = [error for error in invalid if error.place.node is place.node]
    wrong_type = any(error.kind is ErrorKind.TYPE or "const" in error.place.schemas[-1] for error in own)
    return wrong_type, any(_is_tag(place, error) for error in invalid), len(invalid)


def _is_tag(place: Place, error: SchemaError) -> bool:
    """Whether the error is with the `type` key by which a mapping picks its alternative."""
    return error.kind in (ErrorKind.TYPE, ErrorKind.VALUE) and error.place.path == (*place.path, "type")
