"""The copies of modules that `terraform init` or `tofu init` left beside a root module."""

from __future__ import annotations

from pathlib import Path

from cfgcheck.core.files import Unreadable
from cfgcheck.core.reading import Reading
from cfgcheck.syntax.json import parse_json
from cfgcheck.syntax.nodes import Node, items_of, text_of
from cfgcheck.text.mapped import ParseError, Text
from cfgcheck.wrappers.terraform.remote.source import ModuleSource, may_allow


def installed_copy(root: Path, name: str, source: Text, version: str, reading: Reading) -> Path | None:
    """The folder of the module that a call of this name asks for. A copy of another source or version is not it."""
    store, wanted = reading.files.absolute(root / ".terraform" / "modules"), ModuleSource.parse(source.raw)
    for record in _records(store, reading):
        if _field(record, "Key").rpartition(".")[2] != name or ModuleSource.parse(_field(record, "Source")) != wanted:
            continue
        folder = reading.files.absolute(root / _field(record, "Dir"))
        if store in folder.parents and may_allow(version, _field(record, "Version")) and reading.listing(folder):
            package = store / folder.relative_to(store).parts[0]
            reading.vendored.add(f"{reading.files.name(package)}/", source)
            return folder
    return None


def _records(store: Path, reading: Reading) -> list[Node]:
    try:
        manifest = reading.files.parsed(reading.read(store / "modules.json"), parse_json)
    except (Unreadable, ParseError):
        return []
    return list(items_of(manifest, "Modules"))


def _field(record: Node, name: str) -> str:
    text = text_of(record, name)
    return "" if text is None else text.raw
