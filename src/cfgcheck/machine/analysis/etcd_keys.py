"""The etcd keys that a machine's commands write, read and remove, through etcdctl or curl."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.command import Command
from cfgcheck.syntax.nodes import Node
from cfgcheck.text.mapped import HOLE, ParseError, Text

Verb = Literal["sets", "reads", "watches", "removes"]
_VERBS: dict[str, Verb] = {
    **dict.fromkeys(["set", "mk", "update", "put", "setdir", "mkdir", "updatedir"], "sets"),
    **dict.fromkeys(["get", "ls"], "reads"),
    **dict.fromkeys(["watch", "exec-watch"], "watches"),
    **dict.fromkeys(["rm", "rmdir", "del"], "removes"),
}
_METHODS: dict[str, Verb] = {"PUT": "sets", "POST": "sets", "DELETE": "removes", "GET": "reads"}


class KeyUse(NamedTuple):
    verb: Verb
    key: Text
    command: Command
    value: Text | None = None
    prefix: bool = False
    """It means every key that begins so, and not only those below it."""

    @property
    def path(self) -> str:
        return str(self.key).strip("/")

    def may_reach(self, other: Text) -> bool:
        """False only where the keys provably differ, and neither is a directory above the other."""
        mine, theirs = _symbols(self.key), _symbols(other)
        shared = next((i for i, pair in enumerate(zip(mine, theirs, strict=False)) if pair[0] != pair[1]), None)
        if shared is not None:
            return HOLE in (mine[shared][0], theirs[shared][0])
        rest = mine[len(theirs) :] or theirs[len(mine) :]
        return not (rest and mine and theirs) or rest[0][0] in ("/", HOLE) or self.prefix

    def json(self) -> Node | ParseError | None:
        """The value as JSON, or why it is none; None where it is unknown."""
        from cfgcheck.syntax.json import parse_json

        try:
            return parse_json(self.value) if self.value else None
        except ParseError as error:
            return (
                None
                if HOLE in error.at.raw or re.search(rf"[{{,]\s*{HOLE}", self.value.raw if self.value else "")
                else error
            )


def _symbols(key: Text) -> list[str]:
    """Its characters, each hole with its name, so that the same hole in two keys compares equal."""
    key = key.strip("/")
    return [HOLE + key.label_at(index) if each == HOLE else each for index, each in enumerate(key.raw)]


def find_key_uses(machine: BootedMachine) -> Iterator[KeyUse]:
    for command in machine.running("etcdctl", "curl"):
        yield from (_curl if command.program == "curl" else _etcdctl)(command)


def _etcdctl(command: Command) -> Iterator[KeyUse]:
    # Words before the verb are holes that stand for flags.
    words = list(command.operands)
    while words and words[0].raw == HOLE:
        words.pop(0)
    if len(words) > 1 and (verb := _VERBS.get(words[0].raw)):
        value = words[2] if len(words) == 3 else command.stdin if len(words) == 2 else None
        ranged = bool(command.flag("prefix", "from-key")) or (verb != "sets" and len(words) > 2)
        yield KeyUse(verb, words[1], command, value if verb == "sets" else None, ranged)
    elif not words or words[0].raw in ("txn", "import"):
        yield KeyUse("sets", command.at.unknown(), command)


def _curl(command: Command) -> Iterator[KeyUse]:
    for url in command.operands:
        if found := re.search(r"/v2/keys(/[^?]*)(\?.*)?", url.raw):
            data = [flag.value for flag in command.flags if flag.name.startswith("data") and flag.value]
            method = command.value("request")
            verb = _METHODS.get(method.raw, "sets") if method else "sets" if data else "reads"
            value = next((each[6:] for each in data if each.raw.startswith("value=") and "%" not in each.raw), None)
            yield KeyUse("watches" if "wait=true" in (found[2] or "") else verb, url.group(found, 1), command, value)
