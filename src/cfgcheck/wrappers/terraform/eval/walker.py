"""Visit the blocks of a module and its local children, each in the worlds where it could turn out differently."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Generic, NamedTuple, TypeVar

from cfgcheck.core.finding import Finding, Unchecked
from cfgcheck.core.reader_rules import ReaderFinding, ReaderRule
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl.evaluation import FURTHER_STEPS, Assumption, Choice, Failure, Note, World
from cfgcheck.wrappers.terraform.eval.objects import ModuleInstance, Resource, instances_of
from cfgcheck.wrappers.terraform.module import Config
from cfgcheck.wrappers.terraform.project import Project

S = TypeVar("S")
T = TypeVar("T")

MOST_WORLDS = 128
"""For one block, the values at hand and each file of values included."""
MOST_MODULES = 1000
# What these take in time, as steps of evaluation.
_STEPS_FOR_A_WORLD = 20
_STEPS_FOR_AN_INSTANCE = 40
_OUT_OF_STEPS = f"only some instances and variants of this block fit into the module's {FURTHER_STEPS:,} steps"
# A caller who changes one input changes those that go with it, so these prove nothing in a variant.
_CALLERS_TO_MEND = (ReaderRule.MISSING_TEMPLATE_FILE, ReaderRule.WRONG_USER_DATA_ENCODING)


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
        self._reported: set[Note] = set()
        self.places = [ModulePath((), project.root)]
        lineages: list[tuple[Config, ...]] = [(project.root,)]
        for place, lineage in zip(self.places, lineages, strict=True):  # both grow as children are found
            for name, call in place.config.modules.items():
                if len(lineages) >= MOST_MODULES:
                    self.reading.unchecked(call.header, f"a module after the first {MOST_MODULES:,} is not read")
                elif config := project.child(lineage, name):
                    self.places.append(ModulePath((*place.calls, name), config))
                    lineages.append((*lineage, config))

    def resources(self, wanted: Callable[[str], bool]) -> Iterator[tuple[ModulePath, str]]:
        """The addresses of the resources whose type is wanted; a data source's type begins `data.`."""
        for place in self.places:
            yield from ((place, address) for address in place.config.resources if wanted(address.rpartition(".")[0]))

    def outcomes(self, place: ModulePath, at: Text, look: Callable[[ModuleInstance], list[T]]) -> Iterator[Sighting[T]]:
        """What `look` finds with the values at hand, then under each assumption that it met, nearest first."""
        budget = self.root.world.budget
        choices = [Choice(), *(Choice((), path) for path, values in self.project.optional_values.items() if values)]
        met: set[Note] = set()
        sightings: list[Sighting[T]] = []
        for choice in choices:  # it grows as assumptions are met
            if len(sightings) >= MOST_WORLDS:
                self.reading.unchecked(at, f"only {MOST_WORLDS} ways through this block's conditions are checked")
                break
            if sightings and budget.further <= 0:
                self.reading.unchecked(at, _OUT_OF_STEPS)
                break
            with budget.as_further_work() if sightings else nullcontext():
                sighting = self._sighting(place, at, choice, look)
            budget.further -= (_STEPS_FOR_A_WORLD + len(sighting.notes)) if sightings else 0
            self._report(sighting.notes, speculative=any(each.found for each in sightings))
            sightings.append(sighting)
            yield sighting
            if choice.var_file is None:
                fresh = [note for note in sighting.notes if isinstance(note, Assumption) and note not in met]
                met.update(fresh)
                choices += [Choice((*choice.assumptions, each)) for each in fresh]
        for finding in _unavoidable_failures(sightings):
            self.reading.report(ReaderRule.INVALID_TERRAFORM_VALUE, finding)

    def each_instance(
        self, place: ModulePath, address: str, look: Callable[[Resource], list[T]]
    ) -> Iterator[Sighting[T]]:
        header = place.config.resources[address].header

        def in_module(module: ModuleInstance) -> list[T]:
            return self.of_each(header, resources_at(module, address), look)

        return self.outcomes(place, header, in_module)

    def affords(self, at: Text, steps: int) -> bool:
        """Whether there are steps left to check one more variant or copy of a machine."""
        budget = self.root.world.budget
        if budget.further <= 0:
            self.reading.unchecked(at, _OUT_OF_STEPS)
            return False
        budget.further -= steps
        return True

    def of_each(self, at: Text, instances: Sequence[S], look: Callable[[S], list[T]]) -> list[T]:
        """What `look` finds in a block's instances, for as many as there are steps for."""
        budget = self.root.world.budget
        found = [item for first in instances[:1] for item in look(first)]
        for instance in instances[1:]:
            if budget.further <= 0:
                self.reading.unchecked(at, _OUT_OF_STEPS)
                break
            with budget.as_further_work():
                found += look(instance)
            budget.further -= _STEPS_FOR_AN_INSTANCE
        return found

    def at_hand(self, wanted: Callable[[str], bool]) -> Iterator[Resource]:
        """Each instance of the wanted types, with the values at hand alone."""
        for place, address in self.resources(wanted):
            with self.root.world.noting(Choice()):
                found = [each for module in _descend(self.root, place.calls) for each in resources_at(module, address)]
            yield from found

    def _sighting(
        self, place: ModulePath, at: Text, choice: Choice, look: Callable[[ModuleInstance], list[T]]
    ) -> Sighting[T]:
        with self.root.world.noting(choice) as notes:
            found = self.of_each(at, _descend(self.root, place.calls), look)
        return Sighting(choice, found, notes)

    def _report(self, notes: dict[Note, None], speculative: bool) -> None:
        for note in notes:
            if note in self._reported:
                continue
            if isinstance(note, Unchecked):
                self.reading.unchecked(*note)
            elif isinstance(note, Failure) and note.finding and note.certain:
                self.reading.report(ReaderRule.INVALID_TERRAFORM_VALUE, note.finding)
            elif isinstance(note, ReaderFinding) and not (speculative and note.rule in _CALLERS_TO_MEND):
                self.reading.report(*note)
            else:
                continue
            self._reported.add(note)


def resources_at(module: ModuleInstance, address: str) -> list[Resource]:
    return [each for each in instances_of(module.resource(address)) if isinstance(each, Resource)]


def _unavoidable_failures(sightings: Sequence[Sighting[T]]) -> Iterator[Finding]:
    """Errors that follow from values, such as a null. One that some unknown input avoids may never happen."""
    primary, *others = sightings
    failures = [note for note in primary.notes if isinstance(note, Failure) and not note.certain]
    if not failures:
        return
    places = [
        {locate(note.finding.at) for note in each.notes if isinstance(note, Failure) and note.finding}
        for each in others
    ]
    for finding, _, doubt in failures:
        if finding is None:
            continue
        place = locate(finding.at)
        avoiding = [
            each.choice for each, failing in zip(others, places, strict=True) if each.found and place not in failing
        ]
        if all(choice.overrides_defaults for choice in avoiding):
            yield finding._replace(doubt=doubt) if avoiding else finding


def _descend(root: ModuleInstance, calls: tuple[str, ...]) -> list[ModuleInstance]:
    modules = [root]
    for name in calls:
        children = (child for module in modules for child in instances_of(module.child(name)))
        modules = [child for child in children if isinstance(child, ModuleInstance)]
    return modules
