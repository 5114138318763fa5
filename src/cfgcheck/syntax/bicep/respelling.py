"""An expression's tokens, spelt so that tree-sitter-bicep reads them as Bicep does.

| The grammar | So |
|---|---|
| counts bytes, and trips over keywords as names and over comments in strings | names and strings lose their content |
| ignores line ends | members are parted by commas |
| reads `a == b.c` as `(a == b).c` | each chain of accesses and calls stands in parentheses |
| takes `a: (b) ? c : d` for a type | each property's value stands in parentheses |
| lacks `...x`, `[^1]` and most of `x!` | they are `x: x` or `-x`, `[-1]` and `x` |
"""

from __future__ import annotations

from cfgcheck.syntax.bicep.tokens import CLOSERS, Kind, Token, Tokens, is_loop, is_nested_resource, lines, on_one_line


class Respelling:
    def __init__(self, tokens: Tokens) -> None:
        self.data = bytearray(b"var x = ")
        self.starting: dict[int, Token] = {}
        self.ending: dict[int, Token] = {}
        """The token that starts, or ends, at an offset of `data`. Added parentheses count to the one beside them."""
        self._sequence(tokens)

    def _write(self, spelling: str, token: Token) -> None:
        self.starting[len(self.data)] = token
        self.data += spelling.encode()
        self.ending[len(self.data)] = token

    def _sequence(self, tokens: Tokens) -> None:
        index = 0
        while index < len(tokens):
            token = tokens[index]
            end = index + 1
            if token.kind is Kind.MARK or _is_keyword(tokens, index):
                self._write(token.raw, token)
            else:
                end = _end_of_chain(tokens, index)
                self._chain(tokens[index:end])
            self.data += b" "
            index = end

    def _chain(self, tokens: Tokens) -> None:
        if len(tokens) > 1:
            self._write("(", tokens[0])
        for token in tokens:
            if token.kind is not Kind.MARK:
                self._operand(token)
            elif token.raw != "!":
                self._write(token.raw, token)
        if len(tokens) > 1:
            self._write(")", tokens[-1])

    def _operand(self, token: Token) -> None:
        if token.kind is Kind.GROUP:
            self._group(token)
        elif token.kind is Kind.STRING:
            self._write("'", token)
            for interpolation in token.inner[1::2]:
                self._group(interpolation)
            self._write("'", token)
        else:
            self._write("x", token)

    def _group(self, group: Token) -> None:
        self._write(group.raw, group)
        if group.raw in ("(", "${") or is_loop(group):
            self._sequence(on_one_line(group.inner))
        else:
            members = [line for line in lines(group.inner) if line[0].raw != "@" and not is_nested_resource(line)]
            for index, member in enumerate(members):
                if index:
                    self.data += b","
                self._member(member, in_object=group.raw == "{")
        self._write(CLOSERS[group.raw], group)

    def _member(self, tokens: Tokens, *, in_object: bool) -> None:
        """Of an object or an array, or an index."""
        if tokens[0].raw == "?" and len(tokens) > 1:
            self._write("?", tokens[0])
            tokens = tokens[1:]
        if tokens[0].raw in ("...", "^"):
            self._write("x:" if in_object else "-", tokens[0])
            self._enclosed(tokens[1:])
        elif in_object:
            self._sequence(tokens[:2])
            self._enclosed(tokens[2:])
        else:
            self._sequence(tokens)

    def _enclosed(self, tokens: Tokens) -> None:
        if tokens:
            self._write("(", tokens[0])
            self._sequence(tokens)
            self._write(")", tokens[-1])


def _is_keyword(tokens: Tokens, index: int) -> bool:
    """Each of them may also be the name of a property."""
    has_operand = index + 1 < len(tokens) and tokens[index + 1].raw != ":"
    return has_operand and tokens[index].raw in ("for", "in", "if")


def _end_of_chain(tokens: Tokens, start: int) -> int:
    end = start + 1
    while end < len(tokens):
        token, previous = tokens[end], tokens[end - 1]
        is_name = token.kind is Kind.WORD and previous.raw in (".", "::", "?")
        if not (is_name or token.raw in (".", "::", "(", "[", "!") or (token.raw, previous.raw) == ("?", ".")):
            break
        end += 1
    return end
