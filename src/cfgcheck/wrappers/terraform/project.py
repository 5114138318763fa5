"""What is the same in every variant: the root module's directory, the modules' text, and the values given to it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.terraform.checks.module import check_file, check_module
from cfgcheck.wrappers.terraform.checks.templates import check_template_syntax
from cfgcheck.wrappers.terraform.checks.undeclared import undeclared_name
from cfgcheck.wrappers.terraform.module import VALUE_SUFFIXES, ModuleConfig, Written, load_config, read_file

_MOST_MODULE_DEPTH = 12


class Project:
    def __init__(self, directory: Path, reading: Reading) -> None:
        self.directory = directory
        self.reading = reading
        self._configs: dict[str, ModuleConfig] = {}
        self._children: dict[tuple[tuple[ModuleConfig, ...], str], ModuleConfig | None] = {}
        self._undeclared: set[tuple[ModuleConfig, str, str]] = set()
        self.root = self._config(directory)
        beside = [path for path in reading.listing(directory) if path.name.endswith(VALUE_SUFFIXES)]
        automatic = _loaded_automatically(beside)
        named = [path for path in reading.given.variable_files if path.name.endswith((*VALUE_SUFFIXES, ".json"))]
        self.values = {name: value for path in (*automatic, *named) for name, value in self._values(path).items()}
        """From the files of values that count in every variant."""
        self.optional_values: dict[Path, Mapping[str, Written]] = {}
        """By file, for those that count only when a run names them with -var-file. Each makes a variant."""
        if not named:
            self.optional_values = {path: self._values(path) for path in beside if path not in automatic}

    def _config(self, directory: Path) -> ModuleConfig:
        key = self.reading.files.real_path(directory)
        if key not in self._configs:
            self._configs[key] = load_config(self.reading.files.absolute(directory), self.reading)
            check_module(self._configs[key], self.reading)
            check_template_syntax(self._configs[key], self.reading)
        return self._configs[key]

    def child(self, lineage: tuple[ModuleConfig, ...], name: str) -> ModuleConfig | None:
        """The module that the last of `lineage` calls by this name, where it is local and can be read."""
        if (lineage, name) not in self._children:
            self._children[lineage, name] = self._child(lineage, name)
        return self._children[lineage, name]

    def _child(self, lineage: tuple[ModuleConfig, ...], name: str) -> ModuleConfig | None:
        source = lineage[-1].modules[name].literal("source")
        if source is None or not (source.raw.startswith(("./", "../")) or source.raw in (".", "..")):
            return None
        directory = lineage[-1].directory / source.raw
        if len(lineage) > _MOST_MODULE_DEPTH:
            self.reading.unchecked(source, f"a module more than {_MOST_MODULE_DEPTH} calls deep is not read")
            return None
        if not self.reading.allows(directory):
            return None
        config = self._config(directory)
        if config in lineage:
            self.report_cycle(source, f"module {name} includes itself")
            return None
        return config if config.files else None

    def path_to(self, directory: Path) -> str:
        """From the root module, as `path.module` gives it."""
        absolute = self.reading.files.absolute
        return os.path.relpath(absolute(directory), absolute(self.directory)).replace(os.sep, "/")

    def report_cycle(self, at: Text, what: str) -> None:
        """Report the first cycle only: each of its members would lead to it again."""
        if not any(earlier.rule == ReaderRule.REFERENCE_CYCLE for earlier in self.reading.findings):
            self.reading.report(
                ReaderRule.REFERENCE_CYCLE, Finding(at, f"{what}, so Terraform stops", "break the cycle")
            )

    def report_undeclared(self, config: ModuleConfig, root: str, name: str, at: Text) -> None:
        """Report a name once. Terraform looks for it before it evaluates, so neither try() nor a condition hides it."""
        if config.complete and not config.legacy_syntax and (config, root, name) not in self._undeclared:
            self._undeclared.add((config, root, name))
            self.reading.report(
                ReaderRule.INVALID_TERRAFORM_VALUE, undeclared_name(config, root, name, at, self.reading)
            )

    def _values(self, path: Path) -> Mapping[str, Written]:
        if (file := read_file(path, self.reading)) is None:
            return {}
        check_file(file, self.reading)
        return {attribute.name: Written(attribute.value, file.text) for attribute in file.tree.body.attributes}

    @cached_property
    def is_root_module(self) -> bool:
        """Whether a provider or a backend shows that Terraform is run here, so that relative paths start here."""
        blocks = (block for file in self.root.files for block in file.tree.body.blocks)
        return any(
            block.type == "provider" or any(inner.type == "backend" for inner in block.blocks) for block in blocks
        )


def _loaded_automatically(files: list[Path]) -> list[Path]:
    """In Terraform's order, in which the later ones win."""
    default = [path for path in files if path.name.removesuffix(".json") == "terraform.tfvars"]
    return default + [path for path in files if path.name.removesuffix(".json").endswith(".auto.tfvars")]
