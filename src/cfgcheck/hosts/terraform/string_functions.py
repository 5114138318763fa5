"""Terraform's functions on strings. Where they can, they keep holes and each character's origin."""

from __future__ import annotations

import re
from collections.abc import Callable

from cfgcheck.hosts.terraform import values as v
from cfgcheck.hosts.terraform.calls import Call, Function
from cfgcheck.hosts.terraform.encoding_functions import to_json
from cfgcheck.hosts.terraform.values import Invalid, Kind, Undecided, Value
from cfgcheck.text.mapped import Text, concat, substitute

_VERB = r"%([-+ #0]{0,4})(\d{0,3})(?:\.(\d{1,2}))?(?:\[(\d{1,3})\])?([a-zA-Z%])"
_REPEAT = r"[*+]|\{\d+,"
_MOST_BACKTRACKING = 10**7


def _text(value: Value) -> Text:
    """A string of which at least a part is known."""
    if value.kind in v.OPAQUE:
        raise Undecided
    return v.as_text(value)


def _join(call: Call, separator: Value, *lists: Value) -> Value:
    items = [item for each in lists for item in v.known_elements(each)]
    if len(items) == 1 and items[0].symbol and items[0].symbol.owner:
        return items[0]  # join("", aws_x.y.*.id), the old way to write one()
    if any(each.is_vague for each in lists):
        raise Undecided
    if not items and any(each.symbol for each in lists):
        return v.string(call.at[:0])._replace(symbol=lists[0].symbol)
    parts = [part for item in items for part in (v.as_text(separator), v.as_text(item))]
    return v.string(concat(parts[1:] or [call.at[:0]]))


def _split(call: Call, separator: Value, source: Value) -> Value:
    text, mark = _text(source), v.as_str(separator)
    call.spend(text.raw.count(mark))
    parts = text.split(mark) if mark else [text[place : place + 1] for place in range(len(text))]
    return v.sequence(call.at, map(v.string, parts), partial=source.is_vague)


def _indent(call: Call, width: Value, source: Value) -> Value:
    text, spaces = _text(source), v.as_int(width)
    call.spend(text.raw.count("\n") * (1 + abs(spaces) // 100) // 10 + abs(spaces) // 100)
    return v.string(substitute(text, "\n", lambda _: "\n" + " " * spaces))


def _pattern(written: str, subject: str) -> re.Pattern[str]:
    """Compile an RE2 pattern, unless Python's backtracking could take long over it or read it differently."""
    bare = re.sub(r"\[(?:\\.|[^\]\\]){0,100}+\]|\\.", "x", written[:1000])
    repeats = len(re.findall(_REPEAT, bare))
    choices = 2 ** min(bare.count("?") + bare.count("|"), 64)
    if re.search(rf"\)(?:{_REPEAT}|\{{)", bare) or re.search(r"\[:|\[\[|--|&&|~~|\|\|", written) or len(written) > 1000:
        raise Undecided
    if choices * (len(subject) + 1) ** (repeats + 1) > _MOST_BACKTRACKING * (1 if repeats else 100):
        raise Undecided
    if "(?m" not in written and written.endswith("$") and not written.endswith("\\$"):
        written = written[:-1] + r"\Z"
    try:
        return re.compile(written.replace("(?<", "(?P<").replace(r"\z", r"\Z"), re.ASCII)
    except (re.error, OverflowError, RecursionError):
        raise Undecided from None


def _replace(call: Call, source: Value, old: Value, new: Value) -> Value:
    text, wanted, replacement = _text(source), v.as_str(old), v.as_text(new)
    if not (len(wanted) > 1 and wanted[0] == wanted[-1] == "/"):
        call.spend(text.raw.count(wanted) // 2)
        return v.string(substitute(text, re.escape(wanted), lambda _: replacement))
    pattern = _pattern(wanted[1:-1], v.as_str(source))

    def expand(match: re.Match[str]) -> Text:
        def group(reference: re.Match[str]) -> Text | str:
            name = reference[1] or reference[2]
            if not name:
                return "$"
            number = int(name[:9]) if name.isdecimal() else pattern.groupindex.get(name, -1)
            return text.group(match, number) if 0 <= number <= pattern.groups and match[number] else ""

        call.spend()
        return substitute(replacement, r"\$(?:\{(\w+)\}|(\w+)|\$)", group)

    return v.string(substitute(text, pattern, expand))


def _captured(call: Call, text: Text, match: re.Match[str]) -> Value:
    def group(name: int | str) -> Value:
        return v.null(call.at) if match[name] is None else v.string(text.group(match, name))

    call.spend()
    if match.re.groupindex:
        return v.mapping(call.at, [(v.string(call.at.becomes(name)), group(name)) for name in match.re.groupindex])
    return v.sequence(call.at, map(group, range(1, match.re.groups + 1))) if match.re.groups else group(0)


def _regexall(call: Call, pattern: Value, source: Value) -> Value:
    matches = _pattern(v.as_str(pattern), v.as_str(source)).finditer(source.text.raw)
    return v.sequence(call.at, [_captured(call, source.text, match) for match in matches])


def _regex(call: Call, pattern: Value, source: Value) -> Value:
    if not (match := _pattern(v.as_str(pattern), v.as_str(source)).search(source.text.raw)):
        raise Invalid
    return _captured(call, source.text, match)


def _format(call: Call, template: Value, *arguments: Value) -> Value:
    following = 0

    def fill(verb: re.Match[str]) -> Text | str:
        nonlocal following
        flags, width, precision, place, letter = verb.groups()
        if letter == "%":
            return "%"
        following = int(place) if place else following + 1
        if not 0 < following <= len(arguments):
            raise Invalid
        value = arguments[following - 1]
        if letter == "q" or (letter == "v" and ("#" in flags or value.kind not in v.PRIMITIVE + v.OPAQUE)):
            return to_json(call, v.string(v.as_text(value)) if letter == "q" else value)
        if value.is_vague or (letter in "svt" and not width and not precision):
            return v.as_text(value)
        if letter not in "svdfxXoeg":
            raise Undecided
        plain = v.as_str(value) if letter in "sv" else v.as_int(value) if letter in "dxXo" else v.as_number(value)
        form = f"%{flags}{width}{'.' + precision if precision else ''}{letter.replace('v', 's')}"
        return value.text.becomes(form % plain)

    return v.string(substitute(_text(template), _VERB, fill))


def _formatlist(call: Call, template: Value, *arguments: Value) -> Value:
    if any(argument.kind in v.OPAQUE for argument in arguments):
        raise Undecided
    lists = [v.as_list(argument) if argument.kind in v.SEQUENCE else None for argument in arguments]
    rows = min((len(items) for items in lists if items is not None), default=1)
    columns = [[argument] * rows if items is None else items for argument, items in zip(arguments, lists, strict=True)]
    return v.sequence(call.at, [_format(call, template, *(column[row] for column in columns)) for row in range(rows)])


def _substr(call: Call, source: Value, offset: Value, length: Value) -> Value:
    v.as_str(source)
    rest = source.text[v.as_int(offset) :]
    return v.string(rest if v.as_int(length) < 0 else rest[: v.as_int(length)])


def _trimmed(source: Value, text: Text) -> Value:
    """Trimming leaves an empty default what it was."""
    return source if len(text) == len(source.text) and source.kind is Kind.STRING else v.string(text)


def _trimprefix(call: Call, source: Value, prefix: Value) -> Value:
    return _trimmed(source, source.text[len(prefix.text) if _text(source).raw.startswith(v.as_str(prefix)) else 0 :])


def _trimsuffix(call: Call, source: Value, suffix: Value) -> Value:
    return _trimmed(source, source.text[: len(_text(source).raw.removesuffix(v.as_str(suffix)))])


def _changed(change: Callable[[str], str]) -> Function:
    def function(call: Call, source: Value) -> Value:
        result = change(v.as_str(source))
        return _trimmed(source, source.text) if result == source.text.raw else v.string(source.text.becomes(result))

    return function


def _query_escaped(source: str) -> str:
    escaped = re.sub(rb"[^\w.~ -]", lambda byte: b"%%%02X" % byte[0][0], source.encode("utf-8", "replace"))
    return escaped.decode().replace(" ", "+")


def _asked(ask: Callable[[str, str], bool]) -> Function:
    return lambda call, source, part: v.boolean(call.at, ask(v.as_str(source), v.as_str(part)))


def _network(call: Call, block: Value, part: str, bits: int = 0, position: int = 0) -> Value:
    import ipaddress

    try:
        network = ipaddress.ip_network(v.as_str(block), strict=False)
        if part == "subnet":
            spare = network.max_prefixlen - network.prefixlen - bits
            if spare < 0 or bits < 0 or not 0 <= position < 1 << bits:
                raise Invalid
            result = f"{network[position << spare]}/{network.prefixlen + bits}"
        else:
            result = str(network[position] if part == "host" else network.netmask)
    except (ValueError, IndexError):
        raise Invalid from None
    return v.string(block.text.becomes(result))


FUNCTIONS: dict[str, Function] = {
    "basename": _changed(lambda path: path.rstrip("/").rpartition("/")[2] or path[:1] or "."),
    "chomp": lambda call, source: _trimmed(source, source.text[: len(_text(source).raw.rstrip("\r\n"))]),
    "cidrhost": lambda call, block, host: _network(call, block, "host", position=v.as_int(host)),
    "cidrnetmask": lambda call, block: _network(call, block, "mask"),
    "cidrsubnet": lambda call, block, bits, place: _network(call, block, "subnet", v.as_int(bits), v.as_int(place)),
    "dirname": _changed(lambda path: path.rpartition("/")[0] or ("/" if path.startswith("/") else ".")),
    "endswith": _asked(str.endswith),
    "format": _format,
    "formatlist": _formatlist,
    "indent": _indent,
    "join": _join,
    "lower": _changed(str.lower),
    "regex": _regex,
    "regexall": _regexall,
    "replace": _replace,
    "split": _split,
    "startswith": _asked(str.startswith),
    "strcontains": _asked(lambda source, part: part in source),
    "strrev": _changed(lambda source: source[::-1]),
    "substr": _substr,
    "title": _changed(lambda source: re.sub(r"\b\w", lambda letter: letter[0].upper(), source)),
    "trim": lambda call, source, characters: _trimmed(source, _text(source).strip(v.as_str(characters))),
    "trimprefix": _trimprefix,
    "trimspace": lambda call, source: _trimmed(source, _text(source).strip()),
    "trimsuffix": _trimsuffix,
    "upper": _changed(str.upper),
    "urlencode": _changed(_query_escaped),
}
