"""Which units wait for which: what they say, and what systemd adds by default."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cfgcheck.machine.unit import Unit
from cfgcheck.text import limits
from cfgcheck.text.mapped import LimitExceeded, Text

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
# These wait for the units that they want; local-fs, remote-fs and timers.target have DefaultDependencies=no.
_WAITING_TARGETS = frozenset(
    f"{name}.target"
    for name in "basic cloud-init graphical multi-user network network-online paths sockets swap sysinit".split()
)
_AFTER_BY_DEFAULT = {
    "service": ("basic.target", "sysinit.target"),
    **dict.fromkeys(("socket", "timer", "path"), ("sysinit.target",)),
}
_PULLS = ("Requires", "BindsTo", "Wants", "Upholds")


class Wait(NamedTuple):
    unit: str
    after: str
    at: Text | None = None
    """None where systemd or the image says so."""


class Order:
    """The order of one systemd manager's units. A search raises LimitExceeded once it has taken too many steps."""

    def __init__(self, units: Iterable[Unit], *, of_users: bool = False) -> None:
        self._every_unit = tuple(units)
        self._units = {unit.name: unit for unit in self._every_unit if unit.for_a_user == of_users}
        self.waits: dict[str, dict[str, Wait]] = {}
        self._awaited_by: dict[str, set[str]] = {}
        self._steps = 0
        self._add(wait for unit in self._units.values() for wait in _written(unit))
        self._add(self._after_triggers())
        if not of_users:
            self._add(Wait(unit, after) for unit, earlier in _STANDARD.items() for after in earlier)
            self._add(wait for unit in self._units.values() for wait in _by_default(unit))
            self._add(self._targets_after_wanted())

    @cached_property
    def of_users(self) -> Order:
        """A user's manager knows nothing of the system's units."""
        return Order(self._every_unit, of_users=True)

    def _add(self, waits: Iterable[Wait]) -> None:
        for wait in waits:
            if wait.unit != wait.after:
                self.waits.setdefault(wait.unit, {}).setdefault(wait.after, wait)
                self._awaited_by.setdefault(wait.after, set()).add(wait.unit)

    def _after_triggers(self) -> Iterator[Wait]:
        """An ordering holds only between units that start together, and a timer starts its service later."""
        pulls = {name: {word.raw for word in unit.names("Unit", *_PULLS)} for name, unit in self._units.items()}
        pulled = {name for name, unit in self._units.items() if _wanted_by(unit)}.union(*pulls.values())
        for trigger in self._units.values():
            name = trigger.triggers[0] if trigger.triggers and trigger.complete else None
            if name and (name in pulled or trigger.name in pulls.get(name, ())):
                yield Wait(name, trigger.name)

    def _targets_after_wanted(self) -> Iterator[Wait]:
        """Unless either has no default dependencies, or the unit comes directly after the target."""
        own_targets = [unit for unit in self._units.values() if unit.type == "target"]
        wants = [(target, unit) for unit in self._units.values() for target in _wanted_by(unit)]
        for own in own_targets:
            wanted = (self._units.get(word.raw) for word in own.names("Unit", *_PULLS))
            wants += [(own.name, unit) for unit in wanted if unit]
        waiting = _waiting_targets(own_targets)
        awaitable = set(filter(_can_be_awaited, self._units.values()))
        for target, unit in wants:
            if target in waiting and unit in awaitable and target not in self.waits.get(unit.name, ()):
                yield Wait(target, unit.name)

    def chain(self, later: str, earlier: str) -> list[Wait] | None:
        """The shortest chain of waits that makes `later` start after `earlier`."""
        reached: dict[str, Wait] = {}
        pending = deque([later])
        while pending and earlier not in reached:
            waits = self.waits.get(pending.popleft(), {})
            self._spend(len(waits))
            for wait in waits.values():
                if wait.after not in reached:
                    reached[wait.after] = wait
                    pending.append(wait.after)
        if earlier not in reached:
            return None
        chain = [reached[earlier]]
        while chain[-1].unit != later:
            chain.append(reached[chain[-1].unit])
        return chain[::-1]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.ORDERING_STEPS:
            message = f"working out the order of the units takes more than {limits.ORDERING_STEPS:,} steps"
            raise LimitExceeded(self._every_unit[0].at, message)

    def waiting_for(self, earlier: str) -> set[str]:
        """Every unit that starts after this one."""
        later: set[str] = set()
        pending = [earlier]
        while pending:
            fresh = [unit for unit in self._awaited_by.get(pending.pop(), ()) if unit not in later]
            later.update(fresh)
            pending += fresh
        return later

    def _never_ready(self) -> set[str]:
        """The units in a loop, or behind one."""
        left = {unit: len(waits) for unit, waits in self.waits.items()}
        ready = [unit for unit in self._awaited_by if not left.get(unit)]
        while ready:
            for unit in self._awaited_by.get(ready.pop(), ()):
                left[unit] -= 1
                if not left[unit]:
                    ready.append(unit)
        return {unit for unit, count in left.items() if count}

    def cycles(self) -> Iterator[list[Wait]]:
        """The shortest loops that share no written wait, each beginning with a written one."""
        stuck = self._never_ready()
        written = [wait for waits in self.waits.values() for wait in waits.values() if wait.at is not None]
        # Default dependencies alone make a loop of a service that sockets.target wants. WantedBy= stands for it.
        wanted = [
            Wait(word.raw, name, word)
            for name, unit in self._units.items()
            for word in unit.names("Install", "WantedBy", "RequiredBy")
            if name in self.waits.get(word.raw, ())
        ]
        reported: set[str] = set()
        for suspects in (written, wanted):
            suspects = [wait for wait in suspects if wait.after in stuck and wait.after not in reported]
            loops = [[wait, *back] for wait in suspects if (back := self.chain(wait.after, wait.unit))]
            for loop in sorted(loops, key=len):
                if reported.isdisjoint(wait.unit for wait in loop):
                    ends = {name for wait in loop if wait.at is not None for name in (wait.unit, wait.after)}
                    reported |= ends & self._units.keys()
                    yield loop


def _written(unit: Unit) -> Iterator[Wait]:
    yield from (Wait(unit.name, word.raw, word) for word in unit.names("Unit", "After") if word.known)
    yield from (Wait(word.raw, unit.name, word) for word in unit.names("Unit", "Before") if word.known)


def _wanted_by(unit: Unit) -> list[str]:
    return [word.raw for word in unit.names("Install", "WantedBy", "RequiredBy")]


def _has_defaults(unit: Unit) -> bool:
    if not unit.complete:
        return False
    return unit.value("Unit", "DefaultDependencies") is None or unit.is_on("Unit", "DefaultDependencies") is True


def _waiting_targets(own_targets: Iterable[Unit]) -> set[str]:
    """The targets that wait for the units that they want."""
    waiting = set(_WAITING_TARGETS)
    for target in own_targets:
        if _has_defaults(target):
            waiting.add(target.name)
        elif target.main or target.settings("Unit", "DefaultDependencies"):
            waiting.discard(target.name)
    return waiting


def _can_be_awaited(unit: Unit) -> bool:
    """A hole in After= may name the target, which then does not wait for the unit."""
    return _has_defaults(unit) and all(word.known for word in unit.names("Unit", "After"))


def _by_default(unit: Unit) -> Iterator[Wait]:
    """These only matter for a unit that is part of the boot."""
    if _has_defaults(unit) and any(name.endswith(".target") for name in _wanted_by(unit)):
        yield from (Wait(unit.name, target) for target in _AFTER_BY_DEFAULT.get(unit.type, ()))
        if unit.type in ("socket", "path"):
            yield Wait(f"{unit.type}s.target", unit.name)
