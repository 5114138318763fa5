"""Terraform's functions on strings. Where they can, they keep holes and each character's origin."""

from __future__ import annotations

import ipaddress
import posixpath
import re
from collections.abc import Callable, Iterator

from cfgcheck.text.mapped import Text, concat, substitute
from cfgcheck.wrappers.hcl import types as t
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.functions.call import Call, Function
from cfgcheck.wrappers.hcl.values import Inferred, Invalid, Kind, Undecided, Value

_REPEAT = r"[*+]|\{\d+,"
_MOST_BACKTRACKING = 10**7
_LONGEST_PATTERN = 1000
_READ_DIFFERENTLY = (
    r"\[:|\[\[|--|&&|~~|\|\|"  # POSIX classes, and what Python reserves for operations on sets
    r"|\(\?(?:[=!>#(]|<[=!]|P=)|\\[1-9Z]|[*+?}]\+|\{,"  # what Python has and RE2 does not
)


def _text(value: Value) -> Text:
    """A string of which at least a part is known."""
    text = v.as_text(value)
    if value.kind in v.OPAQUE:
        raise Undecided
    return text


def _join(call: Call, separator: Value, *lists: Value) -> Value:
    v.as_text(separator)
    items = [item for source in lists for item in v.known_elements(source)]
    if len(items) == 1 and items[0].symbol and items[0].symbol.owner:
        return items[0]  # join("", aws_x.y.*.id), the old way to write one()
    if any(source.has_unknowns for source in lists):
        raise Undecided
    if not items and any(source.symbol for source in lists):
        return v.string(call.at[:0])._replace(symbol=lists[0].symbol)
    parts = [part for item in items for part in (v.as_text(separator), v.as_text(item))]
    return v.string(concat(parts[1:] or [call.at[:0]]))


def _split(call: Call, separator: Value, source: Value) -> Value:
    text, mark = _text(source), v.as_str(separator)
    call.spend(text.raw.count(mark))
    parts = text.split(mark) if mark else [text[offset : offset + 1] for offset in range(len(text))]
    return v.strings(call.at, map(v.string, parts), partial=source.has_unknowns)


def _indent(call: Call, width: Value, source: Value) -> Value:
    text, spaces = _text(source), v.as_int(width)
    if spaces < 0:
        raise Invalid("indent() takes no negative width", width)
    call.spend(text.raw.count("\n") * (1 + spaces // 100) // 10 + spaces // 100)
    return v.string(substitute(text, "\n", lambda _: "\n" + " " * spaces))


def _pattern(written: str, subject: str) -> re.Pattern[str]:
    """Compile an RE2 pattern. Raises Undecided where Python could take long over it or read it differently."""
    if len(written) > _LONGEST_PATTERN or re.search(_READ_DIFFERENTLY, written) or _may_be_slow(written, subject):
        raise Undecided
    if "(?m" not in written and written.endswith("$") and not written.endswith("\\$"):
        written = written[:-1] + r"\Z"  # Python's `$` also matches before a last newline
    try:
        return re.compile(written.replace("(?<", "(?P<").replace(r"\z", r"\Z"), re.ASCII)
    except (re.error, OverflowError, RecursionError):
        raise Undecided from None


def _may_be_slow(written: str, subject: str) -> bool:
    """RE2 takes linear time, and Python backtracks. This bounds how often it could."""
    outline = re.sub(r"\[(?:\\.|[^\]\\]){0,100}+\]|\\.", "x", written)  # each class and escape as one letter
    if re.search(rf"\)(?:{_REPEAT}|\{{)", outline):  # a repeated group can take exponential time
        return True
    repeats = len(re.findall(_REPEAT, outline))
    choices: int = 2 ** min(outline.count("?") + outline.count("|"), 64)
    # A repeat that cannot cross a line's end backtracks within one line.
    crosses_lines = re.search(r"\(\?[a-zA-Z]*s|\[\^|\\[^wdS\W]|\n|[\0-\t]-", written)
    span = len(subject) if crosses_lines else max(map(len, subject.split("\n")))
    attempts: int = choices * (len(subject) + 1) * (span + 1) ** repeats
    return attempts > (_MOST_BACKTRACKING if repeats else 100 * _MOST_BACKTRACKING)


def _matches(pattern: re.Pattern[str], subject: str) -> Iterator[re.Match[str]]:
    """As Go finds them: an empty match right after another does not count, and one match starts at each place."""
    position, last_end = 0, -1
    while position <= len(subject) and (match := pattern.search(subject, position)):
        if match.end() > last_end or match[0]:
            yield match
        last_end = match.end()
        position = last_end if match[0] else last_end + 1


def _replace(call: Call, source: Value, old: Value, new: Value) -> Value:
    _text(source)
    wanted = v.as_str(old)
    if len(wanted) > 1 and wanted[0] == wanted[-1] == "/":
        return replace_matches(call, source, v.string(old.text[1:-1]), new)
    return replace_literally(call, source, old, new)


def replace_literally(call: Call, source: Value, old: Value, new: Value) -> Value:
    text, wanted, replacement = _text(source), v.as_str(old), v.as_text(new)
    call.spend(text.raw.count(wanted) // 2)
    return v.string(substitute(text, re.escape(wanted), lambda _: replacement))


def replace_matches(call: Call, source: Value, expression: Value, new: Value) -> Value:
    text, wanted, replacement = _text(source), v.as_str(expression), v.as_text(new)
    try:
        pattern = _pattern(wanted, v.as_str(source))
    except Undecided:
        if "\n" in text.raw.strip():
            call.evaluation.unchecked(
                call.at, "cfgcheck cannot apply this regular expression, so the text is not checked"
            )
        raise

    def expand(match: re.Match[str]) -> Text:
        def group(reference: re.Match[str]) -> Text | str:
            name = reference[1] or reference[2]
            if not name:
                return "$"
            number = int(name[:9]) if name.isdecimal() else pattern.groupindex.get(name, -1)
            return text.group(match, number) if 0 <= number <= pattern.groups and match[number] else ""

        call.spend()
        return substitute(replacement, r"\$(?:\{(\w+)\}|(\w+)|\$)", group)

    parts, start = [], 0
    for match in _matches(pattern, text.raw):
        parts += [text.cut(start, match.start()), expand(match)]
        start = match.end()
    return v.string(concat((*parts, text[start:])))


def _captured(call: Call, text: Text, match: re.Match[str]) -> Value:
    def group(name: int | str) -> Value:
        return v.null(call.at)._replace(type=t.STRING) if match[name] is None else v.string(text.group(match, name))

    call.spend()
    if match.re.groupindex:
        pairs = [(v.string(call.at.becomes(name)), group(name)) for name in match.re.groupindex]
        return v.mapping(call.at, pairs, type=Inferred.COMPUTED)
    if match.re.groups:
        return v.sequence(call.at, map(group, range(1, match.re.groups + 1)), type=Inferred.COMPUTED)
    return group(0)


def _regexall(call: Call, pattern: Value, source: Value) -> Value:
    compiled = _pattern(v.as_str(pattern), v.as_str(source))
    captures = [_captured(call, source.text, match) for match in _matches(compiled, source.text.raw)]
    return v.sequence(call.at, captures, type=t.list_of(t.UNKNOWN if compiled.groups else t.STRING))


def _regex(call: Call, pattern: Value, source: Value) -> Value:
    if not (match := _pattern(v.as_str(pattern), v.as_str(source)).search(source.text.raw)):
        raise Invalid("the pattern of regex() does not match", source, pattern)
    return _captured(call, source.text, match)


def _substr(call: Call, source: Value, offset: Value, length: Value) -> Value:
    v.as_characters(source)
    if v.as_int(offset) < 0 and v.as_int(length) == 0:
        raise Undecided
    rest = source.text[v.as_int(offset) :]
    return v.string(rest if v.as_int(length) < 0 else rest[: v.as_int(length)])


def _trimmed(source: Value, text: Text) -> Value:
    """Trimming leaves an empty default what it was."""
    return source if len(text) == len(source.text) and source.kind is Kind.STRING else v.string(text)


def _trimprefix(call: Call, source: Value, prefix: Value) -> Value:
    text = _text(source)
    start = len(prefix.text) if text.raw.startswith(v.as_str(prefix)) else 0
    return _trimmed(source, text[start:])


def _trimsuffix(call: Call, source: Value, suffix: Value) -> Value:
    return _trimmed(source, source.text[: len(_text(source).raw.removesuffix(v.as_str(suffix)))])


def _transform(change: Callable[[str], str]) -> Function:
    def function(call: Call, source: Value) -> Value:
        result = change(v.as_str(source))
        return _trimmed(source, source.text) if result == source.text.raw else v.string(source.text.becomes(result))

    return function


def _by_letter(change: Callable[[str], str]) -> Function:
    """Go changes one code point at a time, and Python may not: `ß` is `SS` to it."""

    def checked(source: str) -> str:
        result = change(source)
        if len(result) != len(source) or re.search("[^\x00-\u02ff]", source):
            raise Undecided
        return result

    return _transform(checked)


def _dirname(path: str) -> str:
    folder = path[: path.rfind("/") + 1]
    return posixpath.normpath(folder).replace("//", "/")


def _query_escaped(source: str) -> str:
    escaped = re.sub(rb"[^\w.~ -]", lambda byte: b"%%%02X" % byte[0][0], source.encode("utf-8", "replace"))
    return escaped.decode().replace(" ", "+")


def _predicate(ask: Callable[[str, str], bool]) -> Function:
    return lambda call, source, part: v.boolean(call.at, ask(v.as_str(source), v.as_str(part)))


def _of_network(block: Value, compute: Callable[[ipaddress.IPv4Network | ipaddress.IPv6Network], object]) -> Value:
    try:
        result = compute(ipaddress.ip_network(v.as_str(block), strict=False))
    except (ValueError, IndexError):
        raise Invalid from None
    return v.string(block.text.becomes(str(result)))


def _cidrhost(call: Call, block: Value, host: Value) -> Value:
    position = v.as_int(host)
    return _of_network(block, lambda network: network[position])


def _cidrsubnet(call: Call, block: Value, new_bits: Value, number: Value) -> Value:
    bits, position = v.as_int(new_bits), v.as_int(number)

    def subnet(network: ipaddress.IPv4Network | ipaddress.IPv6Network) -> str:
        host_bits = network.max_prefixlen - network.prefixlen - bits
        if host_bits < 0 or bits < 0 or not 0 <= position < 1 << bits:
            raise Invalid
        return f"{network[position << host_bits]}/{network.prefixlen + bits}"

    return _of_network(block, subnet)


FUNCTIONS: dict[str, Function] = {
    "basename": _transform(lambda path: path.rstrip("/").rpartition("/")[2] or path[:1] or "."),
    "chomp": lambda call, source: _trimmed(source, source.text[: len(_text(source).raw.rstrip("\r\n"))]),
    "cidrhost": _cidrhost,
    "cidrnetmask": lambda call, block: _of_network(block, lambda network: network.netmask),
    "cidrsubnet": _cidrsubnet,
    "dirname": _transform(_dirname),
    "endswith": _predicate(str.endswith),
    "indent": _indent,
    "join": _join,
    "lower": _by_letter(str.lower),
    "regex": _regex,
    "regexall": _regexall,
    "replace": _replace,
    "split": _split,
    "startswith": _predicate(str.startswith),
    "strcontains": _predicate(lambda source, part: part in source),
    "strrev": lambda call, source: v.string(source.text.becomes(v.as_characters(source)[::-1])),
    "substr": _substr,
    "title": _by_letter(lambda source: re.sub(r"\b\w", lambda letter: letter[0].upper(), source)),
    "trim": lambda call, source, characters: _trimmed(source, _text(source).strip(v.as_str(characters))),
    "trimprefix": _trimprefix,
    "trimspace": lambda call, source: _trimmed(source, _text(source).strip()),
    "trimsuffix": _trimsuffix,
    "upper": _by_letter(str.upper),
    "urlencode": _transform(_query_escaped),
}
