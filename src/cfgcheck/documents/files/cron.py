"""Crontabs, as Debian's cron and cronie both read them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.finding import Finding, Fix, Severity
from cfgcheck.text.mapped import HOLE, Text

_FIELDS = (
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day of the month", 1, 31, ""),
    ("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    ("day of the week", 0, 7, "sun mon tue wed thu fri sat"),
)
_VALUE = r"(?:\d{1,4}|[a-z]{3,9})"
_SPAN = rf"(?:\*|{_VALUE}(?:-{_VALUE})?|{_VALUE}?~{_VALUE}?)(?:/0*[1-9]\d*)?"
_NICKNAMES = "@reboot @yearly @annually @monthly @weekly @daily @midnight @hourly".split()
# Programs that no machine has a user named after.
_PROGRAMS = "bash sh sudo cd echo curl wget test find python python3 php systemctl sleep rm flock env".split()


def system_crontab(content: Text) -> Iterator[Finding]:
    return _crontab(content, has_user=True)


def user_crontab(content: Text) -> Iterator[Finding]:
    return _crontab(content, has_user=False)


def _crontab(content: Text, has_user: bool) -> Iterator[Finding]:
    lines = [line.strip() for line in content.lines()]
    for line in lines:
        if line and not re.match(rf"""#|{HOLE}|["']?[\w{HOLE}]+["']?\s*=""", line.raw):
            yield from _entry(line, has_user)
    if lines and lines[-1] and not content.raw.endswith(("\n", HOLE)) and not lines[-1].raw.startswith("#"):
        help = "end the content with a line break, as a `|` block does"
        yield Finding(lines[-1], "the last line has no line break, so cron ignores it", help)


def _entry(line: Text, has_user: bool) -> Iterator[Finding]:
    words = (line[1:] if line.raw.startswith("-") else line).split()  # cronie: `-` keeps the job out of the log
    is_nickname = line.raw.startswith("@")
    length = 1 if is_nickname else len(_FIELDS)
    schedule, rest = words[:length], words[length:]
    if not words or any(word.known is None for word in schedule):
        return
    finding = _wrong_nickname(schedule[0]) if is_nickname else _wrong_field(schedule)
    if not finding and not rest:
        finding = Finding(line, "this job has no command")
    if finding := finding or _wrong_user(rest, has_user) or _unescaped_percent(line):
        yield finding


def _wrong_nickname(word: Text) -> Finding | None:
    if word.raw in _NICKNAMES:
        return None
    return Finding(word, f"cron has no schedule `{word}`", f"it knows {', '.join(_NICKNAMES)}")


def _wrong_field(schedule: list[Text]) -> Finding | None:
    for word, (name, least, most, names) in zip(schedule, _FIELDS, strict=False):
        field = word.raw.lower()
        values = re.findall(_VALUE, re.sub(r"/\d+", "", field))
        if not re.fullmatch(rf"{_SPAN}(?:,{_SPAN})*", field, re.ASCII) or not all(
            least <= int(value) <= most if value.isdigit() else value[:3] in names.split() for value in values
        ):
            help = f"a job begins with five time fields; this one takes {least} to {most}, or `*`"
            return Finding(word, f"`{word}` is no {name}, so cron refuses this job", help)
    return None


def _wrong_user(words: list[Text], has_user: bool) -> Finding | None:
    """`words` are those after the schedule."""
    first, *others = words
    if has_user and first.known is not None and (not others or "/" in first.raw or first.raw in _PROGRAMS):
        message = f"cron takes `{first}` for the user to run as, so this job never runs"
        fix = Fix.wrap(first, "root ", safe=False)
        return Finding(first, message, "put a user, such as `root`, before the command", fix=fix)
    if not has_user and first.raw == "root" and others:
        return Finding(first, "a user's crontab has no user field, so cron runs `root` as the command", "remove it")
    return None


def _unescaped_percent(line: Text) -> Finding | None:
    """After a space and outside quotes, `%` may be meant to start the command's input."""
    percents = list(re.finditer(r"(?<!\\)%", re.split(r"\s#", line.raw)[0]))
    if not percents:
        return None
    before = line.raw[: percents[0].start()]
    breaks_syntax = before.count("(") > before.count(")") or any(before.count(quote) % 2 for quote in "\"'`")
    if not breaks_syntax and before[-1:].isspace():
        return None
    edits = tuple(edit for percent in percents for edit in Fix.wrap(line.group(percent), "\\").edits)
    message = "cron ends the command at `%`, and feeds it the rest as input"
    severity = None if breaks_syntax else Severity.WARNING
    return Finding(line.group(percents[0]), message, "write `\\%`", severity, fix=Fix(edits, safe=breaks_syntax))
