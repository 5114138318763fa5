"""YAML in which a hole fills whole lines, made readable."""

from __future__ import annotations

import re

from cfgcheck.text.mapped import HOLE, Text, concat

_BLOCK_HEADER = r"(?!.{300})((?: *+- ++)*+ *+)(?:(\S.*?):[ \t]+)?(?:!\S+ +)?[|>][-+0-9]{0,2}[ \t]*(?:#.*)?$"


def settle_hole_lines(text: Text) -> tuple[Text, list[int]]:
    """Indent each line that is only a hole into its block or under its key; drop it where it stands among entries.

    With the text comes the offset of each line that was dropped, where more entries may exist than we see.
    """
    if not re.search(rf"(?m)^[ \t]*{HOLE}[ \t{HOLE}]*\r?$", text.raw):
        return text, []
    lines = text.split("\n")
    following = _following(lines)
    parts, dropped, start = [], [], 0
    block: int | None = None  # the indentation of the key or dash that opened a block scalar
    inner = key = None  # that of the block's content, and of a key that still lacks its value
    for line, (next_indent, next_is_item) in zip(lines, following, strict=True):
        whole, start = text[start : start + len(line) + 1], start + len(line) + 1
        content, indent = line.raw.strip(), _indent(line.raw)
        if not _is_hole(content):
            parts.append(whole)
            if not content or (block is not None and indent > block):
                inner = inner or (indent if content else None)
            elif not content.startswith("#"):
                block, inner, key = _block_opened(line.raw.rstrip()), None, _key_opened(line.raw.rstrip())
        elif block is not None and (indent > block or inner is None or next_indent > block):
            inner = inner or (next_indent if next_indent > block else block + 1)
            parts.append(line[:0].becomes(" " * max(inner - indent, 0)) + whole[max(indent - inner, 0) :])
        elif key is not None and next_indent <= key and not (next_is_item and next_indent == key):
            parts.append(line[:0].becomes(" " * max(key + 1 - indent, 0)) + whole)
            key = None
        else:
            dropped.append(start - len(line) - 1)
    return concat([text[:0], *parts]), dropped


def _is_hole(content: str) -> bool:
    return content.startswith(HOLE) and not content.strip(f"{HOLE} \t")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _following(lines: list[Text]) -> list[tuple[int, bool]]:
    """For each line: the indentation of the next that says something, and whether that is a list item."""
    following, upcoming = [], (-1, False)
    for line in reversed(lines):
        following.append(upcoming)
        content = line.raw.strip()
        if content and not _is_hole(content):
            # A comment at the margin says nothing; an indented `#` may be a block's content.
            upcoming = upcoming if line.raw.startswith("#") else (_indent(line.raw), content.startswith("-"))
    return following[::-1]


def _block_opened(line: str) -> int | None:
    header = re.match(_BLOCK_HEADER, line)
    if not header:
        return None
    return len(header[1]) if header[2] else max(header[1].rfind("-"), 0)


def _key_opened(line: str) -> int | None:
    return len(line) - len(line.lstrip("- ")) if line.endswith(":") else None
