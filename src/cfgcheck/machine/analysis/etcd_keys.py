"""The etcd keys that a machine's commands write, read and remove, through etcdctl or curl."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import Literal, NamedTuple

from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.command import Command
from cfgcheck.syntax.json import parse_json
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
        for my_symbol, their_symbol in zip(mine, theirs, strict=False):
            if my_symbol != their_symbol:
                return HOLE in (my_symbol[0], their_symbol[0])
        if not mine or not theirs:  # the root is above every key
            return True
        rest = mine[len(theirs) :] or theirs[len(mine) :]
        return not rest or rest[0][0] in ("/", HOLE) or self.prefix

    def json(self) -> Node | ParseError | None:
        """The value as JSON, or why it is none; None where it is unknown."""
        if not self.value:
            return None
        try:
            return parse_json(self.value)
        except ParseError as error:
            # A hole where a key belongs may stand for whole entries.
            hole_may_repair = HOLE in error.at.raw or re.search(rf"[{{,]\s*{HOLE}", self.value.raw)
            return None if hole_may_repair else error


def _symbols(key: Text) -> list[str]:
    """Its characters, each hole with its name, so that the same hole in two keys compares equal."""
    key = key.strip("/")
    return [HOLE + key.label_at(index) if char == HOLE else char for index, char in enumerate(key.raw)]


def find_key_uses(machine: BootedMachine) -> Iterator[KeyUse]:
    for command in machine.running("etcdctl", "curl"):
        yield from (_curl if command.program == "curl" else _etcdctl)(command)


def _etcdctl(command: Command) -> Iterator[KeyUse]:
    # Words before the verb are holes that stand for flags.
    words = list(dropwhile(lambda word: word.raw == HOLE, command.operands))
    if not words or words[0].raw in ("txn", "import"):
        yield KeyUse("sets", command.at.unknown(), command)
    elif len(words) > 1 and (verb := _VERBS.get(words[0].raw)):
        _, key, *rest = words
        by_prefix = command.flag("prefix", "from-key") is not None
        if verb == "sets":
            yield KeyUse(verb, key, command, _value_set(command, rest), prefix=by_prefix)
        else:  # a further word is the end of a range of keys
            yield KeyUse(verb, key, command, prefix=by_prefix or bool(rest))


def _value_set(command: Command, after_key: list[Text]) -> Text | None:
    if not after_key:
        return command.stdin
    return after_key[0] if len(after_key) == 1 else None


def _curl(command: Command) -> Iterator[KeyUse]:
    for url in command.operands:
        parts = re.search(r"/v2/keys(?P<key>/[^?]*)(?P<query>\?.*)?", url.raw)
        if not parts:
            continue
        data = [flag.value for flag in command.flags if flag.name.startswith("data") and flag.value]
        verb: Verb = "sets" if data else "reads"
        if "wait=true" in (parts["query"] or ""):
            verb = "watches"
        elif method := command.value("request"):
            verb = _METHODS.get(method.raw, "sets")
        # Percent-encoding is not undone, so such a value counts as unknown.
        fields = (field for field in data if field.raw.startswith("value=") and "%" not in field.raw)
        value = next((field[len("value=") :] for field in fields), None)
        yield KeyUse(verb, url.group(parts, "key"), command, value)
