"""The two formats of `cfgcheck show`: a tree and JSON."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from cfgcheck.report.inert import inert
from cfgcheck.report.outline import Detail, Fact, Outline
from cfgcheck.report.terminal import Painter

_LONGEST_NAME = 60
_GUIDE_WIDTH = 4
_GAP = 2
_PREFIXES = {"command": "$ ", "source": "from ", "unknown": ""}
_REACH = {
    "loopback": "only from the machine itself",
    "world": "open to the world",
    "firewall": "behind its firewall",
    "unknown": "no firewall known",
}


def as_json(outlines: Sequence[Outline]) -> str:
    machines = [
        _plain(outline.machine) | {"facts": [_plain(fact) | {"stage": name} for name, fact in _in_order(outline)]}
        for outline in outlines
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
    """Each row is a label and, in a column at the right, its place. On a terminal a long label wraps."""
    machine = outline.machine
    rows = [(0, machine), *(row for facts in outline.sections.values() for row in _with_depths(facts, 2))]
    labels_width = max(depth * _GUIDE_WIDTH + _label(fact).cell_len for depth, fact in rows)
    places = {(fact.path, fact.line): inert(f"{fact.path}:{fact.line}") for _, fact in rows}
    if paint.width and paint.width < labels_width + _GAP + max(map(cell_len, places.values())):
        places = {key: place.rpartition("/")[2] for key, place in places.items()}
    places_width = max(map(cell_len, places.values()))

    def row(fact: Fact) -> Table:
        grid = Table.grid(expand=True, padding=(0, _GAP, 0, 0))
        grid.add_column(ratio=1, overflow="fold")
        grid.add_column(width=places_width, style="dim", overflow="fold")
        grid.add_row(_label(fact), Text(places[fact.path, fact.line]))
        return grid

    def add(branch: Tree, facts: Sequence[Fact]) -> None:
        for fact in facts:
            add(branch.add(row(fact)), fact.parts)

    tree = Tree(row(machine))
    for name, facts in outline.sections.items():
        add(tree.add(Text(name, "bold blue")), facts)
    width = labels_width + _GAP + places_width
    return _drawn(tree, min(width, paint.width or width), paint.colour)


def _with_depths(facts: Sequence[Fact], depth: int) -> Iterator[tuple[int, Fact]]:
    for fact in facts:
        yield depth, fact
        yield from _with_depths(fact.parts, depth + 1)


def _drawn(tree: Tree, width: int, colour: bool) -> str:
    page = io.StringIO()
    # Given both sizes, rich asks neither the terminal nor the environment.
    console = Console(
        file=page, width=width, height=1, force_terminal=colour, color_system="standard" if colour else None
    )
    console.print(tree)
    return "".join(f"{line.rstrip()}\n" for line in page.getvalue().splitlines())


def _label(fact: Fact) -> Text:
    """A `Text`, so that nothing from a file is taken for rich's markup."""
    name = " ".join(fact.name.split())
    if len(name) > _LONGEST_NAME and fact.kind in _PREFIXES:
        name = f"{name[: _LONGEST_NAME - 1]}…"
    label = _PREFIXES.get(fact.kind, f"{fact.kind} ") + name
    if remarks := ", ".join(_remark(key, value) for key, value in fact.details.items() if value):
        label += f" ({remarks})"
    if fact.kind == "machine":
        return Text(inert(label), "bold")
    return Text(inert(label), "bold red" if fact.details.get("reach") == "world" else "")


def _remark(key: str, value: Detail) -> str:
    words = " ".join(value) if isinstance(value, list) else str(value)
    if value is True:
        return key
    if key == "reach":
        return _REACH[words]
    return words if key in ("actions", "directive", "distro", "mode", "owner") else f"{key} {words}"
