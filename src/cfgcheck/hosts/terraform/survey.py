"""Visit the blocks of a module and its local children, each in the worlds where it could turn out differently."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from cfgcheck.hosts.terraform.config import Config
from cfgcheck.hosts.terraform.objects import ModuleInstance, Resource, instances_of
from cfgcheck.hosts.terraform.workspace import Workspace
from cfgcheck.hosts.terraform.worlds import Assumption, Budget, Note, World
from cfgcheck.text.finding import Fault

T = TypeVar("T")

MOST_WORLDS = 12
"""For one block, the values at hand included."""
MOST_VALUE_FILES = 8
MOST_MODULES = 200


class Place(NamedTuple):
    """A module as its callers reach it."""

    calls: tuple[str, ...]
    config: Config


class Outcome(NamedTuple, Generic[T]):
    world: World
    found: list[T]
    notes: dict[Note, None]

    @property
    def is_primary(self) -> bool:
        return not self.world.assumptions and self.world.var_file is None


class Survey:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.reading = workspace.reading
        self.budget = Budget()
        self._roots: dict[tuple[frozenset[Assumption], Path | None], ModuleInstance] = {}
        self._reported: set[tuple[str, str, object]] = set()
        self.places = [Place((), workspace.root)]
        lineages: list[tuple[Config, ...]] = [(workspace.root,)]
        for place, lineage in zip(self.places, lineages, strict=True):  # both grow as children are found
            for name in place.config.modules:
                if len(lineages) < MOST_MODULES and (config := workspace.child(lineage, name)):
                    self.places.append(Place((*place.calls, name), config))
                    lineages.append((*lineage, config))

    def resources(self, wanted: Callable[[str], bool]) -> Iterator[tuple[Place, str]]:
        """The addresses of the resources whose type is wanted; a data source's type begins `data.`."""
        for place in self.places:
            yield from ((place, address) for address in place.config.resources if wanted(address.rpartition(".")[0]))

    def _root(self, assumptions: tuple[Assumption, ...], var_file: Path | None) -> ModuleInstance:
        key = (frozenset(assumptions), var_file)
        if key not in self._roots:
            self._roots[key] = ModuleInstance(
                self.workspace, World(self.budget, assumptions, var_file), self.workspace.root
            )
        return self._roots[key]

    def outcomes(
        self, place: Place, look: Callable[[ModuleInstance], list[T]], most: int = MOST_WORLDS
    ) -> Iterator[Outcome[T]]:
        """What `look` finds with the values at hand, then under each assumption that it met, nearest first."""
        pending: deque[tuple[ModuleInstance, frozenset[Note]]] = deque([(self._root((), None), frozenset())])
        if most > 1:
            files = [path for path, values in self.workspace.optional_values.items() if values][:MOST_VALUE_FILES]
            pending += [(self._root((), path), frozenset()) for path in files]
            most += len(files)
        for _ in range(most):
            if not pending:
                return
            root, inherited = pending.popleft()
            world = root.world
            with world.noting() as notes:
                found = [item for module in _descend(root, place.calls) for item in look(module)]
            yield Outcome(world, found, notes)
            if world.var_file is None:
                met = inherited.union(notes)
                fresh = [note for note in notes if isinstance(note, Assumption) and note not in inherited]
                pending += [(self._root((*world.assumptions, each), None), met) for each in fresh[:most]]

    def each_instance(
        self,
        place: Place,
        address: str,
        look: Callable[[Resource], list[T]],
        most: int = MOST_WORLDS,
        copies: int | None = None,
    ) -> Iterator[Outcome[T]]:
        def in_module(module: ModuleInstance) -> list[T]:
            resources = [each for each in instances_of(module.resource(address))[:copies] if isinstance(each, Resource)]
            return [item for resource in resources for item in look(resource)]

        return self.outcomes(place, in_module, most)

    def report(self, notes: dict[Note, None]) -> None:
        """Hand on the faults among `notes`. The engine keeps one of those that several worlds share."""
        for note in notes:
            if (
                isinstance(note, Fault)
                and (key := (note.rule, note.finding.message, note.finding.at)) not in self._reported
            ):
                self._reported.add(key)
                self.reading.fault(*note)


def _descend(root: ModuleInstance, calls: tuple[str, ...]) -> list[ModuleInstance]:
    modules = [root]
    for name in calls:
        children = (child for module in modules for child in instances_of(module.child(name)))
        modules = [child for child in children if isinstance(child, ModuleInstance)]
    return modules
