"""Visit the blocks of a module and its local children, each in the worlds where it could turn out differently."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from cfgcheck.hosts.terraform.config import Config
from cfgcheck.hosts.terraform.objects import ModuleInstance, Resource, instances_of
from cfgcheck.hosts.terraform.project import Project
from cfgcheck.hosts.terraform.worlds import Assumption, Choice, Note, World
from cfgcheck.text.finding import Fault

T = TypeVar("T")

MOST_WORLDS = 12
"""For one block, the values at hand included."""
MOST_VALUE_FILES = 8
MOST_MODULES = 200
# A caller who changes one input changes those that go with it, so these prove nothing in a variant.
_CALLERS_TO_MEND = ("missing-template-file", "wrong-user-data-encoding")


class ModulePath(NamedTuple):
    """A module as its callers reach it."""

    calls: tuple[str, ...]
    config: Config


class Sighting(NamedTuple, Generic[T]):
    choice: Choice
    found: list[T]
    notes: dict[Note, None]

    @property
    def is_primary(self) -> bool:
        return self.choice == Choice()


class Survey:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.reading = project.reading
        self.root = ModuleInstance(project, World(), project.root)
        self._reported: set[Fault] = set()
        self.places = [ModulePath((), project.root)]
        lineages: list[tuple[Config, ...]] = [(project.root,)]
        for place, lineage in zip(self.places, lineages, strict=True):  # both grow as children are found
            for name, call in place.config.modules.items():
                if len(lineages) >= MOST_MODULES:
                    self.reading.passed_over(call.header, f"a module after the first {MOST_MODULES}")
                elif config := project.child(lineage, name):
                    self.places.append(ModulePath((*place.calls, name), config))
                    lineages.append((*lineage, config))

    def resources(self, wanted: Callable[[str], bool]) -> Iterator[tuple[ModulePath, str]]:
        """The addresses of the resources whose type is wanted; a data source's type begins `data.`."""
        for place in self.places:
            yield from ((place, address) for address in place.config.resources if wanted(address.rpartition(".")[0]))

    def outcomes(
        self, place: ModulePath, look: Callable[[ModuleInstance], list[T]], most: int = MOST_WORLDS
    ) -> Iterator[Sighting[T]]:
        """What `look` finds with the values at hand, then under each assumption that it met, nearest first."""
        files = [path for path, values in self.project.optional_values.items() if values and most > 1]
        choices = [Choice(), *(Choice((), path) for path in files[:MOST_VALUE_FILES])]
        most += len(choices) - 1
        met: set[Note] = set()
        exists = False
        for choice in choices:  # it grows as assumptions are met
            with self.root.world.noting(choice) as notes:
                found = [item for module in _descend(self.root, place.calls) for item in look(module)]
            self._report(notes, speculative=exists)
            exists = exists or bool(found)
            yield Sighting(choice, found, notes)
            if choice.var_file is None:
                fresh = [note for note in notes if isinstance(note, Assumption) and note not in met]
                met.update(fresh)
                choices += [Choice((*choice.assumptions, each)) for each in fresh[: most - len(choices)]]

    def each_instance(
        self,
        place: ModulePath,
        address: str,
        look: Callable[[Resource], list[T]],
        most: int = MOST_WORLDS,
        copies: int | None = None,
    ) -> Iterator[Sighting[T]]:
        def in_module(module: ModuleInstance) -> list[T]:
            resources = [each for each in instances_of(module.resource(address)) if isinstance(each, Resource)]
            if copies and resources[copies:]:
                self.reading.passed_over(resources[0].header, f"the instances of {address} after the first {copies}")
            return [item for resource in resources[:copies] for item in look(resource)]

        return self.outcomes(place, in_module, most)

    def at_hand(self, wanted: Callable[[str], bool]) -> Iterator[Resource]:
        """Each instance of the wanted types, with the values at hand alone."""
        for place, address in self.resources(wanted):
            for outcome in self.each_instance(place, address, lambda resource: [resource], most=1):
                yield from outcome.found

    def _report(self, notes: dict[Note, None], speculative: bool) -> None:
        for fault in (note for note in notes if isinstance(note, Fault)):
            if fault not in self._reported and not (speculative and fault.rule in _CALLERS_TO_MEND):
                self._reported.add(fault)
                self.reading.fault(*fault)


def _descend(root: ModuleInstance, calls: tuple[str, ...]) -> list[ModuleInstance]:
    modules = [root]
    for name in calls:
        children = (child for module in modules for child in instances_of(module.child(name)))
        modules = [child for child in children if isinstance(child, ModuleInstance)]
    return modules
