"""Findings that show in a module's text, with nothing evaluated."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.finding import Finding, Severity
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.hcl.checks import interpolation
from cfgcheck.wrappers.hcl.checks.repeats import repeated_arguments, repeated_keys
from cfgcheck.wrappers.hcl.source_file import File
from cfgcheck.wrappers.terraform.module import TOOL, Declared, ModuleConfig

# Maps that 0.11 let one write as blocks, by the start of the resource's type.
_MAP_ARGUMENTS = {
    "tags": ("aws_", "azurerm_"),
    "vars": ("template_file", "template_dir"),
    "triggers": ("null_resource",),
    "keepers": ("random_",),
    "metadata": ("google_compute_instance", "openstack_compute_instance_v2", "oci_core_instance"),
    "labels": ("google_compute_",),
    "config": ("terraform_remote_state",),
    "query": ("external",),
}
_NAMED_BLOCKS = frozenset(("resource", "data", "module", "variable", "output"))
_BAD_NAME = "a name for this"
_MOST_RELATED = 20
_ALLOWS_ONLY_0_11 = r"(?:~>|<=?|=)? *v?0\.(?:\d|1[01])\b|.*< *0\.12"
_PINS_0_11 = r"(?:~>|=)? *v?0\.(?:\d|1[01])(?:\.\d+)?$|.*< *0\.12"


def check_module(config: ModuleConfig, reading: Reading) -> None:
    """Report the module's findings, and settle whether it is written for 0.11."""
    for name, module in config.modules.items():
        if finding := _unpinned(name, module):
            reading.report(ReaderRule.UNPINNED_MODULE, finding)
    legacy = [place for file in config.files for place in _legacy(file)]
    version = reading.given.targets.get("terraform") or _required_version(config)
    config.legacy_syntax = bool(legacy) or re.match(_ALLOWS_ONLY_0_11, version) is not None
    config.loose_types = config.legacy_syntax or _is_old_throughout(config)
    for file in config.files:
        check_file(file, reading, may_be_0_11=config.loose_types)
    if legacy:
        reading.report(ReaderRule.LEGACY_TERRAFORM_SYNTAX, _legacy_finding(config, legacy, version))


def _legacy_finding(config: ModuleConfig, legacy: list[tuple[Text, str]], version: str) -> Finding:
    (at, what), *others = legacy
    more = f" (and {len(others)} more in this module)" if others else ""
    if version:
        is_meant = re.match(_PINS_0_11, version) is not None
    else:  # A module that is 0.11 throughout is run with 0.11, and the upgrade tool will fix all of it but its names.
        is_meant = _is_old_throughout(config) and not any(_BAD_NAME in label for _, label in legacy)
    return Finding(
        at,
        f"Terraform 0.11 syntax that current versions refuse: {what}{more}",
        "`terraform 0.12upgrade`, in Terraform 0.12, rewrites most of it",
        severity=Severity.INFO if is_meant else None,
        related=tuple(others[:_MOST_RELATED]),
    )


def check_file(file: File, reading: Reading, tool: str = TOOL, *, may_be_0_11: bool = False) -> None:
    for finding in (*_repeated_arguments(file, tool, may_be_0_11), *repeated_keys(file.text, file.tree, tool)):
        reading.report(ReaderRule.DUPLICATE_ATTRIBUTE, finding)
    for start, end in file.tree.foreign:
        finding = interpolation.foreign_syntax(file.text.cut(start, end), tool)
        reading.report(ReaderRule.UNESCAPED_SHELL_VARIABLE, finding)


def _repeated_arguments(file: File, tool: str, may_be_0_11: bool) -> Iterator[Finding]:
    text, formerly = file.text, ", and 0.11 used only one" if tool == TOOL else ""
    for block in file.tree.body.nested():
        for first, attribute in repeated_arguments(block):
            values = (first.value, attribute.value)
            are_objects = all(isinstance(value, n.ObjectOf) for value in values)
            if may_be_0_11 and are_objects and block.type == "resource" and attribute.name not in _MAP_ARGUMENTS:
                continue  # in 0.11, a way to repeat a block
            are_alike = len({text.raw[value.start : value.end] for value in values}) == 1
            yield Finding(
                text.cut(attribute.start, attribute.name_end),
                f"{attribute.name} is set twice in one block: {tool} refuses that{formerly}",
                "keep one of the two",
                severity=Severity.INFO if may_be_0_11 and are_alike else None,
                related=((text.cut(first.start, first.name_end), "first set here"),),
            )


def _is_old_throughout(config: ModuleConfig) -> bool:
    """Whether it has expressions, and all of them inside `"${...}"`, the only place where 0.11 allowed them."""
    blocks = (block for file in config.files for block in file.tree.body.nested())
    pending = [attribute.value for block in blocks for attribute in block.attributes]
    for value in pending:  # it grows by the elements of lists and maps
        if isinstance(value, n.ListOf):
            pending += value.items
        elif isinstance(value, n.ObjectOf):
            pending += (item for _, item in value.items)
        elif isinstance(value, n.Operation) and value.left is None:
            pending.append(value.right)
        elif not isinstance(value, n.Template | n.Constant):
            return False
    templates = (value for value in pending if isinstance(value, n.Template))
    return any(isinstance(part, n.Interpolation) for template in templates for part in template.parts)


def _required_version(config: ModuleConfig) -> str:
    for file in config.files:
        for block in file.tree.body.blocks:
            if block.type == "terraform" and (version := Declared(block, file.text).literal("required_version")):
                return version.raw[:100]
    return ""


def _legacy(file: File) -> list[tuple[Text, str]]:
    """The places with syntax that only 0.11 took, and what each is."""
    places = [*file.tree.legacy]
    if not locate(file.text[:1]).source.path.endswith(".json"):
        places += (place for block in file.tree.body.blocks for place in _legacy_in(block))
    return [(file.text.cut(start, end), what) for start, end, what in sorted(places)]


def _legacy_in(block: n.Block) -> Iterator[n.Legacy]:
    if block.type not in _NAMED_BLOCKS or not block.labels:
        return
    if not re.fullmatch(r"[^\W\d][\w-]*", block.labels[-1]):
        yield n.Legacy(block.start, block.header_end, f"{_BAD_NAME} {block.type} that is not an identifier")
    declared_type = block.get("type") if block.type == "variable" else None
    if declared_type and isinstance(declared_type.value, n.Template):
        yield n.Legacy(declared_type.value.start, declared_type.value.end, "a type in quotes")
    for inner in block.blocks:
        if block.type in ("variable", "module"):
            is_map = inner.type == "default" or (block.type == "module" and inner.type != "lifecycle")
        else:
            is_map = block.labels[0].startswith(_MAP_ARGUMENTS.get(inner.type, ())) and not inner.get("key")
        if is_map and not inner.blocks:
            yield n.Legacy(inner.start, inner.header_end, f"{inner.type} as a block, without `=`")


def _unpinned(name: str, module: Declared) -> Finding | None:
    if (source := module.literal("source")) is None:
        return None
    effect = "so each `terraform init` may fetch different code"
    if re.match(r"git::|git@|github\.com/|bitbucket\.org/", source.raw):
        ref = re.search(r"[?&]ref=([^&]*)", source.raw)
        if ref is None or ref[1] in ("main", "master", "develop", "HEAD"):
            follows = f"the branch {ref[1]}" if ref else "the default branch"
            return Finding(
                source, f"module {name} follows {follows}, {effect}", "end the source with ?ref= and a tag or a commit"
            )
    elif re.fullmatch(r"(?:\w[\w.-]*/)?[\w-]+/[\w-]+/\w+(?://.*)?", source.raw) and not module.block.get("version"):
        return Finding(source, f"module {name} has no version, {effect}", 'add version = "..."')
    return None
