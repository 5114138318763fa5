"""What a directory declares, indexed by name, and the files of values that go with it."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cfgcheck.core.reading import Reading
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl.source_file import File, Written
from cfgcheck.wrappers.packer.files import TEMPLATE_ENDINGS, VALUE_ENDINGS, read_file
from cfgcheck.wrappers.packer.paths import is_folder

_AUTOMATIC = (".auto.pkrvars.hcl", ".auto.pkrvars.json")
_ROOTS = {"variable": "var", "local": "local", "source": "source", "data": "data"}
_SHORT_FORMS = {"variables": ("var", "default"), "locals": ("local", "expression")}


class Declared(NamedTuple):
    block: n.Block
    source: Text
    """The text that its offsets are in."""


class Values(NamedTuple):
    always: Mapping[str, Written]
    optional: Mapping[Path, Mapping[str, Written]]
    """By file, for those that count only when a run names them with -var-file. Each makes a variant."""


class Template(NamedTuple):
    names: Mapping[str, Declared | None]
    """By address: `var.zone`, `local.name`, `source.qemu.base`, `data.amazon-ami.base`.

    None for one that several other files declare.
    """
    sources: Mapping[str, Declared]
    """Those of `names` that are read even if no build uses them."""
    builds: Sequence[Declared]
    values: Values
    complete: bool
    """Each of its files could be read."""


def load_templates(directory: Path, reading: Reading) -> list[Template]:
    """Files that declare the same name cannot be built together, so there each file is a template."""
    paths = [path for path in reading.listing(directory) if path.name.endswith(TEMPLATE_ENDINGS)]
    files = [file for path in paths if (file := read_file(path, reading))]
    values, complete = _load_values(directory, reading, has_template=bool(paths)), len(files) == len(paths)
    declared = [dict(_declarations(file)) for file in files]
    counts = Counter(address for names in declared for address in names)
    shared = {
        address: block if counts[address] == 1 else None for names in declared for address, block in names.items()
    }
    if all(shared.values()):
        builds = [build for file in files for build in _builds(file)]
        return [Template(shared, _sources(shared), builds, values, complete)]
    return [
        Template(ChainMap(dict(own), shared), _sources(own), _builds(file), values, complete)
        for file, own in zip(files, declared, strict=True)
    ]


def _declarations(file: File) -> Iterator[tuple[str, Declared]]:
    for block in file.tree.body.blocks:
        if block.type in _ROOTS and block.labels:
            yield ".".join((_ROOTS[block.type], *block.labels)), Declared(block, file.text)
        elif block.type in _SHORT_FORMS:
            root, argument = _SHORT_FORMS[block.type]
            for attribute in block.attributes:
                long_form = n.Block(
                    attribute.start, attribute.name_end, root, (), (attribute._replace(name=argument),), ()
                )
                yield f"{root}.{attribute.name}", Declared(long_form, file.text)


def _builds(file: File) -> list[Declared]:
    return [Declared(block, file.text) for block in file.tree.body.blocks if block.type == "build"]


def _sources(names: Mapping[str, Declared | None]) -> dict[str, Declared]:
    return {address: source for address, source in names.items() if source and address.startswith("source.")}


def _load_values(directory: Path, reading: Reading, *, has_template: bool) -> Values:
    beside = _value_files(directory, reading)
    automatic = [path for ending in _AUTOMATIC for path in beside if path.name.endswith(ending)]
    named = [path for path in reading.given.variable_files if path.suffix in (".hcl", ".json")]
    always = {name: value for path in (*automatic, *named) for name, value in _assigned(path, reading).items()}
    others = [path for path in beside if path not in automatic]
    if has_template:
        others += _value_files_below(directory, reading)
    optional = {path: _assigned(path, reading) for path in others}
    return Values(always, {} if named else optional)


def _value_files(directory: Path, reading: Reading) -> list[Path]:
    return [path for path in reading.listing(directory) if path.name.endswith(VALUE_ENDINGS)]


def _value_files_below(directory: Path, reading: Reading) -> Iterator[Path]:
    """In the subfolders that have no template of their own."""
    for folder in reading.listing(directory):
        if not is_folder(reading, folder):
            continue
        if not any(path.name.endswith(TEMPLATE_ENDINGS) for path in reading.listing(folder)):
            yield from _value_files(folder, reading)


def _assigned(path: Path, reading: Reading) -> dict[str, Written]:
    if (file := read_file(path, reading)) is None:
        return {}
    return {attribute.name: Written(attribute.value, file.text) for attribute in file.tree.body.attributes}
