"""A machine while it boots: the facts so far, and the work that is still to come."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, ParamSpec

from cfgcheck.core.reading import Reading
from cfgcheck.machine.command import Command, Script
from cfgcheck.machine.compose.call import Call
from cfgcheck.machine.disk import Disk
from cfgcheck.machine.facts import Container, Group, Moment, Mount, Ownership, Package, SshKey, Stage, User
from cfgcheck.machine.membership import Membership
from cfgcheck.machine.unit import UnitAction
from cfgcheck.machine.unseen import Powers, Unseen, unseen_command, unseen_text
from cfgcheck.syntax.ini import UnitFile
from cfgcheck.syntax.shell.nodes import Program
from cfgcheck.text import limits
from cfgcheck.text.mapped import Decoded, LimitExceeded, Text
from cfgcheck.text.tokens import count_tokens

P = ParamSpec("P")
_CHARACTERS_A_WORD = 100  # a long word costs as much as several

# Half of the limit, so that following something again never ends in `limit-exceeded`.
_MOST_WORK = limits.COMMANDS // 2
_CHARACTERS_A_COMMAND = 500
_MOST_TARGETS = 200


class UnitText(NamedTuple):
    unit: str
    drop_in: str | None
    named_at: Text
    content: Text | None


class GeneratedUnit(NamedTuple):
    manager: str
    name: str
    at: Text
    parsed: UnitFile


class Boot:
    """Readers `schedule` work for a stage. `run` does it in boot order, and the work adds to the lists here."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.disk = Disk(self.unchecked, self._can_read, lambda: self._step)
        self.users: list[User] = []
        self.groups: list[Group] = []
        self.memberships: list[Membership] = []
        self.keys: list[SshKey] = []
        self.packages: list[Package] = []
        self.mounts: list[Mount] = []
        self.unit_actions: list[UnitAction] = []
        self.scripts: list[Script] = []
        self.commands: list[Command] = []
        self.containers: list[Container] = []
        self.compose_calls: list[Call] = []
        self.unknowns: list[Text] = []
        """Texts that may do anything at any time. `unseen` has those of which more is known."""
        self.unseen: list[Unseen] = []
        self.fetched: set[str] = set()
        """The `targets` of those."""
        self.unit_texts: list[UnitText] = []
        """Those declared as units, and not as files."""
        self.generated_units: list[GeneratedUnit] = []
        self.generated_commands: dict[Text, list[Text]] = {}
        """The words that a generator gives an Exec line, by the line's key."""
        self.unit_variables: dict[str, dict[str, Text]] = {}
        """For each unit, those that a section under `coreos` sets."""
        self.programs: dict[Text, Program] = {}
        """Each script is parsed once, however often it runs."""
        self.followed: set[str] = set()
        """The scripts on the disk that have been run."""
        self._work: list[tuple[Stage, Callable[[], object]]] = []
        self._primary_groups: dict[str, str | None] = {"root": "root"}
        self._step = 0
        self.agent = ""
        self._spent = 0
        self._targets: set[tuple[str, ...]] = set()
        self._reasons: set[str] = set()
        self.words = 0
        self._tokens = 0

    def _can_read(self, content: Text) -> bool:
        """What came in base64 was not counted with its document. A file that is too long counts as unknown."""
        tokens = count_tokens(content.raw, limits.TOKENS)
        if content and isinstance(content.atom_at(0)[0], Decoded):
            self.reading.tokens += tokens
        if self._tokens + tokens > limits.TOKENS:
            self.reading.unchecked(content, f"the machine's files have more than {limits.TOKENS:,} tokens")
            return False
        self._tokens += tokens
        return True

    def now(self, stage: Stage) -> Moment:
        self._step += 1
        return Moment(stage, self._step, self.agent)

    @contextmanager
    def acting_as(self, agent: str) -> Iterator[None]:
        """What happens in the block has its own order, and none with the rest."""
        self.agent = agent
        try:
            yield
        finally:
            self.agent = ""

    def add_user(self, user: User, command: Command | None = None, *, makes_groups: bool = False) -> None:
        self.users.append(user)
        if command and user.home and user.name.raw not in self._primary_groups:
            self.disk.homes_without_keys.add(user.home)
        joins = partial(Membership, user.name, when=user.when, command=command, makes_group=makes_groups)
        self.memberships += map(joins, user.groups)
        if user.primary_group:  # cloud-init makes this one only along with others
            self.memberships.append(
                joins(user.primary_group, primary=True, makes_group=makes_groups and bool(user.groups))
            )
        group = user.primary_group or (user.name if user.own_group else None)
        self._primary_groups.setdefault(user.name.raw, group.known if group else None)

    def ownership_for(self, user: str | None) -> Ownership:
        """That of the files which a user makes."""
        return Ownership(user, self._primary_groups.get(user or ""))

    def lose_track(
        self, command: Command, powers: Powers | None = None, url: Text | None = None, targets: Sequence[str] = ()
    ) -> None:
        """This command does things that we do not see, perhaps by the script that it has from `url`."""
        unseen = unseen_command(command, powers, url)._replace(targets=tuple(targets))
        self.fetched.update(targets)
        self._targets.add(unseen.powers.get("files", ()))
        if len(self._targets) > _MOST_TARGETS:
            self.unchecked(command.at, f"after {_MOST_TARGETS} places that are copied to, any file may be written")
            unseen = unseen._replace(powers={**unseen.powers, "files": ("*",)})
        self.unseen.append(unseen)

    def unchecked(self, at: Text, reason: str) -> None:
        """A bound was hit. Each is reported once a machine, where it first was."""
        if reason not in self._reasons:
            self._reasons.add(reason)
            self.reading.unchecked(at, reason)

    def give_up(self, at: Text, stage: Stage, reason: str) -> None:
        """A bound keeps us from following something, which may therefore do anything."""
        if reason not in self._reasons:
            self.unseen.append(unseen_text(at, self.now(stage)))
        self.unchecked(at, reason)

    def spend(self, at: Text, texts: list[Text]) -> None:
        """Count one command, or several where its words and its input are long."""
        self._spent += 1 + sum(map(len, texts)) // _CHARACTERS_A_COMMAND
        if len(self.commands) > limits.COMMANDS:
            raise LimitExceeded(at, f"following the scripts takes more than {limits.COMMANDS:,} commands")

    def may_repeat(self, at: Text, stage: Stage) -> bool:
        """Whether a function, a loop's body or a script that has been followed once may be followed again."""
        if self._spent > _MOST_WORK:
            self.give_up(at, stage, f"after {_MOST_WORK:,} commands, loops, functions and scripts are followed once")
        return self._spent <= _MOST_WORK

    def expanded(self, at: Text, words: list[Text]) -> list[Text]:
        """The same words, counted. Raises LimitExceeded."""
        self.words += sum(1 + len(word) // _CHARACTERS_A_WORD for word in words)
        if self.words > limits.EXPANDED_WORDS:
            raise LimitExceeded(at, f"the scripts expand to more than {limits.EXPANDED_WORDS:,} words")
        return words

    def schedule(self, stage: Stage, work: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """Work of one stage is done in the order that it was scheduled."""
        self._work.append((stage, partial(work, *args, **kwargs)))

    def run(self) -> None:
        for _, work in sorted(self._work, key=lambda item: item[0]):
            with self.reading.tolerating():
                work()
