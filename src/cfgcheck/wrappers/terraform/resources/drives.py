"""Cloud-init's settings that reach no guest, because the virtual machine has no drive to carry them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.schemas import tables
from cfgcheck.schemas.clouds import DriveArguments, resources
from cfgcheck.syntax.hcl import nodes as n
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.model import Instance, Role
from cfgcheck.wrappers.terraform.eval.objects import Resource
from cfgcheck.wrappers.terraform.eval.walker import ModulePath, Walker
from cfgcheck.wrappers.terraform.module import Declared
from cfgcheck.wrappers.terraform.resources.conditions import may_hold
from cfgcheck.wrappers.terraform.resources.providers import machine_rows
from cfgcheck.wrappers.terraform.resources.topology import select_all, setting


def check_drives(walker: Walker, instances: Sequence[Instance]) -> None:
    if not any(walker.resources(tables.providers().virtual_machines)):
        return
    rows = resources().drives
    findings = [_without_drive(machine, rows[machine.type]) for machine in walker.primary_resources(rows)]
    holders = {re.sub(r"\[[^][]*\]", "", instance.name) for instance in instances if _holds_user_data(instance)}
    for path in walker.module_paths:
        findings += _unused_carriers(path, holders)
    for finding in filter(None, findings):
        walker.reading.report(ReaderRule.MISSING_CLOUD_INIT_DRIVE, finding)


def _without_drive(machine: Resource, row: DriveArguments) -> Finding | None:
    body, block = machine.body, machine.body.value
    lists = [inner for inner in body.block.blocks if inner.type in row.lists]
    if not lists or body.base or _may_have_more(body.block, row) or _may_have_the_drive(machine, lists[0].type, row):
        return None
    names = [name for name in body.names() if any(fnmatchcase(name, pattern) for pattern in row.settings)]
    given = [name for name in names if setting(block, name) != ""]
    if not given:
        return None
    at = body.scope.source.cut(lists[0].start, lists[0].header_end)
    message = (
        f"these are all the drives of {machine.type}.{body.block.labels[1]}, and none is a cloud-init drive, "
        f"so the guest never gets its {', '.join(given)}"
    )
    return Finding(at, message, row.help, related=[(body.written(given[0]) or at, "it would carry this")])


def _may_have_the_drive(machine: Resource, listed_as: str, row: DriveArguments) -> bool:
    block, condition = machine.body.value, row.lists[listed_as]
    if condition and any(may_hold(drive, condition) for drive in v.select(block, listed_as)):
        return True
    if any(True for path in row.drives for _ in select_all(block, path)):
        return True
    typed = ((value, types) for path, types in row.drive_types.items() for value in v.select(block, path))
    return any(setting(value, "") in (*types, None) for value, types in typed)


def _may_have_more(block: n.Block, row: DriveArguments) -> bool:
    """A caller may fill a dynamic block."""
    if any(inner.type == "dynamic" and not row.lists.keys().isdisjoint(inner.labels) for inner in block.blocks):
        return True
    lists = (inner for inner in block.blocks if inner.type in row.lists)
    return any(nested.type == "dynamic" for inner in lists for nested in inner.nested())


def _holds_user_data(instance: Instance) -> bool:
    return any(payload.role is Role.USER_DATA for payload in instance.payloads)


def _unused_carriers(path: ModulePath, holders: set[str]) -> Iterator[Finding]:
    """Those that nothing names, by address or by file name, beside a machine that is given no user-data at all."""
    config, prefix = path.config, "".join(f"module.{name}." for name in path.calls)
    carriers = [address for address in config.resources if address.rpartition(".")[0] in resources().carriers]
    carriers = [address for address in carriers if prefix + address in holders]
    if not carriers or not config.complete:
        return
    text = "\n".join(file.text.raw for file in config.files)
    if re.search(r"snippets/|\.iso\b.{0,200}cloud|cicustom", text):
        return
    mentions = Counter(re.findall(r"\b[a-z]\w*+\.[\w-]++", text))
    bare = {address.rpartition(".")[0]: address for address, declared in config.resources.items() if _is_bare(declared)}
    for address in carriers:
        type_ = address.rpartition(".")[0]
        machine = bare.get(machine_rows()[type_]["booted_by"]["type"])
        if machine and not mentions[address]:
            message = f"no machine is given {address}, so {machine} boots without this configuration"
            related = [(config.resources[machine].header, "names no user-data")]
            yield Finding(config.resources[address].header, message, resources().carriers[type_], related=related)


def _is_bare(declared: Declared) -> bool:
    """It is a virtual machine with none of the arguments that name user-data."""
    row = resources().agents.get(declared.block.labels[0])
    if row is None or declared.base:
        return False
    names = {path.rpartition("/")[2] for path in row.configuration} | {"xml", "devices", "file"}
    return not any(block.type in names or any(map(block.get, names)) for block in declared.block.nested())
