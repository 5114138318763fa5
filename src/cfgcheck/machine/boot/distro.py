"""Which distribution a machine runs, where something says so."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from cfgcheck.documents.model import Document, DocumentKind
from cfgcheck.machine.boot.state import Boot
from cfgcheck.machine.unit import Unit
from cfgcheck.syntax.nodes import value_of
from cfgcheck.wrappers.model import Instance

_IMAGE_NAMES = {
    "flatcar": "flatcar",
    "fcos": "fedora.?coreos|fcos",
    "coreos": "coreos",
    "cos": "cos-cloud|cos-stable",
    "ubuntu": "ubuntu|jammy|noble|focal|bionic",
    "debian": "debian|bookworm|bullseye|trixie",
    "amazon": "amazon.?linux|amzn|al2023",
    "rhel": "rhel|red.?hat|centos|rocky|alma|oracle.?linux",
    "fedora": "fedora",
    "suse": "suse|sles|microos",
    "alpine": "alpine",
    "arch": r"\barch(?:linux)?\b",
}
_ONLY_ON_COS = ("gcr-online.target", "cos-extensions", "/usr/bin/docker-credential-gcr", "/mnt/stateful_partition")


def infer_distro(instance: Instance, documents: Sequence[Document], boot: Boot, units: Sequence[Unit]) -> str:
    target = boot.reading.given.targets.get("distro", "")
    variants = [str(value_of(each.root, "variant")) for each in documents if each.kind is DocumentKind.BUTANE]
    for name in filter(None, (target, *variants, str(instance.image or ""))):
        matches = [distro for distro, pattern in _IMAGE_NAMES.items() if re.search(pattern, name.lower())]
        if len(matches) == 1 or "fcos" in matches or "flatcar" in matches:
            return matches[0]
    if not target and any(name.startswith(_ONLY_ON_COS) for name in _names_used(boot, units)):
        return "cos"
    return target.partition(":")[0]


def _names_used(boot: Boot, units: Sequence[Unit]) -> Iterator[str]:
    """The programs, paths and units that the machine is expected to have."""
    yield from (word.raw for command in boot.commands for word in command.argv)
    yield from (command.program for command in boot.commands)
    yield from (file.location for file in boot.disk.files())
    yield from (name.raw for unit in units for name in unit.names("Unit", "After", "Wants", "Requires"))
