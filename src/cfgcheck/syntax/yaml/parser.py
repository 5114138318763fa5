"""YAML with positions, styles and duplicate keys, from libyaml's events."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import yaml

from cfgcheck.syntax.nodes import Entry, Mapping, Node, Scalar, Sequence, Style
from cfgcheck.syntax.yaml.scalars import map_scalar
from cfgcheck.text import limits
from cfgcheck.text.mapped import Deferred, LimitExceeded, ParseError, Text

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_STYLES = {style.value: style for style in Style}
_UNPRINTABLE = "[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]"
_CHARACTERS_PER_VALUE = 64  # an alias of a long text costs as much as one of many values
_QUOTE_IT = "put the whole value in quotes, or write it as a `|` block"
_ADVICE = {
    "mapping values are not allowed": f"check the indentation; if the `: ` is part of a value, {_QUOTE_IT}",
    "cannot start any token": _QUOTE_IT,
    "could not find expected ':'": "indent the line under its key, or put `: ` after the key",
    "unknown escape character": "double the backslash, or use single quotes",
    "scanning a quoted scalar": "close the quote",
    "scanning an alias": _QUOTE_IT,
    "scanning an anchor": _QUOTE_IT,
    "parsing a flow": "close the bracket; if it is part of a value, quote the whole value",
    "parsing a block": f"line it up with the entries around it; if text follows a quote or bracket, {_QUOTE_IT}",
}


def parse(text: Text, *, as_pyyaml: bool) -> list[Node]:
    text = text.without_bom()
    try:
        composer = _Composer(text, _LOADER(text.raw).get_event, as_pyyaml)
        documents = composer.documents()
        if as_pyyaml and composer.rescan and len(text) < limits.RESCANNED_CHARACTERS:
            for _ in yaml.parse(text.raw, yaml.SafeLoader):
                pass
    except yaml.MarkedYAMLError as error:
        raise _explained(text, error) from None
    except (yaml.YAMLError, ValueError):
        bad = re.search(_UNPRINTABLE, text.raw)
        what = f"the character U+{ord(bad[0]):04X}" if bad else "an escape"
        raise ParseError(text.group(bad) if bad else text[:1], f"invalid YAML: {what} is not allowed") from None
    return documents


def _explained(text: Text, error: yaml.MarkedYAMLError) -> ParseError:
    problem, context = error.problem or "", error.context or ""
    mark = error.problem_mark
    # An unclosed quote or bracket, or a key without its colon, is noticed far from where it must be fixed.
    if error.context_mark and (re.search("simple key|a flow", context) or "found unexpected" in problem):
        mark = error.context_mark
    if opening := _runaway_quote(text.raw, mark.index if mark else 0):
        return ParseError(
            text.group(opening, 1), "invalid YAML: this quote is not closed on its line", "close the quote"
        )
    start = min(mark.index if mark else 0, max(len(text.raw.rstrip()) - 1, 0))
    word = re.compile(r"\S{0,40}").match(text.raw, start)
    at = text[start : max(word.end() if word else 0, start + 1)]
    if "maximum nesting" in problem:  # libyaml looks ahead, and so may meet its own limit before we meet ours
        return LimitExceeded(at[:1], f"nested deeper than {limits.NESTING} levels")
    if at.raw == "\t" or "tab character" in problem:
        return ParseError(at, "invalid YAML: a tab cannot stand here", "use spaces")
    advice = next((advice for sign, advice in _ADVICE.items() if sign in f"{problem} {context}"), "")
    return ParseError(at, f"invalid YAML: {problem} {context}".rstrip(), advice)


def _runaway_quote(raw: str, error_at: int) -> re.Match[str] | None:
    """Where the quote just before an error was opened, if that was for a value on an earlier line."""
    quote = raw[error_at - 1 : error_at]
    opening = raw.rfind(quote, 0, error_at - 1) if quote in ("'", '"') else -1
    if opening < 2 or raw[opening - 2 : opening] not in (": ", "- ") or "\n" not in raw[opening:error_at]:
        return None
    return re.compile(r"(\S{1,40})").match(raw, opening)


class _Composer:
    def __init__(self, text: Text, next_event: Callable[[], Any], as_pyyaml: bool) -> None:
        self.text = text
        self.next_event = next_event
        self.as_pyyaml = as_pyyaml
        self.rescan = "\t" in text.raw
        self.anchors: dict[str, tuple[Node, int, int]] = {}
        self.nodes = 0
        self.values = 0
        self.aliased = 0
        self.deepest = 0
        self.end = 0

    def documents(self) -> list[Node]:
        roots = []
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self.count(event)
                roots.append(self.node(self.next_event(), 0, in_flow=False))
        return roots

    def count(self, event: Any, values: int = 1) -> None:
        self.values += values
        if self.values > limits.VALUES:
            raise LimitExceeded(self.written(event)[:1], f"the text has more than {limits.VALUES:,} values")

    def written(self, event: Any) -> Text:
        return self.text.cut(event.start_mark.index, event.end_mark.index)

    def node(self, event: Any, depth: int, in_flow: bool) -> Node:
        if type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.tag and self.as_pyyaml and event.tag != "!" and not event.tag.startswith("tag:yaml.org,2002:"):
            raise ParseError(self.written(event).split()[0], f"invalid YAML: unknown tag {event.tag}", _QUOTE_IT)
        before, outer_deepest, self.deepest = self.nodes, self.deepest, depth
        node = self.scalar(event, in_flow) if type(event) is yaml.ScalarEvent else self.collection(event, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (node, self.nodes - before, self.deepest - depth)
        self.deepest = max(self.deepest, outer_deepest)
        return node

    def alias(self, event: Any, depth: int) -> Node:
        at = self.written(event)
        if event.anchor not in self.anchors:
            raise ParseError(at, f"invalid YAML: no anchor &{event.anchor} is defined before this", _QUOTE_IT)
        node, size, height = self.anchors[event.anchor]
        self.nodes += size
        self.aliased += size
        self.deepest = max(self.deepest, depth + height)
        if self.aliased > limits.ALIAS_NODES:
            raise LimitExceeded(at, f"aliases expand to more than {limits.ALIAS_NODES:,} values")
        if self.deepest > limits.NESTING:
            raise LimitExceeded(at, f"nested deeper than {limits.NESTING} levels")
        self.end = event.end_mark.index
        return node

    def scalar(self, event: Any, in_flow: bool) -> Scalar:
        value, style = event.value, _STYLES[event.style or ""]
        self.end = event.end_mark.index
        written = self.text.cut(event.start_mark.index, self.end)
        self.nodes += 1 + len(value) // _CHARACTERS_PER_VALUE
        if (event.anchor or event.tag) and (properties := re.match(r"(?:[&!]\S*+(?:\s|#.*)*+)+", written.raw)):
            written = written[properties.end() :]
        if written.raw != value:
            self.count(event, sum(map(written.raw.count, ("\n", "\\", "''"))))
        if in_flow and style is Style.PLAIN and "?" in value:
            self.rescan = True
        text = written if written.raw == value else Deferred(value, partial(map_scalar, value, written, style))
        return Scalar(text, written, style, event.tag)

    def collection(self, event: Any, depth: int) -> Node:
        start, flow = event.start_mark.index, bool(event.flow_style)
        if depth > limits.NESTING:
            raise LimitExceeded(self.text.cut(start, start + 1), f"nested deeper than {limits.NESTING} levels")
        children: list[Node] = []
        self.nodes += 1
        self.deepest = max(self.deepest, depth)
        while (kind := type(inner := self.next_event())) not in _ENDS:
            self.count(inner)
            bare = kind is yaml.ScalarEvent and not (inner.anchor or inner.tag)
            children.append(self.scalar(inner, flow) if bare else self.node(inner, depth, flow))
        if flow and inner.end_mark:
            self.end = inner.end_mark.index
        written = self.text.cut(start, max(self.end, start))
        if type(event) is yaml.SequenceStartEvent:
            return Sequence(tuple(children), written, event.tag, flow)
        return Mapping.of(_entries(children), written, event.tag, flow)


def _entries(children: list[Node]) -> tuple[Entry, ...]:
    own: list[Entry] = []
    merged: dict[str, Entry] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Scalar):
            raise ParseError(key.written, "invalid YAML: a list or mapping stands where a key belongs", _QUOTE_IT)
        if key.written.raw != "<<":
            own.append(Entry(key, value))
            continue
        bases = value.items if isinstance(value, Sequence) else (value,)
        for base in bases:
            if not isinstance(base, Mapping):
                raise ParseError(key.written, "invalid YAML: `<<` merges only mappings")
            merged = base.by_key | merged
    if merged:
        for entry in own:
            merged.pop(entry.key.text.raw, None)
    return (*merged.values(), *own)
