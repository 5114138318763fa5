"""Data sources that do nothing but make text, worked out as their providers would."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Unreadable
from cfgcheck.text.encoding import encode_base64
from cfgcheck.text.mapped import Hole, Text, concat
from cfgcheck.wrappers.hcl import operators, templates
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.functions.files import read_file
from cfgcheck.wrappers.hcl.values import Invalid, Kind, Undecided, Value

if TYPE_CHECKING:
    from cfgcheck.wrappers.terraform.eval.objects import Body


class Transpiled(Hole):
    """The Ignition JSON that ct_config makes. We do not make it, and check the Butane that it is made from."""

    __slots__ = ("sources",)

    def __init__(self, origin: Text, sources: tuple[Text, ...]) -> None:
        super().__init__(origin, "${ct_config}")
        self.sources = sources


def _given(value: Value, name: str) -> Text | None:
    found = v.first(value, name)
    return None if found is None or found.is_blank else v.as_text(found)


def _as_string(value: Value) -> Value:
    if value.kind is Kind.NULL:
        return Value(Kind.UNKNOWN, value.text.unknown("${null}"), value.symbol)
    return value._replace(kind=Kind.STRING if value.kind in v.PRIMITIVE else value.kind, type=None)


def _template_file(body: Body) -> Value:
    block = body.value
    template, name = v.first(block, "template"), v.first(block, "filename")
    if template is None and name is not None:
        template = v.string(read_file(body.scope, name, name.text, template=True))
    elif (
        template
        and body.scope.module.config.legacy
        and "\n" not in v.as_str(template)
        and "${" not in template.text.raw
    ):
        try:  # early versions took a file's name here
            file = body.scope.module.project.read(template.text.raw)
        except Unreadable:
            raise Undecided from None
        body.scope.world.notes[file] = None
        template = v.string(file)
    if template is None:
        raise Invalid
    variables = v.first(block, "vars") or v.mapping(block.text, ())
    # The provider hands every variable to the template as a string.
    pairs = [(key, _as_string(item)) for key, item in variables.pairs()]
    variables = v.mapping(block.text, pairs, variables.is_vague)
    return templates.render_with(body.scope, v.as_text(template), variables, block.text, "template_file")


def _mime_part(part: Value) -> Iterator[Text]:
    at = part.text
    if part.lazy is None:
        yield from (at.becomes("Content-Type: text/plain\r\n\r\n"), at.unknown("${further parts}"))
        return
    if (name := _given(part, "filename")) is not None:
        yield from (at.becomes('Content-Disposition: attachment; filename="'), name, at.becomes('"\r\n'))
    yield at.becomes("Content-Transfer-Encoding: 7bit\r\nContent-Type: ")
    yield _given(part, "content_type") or at.becomes("text/plain")
    yield at.becomes("\r\nMime-Version: 1.0\r\n")
    if (merge_type := _given(part, "merge_type")) is not None:
        yield from (at.becomes("X-Merge-Type: "), merge_type, at.becomes("\r\n"))
    yield at.becomes("\r\n")
    yield _given(part, "content") or at[:0]


def _cloudinit_config(body: Body) -> Value:
    block, world = body.value, body.scope.world
    at = block.text
    switches = (v.first(block, name) for name in ("gzip", "base64_encode"))
    gzipped, encoded = (switch is None or operators.truth(world, switch) for switch in switches)
    if gzipped is None or encoded is None:
        raise Undecided
    if gzipped and not encoded:
        message = "gzip is on (as it is by default) and base64_encode is off, which the provider refuses"
        setting = body.written("base64_encode") or at
        world.report(
            ReaderRule.WRONG_USER_DATA_ENCODING, Finding(setting, message, "set gzip = false, or base64_encode = true")
        )
    boundary = str(_given(block, "boundary") or "MIMEBOUNDARY")
    parts = [at.becomes(f'Content-Type: multipart/mixed; boundary="{boundary}"\nMIME-Version: 1.0\r\n\r\n')]
    for place, part in enumerate(v.select(block, "part")):
        parts += (part.text.becomes(f"\r\n--{boundary}\r\n" if place else f"--{boundary}\r\n"), *_mime_part(part))
    text = concat((*parts, at.becomes(f"\r\n--{boundary}--\r\n"))).within(body.block.labels[0])
    return v.string(encode_base64(text, at, gzipped=gzipped) if encoded else text)


def _ct_config(body: Body) -> Value:
    sources = (source for name in ("content", "snippets") for source in v.select(body.value, name))
    return v.string(Transpiled(body.value.text, tuple(v.as_text(source).within("ct_config") for source in sources)))


GENERATORS: dict[tuple[str, str], Callable[[Body], Value | None]] = {
    ("template_file", "rendered"): _template_file,
    ("cloudinit_config", "rendered"): _cloudinit_config,
    ("template_cloudinit_config", "rendered"): _cloudinit_config,
    ("ct_config", "rendered"): _ct_config,
    ("terraform_data", "output"): lambda body: body.member("input"),
}


def generated(resource_type: str, attribute: str, body: Body) -> Value | None:
    """None where the attribute is not one that we can work out."""
    generator = GENERATORS.get((resource_type, attribute))
    try:
        return generator(body) if generator else None
    except (Undecided, Invalid):
        return None
