"""Which units wait for which: what they say, and what systemd adds by default."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from cfgcheck.machine.unit import Unit
from cfgcheck.text.mapped import Text
from cfgcheck.text.tuples import NamedTuple

# From the unit files of systemd 252 and cloud-init 26.2.
_STANDARD = {
    "cloud-final.service": ("multi-user.target", "cloud-config.service", "network-online.target"),
    "cloud-init.target": ("multi-user.target", "cloud-final.service"),
    "graphical.target": ("multi-user.target",),
    "multi-user.target": ("basic.target",),
    "network-online.target": ("network.target",),
    "basic.target": ("sysinit.target", "sockets.target", "paths.target"),
    "sysinit.target": ("local-fs.target", "swap.target"),
    "local-fs.target": ("local-fs-pre.target",),
}
_AFTER_BY_DEFAULT = {"service": "basic.target", **dict.fromkeys(("socket", "timer", "path"), "sysinit.target")}
_LONGEST_SEARCH = 2000
_MOST_SUSPECTS = 200


class Wait(NamedTuple):
    unit: str
    after: str
    at: Text | None = None
    """None where systemd or the image says so."""


class Order:
    def __init__(self, units: Iterable[Unit]) -> None:
        self.waits: dict[str, dict[str, Wait]] = {}
        self._awaited_by: dict[str, set[str]] = {}
        standard = (Wait(unit, after) for unit, earlier in _STANDARD.items() for after in earlier)
        for wait in (*standard, *(wait for unit in units for wait in _waits(unit))):
            known = self.waits.setdefault(wait.unit, {}).get(wait.after)
            if wait.unit != wait.after and (known is None or known.at is None):
                self.waits[wait.unit][wait.after] = wait
                self._awaited_by.setdefault(wait.after, set()).add(wait.unit)

    def chain(self, later: str, earlier: str) -> list[Wait] | None:
        """The shortest chain of waits that makes `later` start after `earlier`."""
        reached: dict[str, Wait] = {}
        pending = deque([later])
        while pending and earlier not in reached and len(reached) < _LONGEST_SEARCH:
            for wait in self.waits.get(pending.popleft(), {}).values():
                if wait.after not in reached:
                    reached[wait.after] = wait
                    pending.append(wait.after)
        if earlier not in reached:
            return None
        chain = [reached[earlier]]
        while chain[-1].unit != later:
            chain.append(reached[chain[-1].unit])
        return chain[::-1]

    def waiting_for(self, earlier: str) -> set[str]:
        """Every unit that starts after this one."""
        found: set[str] = set()
        pending = [earlier]
        while pending:
            fresh = [unit for unit in self._awaited_by.get(pending.pop(), ()) if unit not in found]
            found.update(fresh)
            pending += fresh
        return found

    def _never_ready(self) -> set[str]:
        """The units in a loop, or behind one."""
        left = {unit: len(waits) for unit, waits in self.waits.items()}
        ready = [unit for unit in self._awaited_by if not left.get(unit)]
        while ready:
            for unit in self._awaited_by.get(ready.pop(), ()):
                left[unit] -= 1
                ready += [] if left[unit] else [unit]
        return {unit for unit, count in left.items() if count}

    def cycles(self) -> Iterator[list[Wait]]:
        """The shortest loops that share no written wait, each beginning with a written one."""
        stuck = self._never_ready()
        written = (wait for waits in self.waits.values() for wait in waits.values() if wait.at is not None)
        suspects = islice((wait for wait in written if wait.after in stuck), _MOST_SUSPECTS)
        loops = [[wait, *back] for wait in suspects if (back := self.chain(wait.after, wait.unit))]
        reported: set[str] = set()
        for loop in sorted(loops, key=len):
            if reported.isdisjoint(wait.unit for wait in loop):
                reported.update(wait.unit for wait in loop if wait.at is not None)
                yield loop


def _waits(unit: Unit) -> Iterator[Wait]:
    after = [word for word in unit.names("Unit", "After") if word.known]
    yield from (Wait(unit.name, word.raw, word) for word in after)
    yield from (Wait(word.raw, unit.name, word) for word in unit.names("Unit", "Before") if word.known)
    if not unit.complete:
        return
    if unit.triggers:
        yield Wait(unit.triggers[0], unit.name)
    wanted_by = [word.raw for word in unit.names("Install", "WantedBy", "RequiredBy") if word.raw.endswith(".target")]
    # The default orderings only matter for a unit that is part of the boot.
    if wanted_by and (unit.value("Unit", "DefaultDependencies") is None or unit.is_on("Unit", "DefaultDependencies")):
        if unit.type in _AFTER_BY_DEFAULT:
            yield Wait(unit.name, _AFTER_BY_DEFAULT[unit.type])
        if unit.type in ("socket", "path"):
            yield Wait(f"{unit.type}s.target", unit.name)
        explicit = {word.raw for word in after}
        # A target waits for what it wants, unless that says it comes after the target.
        yield from (Wait(target, unit.name) for target in wanted_by if target in _STANDARD and target not in explicit)
