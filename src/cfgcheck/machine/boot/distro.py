"""Which distribution a machine runs, where something says so."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cfgcheck.documents.model import Document
from cfgcheck.machine.image import distros_named_by, distros_with
from cfgcheck.machine.release import butane_variants, split_target
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unit import Unit
from cfgcheck.wrappers.model import Instance


def infer_distro(instance: Instance, documents: Sequence[Document], boot: Boot, units: Sequence[Unit]) -> str:
    target = boot.reading.given.targets.get("distro", "")
    variants = [variant.raw for variant in butane_variants(documents)]
    image = instance.image.raw if instance.image else " ".join(image.name.raw for image in instance.image_names)
    for name in filter(None, (target, *variants, image)):
        matches = distros_named_by(name)
        # The names of these two may also hold those of their ancestors, as `fedora-coreos` does.
        if len(matches) == 1 or "fcos" in matches or "flatcar" in matches:
            return matches[0]
    if target:
        return split_target(target)[0]
    return next(distros_with(list(_names_used(boot, units))), "")


def _names_used(boot: Boot, units: Sequence[Unit]) -> Iterator[str]:
    """The programs, paths and units that the machine is expected to have."""
    yield from (word.raw for command in boot.commands for word in command.argv)
    yield from (command.program for command in boot.commands)
    yield from (file.location for file in boot.disk.files())
    yield from (name.raw for unit in units for name in unit.names("Unit", "After", "Wants", "Requires"))
