"""Parse HCL files, current and as Terraform 0.11 read them, and template files."""

from __future__ import annotations

import re
from contextlib import suppress

from cfgcheck.syntax.hcl.expressions import ExpressionParser
from cfgcheck.syntax.hcl.nodes import (
    Attribute,
    Block,
    Expression,
    Form,
    HclError,
    HclFile,
    Legacy,
    Template,
    TooDeep,
)
from cfgcheck.syntax.hcl.templates import Token, assemble
from cfgcheck.text.mapped import LimitExceeded, ParseError, Text

_VALUES_A_BLOCK = 20  # evaluating a resource takes as long as reading this many
_KEY = re.compile(r'([^\W\d][\w.-]*+|"[^"\n]*"|\d[\w.-]*+)[ \t]*+(=(?!=))?')
_LABEL = re.compile(r'[^\W\d][\w-]*|"(?:[^"\\\n]|\\.)*+"')


def parse_hcl(text: Text) -> HclFile:
    """`parse_file` for mapped text. Raises ParseError, which says where."""
    try:
        return parse_file(text.raw)
    except TooDeep as error:
        raise LimitExceeded(text[error.start : error.end], error.message) from None
    except HclError as error:
        raise ParseError(text[error.start : error.end], f"invalid HCL: {error.message}") from None


def parse_file(text: str) -> HclFile:
    """Parse a .tf or .tfvars file. Raises HclError."""
    try:
        return _file(_BodyParser(text))
    except HclError:
        with suppress(HclError):
            return _file(_BodyParser(text, lenient=True))
        raise


def _file(parser: _BodyParser) -> HclFile:
    attributes, blocks = parser.body(None)
    body = Block(0, 0, "", (), attributes, blocks)
    return HclFile(body, tuple(parser.legacy), tuple(parser.foreign), tuple(parser.repeated_keys))


def parse_template(text: str) -> Template:
    """Parse text as templatefile() does. Raises HclError."""
    parser = ExpressionParser(text)
    if text.startswith("\ufeff"):
        parser.at = 1
    tokens: list[Token] = []
    parser.bare(tokens, len(text))
    return assemble(text, 0, len(text), tokens, Form.FILE, flush=False)


def parse_heredoc(text: str, start: int) -> Expression:
    """Parse the heredoc that opens at `start`. Raises HclError."""
    parser = ExpressionParser(text)
    parser.at = start
    return parser.expression(lines=False)


def parse_expression(text: str) -> Expression:
    """Parse text that is one expression, such as the value of --var. Raises HclError."""
    parser = ExpressionParser(text)
    value = parser.expression()
    if parser.peek():
        raise parser.unexpected("the end of the expression")
    return value


class _BodyParser(ExpressionParser):
    def body(self, brace: int | None) -> tuple[tuple[Attribute, ...], tuple[Block, ...]]:
        attributes: list[Attribute] = []
        blocks: list[Block] = []
        closer = "" if brace is None else "}"
        while (char := self.peek()) != closer:
            if not char and brace is not None:
                raise HclError("this `{` is never closed", brace)
            key = _KEY.match(self.text, self.at)
            if not key:
                raise self.unexpected("an argument or a block")
            start, self.at = key.span()
            name = key[1]
            if char == '"' or char.isdigit() or "." in name:
                self.legacy.append(Legacy(start, key.end(1), "a name that is not an identifier"))
                name = name.strip('"')
            if key[2] or self._equals_after_comment():
                attributes.append(Attribute(start, key.end(1), name, self.expression(lines=False)))
            else:
                blocks.append(self._block(start, key.end(1), name))
            if not self.text.startswith("\n", self.at):
                self.end_of_entry(in_object=False)
        self.at += len(closer)
        return tuple(attributes), tuple(blocks)

    def _equals_after_comment(self) -> bool:
        return self.peek(lines=False) == "=" and self.take("=")

    def _block(self, start: int, header_end: int, kind: str) -> Block:
        labels: list[str] = []
        while self.peek(lines=False) and (label := _LABEL.match(self.text, self.at)):
            labels.append(label[0].strip('"'))
            header_end = self.at = label.end()
        stop = self.at
        if self.peek() != "{":
            self.at = stop
            raise self.unexpected("`{`" if labels else f"`=` or `{{` after {kind}")
        if self.at > stop:
            self.legacy.append(Legacy(self.at, self.at + 1, "a block's `{` on a line of its own"))
        self.count(_VALUES_A_BLOCK)
        self.descend()
        self.at += 1
        attributes, blocks = self.body(self.at - 1)
        self.depth -= 1
        return Block(start, header_end, kind, tuple(labels), attributes, blocks)
