"""Ways through a template: for each block, the arm that is taken. A loop's body stands once."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from cfgcheck.syntax.template.blocks import Arm, Block
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text

Body = list[Text | Block]
Way = Mapping[int, int | None]
"""For a block's number, the index of its arm, or None for none. A block that is not in it takes its first."""

# Their bodies are not written where they stand.
_SILENT_BLOCKS = frozenset(["macro", "define", "set"])
_COMPARISON = r"""((?:not )*+)[\w.]++ *+(==|!=|not in|in) *+[\[(]?((?: *+(?:"[^"]*+"|'[^']*+') *+,?)++)[\])]?"""


def texts_on(way: Way, body: Body) -> Iterator[Text]:
    for item in body:
        if isinstance(item, Text):
            yield item
        elif item.word not in _SILENT_BLOCKS and (index := way.get(item.number, 0)) is not None:
            yield from texts_on(way, item.arms[index].body)


def covering_ways(body: Body) -> Iterator[tuple[Way, Arm]]:
    """Few ways that between them take every arm, each with an arm that no earlier one took."""
    taken: set[tuple[int, int]] = set()
    for path in _paths(body):
        block, index = path[-1]
        if (block.number, index) not in taken:
            way: dict[int, int | None] = {outer.number: arm for outer, arm in path}
            assumed: dict[str, str] = {}
            for outer, arm in path:
                _assume(outer, arm, assumed)
            _complete(way, body, taken, assumed)
            yield way, block.arms[index]


def ways_around(way: Way, body: Body, at: Text) -> Iterator[Way]:
    """Every way, beginning with those that differ from `way` only in the blocks nearest to a place."""
    place = locate(at).start
    blocks = [path[-1][0] for path in _paths(body) if path[-1][1] == 0]
    # `product` changes its last argument first.
    blocks.sort(key=lambda block: -min(abs(locate(arm.tag).start - place) for arm in block.arms))
    for choices in product(*(_choices(block, way.get(block.number, 0)) for block in blocks)):
        yield {block.number: choice for block, choice in zip(blocks, choices, strict=True)}


def _choices(block: Block, first: int | None) -> list[int | None]:
    """A loop is not skipped: one that breaks the text whenever it runs is to blame."""
    choices: list[int | None] = [first, *range(len(block.arms))]
    if block.arms[-1].condition:
        choices.append(None)
    return list(dict.fromkeys(choices))


def _paths(body: Body, around: tuple[tuple[Block, int], ...] = ()) -> Iterator[tuple[tuple[Block, int], ...]]:
    """Each arm, as its block and its index, after the arms that enclose it."""
    for block in body:
        if isinstance(block, Block) and block.word not in _SILENT_BLOCKS:
            for index, arm in enumerate(block.arms):
                path = (*around, (block, index))
                yield path
                yield from _paths(arm.body, path)


def _complete(way: dict[int, int | None], body: Body, taken: set[tuple[int, int]], assumed: dict[str, str]) -> None:
    for block in body:
        if isinstance(block, Block) and block.word not in _SILENT_BLOCKS:
            if block.number not in way:
                way[block.number] = _choose(block, taken, assumed)
            if (index := way[block.number]) is not None:
                taken.add((block.number, index))
                _complete(way, block.arms[index].body, taken, assumed)


def _choose(block: Block, taken: set[tuple[int, int]], assumed: dict[str, str]) -> int | None:
    """Prefers an arm that no earlier way took, and keeps to what is already assumed of each variable."""
    possible = []
    for index, arm in enumerate(block.arms):
        earlier = assumed.get(_subject(arm.condition))
        if earlier is None or _follows(arm.condition, earlier):
            possible.append(index)
            if earlier is not None:
                break
    if not possible:
        return None
    index = next((index for index in possible if (block.number, index) not in taken), possible[0])
    _assume(block, index, assumed)
    return index


def _assume(block: Block, index: int, assumed: dict[str, str]) -> None:
    """The arm's condition holds, and none before it does."""
    denied = [f"not {arm.condition}" for arm in block.arms[:index] if arm.condition]
    for condition in filter(_subject, [block.arms[index].condition, *denied]):
        assumed.setdefault(_subject(condition), condition)


def _follows(condition: str, assumed: str) -> bool:
    """Two tests of one variable go together if they are the same, or if one value of it satisfies both."""
    test, earlier = _comparison(condition), _comparison(assumed)
    if test is None or earlier is None:
        return condition == assumed
    value = earlier.values[0] if earlier.is_among else None
    return (value in test.values) == test.is_among


class _Comparison(NamedTuple):
    is_among: bool
    values: list[str]


def _comparison(condition: str) -> _Comparison | None:
    if not (match := re.fullmatch(_COMPARISON, condition)):
        return None
    negations = match[1].count("not")
    if match[2] in ("!=", "not in"):
        negations += 1
    return _Comparison(negations % 2 == 0, re.findall(r"""["']([^"']*)["']""", match[3]))


def _subject(condition: str) -> str:
    name = re.search(r"\b(?!(?:not|eq|ne|length|len)\b)[A-Za-z_][\w.]*", condition)
    return name[0] if name else ""
