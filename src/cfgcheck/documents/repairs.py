"""YAML and JSON with holes: a syntax error is excused only by a hole or a way through the template that avoids it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from cfgcheck.core.finding import Unchecked
from cfgcheck.documents.yaml_holes import settle_hole_lines
from cfgcheck.syntax.json import is_cut_off
from cfgcheck.syntax.nodes import Node
from cfgcheck.syntax.template.parser import Variant
from cfgcheck.syntax.yaml import parse_yaml
from cfgcheck.text.locate import index_in, lies_in, locate
from cfgcheck.text.mapped import HOLE, LimitExceeded, ParseError, Text, concat, substitute

Parse = Callable[[Text], list[Node]]

_MOST_REPAIRS = 10
_MOST_WAYS = 128
_CHARACTERS_FOR_WAYS = 1_000_000
# Whatever came before, YAML starts afresh here.
_TOP_LEVEL_KEY = r"""(?m)^(?:["']?[\w.-]++["']?:|---)(?!\S)"""


class Parsed(NamedTuple):
    roots: list[Node]
    """None of them, where nothing could be read."""
    open: bool
    """There may be more entries than we see."""
    unchecked: tuple[Unchecked, ...] = ()


def parse_variant(variant: Variant, parse: Parse) -> Parsed:
    """Raises ParseError for what neither a hole nor another way through the template repairs."""
    try:
        return parse_with_holes(variant.text, parse)
    except LimitExceeded:
        raise
    except ParseError as error:
        excused = _excused(error.at, error, "another way through the template")
        if variant.template.reshaped:
            return Parsed([], True, (excused,))
        most = min(_MOST_WAYS, 2 + _CHARACTERS_FOR_WAYS // len(variant.text))
        for other in islice(variant.template.other_texts(variant.way, error.at), most):
            # An arm that is broken in itself is to blame, but for a comma that a loop leaves out in its last round.
            if error.at.raw != "," and not lies_in(error.at, other):
                continue
            try:
                return parse_with_holes(other, parse)._replace(open=True, unchecked=(excused,))
            except ParseError as later:
                if _gets_past(error, later):
                    return Parsed([], True, (excused,))
        raise


def parse_with_holes(text: Text, parse: Parse) -> Parsed:
    """What a hole may repair is left out, and the rest is read. Raises ParseError for what none repairs."""
    unchecked: list[Unchecked] = []
    while len(unchecked) < _MOST_REPAIRS:
        settled, dropped = settle_hole_lines(text)
        try:
            return Parsed(parse(settled), bool(dropped or unchecked), tuple(unchecked))
        except LimitExceeded:
            raise
        except ParseError as error:
            if HOLE not in text.raw:
                raise
            index = index_in(text, error.at)
            # A hole's own place is where its variable is declared.
            at = text[:index].strip(f"{HOLE} \t\r\n")[-1:] if error.at.raw.startswith(HOLE) else error.at
            unchecked.append(_excused(at, error, "a value that is not known"))
            if "JSON" in error.message:
                if is_cut_off(text.raw) or not _touches_hole(text.raw, index):
                    raise
                break
            repaired = next(
                (repair for repair in _repairs(text, index, dropped) if _avoids(error, repair, parse)), None
            )
            if repaired is None:
                raise
            text = repaired
    return Parsed([], True, tuple(unchecked))


def _excused(at: Text, error: ParseError, unknown: str) -> Unchecked:
    return Unchecked(at, f"this does not parse, though {unknown} may repair it ({error.message})")


def _touches_hole(raw: str, index: int) -> bool:
    """A hole outside the strings of JSON is the token at `index`, or the one before or after it."""
    return raw[:index].rstrip(", \t\r\n").endswith(HOLE) or raw[index:].lstrip(", \t\r\n").startswith(HOLE)


def _avoids(error: ParseError, text: Text, parse: Parse) -> bool:
    try:
        parse(settle_hole_lines(text)[0])
    except ParseError as later:
        return _gets_past(error, later)
    return True


def _gets_past(error: ParseError, later: ParseError) -> bool:
    """Whether `later` is another error further down, and not the same one noticed elsewhere."""
    first, second = locate(error.at), locate(later.at)
    if first.source is not second.source:
        return True
    between = first.source.text[first.end : second.start].partition("\n")[2].rpartition("\n")[0]
    return re.search(_TOP_LEVEL_KEY, between) is not None


def _repairs(text: Text, index: int, dropped: list[int]) -> Iterator[Text]:
    """The text as it might be if the holes near an error were structure, not words."""
    keys = [key.start() for key in re.finditer(_TOP_LEVEL_KEY, text.raw)]
    # An error at a top-level key is caused by the entry before it.
    start = max((key for key in keys if key < index), default=0)
    end = min((key for key in keys if key >= index), default=len(text))
    before, entry, after = text[:start], text[start:end], text[end:]
    without_entry = concat([before, entry[:1].unknown(), entry[:1].becomes("\n"), after])
    if any(_reaches(text.raw, hole, index, end) for hole in dropped):
        yield without_entry
    # A hole may leave its key's value to the deeper lines below it.
    value = rf"(?m)^((?:- +| )*+)([^\n{HOLE}]*+(?<![^ :])) *{HOLE}++(?= *+(?:#.*)?\r?\n(?:[ \t\r]*+(?:#.*)?\n)*+( +)\S)"
    yield concat([before, substitute(entry, value, lambda match: _key_alone(entry, match)), after])
    for hole in (rf"(?m)^ *{HOLE}.*", HOLE):
        trimmed = substitute(entry, hole, lambda _: "")
        if trimmed is not entry and _is_yaml(trimmed):
            yield without_entry


def _key_alone(entry: Text, match: re.Match[str]) -> Text:
    deeper = len(match[3]) > len(match[1]) and match[2].rstrip().endswith(":")
    return entry[match.start() : match.end(2)] if deeper else entry.group(match)


def _is_yaml(text: Text) -> bool:
    try:
        parse_yaml(text)
    except ParseError:
        return False
    return True


def _reaches(raw: str, hole: int, error: int, entry_end: int) -> bool:
    """Whether a whole-line hole bears on the error. It does not once a later line encloses the error."""
    if raw.startswith(("[", "{"), error):
        return error < hole < entry_end
    if hole > error:
        return False
    if raw.startswith("*", error):
        return True  # it may define the anchor
    *between, last = raw[hole : error + 1].split("\n")
    indent = max(len(last) - len(last.lstrip(" ")), 1)
    return not any(re.match(rf" {{0,{indent - 1}}}[^\s#{HOLE}]", line) for line in between)
