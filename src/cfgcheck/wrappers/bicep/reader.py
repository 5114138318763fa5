"""Bicep's entry point: a `.bicep` file with its defaults, or a `.bicepparam` file with the template that it uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from cfgcheck.core.reading import Reading
from cfgcheck.syntax.azure.nodes import Literal, Template, Unparsed
from cfgcheck.syntax.bicep.parser import parse_bicep
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.azure.deployment import read_deployment
from cfgcheck.wrappers.azure.evaluation import Evaluation
from cfgcheck.wrappers.azure.modules import Module
from cfgcheck.wrappers.bicep.sources import BicepSources
from cfgcheck.wrappers.model import Deployment

PARAMETERS = ".bicepparam"


def read_bicep(path: Path, reading: Reading) -> Deployment:
    sources = BicepSources(reading)
    own = sources.parsed(reading.files.read(path))
    if own is None:
        return Deployment()
    is_parameters = path.suffix == PARAMETERS or own.using is not None
    template = own.using and sources.template(own.using) if is_parameters else own
    if not isinstance(template, Template):
        return Deployment()
    named = (sources.parsed(reading.read(file)) for file in reading.given.variable_files if file.suffix == PARAMETERS)
    files = [*filter(None, named)][::-1] + ([own] if is_parameters else [])
    files = [base for file in files for base in _with_bases(file, sources)]

    def root(evaluation: Evaluation) -> Module:
        values = [Module(file, evaluation, sources) for file in files]
        return Module(template, evaluation, sources, files_of_values=values, has_inputs=not is_parameters)

    return read_deployment(own.at, root, sources, reading)


def _with_bases(file: Template, sources: BicepSources) -> Iterator[Template]:
    """A file of parameters, then those that it extends."""
    seen: set[Template] = set()
    current: Template | None = file
    while current and current not in seen:
        seen.add(current)
        yield current
        current = sources.template(current.extends) if current.extends else None


def read_parameters(text: Text) -> Mapping[str, object]:
    """For the other formats, which get those of its values that are plain. Raises ParseError."""
    defaults = {name: parameter.default for name, parameter in parse_bicep(text).parameters.items()}
    parsed = {name: value.parsed for name, value in defaults.items() if isinstance(value, Unparsed)}
    return {name: value.text.raw for name, value in parsed.items() if isinstance(value, Literal)}
