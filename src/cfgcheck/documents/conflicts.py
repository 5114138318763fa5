"""The markers that git leaves in a file when a merge fails."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import FileText, Text

_MARKER = r"(?m)^\ufeff?([ \t]*+)(<{7}|={7}|>{7})(?: +([^\r\n]*+))?\r?$"
# A branch, a commit with its subject, or a side of `git stash pop`.
_GIT_LABEL = r"[^\s<>]+(?: \(.*)?|Updated upstream|Stashed changes"


def check_conflicts(reading: Reading) -> None:
    """In every file that was read as boot configuration, whether or not the markers break its syntax."""
    for source in filter(None, map(reading.files.source, reading.kinds)):
        if has_markers(source.text):
            text = FileText(source)
            for marker in _conflicts(text):
                message = "this marker is left from a merge conflict"
                reading.report(ReaderRule.MERGE_CONFLICT, Finding(marker, message, "finish the merge", explains=text))


def has_markers(raw: str) -> bool:
    return "<<<<<<<" in raw or ">>>>>>>" in raw


def without_markers(raw: str) -> str:
    return re.sub(rf"{_MARKER}\n?", "", raw)


def _conflicts(text: Text) -> Iterator[Text]:
    """The first marker of each. A banner may look like one marker, so one alone must be just as git writes it."""
    markers = list(re.finditer(_MARKER, text.raw))
    signs = "".join(marker[2][0] for marker in markers)
    for conflict in re.finditer(r"<=+>|<=|=>|[<>]", signs):
        group = markers[conflict.start() : conflict.end()]
        marker = next(marker for marker in group if marker[2] != "=======")
        as_git_writes = not marker[1] and re.fullmatch(_GIT_LABEL, marker[3] or "")
        if as_git_writes or len(group) >= 3:
            yield text[marker.start(2) : marker.end()].strip()
