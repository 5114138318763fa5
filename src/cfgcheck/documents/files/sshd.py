"""sshd_config: keywords and the values that are picked from a list, from schemas/sshd.json."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from cfgcheck.core.finding import Finding, Fix, Severity
from cfgcheck.core.suggest import closest
from cfgcheck.schemas import tables
from cfgcheck.text.mapped import HOLE, Text

_REFUSED = "so sshd does not start"


@cache
def _keywords(names: tuple[str, ...]) -> dict[str, str]:
    return {name.lower(): name for name in names}


@cache
def _values() -> dict[str, tuple[str, ...]]:
    return {keyword.lower(): choice.takes for choice in tables.sshd().values for keyword in choice.keywords}


def sshd_config(content: Text) -> Iterator[Finding]:
    sshd = tables.sshd()
    match_line: Text | None = None
    first: dict[str, Text] = {}
    for line in (line.strip() for line in content.lines()):
        parts = re.fullmatch(r"([^\s=]+)[\s=]*+(.*)", line.raw)
        if line.raw.startswith(HOLE):
            match_line, first = None, {}
        if not parts or line.raw.startswith("#") or HOLE in parts[1]:
            continue
        key, value = (
            line.group(parts, 1),
            line.group(parts, 2)[: len(re.split(r"\s#", parts[2])[0].rstrip())].strip('"'),
        )
        name = key.raw.lower()
        if name == "match":
            match_line, first = None if value.raw.lower() == "all" or value.known is None else line, {}
        elif name not in _keywords(sshd.anywhere + sshd.global_only + sshd.ignored):
            yield _unknown(key)
        elif not parts[2]:
            yield Finding(key, f"{key} has no value, {_REFUSED}", "give it one, or remove the line")
        elif match_line and name in _keywords(sshd.global_only):
            message, related = f"{key} is not allowed in a Match block, {_REFUSED}", [(match_line, "the block begins")]
            yield Finding(key, message, "move it above the first Match", related=related)
        elif value.known is not None and (finding := _invalid_value(key, value, first)):
            yield finding


def _unknown(key: Text) -> Finding:
    message = f"sshd has no keyword `{key}`, {_REFUSED}"
    sshd = tables.sshd()
    if key.raw.lower() in _keywords(sshd.client):
        return Finding(key, message, "it belongs in the client's ssh_config")
    if meant := closest(key.raw, _keywords(sshd.anywhere + sshd.global_only).values()):
        return Finding(key, message, f"did you mean {meant}?", fix=Fix.replace(key, meant, safe=False))
    return Finding(key, message, "remove it, unless a patched or newer sshd has it", Severity.WARNING)


def _invalid_value(key: Text, value: Text, first: dict[str, Text]) -> Finding | None:
    name, word = key.raw.lower(), value.raw.lower()
    if name == "port" and not (word[:1].isalpha() or (re.fullmatch(r"[0-9]{1,5}", word) and 0 < int(word) < 65536)):
        return Finding(value, f"`{value}` is not a port, {_REFUSED}", "give one number a line")
    if not (words := _values().get(name)):
        return None
    if word not in words:
        meant = {"true": "yes", "false": "no"}.get(word)
        fix = Fix.replace(value, meant) if meant in words and meant else None
        return Finding(value, f"{key} cannot be `{value}`, {_REFUSED}", f"it takes {', '.join(words)}", fix=fix)
    earlier = first.setdefault(name, value)
    if earlier.raw.lower() == word:
        return None
    message = f"sshd keeps the first value of {key}, which is `{earlier}`"
    return Finding(value, message, "keep one of the two", Severity.WARNING, [(earlier, "first set here")])
