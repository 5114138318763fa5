"""The user whom cloud-init makes for the distribution, and whether it does."""

from __future__ import annotations

from cfgcheck.machine.booted import BootedMachine
from cfgcheck.machine.facts import Moment, Stage, User, home_of
from cfgcheck.schemas.accounts import DefaultUser, accounts
from cfgcheck.syntax.nodes import Node, entries_of, get, get_folded, items_of, text_of, texts_of, value_of
from cfgcheck.text.mapped import HOLE, Text


def makes_default_user(machine: BootedMachine) -> bool | None:
    """None where that is not known."""
    if not machine.by_cloud_init:
        has_cloud_init = machine.config is None and machine.distro in accounts().default_users
        return True if has_cloud_init and any(document.delivered for document in machine.documents) else None
    users = get(machine.config, "users")
    if users is None or get(machine.config, "user"):
        return True
    names = [name.strip().raw for text in texts_of(users) for name in text.split(",")]
    names += [key.text.raw for key, _ in entries_of(users)]
    for entry in filter(entries_of, items_of(users)):
        name = text_of(entry, "name")
        names.append("default" if name is None else name.raw.replace(HOLE, "a user's name"))
    if "default" in names:
        return True
    return None if HOLE in names or any(document.open for document in machine.documents) else False


def find_default_user(machine: BootedMachine) -> User | None:
    """`user` overrides `system_info`, which overrides the distribution. A name that nothing tells is a hole."""
    if not makes_default_user(machine):
        return None
    stock = accounts().default_users.get(machine.distro, DefaultUser(sudo="", shell=""))
    overrides = (get(machine.config, "user"), get(machine.config, "system_info", "default_user"))
    at = machine.instance.at

    def stated(key: str) -> Node | None:
        return next(filter(None, (get_folded(entry, key) for entry in overrides)), None)

    def listed(key: str, otherwise: tuple[str, ...]) -> tuple[Text, ...]:
        if stated(key) is None:
            return tuple(at.becomes(word) for word in otherwise if word)
        return tuple(texts_of(stated(key))) if value_of(stated(key)) is not False else ()

    name = text_of(overrides[0]) or text_of(stated("name")) or _stock_name(machine, stock)
    primary_group = text_of(stated("primary_group"))
    return User(
        name,
        Moment(Stage.USERS, _first_step(machine)),
        groups=tuple(group.strip() for text in listed("groups", stock.groups) for group in text.split(",")),
        primary_group=primary_group,
        sudo=listed("sudo", (stock.sudo,)),
        shell=next(iter(listed("shell", (stock.shell,))), None),
        home=home_of(name, text_of(stated("homedir"))),
        makes_home=True,
        own_group=primary_group is None,
    )


def _stock_name(machine: BootedMachine, stock: DefaultUser) -> Text:
    provider, at = machine.instance.provider, machine.instance.at
    if machine.instance.admin_user:
        return machine.instance.admin_user
    is_renamed = provider in stock.renamed_on or provider in accounts().providers_that_name_the_user
    if not stock.name or is_renamed or machine.image.gives_keys_to_root:
        return at.unknown("the default user")
    return at.becomes(stock.name)


def _first_step(machine: BootedMachine) -> int:
    """A step after the top-level `groups`."""
    return 1 + max((group.when.step for group in machine.groups if group.when.stage is Stage.USERS), default=0)
