"""What is wrong with a script that does not parse, or whose here-document never ends."""

from __future__ import annotations

import re

from cfgcheck.text.finding import Finding, Severity
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import HOLE, LimitExceeded, ParseError, Text
from cfgcheck.text.reading import Reading

_BLANK = r"(?<![<\w])<[A-Za-z][\w ,.-]{1,60}+(?<! )>"


def report_refusal(reading: Reading, text: Text, shell: str, error: ParseError) -> None:
    # A hole that begins a line may hold the missing keyword, and a script may carry a payload after its `exit`.
    excused = shell in ("zsh", "ksh") or re.search(rf"(?m)^[ \t]*{HOLE}|^exit\b.*\n+__", text.raw)
    if (excused or _has_blank(error.at)) and not isinstance(error, LimitExceeded):
        reading.passed_over(error.at, error.message)
    else:
        reading.failed(error)


def _has_blank(at: Text) -> bool:
    """Its line holds something such as `<user>`, for the reader to fill in."""
    source, start, _ = locate(at)
    return re.search(_BLANK, source.line(source.position(start)[0])) is not None


def report_unclosed(reading: Reading, script: Text, marker: Text) -> None:
    """Shells end a here-document at the end of the script, so the harm depends on where it was meant to end."""
    word = marker.raw.strip("\"'\\")
    opening = re.search(rf"(?m)^.*<<-?[ \t]*+{re.escape(marker.raw)}.*", script.raw)
    rest = script.raw[opening.end() :] if opening else ""
    meant = re.search(rf"(?m)^[ \t]*+{re.escape(word)}\b|[ \t]{re.escape(word)}[ \t]*+$", rest)
    if not meant and HOLE in script.raw[-3:]:
        return
    severity = Severity.INFO
    if meant and re.search(r"(?m)^[ \t]*+[^\s#]", rest[meant.end() :].partition("\n")[2]):
        severity = Severity.ERROR
    elif meant and opening and re.search(r">|\btee\b", opening[0]):
        severity = Severity.WARNING  # the closing word becomes the file's last line
    message = f"no line is exactly `{word}`, so the here-document takes in the rest of the script"
    hint = "end it with that word alone on a line, with no space around it"
    reading.fault("unclosed-here-document", Finding(marker, message, hint, severity))
