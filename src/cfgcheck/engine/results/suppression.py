"""`# cfgcheck: ignore[rule] reason` comments, in the comment syntax of any layer."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.engine.results.locate import place_span
from cfgcheck.engine.results.redaction import Redactor
from cfgcheck.engine.results.result import Place
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text
from cfgcheck.text.source import Source, Span

_COMMENT = r"(?:#|//|;|/\*)-?[ \t]*cfgcheck:[ \t]*(ignore(-file)?)\b(?:[ \t]*\[([^]\n]{0,2000}+)\])?"
# In a Fn::Join, a comment on a line of its own still has a quote or a dash before it.
_ONLY_COMMENT = r"""[\s"'{,<%-]*+(?:#|//|;|/\*)"""


class Suppression(NamedTuple):
    name: str
    """A rule's id or a topic; empty where the comment names none."""
    place: Place
    lines: range


def comments_in(source: Source, redactor: Redactor) -> Iterator[Suppression]:
    if "cfgcheck:" not in source.text:
        return
    word = re.compile(r"[^,\s]+")
    for comment in re.finditer(_COMMENT, source.text):
        everywhere = range(1, len(source.line_starts) + 1)
        lines = everywhere if comment[2] else _reach(source, source.position(comment.start())[0])
        names = [(name[0], name.span()) for name in word.finditer(source.text, *comment.span(3))]
        for name, span in names or [("", comment.span(1))]:
            yield Suppression(name, place_span(Span(source, *span), redactor), lines)


def waiver(name: Text, region: Text, redactor: Redactor) -> Suppression:
    place = place_span(locate(region))
    return Suppression(name.raw, place_span(locate(name), redactor), range(place.line, place.end_line + 1))


def _reach(source: Source, own: int) -> range:
    """The comment's line or the next that is no comment, with its continuations and all that is indented under it."""
    count, first = len(source.line_starts), own
    while first < min(count, own + 50) and (
        re.match(_ONLY_COMMENT, source.line(first)) or not source.line(first).strip()
    ):
        first += 1
    last, indent = first, _indent(source.line(first))
    while last < count:
        following = source.line(last + 1)
        continued = re.search(r"""\\(?:\\n["'],?)?$""", source.line(last)[-10:])
        if not continued and following.strip() and _indent(following) <= indent:
            break
        last += 1
    return range(own, last + 1)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
