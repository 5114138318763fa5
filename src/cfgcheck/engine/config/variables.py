"""The values that one workspace is given: by the configuration, by files of variables, and by `--var`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cfgcheck.core.reading import Given, display_path
from cfgcheck.engine.config.settings import Settings, UsageError
from cfgcheck.engine.discovery import Workspace
from cfgcheck.engine.storage import read_text
from cfgcheck.syntax import nodes
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import FileText, ParseError, Text
from cfgcheck.text.source import Source
from cfgcheck.wrappers.plain_files import FileType

if TYPE_CHECKING:
    from cfgcheck.syntax.hcl.nodes import Expression

# Wrappers read these for themselves, so that a finding can point into them.
_OWN_SUFFIXES = {FileType.TERRAFORM: (".tfvars", ".json"), FileType.CLOUDFORMATION: (".json",)}


class Variables:
    def __init__(self, settings: Settings) -> None:
        """Raises UsageError for a file that is missing or does not parse."""
        self._settings = settings
        self._files = {path: dict(flattened(_read(path))) for path in settings.given.variable_files}

    def given_to(self, workspace: Workspace) -> Given:
        given, variables, targets = self._settings.given, dict[str, str](), dict[str, str]()
        path = workspace.path / "main.tf" if workspace.file_type is FileType.TERRAFORM else workspace.path
        for section in self._settings.policy.sections_for(str(path)):
            variables.update(section.variables)
            targets.update(section.targets)
        for file, values in self._files.items():
            if file.suffix in _OWN_SUFFIXES.get(workspace.file_type, ()):
                variables = {name: value for name, value in variables.items() if name not in values}
            else:
                variables.update(values)
        return given._replace(variables={**variables, **given.variables}, targets={**targets, **given.targets})


def flattened(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each value as `--var` would give it. A table's members also come under dotted names, as in templates."""
    for name, value in values.items():
        yield prefix + name, value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")


def _read(path: Path) -> Mapping[str, object]:
    text = FileText(Source(display_path(path), read_text(path)))
    readers = {".tfvars": _tfvars, ".json": _json, ".yaml": _yaml, ".yml": _yaml}
    try:
        return readers.get(path.suffix, _assignments)(text)
    except ParseError as error:
        line = text.source.position(locate(error.at).start)[0]
        raise UsageError(f"{text.source.path}:{line}: {error.message}") from None


def _assignments(text: Text) -> Mapping[str, object]:
    values = {}
    for line in text.lines():
        if match := re.fullmatch(r"(?:export +)?([\w.-]+) *=(.*)", line.raw.strip()):
            quoted = re.fullmatch(r"""\s*(?:"(.*)"|'(.*)')(?:\s+#.*)?""", match[2])
            values[match[1]] = quoted[quoted.lastindex or 0] if quoted else match[2].partition(" #")[0].strip()
        elif line.raw.strip() and not line.raw.lstrip().startswith("#"):
            raise ParseError(line, "expected NAME=VALUE")
    return values


def _json(text: Text) -> Mapping[str, object]:
    from cfgcheck.syntax.json import parse_json

    return _table(parse_json(text))


def _yaml(text: Text) -> Mapping[str, object]:
    from cfgcheck.syntax.yaml.parser import parse_yaml

    return {name: value for root in parse_yaml(text) for name, value in _table(root).items()}


def _table(root: nodes.Node) -> Mapping[str, object]:
    """A mapping, or either of the AWS CLI's two forms of parameters."""
    if isinstance(root, nodes.Sequence) and all(nodes.get(item, "ParameterKey") for item in root.items):
        pairs = ((nodes.text_of(item, "ParameterKey"), nodes.text_of(item, "ParameterValue")) for item in root.items)
        return {name.raw: value.raw for name, value in pairs if name is not None and value is not None}
    if isinstance(values := _plain(nodes.get(root, "Parameters") or root), dict):
        return values
    if isinstance(root, nodes.Scalar) and root.kind is nodes.Kind.NULL:
        return {}
    raise ParseError(root.written, "expected a mapping of names to values")


def _plain(node: nodes.Node) -> object:
    """Scalars stay as they are written, so that 0644 does."""
    if isinstance(node, nodes.Mapping):
        return {name: _plain(entry.value) for name, entry in node.by_key.items()}
    return [_plain(item) for item in node.items] if isinstance(node, nodes.Sequence) else node.text.raw


def _tfvars(text: Text) -> Mapping[str, object]:
    from cfgcheck.syntax.hcl.nodes import HclError
    from cfgcheck.syntax.hcl.parser import parse_file

    try:
        return {each.name: _literal(each.value, text.raw) for each in parse_file(text.raw).body.attributes}
    except HclError as error:
        raise ParseError(text[error.start : error.start + 1], error.message) from None


def _literal(value: Expression, raw: str) -> object:
    from cfgcheck.syntax.hcl import nodes as n

    match value:
        case n.ListOf(items=items):
            return [_literal(item, raw) for item in items]
        case n.ObjectOf(items=pairs):
            return {str(_literal(key, raw)): _literal(item, raw) for key, item in pairs}
        case n.Template(parts=parts):
            meant = (each.meaning if isinstance(each, n.Chars) else None for each in parts)
            return "".join(raw[p.start : p.end] if m is None else m for p, m in zip(parts, meant, strict=True))
    return raw[value.start : value.end]
