"""The declarations of a `.bicep` or `.bicepparam` file. Types are skipped, but for the kind of a parameter."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.core.suggest import closest
from cfgcheck.syntax.azure import nodes as n
from cfgcheck.syntax.bicep.checks import check_decorator, check_value, invalid
from cfgcheck.syntax.bicep.expressions import expression_of
from cfgcheck.syntax.bicep.tokens import (
    Kind,
    Token,
    Tokens,
    is_loop,
    is_nested_resource,
    lines,
    on_one_line,
    piece_value,
    tokenize,
    written,
)
from cfgcheck.text.mapped import Text

_NAMED = ("param", "var", "output", "func", "resource", "module")
_AFTER_A_NAME = ("=", "|", "-", "!")
"""A type may begin with the last three."""
_OF_NO_CONCERN = ("type", "metadata", "targetScope", "extension", "extensionConfig", "provider", "test", "assert")


def parse_bicep(text: Text) -> n.Template:
    """Raises ParseError."""
    parser = _Parser(text)
    decorators: dict[str, Token] = {}
    for line in lines(tokenize(text)):
        if line[0].raw != "@":
            parser.declare(line, decorators)
            decorators = {}
        else:
            check_decorator(text, line)
            decorators[line[-2].raw] = line[-1]
    return parser.template


class _Parser:
    def __init__(self, text: Text) -> None:
        self._text = text
        self.template = n.Template(at=text, is_bicep=True)

    def declare(self, line: Tokens, decorators: dict[str, Token]) -> None:
        keyword, template = line[0].raw, self.template
        if keyword in _NAMED and (len(line) < 3 or line[1].kind is not Kind.WORD):
            raise invalid(self._text, line[0], f"expected a name and a value after `{keyword}`")
        if keyword in _NAMED and line[2].kind is Kind.MARK and line[2].raw not in _AFTER_A_NAME:
            raise invalid(self._text, line[2], f"unexpected `{line[2].raw}` after the name")
        match keyword:
            case "param":
                template.parameters[line[1].raw] = self._parameter(line, decorators)
            case "var":
                template.variables[line[1].raw] = self._value(line, "=")
            case "output":
                template.outputs[line[1].raw] = self._value(line, "=")
            case "func":
                names = tuple(parameter[0].raw for parameter in lines(line[2].inner))
                template.functions[line[1].raw] = n.Lambda(self._at(line[1]), names, self._value(line, "=>"))
            case "resource" | "module":
                template.declarations.append(self._declaration(line, ""))
            case "import":
                template.imports.update(self._imports(line))
            case "using":
                template.using = self._plain_string(line[1:2])
            case "extends":
                template.extends = self._plain_string(line[1:2])
            case _ if keyword not in _OF_NO_CONCERN:
                template.unread.append(self._unknown_declaration(line))

    def _at(self, token: Token) -> Text:
        return written(self._text, [token])

    def _unknown_declaration(self, line: Tokens) -> n.Unread:
        """A later Bicep may have a further keyword, which a name or a string would follow."""
        first = line[0]
        meant = closest(first.raw, (*_NAMED, *_OF_NO_CONCERN, "import", "using"))
        after = [token.raw for token in line[1:3]]
        lacks_keyword = after[:1] in ([], [":"], ["="]) or after in (["'", "="], ["'", "existing"])
        if meant or first.kind is not Kind.WORD or lacks_keyword:
            raise invalid(self._text, first, "expected a declaration", f"write `{meant}`" if meant else "")
        return n.Unread(self._at(first), f"cfgcheck does not know `{first.raw}` as a declaration")

    def _after(self, line: Tokens, mark: str) -> Tokens:
        for index, token in enumerate(line):
            if token.raw == mark:
                check_value(self._text, token, line[index + 1 :])
                return line[index + 1 :]
        raise invalid(self._text, line[1], f"expected `{mark}` and a value for `{line[1].raw}`")

    def _value(self, line: Tokens, mark: str) -> n.Expression:
        return expression_of(self._text, self._after(line, mark))

    def _plain_string(self, tokens: Tokens) -> Text | None:
        is_plain = len(tokens) == 1 and tokens[0].kind is Kind.STRING and len(tokens[0].inner) == 1
        return piece_value(self._text, tokens[0].inner[0]) if is_plain else None

    def _parameter(self, line: Tokens, decorators: dict[str, Token]) -> n.Parameter:
        words = [token.raw for token in line[2:]]
        type = words[: words.index("=")] if "=" in words else words
        allowed = decorators["allowed"].inner if "allowed" in decorators else ()
        return n.Parameter(
            self._at(line[1]),
            _kind_of_type(type),
            default=self._value(line, "=") if "=" in words else None,
            allowed=expression_of(self._text, allowed) if allowed else self._union(line[2 : 2 + len(type)]),
            secure="secure" in decorators,
            nullable=type[-1:] == ["?"],
        )

    def _union(self, type: Tokens) -> n.Expression | None:
        """The values of a type such as `'a' | 'b'`."""
        if len(type) == 1 and type[0].raw == "(":
            type = type[0].inner
        members = [self._plain_string([token]) for token in type if token.raw != "|"]
        if not members or None in members:
            return None
        return n.Array(written(self._text, type), tuple(n.string(text) for text in members if text is not None))

    def _imports(self, line: Tokens) -> Iterator[tuple[str, n.Import]]:
        path = self._plain_string(line[-1:])
        if path is None or len(line) < 4:
            return
        if line[1].raw == "*":
            yield line[3].raw, n.Import(path, None)
        for names in lines(line[1].inner if line[1].raw == "{" else ()):
            yield names[-1].raw, n.Import(path, names[0].raw)

    def _declaration(self, line: Tokens, parent_type: str) -> n.Declaration:
        target, is_module = self._plain_string(line[2:3]), line[0].raw == "module"
        if target is None:
            raise invalid(self._text, line[1], f"expected a {'path' if is_module else 'type'} in quotes after this")
        type = "" if is_module else target.raw.partition("@")[0].lower()
        if parent_type and "/" not in type:
            type = f"{parent_type}/{type}"
        value = self._after(line, "=")
        between = line[3 : -len(value) - 1]
        if between and [token.raw for token in between] != ["existing"]:
            raise invalid(self._text, between[-1], "expected `=` or `existing =`")
        has_loop = len(value) == 1 and is_loop(value[0])
        *head, body = on_one_line(value[0].inner) if has_loop else value
        condition = None
        if [token.raw for token in head[-2:]] == ["if", "("]:
            head, condition = head[:-2], expression_of(self._text, head[-1:])
        if body.raw != "{" or (head and not has_loop):
            raise invalid(self._text, value[0], "expected `{`, `if (...) {` or `[for`")
        return n.Declaration(
            at=self._at(line[1]),
            symbol=line[1].raw,
            type=type,
            body=expression_of(self._text, [body]),
            over=self._repetition(head) if has_loop else None,
            condition=condition,
            existing=line[3].raw == "existing",
            children=tuple(
                self._declaration(member, type) for member in lines(body.inner) if is_nested_resource(member)
            ),
            is_named_within_parent=bool(parent_type),
            module=target if is_module else None,
        )

    def _repetition(self, head: Tokens) -> n.Repetition:
        """From `for NAMES in VALUE :`."""
        names = [token.raw for token in head[1].inner or head[1:2] if token.kind is Kind.WORD] if len(head) > 4 else []
        if not names or head[2].raw != "in" or head[-1].raw != ":":
            raise invalid(self._text, head[0], "expected `for NAME in VALUE:`")
        return n.Repetition(expression_of(self._text, head[3:-1]), (names[0],), *names[1:2])


def _kind_of_type(words: list[str]) -> str:
    words = [word for word in words if word != "?"]
    if words[-1:] == ["["]:
        return "array"
    return {"{": "object", "'": "string"}.get(words[0], words[0].lower()) if words else ""
