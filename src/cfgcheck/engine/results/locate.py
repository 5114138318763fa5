"""From a rule's finding on mapped text to a result with places, excerpts and edits in the user's files."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from cfgcheck.core.finding import RESTS_ON_A_DEFAULT, Edit, Finding, Side, Unchecked
from cfgcheck.engine.results.redaction import Redactor
from cfgcheck.engine.results.result import Excerpt, FileEdit, Gap, Place, Result
from cfgcheck.machine.rule import Rule
from cfgcheck.text.locate import Piece, Route, leading_pieces, locate, span_of
from cfgcheck.text.source import Source, Span

_MOST_LINES = 3
_MOST_RELATED = 20
_MOST_CONTEXT = 6
_WIDEST = 160
_LONGEST_MESSAGE = 500


def place_finding(rule: Rule, finding: Finding, redactor: Redactor) -> Result:
    own = leading_pieces(finding.at)
    route, span = own[0].route, span_of(own)
    doubt = finding.doubt
    if doubt:
        doubt = doubt._replace(reason=_worded(doubt.reason, redactor, span))
    elif finding.severity is None and any(piece.route.default for piece in own):
        doubt = RESTS_ON_A_DEFAULT
    inner = f" (line {route.inner_line} of the decoded text)" if route.inner_line else ""
    related = [(leading_pieces(text), label) for text, label in finding.related[:_MOST_RELATED]]
    every = [*own, *(piece for found, _ in related for piece in found)]
    edits = [_file_edit(edit, redactor) for edit in finding.fix.edits] if finding.fix else []
    place = place_span(span, redactor)
    return Result(
        rule.id,
        rule.severity if finding.severity is None else finding.severity,
        _worded(finding.message, redactor, span) + inner,
        _worded(finding.help, redactor, span),
        place,
        tuple(_worded(layer, redactor) for layer in dict.fromkeys(route.layers)),
        tuple(place_span(span_of(found), redactor, label) for found, label in related),
        tuple(filter(None, edits)) if all(edits) else (),
        bool(finding.fix and finding.fix.safe),
        route.inner_line,
        _files_of(every),
        _context(span, redactor.line),
        next((place_span(span_of(found)) for found, _ in related if _arrives_at(found[0].route, span)), None),
        by_default=any(piece.route.default for piece in every) or bool(doubt and doubt.default),
        doubt=doubt,
        as_in_0_1=(
            _first_excerpt(place, redactor.line_as_in_0_1(span.source, place.line)),
            _context(span, redactor.line_as_in_0_1),
        ),
    )


def place_gap(unchecked: Unchecked, redactor: Redactor) -> Gap:
    source, start, _ = span = locate(unchecked.at[:1])
    return Gap(source.path, source.position(start)[0], _worded(unchecked.reason, redactor, span))


def _arrives_at(route: Route, span: Span) -> bool:
    references = map(locate, route.references)
    return any(each.source is span.source and span.start <= each.start < span.end for each in references)


def _context(span: Span, masked_line: Callable[[Source, int], str]) -> tuple[str, ...]:
    outline, number, lines = _outline(span.source), span.source.position(span.start)[0], list[str]()
    while (number := outline.parent(number)) and len(lines) < _MOST_CONTEXT:
        lines.append(masked_line(span.source, number)[: _WIDEST * 2])
    return tuple(lines)


class _Outline:
    """Which line each is indented under, worked out only as far down the file as is asked. Comments do not count."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._parents = [0]
        self._enclosing = [(-1, 0)]

    def parent(self, number: int) -> int:
        """0 for a line that is under none."""
        for each in range(len(self._parents), number + 1):
            line = self._source.line(each)
            indent = len(line) - len(text := line.lstrip())
            if counts := text and not text.startswith(("#", "//")):
                while self._enclosing[-1][0] >= indent:
                    self._enclosing.pop()
            self._parents.append(self._enclosing[-1][1])
            if counts:
                self._enclosing.append((indent, each))
        return self._parents[number]


_outline = lru_cache(maxsize=16)(_Outline)


def _worded(message: str, redactor: Redactor, about: Span | None = None) -> str:
    message = redactor.message(message[: _LONGEST_MESSAGE * 10], about).replace("\n", "\\n")
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}…"


def _files_of(found: list[Piece]) -> frozenset[str]:
    references = {reference for piece in found for reference in piece.route.references}
    return frozenset(span.source.path for span in (*(piece.span for piece in found), *map(locate, references)))


def place_span(span: Span, redactor: Redactor | None = None, label: str = "") -> Place:
    """With a redactor the place has excerpts, and leaves out white space at its end."""
    source, start, end = span
    while redactor and end > start + 1 and source.text[end - 1].isspace():
        end -= 1
    (line, column), (end_line, end_column) = source.position(start), source.position(end)
    if not redactor:
        return Place(source.path, line, column, end_line, end_column)
    excerpts = []
    for number in range(line, min(end_line, line + _MOST_LINES - 1) + 1):
        text = redactor.line(source, number)
        first = column - 1 if number == line else len(text) - len(text.lstrip())
        excerpts.append(_excerpt(number, text, first, end_column - 1 if number == end_line else len(text)))
    return Place(source.path, line, column, end_line, end_column, tuple(excerpts), _worded(label, redactor, span))


def _first_excerpt(place: Place, text: str) -> Excerpt:
    end = place.end_column - 1 if place.line == place.end_line else len(text)
    return _excerpt(place.line, text, place.column - 1, end)


def _excerpt(number: int, text: str, start: int, end: int) -> Excerpt:
    left = max(min(start - _WIDEST // 4, len(text) - _WIDEST), 0)
    shown = text[left : left + _WIDEST] + "…" * (left + _WIDEST < len(text))
    return Excerpt(number, f"…{shown[1:]}" if left else shown, start - left, min(end - left, len(shown)))


def _file_edit(edit: Edit, redactor: Redactor) -> FileEdit | None:
    """None where the text is not written in one stretch of one file, or a layer cannot hold the new text."""
    found = leading_pieces({Side.INSTEAD: edit.at, Side.BEFORE: edit.at[:1], Side.AFTER: edit.at[-1:]}[edit.side])
    for before, after in pairwise(found):
        in_order = before.span.source is after.span.source and before.span.end <= after.span.start
        if not in_order or before.route.references != after.route.references:
            return None
    text: str | None = edit.text
    for escape in found[0].route.escapes:
        text = None if text is None else escape(text)
    if text is None or not all(piece.route.editable for piece in found):
        return None
    source, start, end = found[0].span.source, found[0].span.start, found[-1].span.end
    start, end = {Side.INSTEAD: (start, end), Side.BEFORE: (start, start), Side.AFTER: (end, end)}[edit.side]
    if source.text[: source.line_starts[min(1, len(source.line_starts) - 1)]].endswith("\r\n"):
        text = text.replace("\n", "\r\n")
    place = place_span(Span(source, start, end))
    secret = bool(text) and (redactor.message(edit.text) != edit.text or redactor.hides(source, start, end))
    return FileEdit(place, start, end, text, secret)
