"""Misspelt names of programs, packages, units, accounts and containers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cfgcheck.api import Doubt, Finding, Fix, Machine, Severity, Text, Unchecked, near_miss, rule

_MOST_COMPARED = 200
_KINDS: dict[Literal["unit", "account"], str] = {"unit": "unit", "account": "user or group"}


@rule(Severity.WARNING)
def misspelt_program(machine: Machine) -> Iterator[Finding]:
    """A program is run that nothing defines, and that is one typo from a well-known one or one of the machine's own.

    A name that any package of Debian has, or any widely used tool, is no typo. Real names often differ only in their
    first or last letter, or are short, so such a name is reported only where nothing could have installed it.

    Bad (user-data):
        #cloud-config
        runcmd:
          - mkdri -p /srv/shop

    Good (user-data):
        #cloud-config
        runcmd:
          - mkdir -p /srv/shop
    """
    for typo in machine.inventory.typos("program"):
        yield Finding(
            typo.at,
            f"there is no program {typo.name}, so this command fails",
            f"write {typo.meant}",
            related=[(typo.defined, "defined here")] if typo.defined else [],
            fix=Fix.replace(typo.at, typo.meant, safe=False),
        )


@rule(Severity.WARNING)
def misspelt_package(machine: Machine) -> Iterator[Finding]:
    """A package is installed that no distribution is known to have, and that is one typo from a well-known one.

    After a repository is added, a name that is short or differs only in its first or last letter is left alone.

    Bad (user-data):
        #cloud-config
        packages: [unizp]

    Good (user-data):
        #cloud-config
        packages: [unzip]
    """
    for typo in machine.inventory.typos("package"):
        yield Finding(
            typo.at,
            f"there is no package {typo.name}, so installing it fails",
            f"write {typo.meant}",
            fix=Fix.replace(typo.at, typo.meant, safe=False),
        )


class _Names(NamedTuple):
    kind: str
    defined: list[Text]
    used: list[Text]


def _account_names(machine: Machine) -> _Names:
    defined = [user.name for user in machine.users] + [group.name for group in machine.groups]
    used = [name for owner in _owners(machine) for name in owner.split(":")]
    for unit in machine.units:
        used += filter(None, (unit.value("Service", "User"), unit.value("Service", "Group")))
    contexts = (command.context for command in machine.commands)
    used += [context.user for context in contexts if context.user and not context.container]
    used += [name for command in machine.running("usermod") for name in command.operands[-1:]]
    used += [group for user in machine.users for group in user.groups]
    return _Names("user or group", defined, used)


def _owners(machine: Machine) -> Iterator[Text]:
    yield from (file.owner for file in machine.files if file.owner)
    yield from (command.operands[0] for command in machine.running("chown") if command.operands)


def _unit_names(machine: Machine) -> _Names:
    """Only a unit that nothing starts can be the one that was meant."""
    unstarted = [unit for unit in machine.units if unit.main and not machine.actions(unit.name, "start", "enable")]
    used = []
    for action in machine.unit_actions:
        unit = machine.unit(action.name)
        lacks_content = not unit.fragments if unit else action.verb in ("start", "enable")
        if lacks_content:
            used.append(action.at.becomes(action.name))
    return _Names("unit", [unit.at.becomes(unit.name) for unit in unstarted], used)


def _container_names(machine: Machine) -> _Names:
    verbs = ("stop", "kill", "rm", "start", "restart", "logs", "wait")
    used = [name for command in machine.running("docker") if command.verb in verbs for name in command.operands[1:]]
    used += [name for command in machine.running("docker-exec") for name in command.operands[:1]]
    return _Names("container", [container.name for container in machine.containers if container.name], used)


@rule(Severity.WARNING)
def misspelt_name(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A user, group, unit or container is named that nothing defines, and that is one typo from one that is defined.

    Well-known services and accounts, such as sshd and www-data, count as defined.

    Bad (user-data):
        #cloud-config
        users: [default, shop-web]
        runcmd:
          - mkdir -p /srv/shop
          - chown shop_web /srv/shop

    Good (user-data):
        #cloud-config
        users: [default, shop-web]
        runcmd:
          - mkdir -p /srv/shop
          - chown shop-web /srv/shop
    """
    reported = set()
    for wrong in machine.quadlet_findings("misspelt-name"):
        reported |= {str(wrong.at), f"{wrong.at}.service"}
        yield wrong
    for finding in _misspelt_own_names(machine):
        is_sure = isinstance(finding, Finding) and finding.doubt is None
        if is_sure or not _is_sure_typo(machine, str(finding.at)):
            reported.add(str(finding.at))
            yield finding
    for kind, label in _KINDS.items():
        for typo in machine.inventory.typos(kind):
            if typo.name not in reported:
                related = [(typo.defined, "defined here")] if typo.defined else []
                fix = Fix.replace(typo.at, typo.meant, safe=False)
                message = f"there is no {label} called {typo.name}; the one that is defined is {typo.meant}"
                if not typo.defined:
                    message = f"there is no {label} called {typo.name}, so this fails"
                yield Finding(typo.at, message, f"write {typo.meant}", related=related, fix=fix)


def _is_sure_typo(machine: Machine, name: str) -> bool:
    return any(typo.name == name for kind in _KINDS for typo in machine.inventory.typos(kind))


def _misspelt_own_names(machine: Machine) -> Iterator[Finding | Unchecked]:
    for names in (_account_names(machine), _unit_names(machine), _container_names(machine)):
        defined = {str(name): name for name in names.defined}
        if not defined:
            continue
        known = {*defined, *(package.name.raw for package in machine.packages)}
        undefined = [name for name in names.used if not _is_known(machine, str(name), known)]
        spellings, candidates = list(dict.fromkeys(map(str, undefined))), list(defined)
        if undefined and max(len(spellings), len(candidates)) > _MOST_COMPARED:
            yield Unchecked(undefined[-1], f"only {_MOST_COMPARED} names of one kind are compared for typos")
        corrections = {
            spelling: near_miss(spelling, candidates[:_MOST_COMPARED]) for spelling in spellings[:_MOST_COMPARED]
        }
        for name in undefined:
            if meant := corrections.get(str(name)):
                message = f"there is no {names.kind} called {name}; the one that is defined is {meant}"
                doubt = _defined_unseen(machine, names.kind, name)
                yield Finding(name, message, f"write {meant}", related=[(defined[meant], "defined here")], doubt=doubt)


def _is_known(machine: Machine, name: str, known: set[str]) -> bool:
    spellings = (name, name.removesuffix(".service"))
    return any(spelling in known or machine.image.may_get_account(spelling) for spelling in spellings)


def _defined_unseen(machine: Machine, kind: str, name: Text) -> Doubt | None:
    if kind == "container":
        return None
    if kind == "unit":
        return machine.doubt("files", f"/etc/systemd/system/{name}", "write it", only_commands=True)
    return machine.doubt("accounts", str(name), "make it", only_commands=True)
