"""Text that is evaluated and is not the user's to change, such as a module from a registry."""

from __future__ import annotations

from cfgcheck.core.finding import Finding, Unchecked
from cfgcheck.text.locate import leading_pieces, locate, route_of
from cfgcheck.text.mapped import FileText, Text
from cfgcheck.text.source import Span


class Vendored:
    def __init__(self) -> None:
        self._calls: dict[str, Text] = {}

    def add(self, prefix: str, call: Text) -> None:
        """The files whose names begin with `prefix` are brought in by the user's text at `call`."""
        self._calls.setdefault(prefix, self.call_for(call) or call)

    def holds(self, text: Text) -> bool:
        return self.call_for(text) is not None

    def call_for(self, text: Text) -> Text | None:
        """None for the user's own text."""
        return self._call_for(locate(text)) if self._calls else None

    def _call_for(self, span: Span) -> Text | None:
        return next((call for prefix, call in self._calls.items() if span.source.path.startswith(prefix)), None)

    def last_own_reference(self, value: Text) -> Text:
        """The last of the user's references that a value passes through, or else the value."""
        references = reversed(route_of(value).references)
        return next((reference for reference in references if not self.holds(reference)), value)

    def in_own_files(self, finding: Finding) -> Finding | None:
        """The finding, at the user's part in it if it lies in vendored text. None where the user has no part in it."""
        if not self._calls:
            return finding
        related = [(text, label) for text, label in finding.related if not self.holds(text)]
        if not self.holds(finding.at):
            can_fix = finding.fix and not any(self.holds(edit.at) for edit in finding.fix.edits)
            return finding._replace(related=related, fix=finding.fix if can_fix else None)
        for span, _ in leading_pieces(finding.at):
            if span.start < span.end and not self._call_for(span):
                return finding._replace(at=FileText(span.source).cut(span.start, span.end), related=related, fix=None)
        return finding._replace(at=related[0][0], related=related[1:], fix=None) if related else None

    def at_the_call(self, entry: Unchecked) -> Unchecked:
        call = self.call_for(entry.at[:1])
        return entry if call is None else Unchecked(call, f"inside this module, {entry.reason}")
