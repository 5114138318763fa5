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
    words = line[line.raw.startswith("-") :].split()
    count = 1 if line.raw.startswith("@") else len(_FIELDS)
    if not words or any(word.known is None for word in words[:count]):
        return
    if fault := _schedule_fault(words[:count], count):
        yield fault
        return
    rest = words[count:]
    first = rest[0].raw if rest else ""
    if has_user and rest and HOLE not in first and (not rest[1:] or "/" in first or first in _PROGRAMS):
        message = f"cron takes `{first}` for the user to run as, so this job never runs"
        fix = Fix.wrap(rest[0], "root ", safe=False)
        yield Finding(rest[0], message, "put a user, such as `root`, before the command", fix=fix)
    elif not has_user and first == "root" and rest[1:]:
        yield Finding(rest[0], "a user's crontab has no user field, so cron runs `root` as the command", "remove it")
    elif not rest:
        yield Finding(line, "this job has no command")
    elif percents := list(re.finditer(r"(?<!\\)%", re.split(r"\s#", line.raw)[0])):
        before = line.raw[: percents[0].start()]
        cut = before.count("(") > before.count(")") or any(before.count(quote) % 2 for quote in "\"'`")
        if cut or not before[-1:].isspace():
            fix = Fix(tuple(edit for each in percents for edit in Fix.wrap(line.group(each), "\\").edits), safe=cut)
            message = "cron ends the command at `%`, and feeds it the rest as input"
            yield Finding(line.group(percents[0]), message, "write `\\%`", None if cut else Severity.WARNING, fix=fix)


def _schedule_fault(words: list[Text], count: int) -> Finding | None:
    if count == 1:
        message = f"cron has no schedule `{words[0]}`"
        return None if words[0].raw in _NICKNAMES else Finding(words[0], message, f"it knows {', '.join(_NICKNAMES)}")
    for word, (name, least, most, names) in zip(words, _FIELDS, strict=False):
        value = r"(?:\d{1,4}|[a-z]{3,9})"
        span = rf"(?:\*|{value}(?:-{value})?|{value}?~{value}?)(?:/0*[1-9]\d*)?"
        values = re.findall(value, re.sub(r"/\d+", "", word.raw.lower()))
        if not re.fullmatch(rf"{span}(?:,{span})*", word.raw.lower(), re.ASCII) or not all(
            least <= int(each) <= most if each.isdigit() else each[:3] in names.split() for each in values
        ):
            help = f"a job begins with five time fields; this one takes {least} to {most}, or `*`"
            return Finding(word, f"`{word}` is no {name}, so cron refuses this job", help)
    return None
