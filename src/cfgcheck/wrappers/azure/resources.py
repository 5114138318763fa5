"""The resources of a deployment that have to do with machines, through all its modules."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from cfgcheck.schemas.azure import ResourceKind, azure
from cfgcheck.syntax.azure import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.azure import ids
from cfgcheck.wrappers.azure import values as v
from cfgcheck.wrappers.azure.modules import Module, Resource
from cfgcheck.wrappers.azure.sources import Sources, registry_module
from cfgcheck.wrappers.azure.values import Value

USER_DATA_NAME = r"(?i:custom_?data|user_?data|cloud_?init)"
"""In the name of a parameter of a module that cannot be read."""
_USER_DATA_PROPERTY = r'\b(?:custom|user)Data"?\s*+:'


class Part(NamedTuple):
    """A resource, or one that is written as an item in another's properties."""

    resource: Resource
    kind: ResourceKind
    body: Value
    key: str


class Relevance:
    """Tells, without evaluating anything, what may be skipped."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._known: dict[n.Declaration, bool] = {}

    def matters(self, declaration: n.Declaration) -> bool:
        if declaration not in self._known:
            self._known[declaration] = True  # so that a cycle is walked, and reported
            self._known[declaration] = self._matters(declaration)
        return self._known[declaration]

    def _matters(self, declaration: n.Declaration) -> bool:
        if template := self._sources.template_of(declaration):
            return any([self.matters(inner) for inner in template.declarations])  # noqa: C419
        path = declaration.module
        if (registry_module(path)[0] if isinstance(path, Text) else declaration.type) in azure().kinds:
            return True
        if is_call(declaration):
            return re.search(USER_DATA_NAME, declaration.body.at.raw) is not None
        return unread_user_data(declaration) is not None or any(map(self.matters, declaration.children))


def is_call(declaration: n.Declaration) -> bool:
    return declaration.module is not None or declaration.type == "microsoft.resources/deployments"


def unread_user_data(declaration: n.Declaration) -> Text | None:
    """Where a resource of another type has such a property."""
    found = None if declaration.children else re.search(_USER_DATA_PROPERTY, declaration.body.at.raw)
    return declaration.body.at.group(found) if found else None


class Inventory:
    """What one variant deploys."""

    def __init__(self, root: Module, relevance: Relevance) -> None:
        self._relevance = relevance
        self.parts: list[Part] = []
        self.remote_calls: list[Resource] = []
        self._by_key: dict[str, list[Part]] = defaultdict(list)
        self._children: dict[str, list[Part]] = defaultdict(list)
        self._add_module(root)
        for part in self.parts:
            self._by_key[part.key].append(part)
            self._by_key[ids.without_group(part.key)].append(part)
        for part in self.parts:
            if part.kind.is_child:
                self._children[self.canonical(ids.parent_of(part.key))].append(part)

    def _add_module(self, module: Module) -> None:
        for declaration in filter(self._relevance.matters, module.template.declarations):
            for resource in module.resources(declaration):
                self._add(resource)

    def _add(self, resource: Resource) -> None:
        declaration = resource.declaration
        if not resource.is_deployed:
            return
        if resource.type in azure().kinds:
            if not declaration.existing:
                self._add_part(Part(resource, azure().kind(resource.type), resource.body, resource.key))
        elif resource.called:
            self._add_module(resource.called)
        elif is_call(declaration):
            self.remote_calls.append(resource)
        elif at := unread_user_data(declaration):
            resource.scope.evaluation.reading.unchecked(
                at, "cfgcheck does not read the user-data of this resource type"
            )
        for child in filter(self._relevance.matters, declaration.children):
            for inner in resource.children(child):
                self._add(inner)

    def _add_part(self, part: Part) -> None:
        self.parts.append(part)
        for name, (path, type) in part.kind.children.items():
            for index, item in enumerate(v.select(part.body, path)):
                part.resource.scope.evaluation.budget.spend(item.text)
                own_name = v.first(item, "name")
                key = f"{part.key}/{name.lower()}/{ids.key_of(own_name.text) if own_name else index}"
                self.parts.append(Part(part.resource, azure().kind(type), item, key))

    def find(self, key: str) -> list[Part]:
        """An id may spell its resource group in another way, so that is left out where it does not matter."""
        if key in self._by_key:
            return self._by_key[key]
        found = self._by_key.get(ids.without_group(key), [])
        return found if found and found[0].key == found[-1].key else []

    def canonical(self, key: str) -> str:
        return next((part.key for part in self.find(key)), key)

    def children(self, part: Part) -> list[Part]:
        return self._children.get(part.key, [])
