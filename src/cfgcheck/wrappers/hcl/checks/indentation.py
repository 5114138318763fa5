"""Findings on how a template lays out YAML: values that leave their block, and strip markers that move lines."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from cfgcheck.core.finding import Edit, Finding, Fix
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.syntax import nodes
from cfgcheck.syntax.yaml import parse_yaml
from cfgcheck.text.mapped import HOLE, FileText, ParseError, Text
from cfgcheck.text.source import Source
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.values import Kind, Value

_BLOCK_HEADER = r"( *+(?:- ++)*+)(?:[^\s#][^\n]*?:[ \t]+)?[|>][-+0-9]{0,2}[ \t\r]*"
# What the providers tls and acme document as PEM.
_PEM_ATTRIBUTE = r"\b(?:tls|acme)_\w++\..{0,200}(?:_pem|_pem_pkcs8|private_key_openssh)$"
_MOST_INSERTIONS = 50


class Insertion(NamedTuple):
    """A value that has, or may have, several lines."""

    offset: int
    """In the rendered text."""
    value: Value
    sequence: Text
    """The whole `${...}`."""
    expression: Text


def _is_yaml(text: Text) -> bool:
    return re.match(r"\s*+(?:#cloud-config|(?:#(?!!).*\n\s*+|---\s++)*+[a-z_-]+:\s)", text.raw[:4096]) is not None


@lru_cache(maxsize=32)  # many variants render the same text
def _yaml_size(raw: str) -> int | None:
    """How many nodes the YAML has; None where it does not parse."""
    try:
        roots = parse_yaml(FileText(Source("", re.sub(f"(?m)^[ \t]*+{HOLE}+[ \t]*$", "", raw))))
    except ParseError:
        return None
    return sum(1 for root in roots for _ in nodes.walk(root))


def _parses(raw: str) -> bool:
    return _yaml_size(raw) is not None


def _has_joined_items(text: Text) -> bool:
    """Whether a list item seems to continue the one before it, which parses, as one longer string."""
    return re.search(r"(?m)^( *+)- (?![-|>])[^\n]*[^\n:](?:\n\1 +- | - )", text.raw) is not None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _block_floor(before: list[str]) -> int | None:
    """The indentation that lines must exceed to stay in the block scalar that the last line is in, if it is in one."""
    least = _indent(before[-1])
    for line in reversed(before[:-1]):
        if line.strip() and _indent(line) < least:
            if header := re.fullmatch(_BLOCK_HEADER, line[:300]):
                return len(header[1]) if ":" in line else _indent(line)
            least = _indent(line)
    return None


def _further_lines(value: Value) -> list[str]:
    """The lines after the first. A PEM attribute of a resource is unknown, but it is certain to have some."""
    if value.kind is Kind.UNKNOWN and value.symbol:
        return [HOLE] if re.search(_PEM_ATTRIBUTE, value.symbol.name) else []
    return [line for line in value.text.raw.split("\n")[1:] if line.strip()]


def check_insertions(evaluation: Evaluation, text: Text, insertions: Sequence[Insertion]) -> None:
    if text.raw.startswith("#!"):
        return
    suspects = [insertion for insertion in insertions if _may_be_misplaced(text, insertion)]
    if len(suspects) > _MOST_INSERTIONS and _is_yaml(text):
        reason = f"the indentation of only {_MOST_INSERTIONS} unindented values of one template is checked"
        evaluation.unchecked(suspects[_MOST_INSERTIONS].sequence, reason)
    for insertion in suspects[:_MOST_INSERTIONS]:
        before = text.raw[: insertion.offset].split("\n")
        finding = _unindented_first_line(text, before, insertion) or _unindented_further_lines(text, before, insertion)
        if finding:
            evaluation.report(ReaderRule.UNINDENTED_MULTILINE_VALUE, finding)


def _asked_indent(expression: Text) -> int:
    given = re.match(r"indent\(\s*+(\d{1,3})\s*,", expression.raw)
    return int(given[1]) if given else 0


def _may_be_misplaced(text: Text, insertion: Insertion) -> bool:
    """Whether its lines, as far as they are known, do not all start in its own column or right of it."""
    column = insertion.offset - text.raw.rfind("\n", 0, insertion.offset) - 1
    if column < _asked_indent(insertion.expression):
        return True
    return any(_indent(line) < column for line in _further_lines(insertion.value))


def _unindented_first_line(text: Text, before: list[str], insertion: Insertion) -> Finding | None:
    """indent() leaves the first line alone, so the template has to indent it."""
    width, line = _asked_indent(insertion.expression), before[-1]
    if line.strip(" ") or not insertion.value.text.raw[:1].strip() or len(line) >= width or not _is_yaml(text):
        return None
    floor = _block_floor([*before[:-1], " " * width])
    if floor is None or len(line) > floor:
        return None
    message = "indent() leaves the first line alone, so it stands outside the YAML block and ends it"
    fix = Fix.wrap(insertion.sequence, " " * (width - len(line)), safe=False)
    return Finding(insertion.sequence, message, f"put {width} spaces before the `${{`", fix=fix, explains=text)


def _unindented_further_lines(text: Text, before: list[str], insertion: Insertion) -> Finding | None:
    further = _further_lines(insertion.value)
    if not further:
        return None
    least, floor, line = min(map(_indent, further)), _block_floor(before), before[-1]
    if floor is not None:  # in a block scalar
        width = _indent(line)
        is_broken = least <= floor or (least < width and _is_yaml(text) and not _parses(text.raw))
        return _unindented(text, insertion, width) if is_broken else None
    is_quoted = line.endswith(("'", '"'))
    if least >= len(line) or is_quoted or not _is_yaml(text) or not _is_cause(text, insertion):
        return None
    follows_a_key = bool(line.strip(" -"))
    return _unindented(text, insertion, None if follows_a_key else len(line))


def _is_cause(text: Text, insertion: Insertion) -> bool:
    """Whether the YAML fails with this value and parses with one word in its place."""
    offset, value = insertion.offset, insertion.value
    head, tail = text.raw[:offset], text.raw[offset + len(value.text) :]
    actual = f"{head}a\nb\nc\n{tail}" if value.kind is Kind.UNKNOWN else text.raw
    return not _parses(actual) and _parses(head + HOLE + tail)


def _unindented(text: Text, insertion: Insertion, width: int | None) -> Finding:
    """`width` is the indentation that would fix it; None where none would."""
    sequence, expression = insertion.sequence, insertion.expression
    name = expression.raw if re.fullmatch(r"[\w.\[\]-]{1,60}", expression.raw) else "this value"
    message = f"{name} has several lines and only the first is indented, so the others fall out of place in the YAML"
    if width is None:
        return Finding(sequence, message, "wrap the value in jsonencode(), which makes it one line", explains=text)
    if given := re.match(r"indent\(\s*(\d+)", expression.raw):
        message = (
            f"indent({given[1]}, ...) is too little here, so the value's later lines fall out of place in the YAML"
        )
        fix = Fix.replace(expression.group(given, 1), str(width))
    else:
        fix = Fix.wrap(expression, f"indent({width}, ", ")")
    return Finding(sequence, message, f"use indent({width}, ...)", fix=fix, explains=text)


def may_have_lost_line_ends(text: Text) -> bool:
    return _is_yaml(text) and (not _parses(text.raw) or _has_joined_items(text))


def check_strip_markers(
    evaluation: Evaluation, actual: Text, intended: Text, *, first: Text, markers: Sequence[Text]
) -> None:
    """`intended` is the same template rendered without `markers`, and `first` the first directive to blame."""
    actual_size, intended_size = _yaml_size(actual.raw), _yaml_size(intended.raw)
    if intended_size is None or (actual_size is not None and actual_size >= intended_size):
        return
    effect = "does not parse" if actual_size is None else "has entries run together"
    message = f"`~` removes a line end here and leaves the indentation around it, so the YAML {effect}"
    hint = "drop the `~` markers (blank lines are harmless), or unindent the directives in a template file"
    fix = Fix(tuple(Edit(marker, "") for marker in markers), safe=False)
    evaluation.report(ReaderRule.STRIP_MARKER_BREAKS_YAML, Finding(first, message, hint, fix=fix, explains=actual))
