"""Ways to lock oneself out."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import (
    HOLE,
    Doubt,
    Finding,
    Machine,
    Severity,
    Stage,
    User,
    entries_of,
    get,
    get_folded,
    items_of,
    rule,
    text_of,
    texts_of,
    value_of,
)

_OTHER_WAYS_IN = (
    "tailscale",
    "tailscaled",
    "amazon-ssm-agent",
    "zerotier-one",
    "zerotier-cli",
    "cloudflared",
    "teleport",
)
_FIREWALL_FILES = ("/etc/ufw/", "/etc/default/ufw", "/etc/firewalld/")


def _declared(machine: Machine) -> list[User]:
    declared = (user for user in machine.users if user.when.stage is Stage.USERS and user.name.known)
    return list(declared) if machine.by_cloud_init else []


def _setting(user: User, key: str) -> object:
    return value_of(get_folded(user.node, key))


@rule(Severity.WARNING)
def default_user_omitted(machine: Machine) -> Iterator[Finding]:
    """`users` leaves out `default`, so the top-level SSH keys or password reach no account.

    They go to the image's default user, which a `users` list makes only if it names `default`.

    Bad (user-data):
        #cloud-config
        ssh_authorized_keys:
          - ${SSH_KEY}
        users:
          - name: shop

    Good (user-data):
        #cloud-config
        ssh_authorized_keys:
          - ${SSH_KEY}
        users:
          - default
          - name: shop
    """
    config = machine.config
    users = get(config, "users") if machine.by_cloud_init and not get(config, "user") else None
    names = [name.strip() for text in texts_of(users) for name in text.split(",")]
    names += [key.text for key, _ in entries_of(users)]
    names += [name for entry in items_of(users) if (name := text_of(entry, "name"))]
    if not users or any(name.raw == "default" for name in names):
        return
    doubt = None
    if hole := next((text for text in texts_of(users) if text.raw.startswith(HOLE)), None):
        doubt = Doubt(f"`{hole}` may be `default`")
    elif any(each.open for each in machine.documents):
        doubt = Doubt("what the template leaves open may add `default`")
    related = [(users.written[:1], "this list has no `default`")]
    given = {str(key.text) for key in machine.keys if key.user}
    lost = [key for key in texts_of(config, "ssh_authorized_keys") if str(key) not in given]
    to_root = value_of(config, "disable_root") not in (None, True) or machine.image.gives_keys_to_root
    hint = "add `- default` to users, or move this under a user"
    if lost and not to_root:
        outcome = "" if given else ", and nobody can log in with a key"
        yield Finding(
            lost[0],
            f"the default user is not made, so this key reaches no account{outcome}",
            hint,
            related=related,
            doubt=doubt,
        )
    elif (password := text_of(config, "password")) and not any(
        user.password_hash or user.plain_password for user in machine.users
    ):
        yield Finding(
            password,
            "the default user is not made, so this password is set for nobody",
            hint,
            related=related,
            doubt=doubt,
        )


@rule(Severity.WARNING)
def password_left_locked(machine: Machine) -> Iterator[Finding]:
    """A user gets a password that cannot be used, because `lock_passwd` is true unless it is set.

    Bad (user-data):
        #cloud-config
        users:
          - name: oncall
            hashed_passwd: ${HASH}

    Good (user-data):
        #cloud-config
        users:
          - name: oncall
            hashed_passwd: ${HASH}
            lock_passwd: false
    """
    by_installer = {str(text_of(each.root, "autoinstall", "identity", "username")) for each in machine.documents}
    for user in (each for each in _declared(machine) if each.name.raw not in by_installer):
        password, name = user.password_hash or user.plain_password, re.escape(user.name.raw)
        if password and user.locked and password.raw[0] not in "*!":
            changes = get(machine.config, "chpasswd")
            reset = changes and re.search(rf"\b{name}\b", changes.written.raw)
            if not (reset or _is_unlocked(machine, user)):
                message = (
                    f"{user.name}'s password is set and then locked, so it works neither at the console nor for sudo"
                )
                severity = Severity.INFO if _setting(user, "lock_passwd") else None
                related = [(user.name, "this user")]
                yield Finding(password, message, "add `lock_passwd: false`", severity, related)


def _is_unlocked(machine: Machine, user: User) -> bool:
    """A command unlocks this user's password or sets a new one, or may."""
    for command in machine.running("usermod", "passwd", "chpasswd"):
        if command.program == "usermod" and not command.flag("U", "unlock", "p", "password"):
            continue
        lines = command.stdin.lines() if command.stdin and command.program == "chpasswd" else []
        names = [*command.operands, *(line.partition(":")[0] for line in lines)]
        if not names or any(name.known in (None, user.name.raw) for name in names):
            return True
    return False


@rule(Severity.ERROR)
def user_named_after_group(machine: Machine) -> Iterator[Finding]:
    """A group with a user's own name is there before the user, so `useradd` fails and the account is never made.

    cloud-init first makes the top-level `groups` and those that the user lists. `useradd` then wants to make a group of
    the user's name itself.

    Bad (user-data):
        #cloud-config
        users:
          - name: deploy
            groups: [deploy, adm]

    Good (user-data):
        #cloud-config
        users:
          - name: deploy
            groups: [adm]
    """
    made = {group.name.raw: group.name for group in machine.groups}
    for user in _declared(machine):
        name, image = user.name.raw, machine.image
        if _setting(user, "create_groups") is not False:
            made = {group.raw: group for group in user.groups} | made
        if user.primary_group or _setting(user, "no_user_group") or name == "root" or not image.makes_user_groups:
            continue
        message, hint = (
            f"the group {name} exists before the user {name}, so useradd fails and the user is not made",
            f"add `primary_group: {name}`",
        )
        if name in made:
            severity = Severity.WARNING if name in {*image.default_users, *image.accounts, "pi"} else None
            yield Finding(made[name], message, f"leave this group out, or {hint}", severity, [(user.name, "the user")])
        elif name in image.groups:
            yield Finding(user.name, message, hint)


@rule(Severity.WARNING)
def firewall_blocks_ssh(machine: Machine) -> Iterator[Finding]:
    """The host's firewall ends up without SSH's port, which locks everyone out.

    The commands of ufw, iptables and firewalld are applied in order, and the port is read from sshd's configuration. A
    machine that sets up another way in, such as Tailscale or Session Manager, or that disables sshd, is left alone.
    Where an unknown port, a firewall's own files or a script that cfgcheck cannot read may open the port, it is info.

    Bad (user-data):
        #cloud-config
        runcmd:
          - ufw allow 443/tcp
          - ufw --force enable

    Good (user-data):
        #cloud-config
        runcmd:
          - ufw allow 443/tcp
          - ufw allow OpenSSH
          - ufw --force enable
    """
    blocked = (
        machine.blocked_ssh if machine.running("ufw", "iptables", "firewall-cmd", "firewall-offline-cmd") else None
    )
    unwanted = any(machine.actions(name, "disable", "mask") for name in ("ssh.service", "sshd.service"))
    unwanted = unwanted and not any(machine.actions(name, "enable", "start") for name in ("ssh.socket", "sshd.socket"))
    if blocked and not unwanted and not _has_another_way_in(machine):
        message = f"after this the firewall lets nobody reach SSH on port {blocked.port}"
        related = [(blocked.port_at, "sshd's port")] if blocked.port_at else []
        doubt = Doubt(f"`{blocked.unknown}` may admit it") if blocked.unknown else _opened_unseen(machine)
        yield Finding(blocked.command.at, message, f"allow {blocked.port}/tcp first", related=related, doubt=doubt)


def _has_another_way_in(machine: Machine) -> bool:
    names = {package.name.raw for package in machine.packages}
    started = (action for action in machine.unit_actions if action.verb in ("enable", "start"))
    names |= {part for action in started for part in action.name.split(".")}
    return bool(machine.running(*_OTHER_WAYS_IN)) or not names.isdisjoint(_OTHER_WAYS_IN)


def _opened_unseen(machine: Machine) -> Doubt | None:
    paths = [file.location for file in machine.files]
    paths += [str(word) for command in machine.running("sed") for word in command.operands]
    if path := next((each for each in paths if each.startswith(_FIREWALL_FILES)), None):
        return Doubt(f"{path} may admit it")
    return machine.doubt("firewall", "ssh", "open the port")
