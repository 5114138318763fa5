"""A machine while it boots: the facts so far, and the work that is still to come."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, ParamSpec

from cfgcheck.machine.command import Command, Script
from cfgcheck.machine.disk import Disk
from cfgcheck.machine.facts import Container, Group, Moment, Mount, Package, SshKey, Stage, UnitAction, User
from cfgcheck.text import limits
from cfgcheck.text.mapped import LimitExceeded, Text
from cfgcheck.text.reading import Reading
from cfgcheck.text.tuples import NamedTuple

if TYPE_CHECKING:
    from cfgcheck.syntax.shell_nodes import Program

P = ParamSpec("P")


class UnitText(NamedTuple):
    unit: str
    drop_in: str | None
    named_at: Text
    content: Text | None


class Boot:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.disk = Disk()
        self.users: list[User] = []
        self.groups: list[Group] = []
        self.keys: list[SshKey] = []
        self.packages: list[Package] = []
        self.mounts: list[Mount] = []
        self.unit_actions: list[UnitAction] = []
        self.scripts: list[Script] = []
        self.commands: list[Command] = []
        self.containers: list[Container] = []
        self.unknowns: list[Text] = []
        self.unfollowed: list[Command] = []
        self.unit_texts: list[UnitText] = []
        """Those declared as units, and not as files."""
        self.unit_variables: dict[str, dict[str, Text]] = {}
        self.programs: dict[Text, Program] = {}
        self.runs: Counter[str] = Counter()
        """How often each script on the disk has been followed."""
        self._work: list[tuple[Stage, Callable[[], object]]] = []
        self._step = 0

    def now(self, stage: Stage) -> Moment:
        self._step += 1
        return Moment(stage, self._step)

    def lose_track(self, command: Command) -> None:
        """This command may do anything."""
        self.unknowns.append(command.at)
        self.unfollowed.append(command)

    def spend(self, at: Text) -> None:
        if len(self.commands) > limits.COMMANDS:
            raise LimitExceeded(at, f"following the scripts takes more than {limits.COMMANDS:,} commands")

    def schedule(self, stage: Stage, work: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        self._work.append((stage, partial(work, *args, **kwargs)))

    def run(self) -> None:
        for _, work in sorted(self._work, key=lambda item: item[0]):
            with self.reading.tolerating():
                work()
