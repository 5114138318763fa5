"""Files whose content is not known, in places where the system runs or loads them unasked."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from cfgcheck.documents.systemd.names import UnitName
from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.facts import File
from cfgcheck.machine.unseen import Unseen, powers_of
from cfgcheck.schemas import tables
from cfgcheck.text.mapped import HOLE


def fetched_into_places(machine: BootedMachine, unseen: list[Unseen]) -> Iterator[Unseen]:
    """What the unknown files in cron's folders, a firewall's and the like may do: `places` in schemas/effects.json."""
    targets = {target: fetch.at for fetch in unseen for target in fetch.targets}
    targets |= {file.location: file.path for file in machine.last_writes if _is_unknown(file)}
    starts = (action for action in machine.unit_actions if action.verb in ("enable", "start"))
    started = {UnitName.of(action.name).prefix for action in starts}
    saves_rules = bool(machine.running("iptables-save", "ip6tables-save"))
    for target, at in targets.items():
        for kind in _kinds_of_place(target):
            if (kind == "unit" and _is_idle_unit(target, started)) or (kind == "saved-rules" and saves_rules):
                continue
            yield Unseen(at, f"what is put in {target.removesuffix('*')}", powers_of(kind))


def _is_unknown(file: File) -> bool:
    only_chmodded = file.append and file.mode.stated
    if file.removed or file.directory or only_chmodded:
        return False
    return file.content is None or file.content.raw.strip() == HOLE


def _kinds_of_place(target: str) -> Iterator[str]:
    for kind, places in tables.effects().places.items():
        is_inside = f"{target}/".startswith(tuple(f"{place}/" for place in places))
        if is_inside or (target.endswith("/*") and any(place.startswith(target[:-1]) for place in places)):
            yield kind


def _is_idle_unit(target: str, started: set[str]) -> bool:
    """A unit's own file does nothing until it, its timer or an instance is started. A drop-in may be for any unit."""
    name = posixpath.basename(target.removesuffix("/*"))
    is_unit_file = re.fullmatch(r"[\w@.-]+\.(?!(?:d|conf|wants|requires)$)\w+", name) is not None
    return is_unit_file and UnitName.of(name).prefix not in started
