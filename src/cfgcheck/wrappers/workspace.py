"""One workspace, a Terraform module or a file alone, evaluated by the reader that its type calls for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeGuard

from cfgcheck.core.reading import Reading, Unreadable
from cfgcheck.documents.charset import check_charset
from cfgcheck.documents.detect import by_header
from cfgcheck.documents.model import DocumentKind
from cfgcheck.syntax.json import parse_json
from cfgcheck.syntax.nodes import Mapping, Node, entries_of, texts_of
from cfgcheck.syntax.template.parser import Dialect, Template
from cfgcheck.text.encoding import GZIP_MAGIC, decode_bytes
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import FileText, LimitExceeded, ParseError, Text
from cfgcheck.wrappers.model import Deployment, Instance, Payload, Role
from cfgcheck.wrappers.multipass import is_for_multipass
from cfgcheck.wrappers.plain_files import FileType, suffix_of, unit_path, writes_cloud_config

_ALONE = {
    FileType.USER_DATA: (Role.USER_DATA, None),
    FileType.CLOUD_CONFIG: (Role.FILE, None),
    FileType.CLOUD_CFG: (Role.FILE, DocumentKind.CLOUD_CONFIG),
    FileType.NETWORK_CONFIG: (Role.NETWORK_CONFIG, None),
    FileType.BUTANE: (Role.BUTANE, None),
    FileType.IGNITION: (Role.FILE, DocumentKind.IGNITION),
    FileType.SCRIPT: (Role.FILE, DocumentKind.SCRIPT),
    FileType.UNIT: (Role.FILE, DocumentKind.UNIT),
}
_TEMPLATE_SYNTAX = r"\{\{(?!resolve:)|\{%|<%|%\{"


def read_workspace(path: Path, file_type: FileType, reading: Reading) -> Deployment:
    """Raises ParseError and Unreadable."""
    if file_type is FileType.TERRAFORM:
        from cfgcheck.wrappers.terraform.reader import read_module

        return read_module(path, reading)
    text = reading.files.read(path)
    if file_type is FileType.SCRIPT and writes_cloud_config(text.raw):
        return _with_here_documents(path, text, reading)
    if file_type in _ALONE:
        return _alone(path, text, file_type, reading)
    if file_type is FileType.ARM:
        from cfgcheck.wrappers.arm import read_arm_template

        return read_arm_template(text, reading)
    roots = _structured(text, file_type, reading)
    if file_type is FileType.KUBERNETES:
        from cfgcheck.wrappers.kubernetes import read_objects

        deployment = read_objects(roots, reading)
        if not deployment.instances:
            reading.note(text, "no user-data was found in it")
        return deployment
    stacks = [_cloudformation(root, reading) for root in roots if _is_cloudformation(root)]
    instances = tuple(instance for stack in stacks for instance in stack.instances)
    return Deployment(instances, tuple(rule for stack in stacks for rule in stack.ingress))


def _is_cloudformation(root: Node) -> TypeGuard[Mapping]:
    """A file may hold other documents too, and a key `Resources` further down is not a template's."""
    return isinstance(root, Mapping) and any(key in root.by_key for key in ("Resources", "AWSTemplateFormatVersion"))


def _cloudformation(template: Mapping, reading: Reading) -> Deployment:
    from cfgcheck.wrappers.cloudformation.cut_off import check_complete
    from cfgcheck.wrappers.cloudformation.reader import read_template

    with reading.tolerating():
        check_complete(template)
    for name, resource in entries_of(template, "Resources"):
        rules = texts_of(resource, "Metadata", "cfgcheck", "ignore")
        reading.waivers += [(rule, name.written + resource.written) for rule in rules]
    return read_template(template, reading)


def _alone(path: Path, text: FileText, file_type: FileType, reading: Reading) -> Deployment:
    texts: list[Text] = [text]
    if text.raw[:2].encode("latin-1", "replace") == GZIP_MAGIC:
        if not (inner := decode_bytes(text.raw.encode("latin-1", "replace"), text[:0])):
            raise ParseError(text[:0], "the gzip data is damaged")
        texts = [inner.text]
    elif file_type is FileType.UNIT:
        files = _with_drop_ins(path, text, reading)
        texts = list(files)
        for each in files:
            check_charset(each, "systemd", reading, _settings(each))
    elif text.source.encoding == "latin-1" and file_type is not FileType.SCRIPT and not text.raw.startswith("#!"):
        # UTF-16 has a byte order mark, which the header's rule reports.
        check_charset(text, "the machine", reading)
    role, kind = _ALONE[file_type]
    headless = file_type in (FileType.USER_DATA, FileType.CLOUD_CONFIG) and not by_header(text.raw)
    if headless and is_for_multipass(path, reading):
        role, kind = Role.FILE, DocumentKind.CLOUD_CONFIG
    payloads = tuple(Payload(each, role, each is not text and len(texts) == 1, kind) for each in texts)
    return Deployment((Instance(text.source.path, text[:0], payloads, evaluated=False),))


def _with_here_documents(path: Path, script: FileText, reading: Reading) -> Deployment:
    """The script, and as further machines the cloud-configs that it writes."""
    from cfgcheck.wrappers.shell import embedded_configs

    instances = []
    with suppress(ParseError):  # which is reported below, where it matters
        for written, config in embedded_configs(script):
            name = f"{script.source.path}:{script.source.position(locate(written).start)[0]}"
            instances.append(Instance(name, written[:0], (Payload(config, Role.FILE),), evaluated=False))
    return Deployment((*_alone(path, script, FileType.SCRIPT, reading).instances, *instances))


def _settings(unit: Text) -> Iterator[Text]:
    yield from (line for line in unit.lines() if not line.raw.lstrip().startswith(("#", ";")))


def _with_drop_ins(path: Path, text: FileText, reading: Reading) -> list[FileText]:
    """A unit and the drop-ins beside it are one unit, whichever of them is named."""
    unit = unit_path(path)
    texts = []
    for part in (unit, *(each for each in reading.listing(unit.with_name(f"{unit.name}.d")) if each.suffix == ".conf")):
        try:
            texts.append(text if part == path else reading.read(part))
        except Unreadable:
            continue
    return texts or [text]


def _structured(text: FileText, file_type: FileType, reading: Reading) -> list[Node]:
    """A wrapper's documents. One that does not parse may itself be a template, and is read again with holes."""
    is_ours = file_type is FileType.CLOUDFORMATION or "apiVersion" in text.raw
    try:
        roots = _parse_template(text, file_type, reading)
    except ParseError as error:
        if is_ours or isinstance(error, LimitExceeded):
            reading.checked(text, file_type.value)
            raise
        why = f"this file mentions user-data, but is not YAML or JSON ({error.message})"
        if suffix_of(Path(text.source.path).name):
            reading.unchecked(error.at, why)
            reading.skip(text, file_type.value)
        else:
            reading.note(error.at, why)
        return []
    if roots and file_type is FileType.CLOUDFORMATION:
        reading.checked(text, file_type.value)
    return roots


def _parse(text: Text) -> list[Node]:
    if re.match(r'\ufeff?\s*\{\s*["}]', text.raw):
        return [parse_json(text)]
    from cfgcheck.syntax.yaml.parser import parse_yaml

    return parse_yaml(text)


def _parse_template(text: Text, file_type: FileType, reading: Reading) -> list[Node]:
    try:
        return _parse(text)
    except ParseError as error:
        templated = re.search(_TEMPLATE_SYNTAX, text.raw) or (file_type is FileType.KUBERNETES and "${" in text.raw)
        if isinstance(error, LimitExceeded) or not templated:
            raise
    from cfgcheck.documents.repairs import parse_variant

    template = Template(text, Dialect.ANY, reading.given.variables)
    variants = [parse_variant(variant, _parse) for variant in template.variants]
    reading.gaps += [*template.unchecked, *(gap for variant in variants for gap in variant.unchecked)]
    roots = [root for variant in variants for root in variant.roots]
    if not roots:
        reading.skip(text, file_type.value)
    return roots
