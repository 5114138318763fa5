"""What transforms and modules add to a template before CloudFormation reads it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.syntax.nodes import Entry, Node, Scalar, entries_of, get, items_of, text_of

_SAM = "AWS::Serverless-2016-10-31"
_ADDING_NO_NAMES = ("AWS::LanguageExtensions", "AWS::SecretsManager-")
# SAM names what it generates after the resource that it is for, but for these.
_SAM_NAMES = ("Serverless", "CodeDeployServiceRole", "ApiGatewayDomainName", "RecordSetGroup")
_PLACEHOLDER = r"[$&]\{\w++\}"


class Declaration(NamedTuple):
    """A resource as it is written. One in an Fn::ForEach stands for all that the loop makes of it."""

    entry: Entry
    loops: tuple[tuple[str, Node], ...] = ()
    """The identifier and the collection of each loop around it."""


def declarations(entries: tuple[Entry, ...], loops: tuple[tuple[str, Node], ...] = ()) -> Iterator[Declaration]:
    for entry in entries:
        match items_of(entry.value):
            case (Scalar(text=identifier), collection, body) if entry.key.text.raw.startswith("Fn::ForEach::"):
                yield from declarations(tuple(entries_of(body)), (*loops, (identifier.raw, collection)))
            case _:
                yield Declaration(entry, loops)


def _transforms(root: Node) -> list[str]:
    listed = [get(root, "Transform"), get(root, "Resources", "Fn::Transform"), get(root, "Fn::Transform")]
    nodes = [node for value in listed if value is not None for node in items_of(value) or (value,)]
    return [str(text_of(node) or text_of(node, "Name") or "a transform") for node in nodes]


def unknown_macro(root: Node) -> str | None:
    """The first transform that may add anything at all."""
    return next((name for name in _transforms(root) if not name.startswith((_SAM, *_ADDING_NO_NAMES))), None)


class Generated:
    """The logical ids that SAM, Fn::ForEach and modules may make."""

    def __init__(self, root: Node, declared: list[Declaration]) -> None:
        self._looped = [declaration for declaration in declared if declaration.loops]
        types = {
            declaration.entry.key.text.raw: str(text_of(declaration.entry.value, "Type")) for declaration in declared
        }
        prefixes = [name for name, kind in types.items() if kind.endswith("::MODULE")]
        serverless = [name for name, kind in types.items() if kind.startswith("AWS::Serverless::")]
        if serverless and _SAM in _transforms(root):
            prefixes += [*serverless, *_SAM_NAMES]
        self._prefixes = tuple(re.split(_PLACEHOLDER, name)[0] for name in prefixes)

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        return name.startswith(self._prefixes) or any(_may_make(declaration, name) for declaration in self._looped)


def _may_make(declaration: Declaration, name: str) -> bool:
    key, loops = declaration.entry.key.text.raw, dict(declaration.loops)
    ends = {0}  # the lengths of the starts of `name` that the key so far can give
    for part in re.split(f"({_PLACEHOLDER})", key):
        choices = _values(loops.get(part[2:-1]), part) if re.fullmatch(_PLACEHOLDER, part) else [part]
        if choices is None:
            ends = set(range(min(ends, default=len(name) + 1), len(name) + 1))
        else:
            ends = {end + len(choice) for end in ends for choice in choices if name.startswith(choice, end)}
    return len(name) in ends


def _values(collection: Node | None, placeholder: str) -> list[str] | None:
    """None where they are not written out. `&{…}` drops what is no letter or digit."""
    items = items_of(collection) if collection is not None and not collection.tag else ()
    values = [item.text.raw for item in items if isinstance(item, Scalar) and not item.tag]
    if not items or len(values) < len(items):
        return None
    return [re.sub("[^A-Za-z0-9]", "", value) for value in values] if placeholder.startswith("&") else values
