"""Words for a schema error: what it is about, what was wanted, and what was probably meant."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cfgcheck.core.suggest import closest
from cfgcheck.documents.schema.validator import ErrorKind, Schema, SchemaError, resolve, type_name
from cfgcheck.schemas import json_schema
from cfgcheck.syntax.nodes import Mapping

MOST_HINTS = 200
"""For one document. Looking for a near name costs far more than finding that a key is unknown."""

_TYPE_WORDS = {
    "array": "a list",
    "object": "a mapping",
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "timestamp": "a date",
    "null": "nothing",
}
# Names that other tools use, or that people expect, and the keys that they would stand for.
_SYNONYMS = {
    "password": ("passwd", "password_hash", "passwordHash"),
    "username": ("name",),
    "home": ("homedir",),
    "group": ("groups", "owner"),
    "mode": ("permissions",),
    "files": ("write_files",),
    "commands": ("runcmd",),
    "ssh_keys": ("ssh_authorized_keys",),
    "ssh_key": ("ssh_authorized_keys",),
    "authorized_keys": ("ssh_authorized_keys",),
    "gateway": ("gateway4", "via"),
    "dns": ("nameservers",),
    "content": ("contents",),
    "permissions": ("mode",),
    "enable": ("enabled",),
    "passwd": ("password_hash", "passwordHash"),
    "owner": ("user",),
    "url": ("source",),
}


class Hint(NamedTuple):
    """What an unknown key was probably meant to be."""

    name: str | None = None
    certain: bool = False
    """`name` differs only in case, or in - for _."""
    home: str | None = None
    """The key is right and belongs under this path; the empty path is the top level."""


def subject(error: SchemaError) -> str:
    """The node that an error is about, as in "`owner`" or "an item of `runcmd`"."""
    path = error.place.path
    name = next((step for step in reversed(path) if isinstance(step, str)), None)
    if name is None:
        return "the top level"
    return f"an item of `{name}`" if isinstance(path[-1], int) else f"`{name}`"


def found(error: SchemaError) -> str:
    name = type_name(error.place.node)
    return "a boolean" if name == "boolean" else _TYPE_WORDS.get(name, name)


def wanted(error: SchemaError) -> str:
    """What would have been right, as a noun phrase."""
    if error.kind is ErrorKind.TYPE:
        types = [name for name in error.wanted if name != "null"] or ["null"]
        return either(_TYPE_WORDS[name] for name in types)
    if error.limit:
        return error.limit
    words = [value for value in error.wanted if isinstance(value, str) and value]
    # A schema that lists "off" lists false too, for editors that read YAML 1.1.
    values = words if None in error.wanted else [_as_written(value) for value in error.wanted]
    if values:
        values += [_TYPE_WORDS[name] for name in error.other_types if name != "null"]
        return either(values) if len(values) <= 12 else f"one of {len(values)} names, such as {values[0]}"
    if examples := error.note("examples"):
        return f"a value such as {examples[0]}"
    pattern = error.note("pattern")
    return f"text that matches {pattern}" if pattern else "something else"


def _as_written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def either(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def hint(error: SchemaError, schema_name: str) -> Hint:
    """For an unknown key."""
    written = error.key.text.raw if error.key else ""
    folded = _fold(written)
    properties = error.place.schemas[-1].get("properties", {})
    names = [name for name in error.wanted if _is_preferred(properties.get(name, {}))]
    if same := [name for name in names if _fold(name) == folded]:
        return Hint(same[0], certain=True)
    if synonyms := [name for name in _SYNONYMS.get(written, ()) if name in names]:
        return Hint(synonyms[0])
    if (home := _home(error, _homes(schema_name).get(folded, []))) is not None:
        return Hint(home=".".join(home))
    return Hint(closest(written, names))


def _is_preferred(schema: Schema) -> bool:
    """Neither deprecated nor another spelling of a key."""
    return "deprecationMessage" not in schema and "/properties/" not in schema.get("$ref", "")


def _fold(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "").replace(" ", "")


def _home(error: SchemaError, homes: list[tuple[str, ...]]) -> tuple[str, ...] | None:
    """A mistake of indentation moves a key to its neighbour or its parent, so those come first."""
    here = tuple(step for step in error.place.path if isinstance(step, str))
    node = error.place.node
    neighbours = node.by_key if isinstance(node, Mapping) else {}
    below = [home for home in homes if home[: len(here)] == here and home != here]
    beside = [home for home in below if home[len(here)] in neighbours]
    above = [home for home in homes if here[: len(home)] == home and home != here]
    # The top-level `user` takes the same keys as an item of `users`.
    distinct = [home for home in below if home != ("user",)]
    choices = beside or above[::-1] or (distinct if len(distinct) == 1 else [])
    return choices[0] if choices else None


@cache
def _homes(schema_name: str) -> dict[str, list[tuple[str, ...]]]:
    root = json_schema(schema_name)
    homes: dict[str, list[tuple[str, ...]]] = {}
    for path, name in dict.fromkeys(_keys(root, root, (), frozenset())):
        homes.setdefault(_fold(name), []).append(path)
    return {name: sorted(dict.fromkeys(paths), key=len) for name, paths in homes.items()}


def _keys(
    root: Schema, schema: Schema, path: tuple[str, ...], entered: frozenset[str]
) -> Iterator[tuple[tuple[str, ...], str]]:
    if reference := schema.get("$ref"):
        if reference not in entered:
            yield from _keys(root, resolve(root, reference), path, entered | {reference})
        return
    for name, sub in schema.get("properties", {}).items():
        yield path, name
        if "deprecationMessage" not in sub:
            yield from _keys(root, sub, (*path, name), entered)
    inline = [sub for word in ("allOf", "anyOf", "oneOf") for sub in schema.get(word, ())]
    for sub in (*inline, schema.get("items"), schema.get("else")):
        if isinstance(sub, dict):
            yield from _keys(root, sub, path, entered)
    if isinstance(sub := schema.get("additionalProperties"), dict):
        yield from _keys(root, sub, (*path, "NAME"), entered)
