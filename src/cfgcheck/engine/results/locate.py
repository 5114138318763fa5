"""From a rule's finding on mapped text to a result with places, excerpts and edits in the user's files."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from cfgcheck.core.finding import RESTS_ON_A_DEFAULT, Doubt, Edit, Finding, Fix, Side, Unchecked
from cfgcheck.engine.results.redaction import Redactor
from cfgcheck.engine.results.result import Excerpt, FileEdit, FormerPlace, Place, Result, UncheckedPlace
from cfgcheck.machine.rule import Rule
from cfgcheck.text.locate import Piece, leading_pieces, locate, span_as_in_0_1, span_of
from cfgcheck.text.source import Source, Span

_MOST_LINES = 3
_MOST_RELATED = 20
_MOST_CONTEXT = 6
_WIDEST = 160
_LONGEST_MESSAGE = 500


def place_finding(rule: Rule, finding: Finding, redactor: Redactor) -> Result:
    pieces = leading_pieces(finding.at)
    route, span = pieces[0].route, span_of(pieces)
    place = place_span(span, redactor)
    related = [(leading_pieces(text), label) for text, label in finding.related[:_MOST_RELATED]]
    all_pieces = [*pieces, *(piece for related_pieces, _ in related for piece in related_pieces)]
    doubt = _doubt(finding, pieces, redactor)
    message = _worded(finding.message, redactor, span)
    if route.inner_line:
        message += f" (line {route.inner_line} of the decoded text)"
    return Result(
        rule=rule.id,
        severity=rule.severity if finding.severity is None else finding.severity,
        message=message,
        help=_worded(finding.help, redactor, span),
        place=place,
        via=tuple(_worded(layer, redactor) for layer in dict.fromkeys(route.layers)),
        related=tuple(place_span(span_of(related_pieces), redactor, label) for related_pieces, label in related),
        edits=_file_edits(finding.fix, redactor),
        safe_fix=bool(finding.fix and finding.fix.safe),
        inner_line=route.inner_line,
        involves=_files_of(all_pieces),
        context=_context(span, redactor.line),
        origin=_origin(span, [related_pieces for related_pieces, _ in related]),
        by_default=any(piece.route.default for piece in all_pieces) or bool(doubt and doubt.default),
        doubt=doubt,
        as_in_0_1=_as_in_0_1(span_as_in_0_1(pieces), redactor),
    )


def _as_in_0_1(span: Span, redactor: Redactor) -> FormerPlace:
    place = place_span(_trimmed(span))
    excerpt = _first_excerpt(place, redactor.line_as_in_0_1(span.source, place.line))
    return FormerPlace(place.path, excerpt, _context(span, redactor.line_as_in_0_1))


def place_unchecked(unchecked: Unchecked, redactor: Redactor) -> UncheckedPlace:
    span = locate(unchecked.at[:1])
    line, _ = span.source.position(span.start)
    return UncheckedPlace(span.source.path, line, _worded(unchecked.reason, redactor, span))


def _doubt(finding: Finding, pieces: list[Piece], redactor: Redactor) -> Doubt | None:
    if finding.doubt:
        return finding.doubt._replace(reason=_worded(finding.doubt.reason, redactor, span_of(pieces)))
    if finding.severity is None and any(piece.route.default for piece in pieces):
        return RESTS_ON_A_DEFAULT
    return None


def _origin(span: Span, related: list[list[Piece]]) -> Place | None:
    """The first related place whose value arrives through a reference inside `span`."""
    for pieces in related:
        for reference in map(locate, pieces[0].route.references):
            if reference.source is span.source and span.start <= reference.start < span.end:
                return place_span(span_of(pieces))
    return None


def _context(span: Span, masked_line: Callable[[Source, int], str]) -> tuple[str, ...]:
    outline = _outline(span.source)
    number, _ = span.source.position(span.start)
    lines: list[str] = []
    while (number := outline.parent(number)) and len(lines) < _MOST_CONTEXT:
        lines.append(masked_line(span.source, number)[: _WIDEST * 2])
    return tuple(lines)


class _Outline:
    """Which line each is indented under, worked out only as far down the file as is asked. Comments do not count."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._parents = [0]
        self._enclosing = [(-1, 0)]
        """The indentation and the number of each line that the next may be under."""

    def parent(self, number: int) -> int:
        """0 for a line that is under none."""
        while len(self._parents) <= number:
            self._add_line(len(self._parents))
        return self._parents[number]

    def _add_line(self, number: int) -> None:
        line = self._source.line(number)
        text = line.lstrip()
        if not text or text.startswith(("#", "//")):
            self._parents.append(self._enclosing[-1][1])
            return
        indent = len(line) - len(text)
        while self._enclosing[-1][0] >= indent:
            self._enclosing.pop()
        self._parents.append(self._enclosing[-1][1])
        self._enclosing.append((indent, number))


_outline = lru_cache(maxsize=16)(_Outline)


def _worded(message: str, redactor: Redactor, about: Span | None = None) -> str:
    message = redactor.message(message[: _LONGEST_MESSAGE * 10], about).replace("\n", "\\n")
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}…"


def _files_of(pieces: list[Piece]) -> frozenset[str]:
    references = {reference for piece in pieces for reference in piece.route.references}
    return frozenset(span.source.path for span in (*(piece.span for piece in pieces), *map(locate, references)))


def _trimmed(span: Span) -> Span:
    source, start, end = span
    while end > start + 1 and source.text[end - 1].isspace():
        end -= 1
    return Span(source, start, end)


def place_span(span: Span, redactor: Redactor | None = None, label: str = "") -> Place:
    """With a redactor the place has excerpts, and leaves out white space at its end."""
    source, start, end = _trimmed(span) if redactor else span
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
    shown = text[left : left + _WIDEST]
    if left + _WIDEST < len(text):
        shown += "…"
    return Excerpt(number, f"…{shown[1:]}" if left else shown, start - left, min(end - left, len(shown)))


def _file_edits(fix: Fix | None, redactor: Redactor) -> tuple[FileEdit, ...]:
    """All of a fix, or none of it."""
    if fix is None:
        return ()
    edits = [_file_edit(edit, redactor) for edit in fix.edits]
    return tuple(filter(None, edits)) if all(edits) else ()


def _file_edit(edit: Edit, redactor: Redactor) -> FileEdit | None:
    """None where the text is not written in one stretch of one file, or a layer cannot hold the new text."""
    pieces = leading_pieces({Side.INSTEAD: edit.at, Side.BEFORE: edit.at[:1], Side.AFTER: edit.at[-1:]}[edit.side])
    for before, after in pairwise(pieces):
        in_order = before.span.source is after.span.source and before.span.end <= after.span.start
        if not in_order or before.route.references != after.route.references:
            return None
    text: str | None = edit.text
    for escape in pieces[0].route.escapes:
        text = None if text is None else escape(text)
    if text is None or not all(piece.route.editable for piece in pieces):
        return None
    source, start, end = pieces[0].span.source, pieces[0].span.start, pieces[-1].span.end
    start, end = {Side.INSTEAD: (start, end), Side.BEFORE: (start, start), Side.AFTER: (end, end)}[edit.side]
    if source.text[: source.line_starts[min(1, len(source.line_starts) - 1)]].endswith("\r\n"):
        text = text.replace("\n", "\r\n")
    place = place_span(Span(source, start, end))
    secret = bool(text) and (redactor.message(edit.text) != edit.text or redactor.hides(source, start, end))
    return FileEdit(place, start, end, text, secret)
