"""Keys that are spelt right, and that this reader, this release or another key leaves without effect."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import (
    DocumentKind,
    Entry,
    Finding,
    Fix,
    Machine,
    Mapping,
    Node,
    Severity,
    get,
    items_of,
    rule,
    table,
    text_of,
    value_of,
    walk,
)
from cfgcheck.documents.schema_hints import subject
from cfgcheck.documents.schema_review import Cause, foreign_reason
from cfgcheck.rules.schema_reviews import reviews
from cfgcheck.text.locate import locate

_COREOS_INSTEAD = {
    "runcmd": "run the commands from a oneshot unit under `coreos.units`",
    "bootcmd": "run the commands from a oneshot unit under `coreos.units`",
    "mounts": "write a .mount unit under `coreos.units`",
    "packages": "the system has no package manager; run the software in a container",
    "sudo": "add the user to the group `sudo`",
}


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d{1,9}", version)[:2])


def _entry(node: Node | None, name: str) -> Entry | None:
    if not isinstance(node, Mapping):
        return None
    return node.by_key.get(name) or node.by_key.get(name.replace("_", "-"))


@rule(Severity.WARNING)
def ignored_key(machine: Machine) -> Iterator[Finding]:
    """A real key in a place where nothing reads it.

    coreos-cloudinit knows six top-level keys and skips the rest of cloud-init's, `runcmd` included. cloud-init takes
    the network and the datasource from the image or the provider, never from user-data.

    Bad (user-data):
        #cloud-config
        network:
          version: 2
          ethernets: {eth0: {dhcp4: true}}

    Good (network-config):
        version: 2
        ethernets: {eth0: {dhcp4: true}}
    """
    for review in reviews(machine, Cause.FOREIGN_KEY):
        at, place = review.problem.at, foreign_reason(review.problem, review.schema)
        if place == "cloud-init":
            message = f"`{at}` is a key of cloud-init; coreos-cloudinit ignores it"
            severity = Severity.ERROR if at.raw in ("runcmd", "bootcmd") else None
            yield Finding(at, message, _COREOS_INSTEAD.get(at.raw, "remove it"), severity)
        elif place == "removed" or not re.search(r"cloud\.cfg|(^|/)\d\d[\w-]*\.cfg$", locate(at).source.path):
            entry = table("foreign-keys")["places"][place]
            severity = Severity.INFO if place == "removed" else None
            yield Finding(at, f"`{at}` has no effect in user-data: {entry['why']}", entry["help"], severity)


@rule(Severity.INFO)
def deprecated_key(machine: Machine) -> Iterator[Finding]:
    """A key, or a form of its value, that still works and is due to go.

    With `--target cloud-init=VERSION`, what that release had not yet deprecated is left alone.

    Bad (user-data.yaml):
        #cloud-config
        apt_update: true

    Good (user-data.yaml):
        #cloud-config
        package_update: true
    """
    target = _release(machine.given.targets.get("cloud-init", ""))
    for review in reviews(machine, Cause.DEPRECATED):
        problem, schema = review.problem, review.problem.place.schemas[-1]
        since, new, key = schema.get("x-deprecated"), schema.get("x-replacement"), problem.place.key
        if since and target and target < _release(since):
            continue
        what = subject(problem) if len(problem.place.schemas) == 1 or new else f"this form of {subject(problem)}"
        message = f"{what} is deprecated" + (f" since cloud-init {since}" if since else "")
        fix = None
        if new and key and _is_free(review.document.root, problem.place.path, new):
            # Releases before 24.1 or 25.3 are still in use, and do not know the names that those brought.
            fix = Fix.replace(key.text, new, safe=bool(target) or since not in ("24.1", "25.3"))
        yield Finding(problem.at, message, schema["deprecationMessage"], fix=fix)


def _is_free(node: Node | None, path: tuple[str | int, ...], name: str) -> bool:
    for step in path[:-1]:
        node = items_of(node)[step] if isinstance(step, int) else get(node, step)
    return get(node, name) is None


@rule(Severity.ERROR)
def key_too_new(machine: Machine) -> Iterator[Finding]:
    """A key that the targeted release of cloud-init does not know yet.

    That release skips it without failing. Nothing is reported unless `--target cloud-init=VERSION` is given.

    Options: --target cloud-init=22.4

    Bad (user-data.yaml):
        #cloud-config
        create_hostname_file: false

    Good (user-data.yaml):
        #cloud-config
        preserve_hostname: true
    """
    version = machine.given.targets.get("cloud-init", "")
    reported: set[tuple[str | int, ...]] = set()
    for review in reviews(machine, Cause.ADDED) if _release(version) else ():
        problem, added = review.problem, review.problem.place.schemas[-1]["x-added"]
        path = (id(review.document), *problem.place.path)
        if _release(version) < _release(added) and not any(path[:end] in reported for end in range(len(path))):
            reported.add(path)
            message = f"{subject(problem)} came with cloud-init {added}; {version} skips it"
            yield Finding(problem.at, message, f"use an image with cloud-init {added} or later, or do without the key")


@rule(Severity.ERROR)
def hyphenated_key(machine: Machine) -> Iterator[Finding]:
    """A CoreOS key spelt with `-`, which Flatcar drops.

    CoreOS took `-` and `_` alike. Since 3975.2.0 Flatcar reads only `_`, and its validator still passes both. This
    is an error where the target or the image is Flatcar, and otherwise one info for the document.

    Options: --target distro=flatcar

    Bad (user-data.yaml):
        #cloud-config
        coreos:
          update:
            reboot-strategy: "off"

    Good (user-data.yaml):
        #cloud-config
        coreos:
          update:
            reboot_strategy: "off"
    """
    unknown = {id(r.problem.key) for cause in (Cause.UNKNOWN_KEY, Cause.FOREIGN_KEY) for r in reviews(machine, cause)}
    for document in machine.documents:
        if document.kind is not DocumentKind.COREOS or document.root is None:
            continue
        keys = [entry.key.text for entry in _known_entries(document.root, unknown) if "-" in entry.key.text.raw]
        fixes = [Fix.replace(key, key.raw.replace("-", "_")) for key in keys if key.known]
        if machine.distro == "flatcar":
            for fix in fixes:
                at, new, _ = fix.edits[0]
                yield Finding(at, f"Flatcar silently drops `{at}`", f"write `{new}`", fix=fix)
        elif fixes:
            more = f" and {len(fixes) - 1} more hyphenated keys" if fixes[1:] else ""
            message = f"current Flatcar would silently drop `{keys[0]}`{more}"
            fix = Fix(tuple(fix.edits[0] for fix in fixes))
            yield Finding(keys[0], message, "write `_`, which CoreOS takes too", Severity.INFO, fix=fix)


def _known_entries(node: Node, unknown: set[int]) -> Iterator[Entry]:
    for item in items_of(node):
        yield from _known_entries(item, unknown)
    for entry in node.entries if isinstance(node, Mapping) else ():
        if id(entry.key) not in unknown:
            yield entry
            yield from _known_entries(entry.value, unknown)


@rule(Severity.WARNING)
def conflicting_keys(machine: Machine) -> Iterator[Finding]:
    """One key cancels another.

    `preserve_hostname` makes `hostname` idle, `chpasswd.users` does the same to `password`, and `resolv_conf` needs
    `manage_resolv_conf`. SSH keys for a user without a home directory stop the creation of users altogether.

    Bad (user-data.yaml):
        #cloud-config
        hostname: web-1
        preserve_hostname: true

    Good (user-data.yaml):
        #cloud-config
        hostname: web-1
    """
    for review in reviews(machine, Cause.CLASH):
        names = " and ".join(f"`{name}`" for name in review.problem.wanted)
        both = f"has both {names}" if review.problem.wanted[1:] else f"should not have {names} here"
        yield Finding(review.problem.at, f"{subject(review.problem)} {both}", f"remove `{review.problem.at}`")
    if any(document.kind is DocumentKind.COREOS for document in machine.documents):
        return
    for idle, cause in _cancelled(machine.config):
        if idle and cause:
            message = f"`{idle.key.text}` has no effect, because of `{cause.key.text}`"
            yield Finding(idle.key.written, message, "keep one of the two", related=[(cause.key.written, "set here")])
    resolver = _entry(machine.config, "resolv_conf")
    if resolver and machine.complete and value_of(machine.config, "manage_resolv_conf") in (None, False):
        yield Finding(resolver.key.written, "`resolv_conf` alone has no effect", "add `manage_resolv_conf: true`")
    yield from _impossible_users(machine.config)


def _cancelled(config: Node | None) -> Iterator[tuple[Entry | None, Entry | None]]:
    apt, chpasswd = get(config, "apt"), get(config, "chpasswd")
    if value_of(config, "preserve_hostname") is True and value_of(config, "manage_etc_hosts") in (None, False):
        yield _entry(config, "hostname"), _entry(config, "preserve_hostname")
    if value_of(apt, "preserve_sources_list") is True:
        yield _entry(apt, "sources_list"), _entry(apt, "preserve_sources_list")
    if listed := [name for name in ("users", "list") if items_of(chpasswd, name) or text_of(chpasswd, name)]:
        yield _entry(config, "password"), _entry(chpasswd, listed[0])
    if get(config, "ca_certs") is not None:
        yield _entry(config, "ca-certs"), _entry(config, "ca_certs")


def _impossible_users(config: Node | None) -> Iterator[Finding]:
    for user in items_of(config, "users"):
        keys = [_entry(user, name) for name in ("ssh_authorized_keys", "ssh_import_id")]
        switches = [_entry(user, name) for name in ("system", "no_create_home", "ssh_redirect_user")]
        key = next((entry for entry in keys if entry and any(map(text_of, walk(entry.value)))), None)
        switch = next((entry for entry in switches if entry and value_of(entry.value) is True), None)
        if key and switch:
            message = (
                f"cloud-init refuses `{key.key.text}` together with `{switch.key.text}`, "
                "and creates neither this user nor those after it"
            )
            related = [(switch.key.written, "set here")]
            yield Finding(key.key.written, message, "keep one of the two", Severity.ERROR, related)
