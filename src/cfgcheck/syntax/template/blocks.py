"""The tags of a Jinja, Go, ERB or Terraform template, read into nested blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from cfgcheck.text import limits
from cfgcheck.text.mapped import LimitExceeded, ParseError, Text
from cfgcheck.text.tokens import refuse_if_long

# Go prints a string that holds braces, and Jinja's strings may hold what ends a tag.
_STRING = r"""`[^`]{0,1000}+`|"[^"\n]{0,200}+"|'[^'\n]{0,200}+'"""
_ERB = r"(?:[^%]|%(?!>)){0,1000}+%>"
EXPRESSION = (
    rf"\{{\{{-? *+(?:{_STRING}) *+-?\}}\}}|\{{\{{(?:[^{{}}]|\{{[^{{}}]{{0,500}}+\}}){{0,1000}}?\}}\}}"
    rf"|<%={_ERB}|<%[A-Z]\w{{0,80}}+%>"
)
STATEMENT = (
    rf"\{{%(?:(?<=[ (\[=])(?:{_STRING})|[^%]|%(?!\}}|$)){{0,1000}}+%\}}"
    rf"|<%[-#\s]{_ERB}|<%[^\n%]{{0,1000}}+%>"
    r"|%(?<!%%)\{~? *(?:if|else|endif|for|endfor)\b[^}]{0,1000}+\}"
)
_END_OF_RAW = r"\{%[-+]?\s*+endraw\s*+[-+]?%\}"
_COMMENT = r"\{\{-? */\*(?:[^*]|\*(?!/)){0,2000}+\*/ *-?\}\}|\{(?<!\$\{)#(?:[^#]|#(?!\})){0,2000}+#\}"
_BLOCKS = frozenset("if unless for range with raw block macro call filter define set".split())
_SEPARATOR = r"[\s,;&|\\]*+"
_GO_WORDS = frozenset("if else end range with define block".split())


class Trimming(Enum):
    """How much white space goes with a tag. That is a setting of the program which renders the template."""

    LINE = "line"
    """All of a line that holds nothing else."""
    LINE_BREAK = "line break"
    """What a `-` asks for, and the line break after the tag, as in cloud-init and Ansible."""
    ASKED = "asked"
    """Only what a `-` asks for."""


class Arm(NamedTuple):
    tag: Text
    condition: str
    """Empty for an `else`, and for the body of anything but an `if`."""
    body: list[Text | Block]


class Block(NamedTuple):
    number: int
    """Its place among the template's blocks, however that is trimmed."""
    word: str
    arms: list[Arm]


def parse_blocks(text: Text, trimming: Trimming, consequence: str) -> list[Text | Block]:
    """Raises ParseError, whose message ends in `consequence`, where tags do not pair up."""
    refuse_if_long(text)
    stack = [Block(-1, "", [Arm(text, "", [])])]
    done = 0
    for number, match in enumerate(_tags(text.raw)):
        word, rest = _statement(match[0])
        # `${{ if ... }}` is Azure Pipelines' own, and has no end.
        if word is None or text.raw.endswith("$", 0, match.start()):
            continue
        start, end = _extent(text.raw, match, trimming)
        tag, body = text.group(match), stack[-1].arms[-1].body
        body.append(text[done:start])
        done = max(end, done)
        if word in _BLOCKS:
            stack.append(Block(number, word, [Arm(tag, rest if word in ("if", "unless") else "", [])]))
            body.append(stack[-1])
            if len(stack) > limits.NESTING:
                raise LimitExceeded(tag, f"nested deeper than {limits.NESTING} levels")
        elif word == "else" and len(stack) > 1:
            stack[-1].arms.append(Arm(tag, rest.removeprefix("if "), []))
        elif word in ("end", f"end{stack[-1].word}") and len(stack) > 1:
            block = stack.pop()
            if any(outer.word in ("for", "range") for outer in stack):
                _settle_for_one_turn(block)
        elif word == "include":
            body.append(tag.unknown() + text[match.end() : end])
        else:
            _refuse_if_unpaired(tag, word, stack[1:], consequence)
    if len(stack) > 1:
        raise _never_closed(stack[-1], consequence)
    stack[0].arms[0].body.append(text[done:])
    return stack[0].arms[0].body


def _refuse_if_unpaired(tag: Text, word: str, open_blocks: list[Block], consequence: str) -> None:
    """For a tag that does not continue the innermost block."""
    ended = word.removeprefix("end") if word.startswith("end") else None
    if any(block.word == ended for block in open_blocks):
        raise _never_closed(open_blocks[-1], consequence)
    if tag.raw.startswith(("{%", "%{")) and (word == "else" or ended in _BLOCKS):
        raise ParseError(tag, f"`{tag}` belongs to no block, so {consequence}", "open the block, or remove this")


def _tags(raw: str) -> Iterator[re.Match[str]]:
    any_tag, end_of_raw = re.compile(f"{_COMMENT}|{STATEMENT}|{EXPRESSION}"), re.compile(_END_OF_RAW)
    tag = any_tag.search(raw)
    while tag:
        yield tag
        tag = (end_of_raw if _statement(tag[0])[0] == "raw" else any_tag).search(raw, tag.end())


def _settle_for_one_turn(block: Block) -> None:
    """A loop's body stands once, so that turn is both the first and the last, and no separator goes with it."""
    first, *others = block.arms
    position = re.fullmatch(r"(not )?loop\.(?:first|last|index0 *== *0|index *== *1)", first.condition)
    is_separator = all(isinstance(part, Text) and re.fullmatch(_SEPARATOR, part.raw) for part in first.body)
    if position and not position[1]:
        block.arms[:] = [first._replace(condition="")]
    elif position or (first.condition and is_separator and not others):
        block.arms[:] = others or [Arm(first.tag, "", [])]


def _never_closed(block: Block, consequence: str) -> ParseError:
    tag = block.arms[0].tag
    closers = {"{%": f"{{% end{block.word} %}}", "%{": f"%{{ end{block.word} }}", "{{": "{{ end }}", "<%": "<% end %>"}
    return ParseError(tag, f"`{tag}` is never closed, so {consequence}", f"add {closers[tag.raw[:2]]}")


def _statement(tag: str) -> tuple[str | None, str]:
    """A tag's keyword (empty for one that does nothing, None for an expression) and what follows the keyword."""
    inner = tag[2:].strip("{}%#>~+- \t\r\n")
    rest = re.sub(r"^\w*+\s*+", "", inner)
    word = inner.removesuffix(rest).strip()
    if tag.startswith("{{"):
        return _go_statement(inner, word), rest
    if re.match(r"<%(?:=|[A-Z]\w*%>)", tag):
        return None, ""
    if tag.startswith(("{#", "<%#")) or (word == "set" and "=" in rest.partition("|")[0]):
        return "", ""
    if tag.startswith("<%"):
        return _erb_statement(tag, word), rest
    return ("else" if word in ("elif", "elseif", "elsif") else word), rest


def _go_statement(inner: str, word: str) -> str | None:
    if inner.startswith("/*") or re.match(r"\$\w+ *:?=", inner):
        return ""
    if inner in ("/if", "/with"):  # Handlebars
        return "end"
    # Jinja may have a variable or a function of such a name.
    is_statement = word in ("if", "else") or inner == "end" or re.match(r"""\w+\s+(?!if |or |is )[\w.$("]""", inner)
    return word if word in _GO_WORDS and is_statement else None


def _erb_statement(tag: str, word: str) -> str:
    code = tag[2:-2].strip("- \t")
    if word != "end" and re.search(r"\bend$|[{}]", re.sub(r"\{[^{}]*\}", "", code)):
        return ""  # a whole statement, or a block in braces
    if word in ("while", "until", "case", "begin") or re.search(r"\bdo\b", code):
        return "for"
    return "else" if word in ("elsif", "when") else word


def _extent(raw: str, tag: re.Match[str], trimming: Trimming) -> tuple[int, int]:
    """What a tag removes: itself, and the white space that goes with it."""
    start, end = tag.span()
    if trimming is Trimming.LINE:
        line_start = raw.rfind("\n", max(start - 200, 0), start) + 1
        rest = re.compile(r"[ \t]*(?:\r?\n|\Z)").match(raw, end)
        return (line_start, rest.end()) if rest and not raw[line_start:start].strip() else (start, end)
    while tag[0][2] == "-" and start and raw[start - 1].isspace():
        start -= 1
    following = r"(?:\r?\n)?" if trimming is Trimming.LINE_BREAK else ""
    trimmed = re.compile(r"\s*" if tag[0][-3] == "-" else following).match(raw, end)
    return start, trimmed.end() if trimmed else end
