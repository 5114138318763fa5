"""Turn a template's flat run of text and sequences into a tree, trimming as Terraform does.

Outside quotes Terraform's scanner makes a token of each line, and both `~` and `<<-` work on
tokens. So a strip marker reaches no further than one line, and the line after a stripped
newline no longer counts as a line for `<<-`.
"""

from __future__ import annotations

from typing import NamedTuple

from cfgcheck.syntax.hcl.nodes import (
    Chars,
    Expression,
    ForDirective,
    Foreign,
    Form,
    HclError,
    IfDirective,
    Interpolation,
    Loop,
    Part,
    Template,
    TooDeep,
)
from cfgcheck.text import limits


class Directive(NamedTuple):
    start: int
    end: int
    keyword: str
    condition: Expression | None = None
    loop: Loop | None = None


Token = Chars | Interpolation | Foreign | Directive


def assemble(text: str, start: int, end: int, tokens: list[Token], form: Form, flush: bool) -> Template:
    """`flush` is for a `<<-` heredoc, which loses the indentation that its lines have in common."""
    sequences = [token for token in tokens if not isinstance(token, Chars)]
    strips = any("~" in (text[token.start + 2], text[token.end - 2]) for token in sequences)
    if form is not Form.QUOTED and (strips or flush):
        tokens = _by_line(text, tokens)
    if strips:
        _strip(text, tokens, form)
    indent = _flush(text, tokens) if flush else 0
    return Template(start, end, _nest(tokens), form, indent)


def _by_line(text: str, tokens: list[Token]) -> list[Token]:
    lines: list[Token] = []
    for token in tokens:
        if not isinstance(token, Chars) or token.meaning is not None:
            lines.append(token)
            continue
        at = token.start
        while at < token.end:
            stop = text.find("\n", at, token.end) + 1 or token.end
            lines.append(Chars(at, stop))
            at = stop
    return lines


def _strip(text: str, tokens: list[Token], form: Form) -> None:
    """Trim the white space beside each `~`, in place."""
    for index, token in enumerate(tokens):
        if isinstance(token, Chars | Foreign):
            continue
        for marker, step in ((token.start + 2, -1), (token.end - 2, 1)):
            at = index + step
            while text[marker] == "~" and 0 <= at < len(tokens):
                neighbour = tokens[at]
                if not isinstance(neighbour, Chars):
                    break
                tokens[at] = trimmed = _trimmed(text, neighbour, step)
                if form is not Form.QUOTED or trimmed.start < trimmed.end:
                    break
                at += step


def _trimmed(text: str, chars: Chars, step: int) -> Chars:
    start, end, meaning = chars
    if meaning is not None:
        return Chars(start, start) if meaning.isspace() else chars
    if step > 0:
        return Chars(end - len(text[start:end].lstrip()), end)
    return Chars(start, start + len(text[start:end].rstrip()))


def _flush(text: str, tokens: list[Token]) -> int:
    """Remove the common indentation, and return its width."""
    widths: list[int] = []
    leading: list[tuple[int, Chars]] = []
    new_line = True
    for index, token in enumerate(tokens):
        if not isinstance(token, Chars) or token.meaning is not None:
            if new_line:
                widths.append(0)
            new_line = False
            continue
        line = text[token.start : token.end]
        width = len(line) - len(line.lstrip())
        ends_line = line.endswith("\n")
        if new_line and not (ends_line and width == len(line)):
            widths.append(width)
            leading.append((index, token))
        new_line = ends_line
    common = min(widths, default=0)
    for index, chars in leading:
        tokens[index] = Chars(chars.start + common, chars.end)
    return common


class _Open(NamedTuple):
    """A directive whose end has not come yet."""

    directive: Directive
    outer: list[Part]
    then: list[Part] | None = None


def _nest(tokens: list[Token]) -> tuple[Part, ...]:
    parts: list[Part] = []
    stack: list[_Open] = []
    for token in tokens:
        if not isinstance(token, Directive):
            parts.append(token)
        elif token.keyword in ("if", "for"):
            if len(stack) >= limits.NESTING:
                raise TooDeep(token.start, token.end)
            stack.append(_Open(token, parts))
            parts = []
        else:
            parts = _close(token, stack, parts)
    if stack:
        start, end, keyword, _, _ = stack[-1].directive
        raise HclError(f"this %{{ {keyword} }} has no %{{ end{keyword} }}", start, end)
    return tuple(parts)


def _close(token: Directive, stack: list[_Open], parts: list[Part]) -> list[Part]:
    """Apply an else, endif or endfor; return the list that later parts go into."""
    wanted = "for" if token.keyword == "endfor" else "if"
    if not stack or stack[-1].directive.keyword != wanted:
        message = f"%{{ {token.keyword} }} has no open %{{ {wanted} }} to match"
        raise HclError(message, token.start, token.end)
    opening, outer, then = stack.pop()
    if token.keyword == "else":
        if then is not None:
            raise HclError("this %{ if } already has an %{ else }", token.start, token.end)
        stack.append(_Open(opening, outer, parts))
        return []
    if opening.loop is not None:
        outer.append(ForDirective(opening.start, token.end, opening.loop, tuple(parts)))
    elif opening.condition is not None:
        first, second = (parts, []) if then is None else (then, parts)
        outer.append(IfDirective(opening.start, token.end, opening.condition, tuple(first), tuple(second)))
    return outer
