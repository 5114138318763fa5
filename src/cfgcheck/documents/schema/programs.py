"""A program's own configuration, held to our schema for it.

These programs gain keys in every release, so an unknown key is certain only where we can say what it was meant to be.
A schema may have these annotations:

    x-meant     on a mapping: names that people expect, and the keys that they stand for
    x-advice    on a mapping: what to do about such a name, where no other key will do
    x-ignored   on a mapping: the unknown keys that a program skips, where it refuses all others
    x-problem   on a value: what is wrong with it, after its name
    x-outcome   on a value: what then happens, where that is not the program's usual refusal
    x-help      on a value: what to write
"""

from __future__ import annotations

from typing import NamedTuple

from cfgcheck.core.finding import Doubt, Finding, Fix
from cfgcheck.core.suggest import closest, near_miss
from cfgcheck.documents.schema.hints import either, found, subject, wanted
from cfgcheck.documents.schema.validator import ErrorKind, Schema, SchemaError, resolve, validate_against
from cfgcheck.syntax.nodes import Kind, Mapping, Node, Scalar, Style, get

Path = tuple[str | int, ...]

_MAY_BE_NEWER = Doubt("a release that is newer than cfgcheck may have it")


class Reader(NamedTuple):
    """A program, and what it does with a configuration that is wrong."""

    name: str
    on_unknown_key: str
    """Follows "NAME has no setting KEY, and"."""
    on_invalid_value: str
    """A clause."""
    takes_null: bool = True
    """A key with no value counts as absent."""


class Settings(NamedTuple):
    """One document of a program's configuration."""

    reader: Reader
    schema: Schema
    root: Node
    """Typed as the program types it."""
    open: bool = False
    """There may be more entries than we see."""


class Faults(NamedTuple):
    keys: list[Finding]
    values: list[Finding]


def faults_in(settings: Settings) -> Faults:
    """Raises LimitExceeded."""
    errors = validate_against(settings.root, settings.schema)
    unknown = [error for error in errors if error.kind is ErrorKind.UNKNOWN_KEY]
    keys = [_unknown_key(settings, error, error.key) for error in unknown if error.key]
    unknown_in: dict[Path, set[str]] = {}
    for error in unknown:
        unknown_in.setdefault(error.place.path, set()).add(error.at.raw)
    # Several parts of a schema may refuse one value.
    by_node = {id(error.place.node): error for error in reversed(errors) if _counts(settings, error, unknown_in)}
    return Faults(keys, [_invalid_value(settings.reader, error) for error in reversed(by_node.values())])


def _counts(settings: Settings, error: SchemaError, unknown_in: dict[Path, set[str]]) -> bool:
    node, path, _, schemas = error.place
    if error.kind is ErrorKind.MISSING_KEY:
        return not settings.open and path not in unknown_in
    if isinstance(node, Scalar) and node.kind is Kind.NULL:
        # What was meant to be below it may stand beside it, which is the one mistake.
        has_lost_its_keys = not unknown_in.get(path[:-1], set()).isdisjoint(schemas[-1].get("properties", ()))
        return bool(path) and not (settings.reader.takes_null or settings.open or has_lost_its_keys)
    return error.kind is not ErrorKind.UNKNOWN_KEY


def _unknown_key(settings: Settings, error: SchemaError, key: Scalar) -> Finding:
    name, reader = key.text.raw, settings.reader
    where = f" in {subject(error)}" if error.place.path else ""
    message = f"{reader.name} has no setting `{name}`{where}, and {_on_unknown_key(reader, error, name)}"
    if same := next((known for known in error.wanted if _folded(known) == _folded(name)), None):
        is_safe = get(error.place.node, same) is None
        return Finding(key.text, message, f"write `{same}`", fix=Fix.replace(key.text, same) if is_safe else None)
    if advice := (error.note("x-advice") or {}).get(name.replace("_", "-")) or _misplaced(settings, error, name):
        return Finding(key.text, message, advice)
    if meant := meant_name(name, error.wanted, error.note("x-meant") or {}):
        fix = Fix.replace(key.text, meant, safe=False) if get(error.place.node, meant) is None else None
        return Finding(key.text, message, f"did you mean `{meant}`?", fix=fix)
    return Finding(key.text, message, "check its name and its indentation", doubt=_MAY_BE_NEWER)


def meant_name(name: str, known: tuple[str, ...], expected: dict[str, str]) -> str | None:
    """The known name that this one is a typo of, or that people expect it to stand for."""
    same = (meant for other, meant in expected.items() if _folded(other) == _folded(name))
    plural = (other for other in known if name in (f"{other}s", other.removesuffix("s")))
    # A short word that differs may be another word, but not where its letters are only swapped or doubled.
    jumbled = (other for other in known if set(other) == set(name))
    return next(same, None) or next(plural, None) or near_miss(name, known) or closest(name, jumbled, edits=1)


def _folded(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


def _on_unknown_key(reader: Reader, error: SchemaError, name: str) -> str:
    ignored = error.note("x-ignored")
    # dockerd looks at the keys inside a mapping, and not at the mapping's own.
    if ignored and (name in ignored or isinstance(get(error.place.node, name), Mapping)):
        return "does not apply it"
    return reader.on_unknown_key


def _misplaced(settings: Settings, error: SchemaError, name: str) -> str | None:
    """A mistake of indentation moves a key into the mapping around its own, or into one beside it."""
    if settings.open:
        return None
    node, path = error.place.node, error.place.path
    properties = error.place.schemas[-1].get("properties", {})
    for beside in properties:
        if get(node, beside) is not None and name in _keys_of(settings.schema, properties[beside]):
            return f"this key belongs under `{beside}`"
    if get(node, name, "image") and len(path) in (0, 2) and get(settings.root, "services"):
        return "a service belongs directly under `services`"
    if path and isinstance(path[-1], str) and name in _keys_at(settings.schema, path[:-1]):
        return f"this key belongs beside `{path[-1]}`, not under it"
    return None


def _resolved(root: Schema, schema: Schema | bool) -> Schema:
    if isinstance(schema, bool):
        return {}
    return _resolved(root, resolve(root, schema["$ref"])) if "$ref" in schema else schema


def _keys_of(root: Schema, schema: Schema) -> set[str]:
    return set(_resolved(root, schema).get("properties", ()))


def _keys_at(root: Schema, path: Path) -> set[str]:
    schema = _resolved(root, root)
    for step in path:
        others = schema.get("items" if isinstance(step, int) else "additionalProperties", {})
        schema = _resolved(root, schema.get("properties", {}).get(step, others))
    return _keys_of(root, schema)


def _invalid_value(reader: Reader, error: SchemaError) -> Finding:
    node, outcome = error.place.node, error.note("x-outcome") or reader.on_invalid_value
    if error.kind is ErrorKind.MISSING_KEY:
        keys = either(f"`{name}`" for name in error.wanted)
        return Finding(error.at, f"{subject(error)} has no {keys}, so {outcome}", f"add {keys}")
    if error.kind is not ErrorKind.TYPE:
        problem = error.note("x-problem") or "is not valid"
        help = error.note("x-help") or f"write {wanted(error)}"
        return Finding(error.at, f"{subject(error)} {problem}, so {outcome}", help)
    # The outcome of a wrong value is not that of a wrong type, unless the program takes any type.
    outcome = outcome if "pattern" not in error.place.schemas[-1] else reader.on_invalid_value
    message = f"{subject(error)} takes {wanted(error)} and holds {found(error)}, so {outcome}"
    help, fix = _retyped(node, error) if isinstance(node, Scalar) else ("", None)
    if isinstance(node, Mapping) and "string" in error.wanted and ":" in node.written.raw:
        help = "a colon and a space make a mapping: write name=value, or put it in quotes"
    return Finding(error.at, message, error.note("x-help") or help or f"write {wanted(error)}", fix=fix)


def _retyped(node: Scalar, error: SchemaError) -> tuple[str, Fix | None]:
    """The help and the fix for a scalar of the wrong type."""
    raw = node.text.raw
    if node.kind is Kind.NULL:
        return "give it a value, or remove the key", None
    if "string" in error.wanted and error.note("examples"):
        return f"write a value such as {error.note('examples')[0]}", None
    if "string" in error.wanted and node.style is Style.PLAIN:
        return "put it in quotes", Fix.wrap(node.written, '"', '"')
    is_number = raw.isdigit() and not raw.startswith("0") and "integer" in error.wanted
    if is_number or (raw in ("true", "false") and "boolean" in error.wanted):
        return "remove the quotes", Fix.replace(node.written, raw)
    return "", None
