"""The user-data and the image of a source, by its builder's row in schemas/packer.json."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping

from cfgcheck.schemas.packer import BuilderRow, packer
from cfgcheck.schemas.tables import MachineRow
from cfgcheck.text.mapped import Text, join
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.blocks import Body
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.loose_user_data import has_key_for_user_data, names_user_data, strings_in
from cfgcheck.wrappers.hcl.user_data import as_payloads, payloads_of, under_wrong_keys
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.model import ImageName, Payload
from cfgcheck.wrappers.packer import paths
from cfgcheck.wrappers.packer.builds import Source, texts_at
from cfgcheck.wrappers.packer.environment import TemplateEnvironment
from cfgcheck.wrappers.packer.go_templates import filled

_OF_A_MEDIUM = ("http_content", "cd_content", "floppy_content")
_MOST_NAMES = 16


def row_of(source: Source) -> BuilderRow:
    table = packer()
    return next((row for row in table.builders if source.type in row.types), table.other_builders)


def read_user_data(evaluation: Evaluation, source: Source, made: Mapping[str, Text]) -> Iterator[Payload]:
    row, settings = row_of(source), source.body.value
    machine: MachineRow = {
        "types": [source.type],
        "provider": row.provider,
        "user_data": {**row.user_data, **row.user_data_files},
        "multipart": "MIME message",
        "unread": dict(row.unread),
    }
    for path in machine["user_data"]:
        value = v.first(settings, path)
        if value is None or value.kind not in (Kind.STRING, *v.OPAQUE) or value.is_blank:
            continue
        if path in row.user_data_files:
            value = v.string(made.get(posixpath.normpath(value.text.raw)) or paths.read(evaluation, value.text))
        elif value.kind is Kind.STRING:
            value = v.string(filled(value.text))
        yield from payloads_of(evaluation, settings, machine, path, value)
    yield from under_wrong_keys(evaluation, settings, machine)


def loose_user_data(evaluation: Evaluation, body: Body) -> Iterator[Payload]:
    """What the table does not know of: in any setting, block or map whose name says that it is user-data."""
    for key in body.names():
        attribute = body.block.get(key)
        if attribute is None:
            blocks = (block.lazy for block in v.select(body.value, key) if isinstance(block.lazy, Body))
            yield from (payload for block in blocks for payload in loose_user_data(evaluation, block))
        elif key in _OF_A_MEDIUM:
            continue
        elif names_user_data(key) or has_key_for_user_data(body.scope.source, attribute.value):
            for string in strings_in(evaluation, body.member(key) or body.value, key, by_keys=True):
                if role := string.role():
                    yield from as_payloads(evaluation, filled(string.text).within(key), role, string.gzipped)
    if body.base:
        yield from loose_user_data(evaluation, body.base)


def image_of(source: Source, environment: TemplateEnvironment) -> tuple[Text | None, tuple[ImageName, ...]]:
    """All that is said of it, which may tell the distribution, and the names that it may have."""
    row, settings = row_of(source), source.body.value
    if any(v.first(settings, path) for path in row.unless):
        return None, ()
    parts = [
        value for path in row.image for value in v.select(settings, path) if value.kind in (Kind.STRING, *v.OPAQUE)
    ]
    if not parts:
        return None, ()
    names, owners = [part.text for part in parts], [text for path in row.owner for text in texts_at(settings, path)]
    if lookup := _data_source(parts[0], environment):
        names, owners = texts_at(lookup, "filters/name") or names, texts_at(lookup, "owners")
    names = names[:_MOST_NAMES]
    words = join(" ", names)
    if row.in_parts:
        names = [join(" ", names)]
    accounts = [owner.known or "*" for owner in owners[:_MOST_NAMES]] or [""]
    return words, tuple(ImageName(name, account) for name in names for account in accounts)


def _data_source(image: Value, environment: TemplateEnvironment) -> Value | None:
    """The `amazon-ami` block that gives an image's id."""
    address = image.symbol.owner if image.symbol else None
    declared = environment.template.names.get(address) if address and address.startswith("data.amazon-ami.") else None
    return declared and environment.body(declared).value
