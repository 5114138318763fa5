"""The facts in Butane, a Container Linux Config or Ignition JSON, which differ mostly in how keys are spelt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cfgcheck.core.files import Unreadable
from cfgcheck.core.reading import Reading
from cfgcheck.documents.kind import DocumentKind
from cfgcheck.documents.model import Document
from cfgcheck.documents.unwrap import Variants, unwrap
from cfgcheck.machine.boot.accounts import is_set
from cfgcheck.machine.disk import account_name, declared_mode
from cfgcheck.machine.facts import File, Group, Mode, Ownership, SshKey, Stage, User, Writer, home_of, location_of
from cfgcheck.machine.state import Boot, UnitText
from cfgcheck.machine.unit import UnitAction, UnitVerb
from cfgcheck.machine.unseen import Unseen, powers_of
from cfgcheck.syntax.nodes import Node, entries_of, get, get_camel, items_of, text_of, texts_of, value_of
from cfgcheck.text.encoding import decode_base64
from cfgcheck.text.mapped import Text, substitute

if TYPE_CHECKING:
    from cfgcheck.machine.boot.local_files import LocalFiles

_SWITCHES: dict[str, UnitVerb] = {"mask": "mask", "enabled": "enable", "enable": "enable"}
_STAGE = Stage.IGNITION


def read_ignition(boot: Boot, config: Node, files_dir: Path | None) -> None:
    local = _Local(boot, config, files_dir)
    for key, value in entries_of(config, "ignition", "config"):
        if value.written.raw not in ("{}", "[]") and not (key.text.raw == "merge" and local.has_all(items_of(value))):
            boot.unseen.append(Unseen(key.text, "the config that Ignition fetches", powers_of("anything")))
    for entry in items_of(config, "passwd", "groups"):
        if name := text_of(entry, "name"):
            boot.groups.append(Group(name, boot.now(_STAGE)))
    for entry in items_of(config, "passwd", "users"):
        _user(boot, entry, local)
    _trees(boot, config, local)
    for section in ("directories", "files", "links"):
        for entry in items_of(config, "storage", section):
            _file(boot, entry, section, local)
    for entry in items_of(config, "systemd", "quadlets"):
        _quadlet(boot, entry, local)
    for entry in (*items_of(config, "systemd", "units"), *items_of(config, "networkd", "units")):
        _unit(boot, entry, local)


def merged_configs(document: Document, reading: Reading) -> Iterator[Variants]:
    """The local Ignition configs that a Butane config has Ignition merge into it."""
    entries = items_of(document.root, "ignition", "config", "merge")
    names = [name for entry in entries if (name := text_of(entry, "local"))]
    if document.kind is not DocumentKind.BUTANE or document.root is None or not names:
        return
    from cfgcheck.machine.boot.local_files import LocalFiles, embedded

    local = LocalFiles(document.root, document._files_dir, reading)
    for name in names:
        if path := local.find(name):
            with suppress(Unreadable), reading.tolerating():
                text = embedded(reading.read(path), name)
                yield from unwrap(Document(DocumentKind.IGNITION, text, text, needs_header=False), reading)


@dataclass
class _Local:
    """Butane's local files, whose code is loaded only for a config that names one."""

    boot: Boot
    config: Node
    files_dir: Path | None
    in_trees: dict[str, File] = field(default_factory=dict)
    """Those that wait for an entry of `files` to give their mode and owner."""

    @cached_property
    def files(self) -> LocalFiles:
        from cfgcheck.machine.boot.local_files import LocalFiles

        return LocalFiles(self.config, self.files_dir, self.boot.reading)

    def has_all(self, resources: Sequence[Node]) -> bool:
        names = [text_of(resource, "local") for resource in resources]
        return all(name and self.files.find(name) for name in names)

    def contents(self, entry: Node) -> Text | None:
        """Of a unit, a Quadlet or a drop-in. A local file that is not found is a hole."""
        if name := text_of(entry, "contents_local"):
            text = self.files.text(name)
            return name.unknown() if text is None else text
        return text_of(entry, "contents")


def _trees(boot: Boot, config: Node, local: _Local) -> None:
    trees = items_of(config, "storage", "trees")
    if not trees:
        return
    from cfgcheck.machine.boot.trees import tree_files

    declared = {location_of(path) for entry in items_of(config, "storage", "files") if (path := text_of(entry, "path"))}
    for tree in trees:
        for file in tree_files(boot, tree, local.files):
            if file.location in declared:
                local.in_trees[file.location] = file
                continue
            boot.disk.write(file, _ownership(tree))
            _enable_by_link(boot, file.path)


def _enable_by_link(boot: Boot, path: Text) -> None:
    if re.search(r"\.(?:wants|requires)/", path.raw):
        boot.unit_actions.append(UnitAction("enable", str(path).rpartition("/")[2], path, boot.now(_STAGE)))


def _user(boot: Boot, entry: Node, local: _Local) -> None:
    if (name := text_of(entry, "name")) is None:
        return
    primary_group = text_of(get_camel(entry, "primary_group"))
    without_home = is_set(get_camel(entry, "no_create_home"))
    user = User(
        name,
        boot.now(_STAGE),
        groups=tuple(texts_of(entry, "groups")),
        primary_group=primary_group,
        password_hash=text_of(get_camel(entry, "password_hash")),
        locked=False,
        shell=text_of(entry, "shell"),
        node=entry,
        home=home_of(name, text_of(get_camel(entry, "home_dir"))),
        makes_home=None if without_home is None else not without_home,
        system=bool(is_set(get(entry, "system"))),
        own_group=not (primary_group or is_set(get_camel(entry, "no_user_group"))),
    )
    boot.add_user(user)
    boot.keys += [SshKey(key, name) for key in texts_of(get_camel(entry, "ssh_authorized_keys"))]
    for file_name in texts_of(entry, "ssh_authorized_keys_local"):
        keys = local.files.text(file_name)
        boot.keys += [SshKey(key, name) for key in (keys.lines() if keys else [file_name.unknown()]) if key]


def _ownership(entry: Node) -> Ownership:
    def account(key: str) -> str | None:
        name = text_of(entry, key, "name") or text_of(entry, key, "id")
        return "root" if name is None else account_name(name)

    return Ownership(account("user"), account("group"))


def _file(boot: Boot, entry: Node, section: str, local: _Local) -> None:
    if (path := text_of(entry, "path")) is None:
        return
    mode = declared_mode(get(entry, "mode"), path)
    if section != "files" and not mode.stated:
        mode = Mode(0o755 if section == "directories" else None, path, stated=False)
    if section == "links":
        _enable_by_link(boot, path)
    appended = items_of(entry, "append")
    resource = get(entry, "contents") or next(iter(appended), None)
    source = text_of(resource, "source") or text_of(resource, "remote", "url")
    content = text_of(resource, "inline") or (source and _data_url(source))
    if name := text_of(resource, "local"):
        content = local.files.text(name, path.raw)
    elif resource is None and (from_tree := local.in_trees.get(location_of(path))):
        content, mode = from_tree.content, mode if mode.stated else from_tree.mode._replace(at=path)
    file = File(
        path,
        content=content,
        mode=mode,
        when=boot.now(_STAGE),
        writer=Writer.IGNITION,
        owner=text_of(entry, "user", "name"),
        # `append` is a list of contents in specification 3, and a boolean in 2.
        append=(bool(appended) and not get(entry, "contents")) or value_of(entry, "append") is True,
        directory=section == "directories",
        url=source if source and not source.raw.startswith("data:") else None,
        node=entry,
    )
    boot.disk.write(file, _ownership(entry))


def _data_url(url: Text) -> Text | None:
    header, data = url.partition(",")
    if data is None or not header.raw.startswith("data:"):
        return None
    data = substitute(
        data, r"(?:%[0-9A-Fa-f]{2})+", lambda match: bytes.fromhex(match[0].replace("%", "")).decode("utf-8", "replace")
    )
    if not header.raw.endswith(";base64"):
        return data
    decoded = decode_base64(data)
    return decoded.text if decoded else None


def _quadlet(boot: Boot, entry: Node, local: _Local) -> None:
    """An instance has no contents: Butane links it to its template."""
    if (name := text_of(entry, "name")) is None:
        return
    folder = "/etc/containers/systemd/" if is_set(get(entry, "rootful")) else "/etc/containers/systemd/users/"
    parts = [(folder, name, entry)]
    for drop_in in items_of(entry, "dropins"):
        if file_name := text_of(drop_in, "name"):
            parts.append((f"{folder}{name.raw}.d/", file_name, drop_in))
    for start, at, part in parts:
        path = at[:0].becomes(start) + at
        mode = Mode(0o644, path, stated=False)
        boot.disk.write(File(path, local.contents(part), mode, boot.now(_STAGE), Writer.IGNITION, node=part))


def _unit(boot: Boot, entry: Node, local: _Local) -> None:
    if (at := text_of(entry, "name")) is None:
        return
    name = str(at)
    boot.unit_texts.append(UnitText(name, None, at, local.contents(entry) or None))
    for drop_in in items_of(entry, "dropins"):
        if (file_name := text_of(drop_in, "name")) is not None:
            boot.unit_texts.append(UnitText(name, str(file_name), file_name, local.contents(drop_in)))
    for key, verb in _SWITCHES.items():
        if (flag := text_of(entry, key)) and value_of(entry, key) is not False:
            boot.unit_actions.append(UnitAction(verb, name, flag, boot.now(_STAGE), conditional=flag.known is None))
        elif flag and verb == "enable":
            boot.unit_actions.append(UnitAction("disable", name, flag, boot.now(_STAGE)))
