"""The secrets in what a machine is told, known by their format or by their use. Entropy plays no part."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.machine.analysis.secret_forms import Secret, by_format, by_name, in_lines, may_hold_a_format, password
from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.command import Command
from cfgcheck.machine.facts import File
from cfgcheck.schemas import tables
from cfgcheck.syntax.nodes import Node, entries_of, get, items_of, text_of, texts_of, value_of, walk
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import HOLE, Text

# Sections of a cloud-config that are covered by other facts, or whose `password` is an account's.
_ELSEWHERE = frozenset(["write_files", "runcmd", "bootcmd", "users", "user", "chpasswd", "password", "coreos"])
_BY_USE = {
    "mysql": r"^-p(.+)|(?i:IDENTIFIED (?:WITH \w+ )?BY) '([^']+)'",
    "psql": r"(?i:PASSWORD) '([^']+)'",
    "curl": r"(?i:^Authorization: *(?:Bearer|Basic|token) +)(\S{12,})",
}
_MOST_PENDING = 8
_SHORT_FLAGS = {"docker": "p", "sshpass": "p", "redis-cli": "a"}


def find_secrets(machine: BootedMachine) -> Iterator[Secret]:
    """Each once, though a script and the file that it writes may both hold it; a file's own comes first."""
    seen = set()
    for secret in _everywhere(machine):
        identity = (
            locate(secret.value[:1]),
            secret.value.raw,
            secret.file,
            secret.command and secret.command.context.tracing,
        )
        if identity not in seen:
            seen.add(identity)
            yield secret


def _everywhere(machine: BootedMachine) -> Iterator[Secret]:
    yield from (each._replace(file=file) for file in machine.files for each in _in_file(file))
    expiring = [each for each in machine.running("passwd") if each.flag("e", "expire")]
    expiring += [each for each in machine.running("chage") if re.search(r" (?:-d ?|--lastday[ =])0 ", each.at.raw)]
    expired = {str(word) for each in expiring for word in each.arguments[-1:]}
    for command in machine.commands:
        for each in _in_command(command):
            yield each._replace(command=command, weak=each.weak or each.account in expired)
    yield from _fetched(machine)
    for unit in machine.units:
        for name, value in unit.environment(lambda _: None).items():
            yield from by_name(name, value)
    for container in machine.containers:
        for name, value in container.environment.items():
            yield from by_name(name, value)
    for user in machine.users:
        yield from password(user.plain_password, str(user.name))
    if machine.config:
        yield from _in_config(machine.config)
    for document in machine.documents:
        if document.root and not may_hold_a_format(document.text.raw):
            continue
        nodes = walk(document.root) if document.root else ()
        for text in [text for node in nodes if (text := text_of(node))] or [document.text]:
            yield from by_format(text)


def _in_file(file: File) -> Iterator[Secret]:
    if file.content:
        yield from by_format(file.content)
        # The assignments of scripts and units are commands and environments.
        if not file.content.raw.startswith("#!") and "/systemd/" not in file.location:
            yield from in_lines(file.content, file.name)


def _in_command(command: Command) -> Iterator[Secret]:
    for name, value in command.assignments:
        yield from by_name(name.raw, value)
    if command.program not in ("echo", "printf", "sed", "grep"):
        for flag in command.flags:
            if flag.value and (command.program, flag.name) != ("etcd", "initial-cluster-token"):
                short = _SHORT_FLAGS.get(command.program) == flag.name and (
                    command.program != "docker" or command.verb == "login"
                )
                if not (flag.spaced and flag.value.raw.startswith("-")):  # the value was left out
                    place = f"--{flag.name}".replace("--", "-", short)
                    for each in by_name("password" if short else flag.name, flag.value, place):
                        yield each._replace(weak=each.weak or _is_login_name(each.value, command))
    if pattern := _BY_USE.get(command.program):
        for text in (*command.arguments, *filter(None, [command.stdin])):
            for match in re.finditer(pattern, text.raw):
                yield from by_name(
                    "password", text.group(match, match.lastindex or 0), f"this {command.program} command"
                )
    if command.program == "curl" and (user := command.value("user")) and (secret := user.partition(":")[1]):
        yield from by_name("password", secret, "this curl command")
    if command.program == "chpasswd" and command.stdin and not command.flag("e", "encrypted"):
        yield from _pairs(command.stdin.lines())
    if command.program == "passwd" and command.stdin and command.operands:
        for line in command.stdin.lines()[:1]:
            yield from password(line, str(command.operands[-1]))


def _fetched(machine: BootedMachine) -> Iterator[Secret]:
    """What `$(…)` brings from a secret store, whatever it is then called."""
    printing: list[Command] = []
    for command in machine.commands:
        if command.context.subshell and _prints_a_secret(command):
            printing.append(command)
        elif printing and command.piped_from and locate(command.piped_from.at) == locate(printing[-1].at):
            printing.pop()
            if command.program in tables.secret_stores().filters and command.output is None:
                printing.append(command)
        elif printing:
            # The commands in a substitution come just before the one that it is part of.
            for hole in _holes(command):
                if any(_lies_in(each.at, hole) for each in printing):
                    yield Secret(hole, "what this fetches from a secret store", command=command)
            printing = printing[-_MOST_PENDING:] if command.context.subshell else []


def _prints_a_secret(command: Command) -> bool:
    for row in tables.secret_stores().commands:
        if row.program != command.program or command.output is not None:
            continue
        words = f" {' '.join(word.raw for word in command.arguments)} "
        if f" {' '.join(row.words)} " in words and (not row.flag or command.flag(row.flag)):
            query = re.search(r" --query[ =](\S+)", words)
            return not query or row.field in query[1]
    return False


def _holes(command: Command) -> Iterator[Text]:
    for word in (*(value for _, value in command.assignments), *command.argv):
        yield from (word.group(hole) for hole in re.finditer(HOLE, word.raw))


def _lies_in(inner: Text, outer: Text) -> bool:
    place, around = locate(inner[:1]), locate(outer)
    return place.source is around.source and around.start <= place.start < around.end


def _is_login_name(value: Text, command: Command) -> bool:
    return any(word.raw.startswith(f"{value.raw}@") for word in command.arguments)


def _pairs(lines: list[Text]) -> Iterator[Secret]:
    for name, value in (line.partition(":") for line in lines):
        yield from password(value, str(name))


def _in_config(config: Node) -> Iterator[Secret]:
    expires = value_of(config, "chpasswd", "expire") is not False
    accounts = [
        *password(text_of(config, "password"), ""),
        *_pairs([line for text in texts_of(config, "chpasswd", "list") for line in text.lines()]),
    ]
    for entry in items_of(config, "chpasswd", "users"):
        if value_of(entry, "type") == "text":
            accounts += password(text_of(entry, "password"), str(text_of(entry, "name")))
    # One that must be changed at the first log-in is soon worthless.
    yield from (each._replace(weak=each.weak or expires) for each in accounts)
    for section, _ in entries_of(config):
        if section.text.raw not in _ELSEWHERE and (node := get(config, section.text.raw)):
            for key, value in (entry for each in walk(node) for entry in entries_of(each)):
                if text := text_of(value):
                    yield from by_name(key.text.raw, text, f"{section.text}'s {key.text}")
