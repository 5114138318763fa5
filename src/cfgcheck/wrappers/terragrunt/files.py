"""The files that Terragrunt adds to a module before it runs Terraform: the unit's own, and those that it generates."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from cfgcheck.core.files import PathKind
from cfgcheck.core.reading import Reading
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.mapped import ParseError, Text
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.source_file import File
from cfgcheck.wrappers.terraform.module import MODULE_SUFFIXES, VALUE_SUFFIXES, parser_for, read_file
from cfgcheck.wrappers.terraform.project import loaded_automatically
from cfgcheck.wrappers.terragrunt.config import Config

_DECLARES = r'\b(?:(?:variable|resource|data|module) ++\\?"|locals *+\{)'


class AddedFiles:
    def __init__(self, unit: Config, module: Path | None) -> None:
        reading, folder = unit.evaluation.reading, unit.path.parent
        self._unit = unit
        self._own = [] if module == folder else reading.listing(folder)
        self._generated = dict(_generated(unit))
        self.complete = True
        """Each of them could be read."""

    def module_files(self) -> list[File]:
        return self._read([path for path in (*self._own, *self._generated) if path.name.endswith(MODULE_SUFFIXES)])

    def value_files(self) -> list[File]:
        """The weakest first."""
        by_name = sorted((*self._own, *self._generated), key=lambda path: path.name)
        return self._read([*loaded_automatically(by_name), *_named_var_files(self._unit)])

    def _read(self, paths: list[Path]) -> list[File]:
        reading = self._unit.evaluation.reading
        files = [
            _parsed(path, self._generated[path], reading) if path in self._generated else read_file(path, reading)
            for path in paths
        ]
        self.complete = self.complete and all(files)
        return list(filter(None, files))


def _generated(unit: Config) -> Iterator[tuple[Path, Text]]:
    """What each `generate` block writes. Most write a provider or a backend, which is not worth evaluating."""
    blocks = {block.labels: (config, block) for config in unit.merged_configs() for block in config.blocks("generate")}
    for config, block in blocks.values():
        path, contents, is_off = (config.argument(block, name) for name in ("path", "contents", "disable"))
        if path is None or contents is None or (is_off and is_off().text.raw == "true"):
            continue
        name = path().text.raw
        is_written_out = isinstance(contents.node, n.Template)
        declares = name.endswith(MODULE_SUFFIXES) and (not is_written_out or re.search(_DECLARES, contents.at.raw))
        if "/" not in name and (declares or name.endswith(VALUE_SUFFIXES)):
            yield unit.path.parent / name, contents().text


def _parsed(path: Path, text: Text, reading: Reading) -> File | None:
    """An unknown may stand for any number of lines, so only a text without one is known to be broken."""
    try:
        return File(text, parser_for(path, text, reading)(text))
    except ParseError as error:
        if text.known is not None:
            reading.failed(error)
        return None


def _extra_arguments(unit: Config, name: str) -> Iterator[Text]:
    """The words of one setting, in every `extra_arguments` block."""
    for config in unit.merged_configs():
        for block in (inner for outer in config.blocks("terraform") for inner in outer.blocks):
            if block.type == "extra_arguments" and (argument := config.argument(block, name)):
                yield from (value.text for value in v.select(argument(), ""))


def flag_values(unit: Config, flag: str) -> Iterator[Text]:
    """What `extra_arguments` passes with a flag, after `=` or as the next word."""
    previous = ""
    for word in _extra_arguments(unit, "arguments"):
        if previous == flag:
            yield word
        elif word.raw.startswith(f"{flag}="):
            yield word[len(flag) + 1 :]
        previous = word.raw


def _named_var_files(unit: Config) -> Iterator[Path]:
    reading = unit.evaluation.reading
    required, optional = (_extra_arguments(unit, f"{kind}_var_files") for kind in ("required", "optional"))
    for name in (*flag_values(unit, "-var-file"), *required, *optional):
        path = reading.files.absolute(unit.path.parent / (name.known or ""))
        if reading.allows(path) and reading.files.is_a(path, PathKind.FILE):
            yield path
