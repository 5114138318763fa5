"""An expression's tokens, spelt so that tree-sitter-bicep reads them as Bicep does.

| The grammar | So |
|---|---|
| counts bytes, and trips over keywords as names and over comments in strings | names and strings lose their content |
| ignores line ends, lacks `...x`, and takes `a: (b) ? c : d` for a type | objects and arrays are emptied |
| reads `a == b.c` as `(a == b).c` | each chain of accesses and calls stands in parentheses |
| lacks `[^1]` and most of `x!` | they are `[-(1)]` and `x` |

The members of an object or an array are expressions of their own, so one that is refused hides nothing else.
"""

from __future__ import annotations

from cfgcheck.syntax.bicep.tokens import CLOSERS, Kind, Token, Tokens, is_loop, on_one_line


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
        """A value, and the accesses and calls after it."""
        first, *steps = tokens
        if steps:
            self._write("(", first)
        self._value(first)
        for token in steps:
            if token.kind is Kind.GROUP:
                self._group(token)
            elif token.raw != "!":
                self._write("x" if token.kind is Kind.WORD else token.raw, token)
        if steps:
            self._write(")", tokens[-1])

    def _value(self, token: Token) -> None:
        if token.raw == "(" or is_loop(token):
            self._group(token)
        elif token.kind is Kind.GROUP:
            self._write(token.raw + CLOSERS[token.raw], token)
        elif token.kind is Kind.STRING:
            self._write("'", token)
            for interpolation in token.inner[1::2]:
                self._group(interpolation)
            self._write("'", token)
        else:
            self._write("x", token)

    def _group(self, group: Token) -> None:
        tokens = on_one_line(group.inner)
        self._write(group.raw, group)
        if group.raw == "[" and tokens and tokens[0].raw == "?":
            self._write("?", tokens.pop(0))
        if group.raw == "[" and tokens and tokens[0].raw == "^":
            self._write("-", tokens[0])
            self._group(group._replace(raw="(", inner=tokens[1:]))
        else:
            self._sequence(tokens)
        self._write(CLOSERS[group.raw], group)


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
