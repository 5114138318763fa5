"""The two formats of `cfgcheck show`: a tree and JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from cfgcheck.report.inert import inert
from cfgcheck.report.outline import Detail, Fact, Outline
from cfgcheck.report.terminal import BOLD, FRAME, Painter

_NARROWEST_NAME = 40
_WIDEST_COLUMN = 88
_FAINT, _ALARM = "2", "1;31"
_REACH = {
    "loopback": "only from the machine itself",
    "world": "open to the world",
    "firewall": "behind its firewall",
    "unknown": "no firewall known",
}


def as_json(outlines: Sequence[Outline]) -> str:
    machines = [
        _plain(each.machine) | {"facts": [_plain(fact) | {"stage": name} for name, fact in _in_order(each)]}
        for each in outlines
    ]
    return json.dumps({"version": 1, "machines": machines}, indent=2) + "\n"


def _in_order(outline: Outline) -> Iterator[tuple[str, Fact]]:
    return ((name, fact) for name, facts in outline.sections.items() for fact in facts)


def _plain(fact: Fact) -> dict[str, object]:
    parts = {"facts": [_plain(part) for part in fact.parts]} if fact.kind in ("unit", "port") else {}
    return {"kind": fact.kind, "name": fact.name, "path": fact.path, "line": fact.line, **fact.details, **parts}


def as_tree(outlines: Sequence[Outline], paint: Painter) -> str:
    return "\n".join(_tree(outline, paint) for outline in outlines)


def _tree(outline: Outline, paint: Painter) -> str:
    sections = tuple(Fact("", name, "", 0, {}, tuple(facts)) for name, facts in outline.sections.items())
    facts = [("", outline.machine), *_branches(sections, "")]
    places = [f"{fact.path}:{fact.line}" for _, fact in facts]
    if paint.width and paint.width < _WIDEST_COLUMN + 2 + max(map(len, places)):  # the first row names its own file
        places[1:] = [place.removeprefix(outline.machine.path).rpartition("/")[2] for place in places[1:]]
    room = min((paint.width or 1000) - 2 - max(map(len, places[1:]), default=0), _WIDEST_COLUMN)
    labels = [_label(fact, room - len(lead)) for lead, fact in facts]
    column = min(max(len(lead + label) for (lead, _), label in zip(facts, labels, strict=True)), room)
    lines = []
    for (lead, fact), label, place in zip(facts, labels, places, strict=True):
        style = {"machine": BOLD, "": FRAME}.get(fact.kind, _ALARM if fact.details.get("reach") == "world" else "")
        start = min(column, (paint.width or 1000) - 2 - len(place))
        tail = f"{' ' * (start - len(lead + label))}  {paint(_FAINT, inert(place))}"
        lines.append(f"{lead}{paint(style, label) if style else label}{tail if fact.kind else ''}\n")
    return "".join(lines)


def _branches(facts: Sequence[Fact], indent: str) -> Iterator[tuple[str, Fact]]:
    for index, fact in enumerate(facts, 1):
        last = index == len(facts)
        yield indent + ("└─ " if last else "├─ "), fact
        yield from _branches(fact.parts, indent + ("   " if last else "│  "))


def _label(fact: Fact, width: int) -> str:
    lead = {"command": "$ ", "source": "from ", "unknown": "", "": ""}.get(fact.kind, f"{fact.kind} ")
    remarks = ", ".join(_remark(key, value) for key, value in fact.details.items() if value)
    tail = f" ({remarks})" if remarks else ""
    name, room = " ".join(fact.name.split()), max(width - len(lead + tail), _NARROWEST_NAME)
    return inert(lead + (name if len(name) <= room else f"{name[: room - 1]}…") + tail)


def _remark(key: str, value: Detail) -> str:
    words = " ".join(value) if isinstance(value, list) else str(value)
    if value is True:
        return key
    if key == "reach":
        return _REACH[words]
    return words if key in ("actions", "directive", "distro", "mode", "owner") else f"{key} {words}"
