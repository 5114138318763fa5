"""A unit's inputs on their way to its module, and the user-data among them that does not arrive."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.suggest import closest
from cfgcheck.wrappers.encodings import layers_of, looks_like_user_data
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.loose_user_data import has_key_for_user_data, may_be_user_data, names_user_data
from cfgcheck.wrappers.hcl.values import Value
from cfgcheck.wrappers.terraform.module import ModuleConfig
from cfgcheck.wrappers.terraform.resources.unattached import LooseValue
from cfgcheck.wrappers.terragrunt.config import Config
from cfgcheck.wrappers.terragrunt.files import flag_values
from cfgcheck.wrappers.terragrunt.lazy import Expression, Member, in_full, lazy_map, members_of


def for_terraform(unit: Config) -> Value:
    inputs = unit.inputs()
    members = {name: partial(in_full, unit.evaluation, member) for name, member in members_of(inputs).items()}
    for assignment in flag_values(unit, "-var"):
        name, value = assignment.partition("=")
        if value is not None:
            members[name.raw] = partial(v.string, value)
    return lazy_map(inputs.text, members, is_partial=inputs.has_unknowns)


def loose_values(unit: Config, module: ModuleConfig) -> Iterator[LooseValue]:
    """The inputs and locals that may be user-data. A module that is read says itself which of them are."""
    for name, member in members_of(unit.inputs()).items():
        argument = "" if _is_read(module) and name in module.variables else name
        yield from _loose(unit, f"inputs.{name}", member, argument, by_keys=not module.files)
    for config in unit.merged_configs():
        for name, member in config.locals.items():
            yield from _loose(unit, f"local.{name}", member, "", by_keys=False)


def _is_read(module: ModuleConfig) -> bool:
    return bool(module.files) and not module.is_outline


def _loose(unit: Config, name: str, member: Member, argument: str, *, by_keys: bool) -> Iterator[LooseValue]:
    if isinstance(member, Expression):
        source = member.scope.source
        if may_be_user_data(source, name, member.node) or (by_keys and has_key_for_user_data(source, member.node)):
            yield LooseValue(name, member.at.partition("\n")[0], member, argument, by_keys)
    elif names_user_data(name):
        yield LooseValue(name, unit.text[:1], member, argument, by_keys)


def check_undeclared_inputs(unit: Config, module: ModuleConfig) -> None:
    """Terraform ignores a TF_VAR_ variable that it does not declare. An included file's may be for other units."""
    if not module.files or not module.complete:
        return
    inputs = members_of(unit.inputs())
    unset = [name for name in module.variables if name not in inputs]
    for name, member in inputs.items():
        if name in module.variables or not names_user_data(name):
            continue
        if module.is_outline and _letters(name) not in map(_letters, module.variables):
            continue  # the module may have more variables than its outline, but not two that are spelt alike
        if not isinstance(member, Expression) or member.scope.environment is not unit:
            continue
        with unit.evaluation.collecting():  # its errors are reported where it is checked as a loose value
            is_user_data = looks_like_user_data(layers_of(member().text)[-1].text)
        if is_user_data:
            meant = closest(name, unset) or next(filter(names_user_data, unset), None)
            message = f"the module declares no variable {name}, so no machine gets this user-data"
            finding = Finding(member.key or member.at, message, f"did you mean {meant}?" if meant else "declare it")
            unit.evaluation.report(ReaderRule.MISPLACED_USER_DATA, finding)


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
