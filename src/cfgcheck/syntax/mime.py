"""MIME messages with positions. Python's `email`, which cloud-init uses, keeps none; this follows its reading."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, LimitExceeded, ParseError, Text
from cfgcheck.text.tokens import refuse_if_long

_HEADER = r"([!-9;-~]+):[ \t]*((?:.*\n[ \t])*+.*)\n?"


class Part(NamedTuple):
    headers: dict[str, Text]
    """By lower-case name."""
    body: Text

    @property
    def content_type(self) -> Text | None:
        value = self.headers.get("content-type")
        return None if value is None else value.partition(";")[0].strip()

    @property
    def file_name(self) -> Text | None:
        for header, parameter in (("content-disposition", "filename"), ("content-type", "name")):
            value = self.headers.get(header)
            if value and (named := re.search(_parameter(parameter), value.raw)):
                return value.group(named, named.lastindex or 0)
        return None


def _parameter(name: str) -> str:
    return rf'(?i)\b{name}\s*=\s*(?:"([^"]*)"|([^\s;]+))'


def parse_mime(text: Text, depth: int = 0) -> Iterator[Part]:
    """The parts that hold content, in order. Raises ParseError."""
    refuse_if_long(text)
    message = _split(text)
    kind = message.content_type
    if kind is None or not kind.raw.lower().startswith("multipart/"):
        yield message
        return
    if depth >= limits.WRAPPING_LAYERS:
        raise LimitExceeded(kind, f"wrapped in more than {limits.WRAPPING_LAYERS} layers")
    header = message.headers["content-type"]
    if not (named := re.search(_parameter("boundary"), header.raw)):
        raise ParseError(
            header, "the multipart message names no boundary, so none of its parts is read", 'add boundary="..."'
        )
    boundary = header.group(named, named.lastindex or 0)
    marks = list(re.finditer(rf"(?m)^--{re.escape(boundary.raw)}(--)?[ \t]*\r?$\n?", message.body.raw))
    if not marks and HOLE not in boundary.raw:
        raise ParseError(
            boundary, f"no line is `--{boundary}`, so none of the parts is read", "begin each part with that line"
        )
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        if mark[1]:
            return
        yield from parse_mime(message.body[mark.end() : following.start() if following else None], depth + 1)


def _split(text: Text) -> Part:
    headers: dict[str, Text] = {}
    position = 0
    while header := re.compile(_HEADER).match(text.raw, position):
        headers.setdefault(header[1].lower(), text.group(header, 2).strip())
        position = header.end()
    blank = re.compile(r"\r?\n").match(text.raw, position)
    return Part(headers, text[blank.end() if blank else position :])
