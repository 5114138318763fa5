"""Running Podman's generator, whose code is loaded only for a machine that has a Quadlet."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cfgcheck.documents.detect import is_podman_network
from cfgcheck.documents.systemd.names import QUADLET_TYPES
from cfgcheck.machine.state import Boot, UnitText
from cfgcheck.text.locate import locate

if TYPE_CHECKING:
    from cfgcheck.machine.quadlet.model import Quadlets


def run_quadlet(boot: Boot, *, installed: bool) -> Quadlets | None:
    """Unless they are `installed`, the machine's unit texts are one file that is linted alone, and its drop-ins."""
    loose: list[UnitText] = []
    if not installed and _are_a_quadlet(boot.unit_texts):
        loose, boot.unit_texts = boot.unit_texts, []
    if not loose and not any("/containers/systemd/" in file.location for file in boot.disk.files()):
        return None
    from cfgcheck.machine.quadlet.generator import generate

    with boot.reading.tolerating():
        return generate(boot, loose)
    return None


def _are_a_quadlet(texts: list[UnitText]) -> bool:
    kind = texts[0].unit.rpartition(".")[2] if texts else ""
    if kind != "network":
        return kind in QUADLET_TYPES
    content = "\n".join(text.content.raw for text in texts if text.content)
    return "containers/systemd/" in locate(texts[0].named_at).source.path or is_podman_network(content)
