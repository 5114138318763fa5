"""Terraform's JSON, YAML and base64 functions. The encoders write the same bytes as Terraform's do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from cfgcheck.syntax import nodes
from cfgcheck.syntax.json import parse_json
from cfgcheck.syntax.yaml import parse_yaml
from cfgcheck.text import limits
from cfgcheck.text.encoding import decode_base64, encode_base64
from cfgcheck.text.mapped import HOLE, ParseError, Text, concat, substitute
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.functions.call import Call, Function
from cfgcheck.wrappers.hcl.values import Inferred, Invalid, Kind, Undecided, Value

_JSON_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\b": "\\b", "\f": "\\f"}
_YAML_ESCAPES = {**_JSON_ESCAPES, "\0": "\\0", "\a": "\\a", "\v": "\\v", "\x1b": "\\e", "\x85": "\\N"}
_UNPRINTABLE = "\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\U00010000-\U0010ffff"
_YAML_WIDTH = 80


def _unless_escaped(text: str) -> str | None:
    """A fix goes into the value before it is encoded, so it must be text that encoding leaves alone."""
    return None if re.search(r"""["'\\\n]""", text) else text


def _has_unknown_shape(value: Value) -> bool:
    """Whether it is unknown as a whole, so that even the brackets and quotes around it are."""
    if value.kind in (Kind.NUMBER, Kind.BOOL):
        return value.type == t.UNKNOWN
    return value.kind in v.OPAQUE or value.partial or (value.lazy is not None and value.lazy.names() is None)


def _to_encode(call: Call, value: Value) -> Value:
    """The value to encode. An empty default is one for callers to fill, and so a hole."""
    if value.symbol and value.kind is Kind.STRING and value.is_blank:
        return call.evaluation.unknown(value.text, value.symbol)
    return call.evaluation.unknown(call.at) if _has_unknown_shape(value) and value.kind not in v.OPAQUE else value


def _cost(value: Value) -> int:
    """In steps of evaluation. Any character of a string may need an escape."""
    return 8 + (len(value.text) // 16 if value.kind is Kind.STRING else len(value.trail))


def to_json(call: Call, value: Value, depth: int = 0) -> Text:
    call.spend(_cost(value))
    if depth > limits.NESTING:
        raise Undecided
    value = _to_encode(call, value)
    at = value.text
    if value.kind is Kind.STRING:
        body = substitute(at.quoted(_unless_escaped), r'["\\<>&\x00-\x1f\u2028\u2029]', _json_escape)
        return concat((at[:0].becomes('"'), body, at[len(at) :].becomes('"')))
    if value.kind in v.SEQUENCE:
        return _json_collection(at, "[", "]", [[to_json(call, item, depth + 1)] for item in value.elements()])
    if value.kind in (Kind.MAP, Kind.LAZY):
        pairs = value.pairs()
        rows = [[to_json(call, key), key.text.becomes(":"), to_json(call, item, depth + 1)] for key, item in pairs]
        return _json_collection(at, "{", "}", rows)
    return at.becomes("null") if value.kind is Kind.NULL else at.quoted(_unless_escaped)


def _json_escape(match: re.Match[str]) -> str:
    return _JSON_ESCAPES.get(match[0], f"\\u{ord(match[0]):04x}")


def _json_collection(at: Text, opener: str, closer: str, rows: list[list[Text]]) -> Text:
    parts = [part for row in rows for part in (at[:1].becomes(","), *row)]
    return concat((at[:1].becomes(opener), *parts[1:], at[-1:].becomes(closer)))


def _yaml_escape(match: re.Match[str]) -> str:
    if match[0] in _YAML_ESCAPES:
        return _YAML_ESCAPES[match[0]]
    code = ord(match[0])
    if code < 0x100:
        return f"\\x{code:02X}"
    return f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"


def _yaml_quoted(text: Text, column: int, indent: int | None) -> Text:
    """A double-quoted scalar that starts at `column`, folded onto lines at `indent` as libyaml folds it."""
    body = substitute(text.quoted(_unless_escaped), f'["\\\\\n{_UNPRINTABLE}]', _yaml_escape)
    line_start = -column - 1

    def fold(space: re.Match[str]) -> str:
        nonlocal line_start
        if indent is None or space.start() - line_start <= _YAML_WIDTH:
            return " "
        guard = "\\" if body.raw.startswith(" ", space.end()) else ""
        line_start = space.end() - indent - len(guard)
        return f"\n{' ' * indent}{guard}"

    folded = substitute(body, r"(?<=[^ ]) (?=.)", fold)
    return concat((text[:0].becomes('"'), folded, text[len(text) :].becomes('"')))


def _yaml_string(text: Text, column: int, indent: int) -> Text:
    """Several lines make a `|` block, unless they have something that only quotes can hold."""
    raw = text.raw
    if "\n" not in raw or re.search(f" \n| \\Z|[{_UNPRINTABLE}]", raw):
        return concat((_yaml_quoted(text, column, indent), text[len(text) :].becomes("\n")))
    indentation_hint = "2" if raw.startswith((" ", "\n")) else ""
    if not raw.endswith("\n"):
        chomping, end = "-", "\n"
    elif raw == "\n" or raw.endswith("\n\n"):
        chomping, end = "+", ""
    else:
        chomping, end = "", ""
    body = substitute(text.quoted(_unless_escaped), r"(?m)^(?=[^\n])", lambda _: " " * indent)
    return concat((text[:0].becomes(f"|{indentation_hint}{chomping}\n"), body, text[len(text) :].becomes(end)))


def _is_block(value: Value) -> bool:
    return bool(value.items or value.entries or (value.lazy and value.pairs()))


def _yaml(call: Call, value: Value, column: int, indent: int) -> Iterator[Text]:
    """`value` from `column` on, to the end of its last line. Its own further lines start at `indent`."""
    call.spend(_cost(value))
    if indent > 2 * limits.NESTING:
        raise Undecided
    at = value.text
    if value.kind is Kind.STRING:
        yield _yaml_string(at, column, max(indent, 2))
    elif not _is_block(value):
        yield to_json(call, value)
        yield at[len(at) :].becomes("\n")
    elif value.kind in v.SEQUENCE:
        for position, item in enumerate(value.elements()):
            yield item.text[:0].becomes(" " * indent + "- " if position else "- ")
            yield from _yaml(call, _to_encode(call, item), indent + 2, indent + 2)
    else:
        for position, (key, member) in enumerate(value.pairs()):
            item, name = _to_encode(call, member), _yaml_quoted(key.text, 0, None)
            inner = indent if item.items else indent + 2
            yield from (key.text[:0].becomes(" " * indent if position else ""), name)
            yield key.text[len(key.text) :].becomes(f":\n{' ' * inner}" if _is_block(item) else ": ")
            yield from _yaml(call, item, indent + len(name) + 2, inner)


def _yamlencode(call: Call, value: Value) -> Value:
    if value.kind is Kind.MAP and value.partial and value.entries:
        known = _yaml(call, value._replace(partial=False), 0, 0)
        return v.string(concat((*known, call.evaluation.unknown(call.at).text, call.at.becomes("\n"))))
    if _has_unknown_shape(value):
        raise Undecided
    end = "...\n" if value.kind in (Kind.NUMBER, Kind.BOOL, Kind.NULL) else ""
    text = concat((*_yaml(call, value, 0, 0), call.at.becomes(end)))
    # With the call in it, the first line as a whole is located at the argument, where a missing header is fixed.
    colon = text.raw.find('":') + 1 if value.kind is Kind.MAP else 0
    return v.string(concat((text[:colon], call.at.becomes(":"), text[colon + 1 :])) if colon else text)


def _jsonencode(call: Call, value: Value) -> Value:
    if _has_unknown_shape(value):
        raise Undecided
    return v.string(to_json(call, value))


def _decoded(call: Call, node: nodes.Node) -> Value:
    call.spend()
    if isinstance(node, nodes.Sequence):
        return v.sequence(node.written, [_decoded(call, item) for item in node.items], type=Inferred.COMPUTED)
    if isinstance(node, nodes.Mapping):
        pairs = [(v.string(key.text), _decoded(call, item)) for key, item in node.entries]
        return v.mapping(node.written, pairs, type=Inferred.COMPUTED)
    if node.text.raw == HOLE and node.style is nodes.Style.PLAIN:
        return Value(Kind.UNKNOWN, node.text)
    match node.value:
        case None:
            return v.null(node.written)
        case bool(truth):
            return v.boolean(node.text, truth)
        case int(amount) | float(amount):
            # Terraform's YAML reader differs from PyYAML on octal and base-60 numbers.
            if re.match(r"0\d|.*:", node.text.raw):
                return call.evaluation.unknown(node.text)
            try:
                return v.written_number(node.text, amount)
            except Undecided:
                return call.evaluation.unknown(node.text)
    return v.string(node.text)


def _decode(call: Call, source: Value, parse: Callable[[Text], list[nodes.Node]]) -> Value:
    text = v.as_text(source)
    if re.search(f"(?m)^[ \t]*+{HOLE}", text.raw):
        raise Undecided
    try:
        documents = parse(text)
    except ParseError:
        raise (Undecided if source.has_unknowns else Invalid) from None
    if len(documents) != 1:
        raise Undecided
    return _decoded(call, documents[0])


def _jsondecode(call: Call, source: Value) -> Value:
    return _decode(call, source, lambda text: [parse_json(text)])


def _yamldecode(call: Call, source: Value) -> Value:
    return _decode(call, source, parse_yaml)


def _base64decode(call: Call, source: Value) -> Value:
    if (plain := decode_base64(v.as_text(source))) is None or plain.gzipped:
        raise Undecided if source.has_unknowns or source.is_blank else Invalid
    return v.string(plain.text)


def _base64encode(call: Call, source: Value, *, gzipped: bool = False) -> Value:
    if source.symbol and source.is_blank:
        return source
    return v.string(encode_base64(v.as_text(source), call.at, gzipped=gzipped))


FUNCTIONS: dict[str, Function] = {
    "base64decode": _base64decode,
    "base64encode": _base64encode,
    "base64gzip": lambda call, source: _base64encode(call, source, gzipped=True),
    "jsondecode": _jsondecode,
    "jsonencode": _jsonencode,
    "yamldecode": _yamldecode,
    "yamlencode": _yamlencode,
}
