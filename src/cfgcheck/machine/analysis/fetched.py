"""Files whose content is not known, where a command's name leads to them or the system acts on them unasked."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from cfgcheck.documents.systemd.names import UnitName
from cfgcheck.machine.boot.disk import SEARCHED
from cfgcheck.machine.boot.state import Boot
from cfgcheck.machine.command import Command
from cfgcheck.machine.facts import File
from cfgcheck.machine.unseen import Unseen, powers_of
from cfgcheck.schemas import tables
from cfgcheck.text.mapped import HOLE

if TYPE_CHECKING:
    from cfgcheck.machine.model import Machine

_DEEPEST_FOLDER = 8
_MOST_FOLDERS = 20


def runs_fetched(boot: Boot, command: Command) -> bool:
    """Its program may be one that was downloaded, unpacked or copied from somewhere that we do not see."""
    if command.file:
        return command.file.content is None
    search_path = command.environment.get("PATH")
    patterns = _patterns_for(command.argv[0].raw, search_path.raw if search_path else "")
    return any(each in boot.fetched or boot.disk.holds(each) for each in patterns)


@lru_cache(maxsize=1024)
def _patterns_for(name: str, search_path: str) -> frozenset[str]:
    """Each path that a command's name may lead to, and `FOLDER/*` for each folder above one."""
    patterns = set()
    for folder in (*SEARCHED, *search_path.split(":")[:_MOST_FOLDERS]):
        if folder.startswith("/"):
            parts = posixpath.normpath(posixpath.join(folder, name)).split("/")
            patterns.add("/".join(parts))
            patterns.update("/".join([*parts[:depth], "*"]) for depth in range(1, len(parts))[:_DEEPEST_FOLDER])
    return frozenset(patterns)


def fetched_into_places(machine: Machine, unseen: list[Unseen]) -> Iterator[Unseen]:
    """What the unknown files in cron's folders, a firewall's and the like may do: `places` in schemas/effects.json."""
    targets = {target: each.at for each in unseen for target in each.targets}
    targets |= {file.location: file.path for file in machine.last_writes if _is_unknown(file)}
    started = {UnitName.of(each.name).prefix for each in machine.unit_actions if each.verb in ("enable", "start")}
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
    return (
        bool(re.fullmatch(r"[\w@.-]+\.(?!(?:d|conf|wants|requires)$)\w+", name))
        and UnitName.of(name).prefix not in started
    )
