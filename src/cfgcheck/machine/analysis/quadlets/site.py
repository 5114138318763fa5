"""What the checks of Quadlets ask about the machine around them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from cfgcheck.core.finding import Doubt
from cfgcheck.core.suggest import closest
from cfgcheck.core.version import release_number
from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.quadlet.model import Quadlet, Quadlets
from cfgcheck.schemas.quadlet import quadlet as table
from cfgcheck.text.mapped import Text

_MOST_COMPARED = 200
_OTHER_SOURCES = r"sources|add-apt-repository|apt-add-repository|backports|release-upgrade"


@dataclass(frozen=True)
class Site:
    machine: BootedMachine
    quadlets: Quadlets
    doubt: Callable[..., Doubt | None]
    filled_in: Callable[[Text], Doubt | None]
    mentions: Callable[[str], bool]

    @cached_property
    def podman(self) -> str | None:
        """The version that `--target` gives, or that the machine installs from its release's own archive."""
        machine = self.machine
        if version := machine.targets.get("podman"):
            return version
        is_installed = any(package.name.raw == "podman" and not package.version for package in machine.packages)
        if not is_installed or self.mentions(_OTHER_SOURCES) or self.doubt("programs", "podman", "bring a newer one"):
            return None
        return table().packaged.get(machine.image.release)

    def lacks(self, since: str) -> bool:
        """Its Podman is known to be older than this release."""
        return self.podman is not None and release_number(self.podman) < release_number(since)

    @cached_property
    def wanted(self) -> set[str]:
        """The units that another one starts."""
        pulls = ("Wants", "Requires", "BindsTo", "Upholds")
        return {name.raw for unit in self.machine.units for name in unit.names("Unit", *pulls)}


def first_release(quadlet: Quadlet) -> str:
    """The first Podman that reads files of its kind."""
    return min(table().keys[quadlet.kind.section].values(), key=release_number)


def refused(quadlet: Quadlet) -> str:
    """The end of a message."""
    if quadlet.main is None:
        return "so Quadlet makes no service of a file that this applies to"
    return f"so Quadlet makes no {quadlet.service}"


def suggestion(name: str, names: Iterable[str]) -> str | None:
    return closest(name, list(names)[:_MOST_COMPARED])
