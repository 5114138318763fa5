"""The user-data and the image of a source, by its builder's row in schemas/packer.json."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping

from cfgcheck.schemas.packer import BuilderRow, packer
from cfgcheck.schemas.tables import MachineRow
from cfgcheck.text.mapped import Text, join
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.user_data import payloads_of
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.model import ImageName, Payload
from cfgcheck.wrappers.packer import paths
from cfgcheck.wrappers.packer.builds import Source, texts_at
from cfgcheck.wrappers.packer.environment import TemplateEnvironment
from cfgcheck.wrappers.packer.go_templates import filled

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
