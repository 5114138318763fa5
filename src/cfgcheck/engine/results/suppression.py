"""`# cfgcheck: ignore[rule] reason` comments, in the comment syntax of any layer."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cfgcheck.engine.registry import ids_called, unknown_rule
from cfgcheck.engine.results.locate import place_span
from cfgcheck.engine.results.redaction import Redactor
from cfgcheck.engine.results.result import Place, Result
from cfgcheck.machine.rule import Rule
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text
from cfgcheck.text.source import Source, Span

UNUSED = "unused-suppression"
UNCHECKED = "unchecked"
"""In a comment, it accepts the entries of `unchecked` that the comment covers."""

_BLOCK = 64
"""Comments are indexed by blocks of this many lines, since a file may have thousands of them and of findings."""
_COMMENT = r"(?:#|//|;|/\*)-?[ \t]*cfgcheck:[ \t]*(ignore(-file)?)\b(?:[ \t]*\[([^]\n]{0,2000}+)\])?"
# In a Fn::Join, a comment on a line of its own still has a quote or a dash before it.
_ONLY_COMMENT = r"""[\s"'{,<%-]*+(?:#|//|;|/\*)"""


class Suppression(NamedTuple):
    name: str
    """A rule's id or a topic; empty where the comment names none."""
    place: Place
    lines: range

    def covers(self, path: str, line: int) -> bool:
        return path == self.place.path and line in self.lines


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


def region_suppression(name: Text, region: Text, redactor: Redactor) -> Suppression:
    """For a format without comments."""
    place = place_span(locate(region))
    return Suppression(name.raw, place_span(locate(name), redactor), range(place.line, place.end_line + 1))


def suppress(
    results: Iterable[Result], suppressions: Collection[Suppression], rules: Mapping[str, Rule]
) -> tuple[list[Result], list[Suppression]]:
    """The results that remain, and the suppressions that hid none. Any of a finding's places may be covered."""
    index: dict[tuple[str, str, int], list[Suppression]] = defaultdict(list)
    for suppression in suppressions:
        for block in range(suppression.lines.start // _BLOCK, suppression.lines.stop // _BLOCK + 1):
            index[suppression.place.path, suppression.name, block].append(suppression)
    remaining, used = [], set()
    for result in results:
        hiding = [
            suppression
            for place in (result.place, *result.related)
            for name in (result.rule, rules[result.rule].topic)
            for suppression in index.get((place.path, name, place.line // _BLOCK), ())
            if place.line in suppression.lines
        ]
        used.update(hiding)
        if not hiding:
            remaining.append(result)
    return remaining, [suppression for suppression in suppressions if suppression not in used]


def unused_findings(unused: list[Suppression], active: Sequence[Rule], rules: Mapping[str, Rule]) -> list[Result]:
    """A comment is not blamed where a rule that it names was not run."""
    running = {rule.id for rule in active}
    findings = []
    for name, place, _ in unused:
        meant = ids_called(name, rules)
        if name in (UNUSED, UNCHECKED) or not meant <= running:
            continue
        if not name:
            message, help = "this comment names no rule, so it ignores nothing", "write `ignore[rule-id]`"
        elif meant:
            message, help = f"there is no `{name}` finding here to ignore", "remove it"
        else:
            message, help = unknown_rule(name, rules), ""
        findings.append(Result(UNUSED, rules[UNUSED].severity, message, help, place, involves=frozenset([place.path])))
    remaining, _ = suppress(findings, [suppression for suppression in unused if suppression.name == UNUSED], rules)
    return remaining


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
