"""Which files make up each Quadlet: the generator's search path, its templates and its drop-ins."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.documents.systemd.names import QUADLET_TYPES, UnitName
from cfgcheck.machine.facts import File
from cfgcheck.machine.quadlet.lines import read_quadlet
from cfgcheck.machine.quadlet.model import Part, Quadlet, Quadlets, names_a_quadlet
from cfgcheck.machine.state import Boot, UnitText
from cfgcheck.text import limits
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import HOLE, LimitExceeded, Text
from cfgcheck.text.tokens import count_tokens

_FOLDER = "/containers/systemd/"
_ROOTS = ("/run", "/etc", "/usr/share")
_SYSTEM, _EVERY_USER = "system", "user"
_LONGEST_NAME = 255


class _Found(NamedTuple):
    manager: str
    owner: str
    """The Quadlet's name, or what a drop-in's folder has before `.d`."""
    drop_in: str | None
    rank: int
    at: Text
    content: Text | None
    file: File | None = None


def find_quadlets(boot: Boot, loose: list[UnitText]) -> Quadlets:
    """`loose` are the files that are linted alone. Raises LimitExceeded."""
    found = [*_written(boot), *(_Found(_SYSTEM, name, drop_in, 0, at, text) for name, drop_in, at, text in loose)]
    search = _Search(found)
    if not loose:
        return Quadlets([search.quadlet(each) for each in search.mains.values()])
    folder = boot.reading.files.absolute(locate(found[0].at).source.path).parent
    if found[0].drop_in:
        folder = folder.parent
    return Quadlets([search.alone(found[0], [path.name for path in boot.reading.listing(folder)])])


class _Search:
    def __init__(self, found: list[_Found]) -> None:
        self.mains: dict[tuple[str, str], _Found] = {}
        self._drop_ins: dict[tuple[str, str], list[_Found]] = {}
        self._parts: dict[_Found, Part] = {}
        self._tokens = 0
        for each in sorted(found, key=lambda each: each.rank):
            if each.drop_in:
                self._drop_ins.setdefault((each.manager, each.owner), []).append(each)
            else:
                self.mains.setdefault((each.manager, each.owner), each)

    def quadlet(self, own: _Found) -> Quadlet:
        """An instance is a link to its template."""
        template = self.mains.get((own.manager, str(UnitName.of(own.owner).template)), own)
        main = template if own.content is None and not (own.file and own.file.url) else own
        managers = [own.manager] if own.manager in (_SYSTEM, _EVERY_USER) else [own.manager, _EVERY_USER]
        drop_ins: dict[str, _Found] = {}
        for owner in _drop_in_owners(own.owner):
            for manager in managers:
                for each in self._drop_ins.get((manager, owner), ()):
                    drop_ins.setdefault(each.drop_in or "", each)
        parts = [self._part(drop_ins[name]) for name in sorted(drop_ins)]
        known = tuple(filter(None, parts))
        return Quadlet(own.owner, own.manager, own.at, self._part(main), known, has_unseen_parts=None in parts)

    def alone(self, first: _Found, neighbours: list[str]) -> Quadlet:
        """The drop-ins that it shares with others are not read."""
        name = first.owner if "." in first.owner else f"*.{first.owner}"
        drop_ins = filter(None, map(self._part, self._drop_ins.get((_SYSTEM, first.owner), ())))
        shared = {f"{owner}.d" for owner in _drop_in_owners(name) if owner != name}
        return Quadlet(
            name,
            _SYSTEM,
            first.at,
            main=None if first.drop_in else self._part(first),
            drop_ins=tuple(drop_ins),
            has_unseen_parts=not shared.isdisjoint(neighbours),
            neighbours=tuple(filter(names_a_quadlet, neighbours)),
        )

    def _part(self, found: _Found) -> Part | None:
        content = found.content
        if content is None or content.raw.strip() == HOLE:
            return None
        self._tokens += 1 + count_tokens(content.raw, limits.UNIT_TOKENS)
        if self._tokens > limits.UNIT_TOKENS:
            raise LimitExceeded(content[:1], f"the machine's Quadlets have more than {limits.UNIT_TOKENS:,} tokens")
        if found not in self._parts:
            name = f"{found.owner}.d/{found.drop_in}" if found.drop_in else found.owner
            self._parts[found] = Part(name, found.at, read_quadlet(content.within(f"Quadlet {name}")), found.file)
        return self._parts[found]


def _drop_in_owners(name: str) -> Iterator[str]:
    """The strongest first: for a-b@1.container also a-b@.container, a-@.container, a-.container and container."""
    yield name
    unit = UnitName.of(name)
    if unit.instance:
        yield str(unit.template)
    for dash in reversed(list(re.finditer("-", unit.prefix[:_LONGEST_NAME]))):
        if unit.instance is not None:
            yield f"{unit.prefix[: dash.end()]}@.{unit.type}"
        yield f"{unit.prefix[: dash.end()]}.{unit.type}"
    yield unit.type


def _written(boot: Boot) -> Iterator[_Found]:
    for file in {file.location: file for file in boot.disk.files()}.values():
        root, _, below = file.location.partition(_FOLDER)
        manager = _manager_of(root, below)
        if manager is None or file.removed or file.directory:
            continue
        *_, folder, name = f"/{below}".split("/")
        rank = _ROOTS.index(root) if root in _ROOTS else 0
        content = None if file.append else file.content
        owner = folder.removesuffix(".d")
        if not folder.endswith(".d") and names_a_quadlet(name):
            yield _Found(manager, name, None, rank, file.path, content, file)
        elif folder.endswith(".d") and name.endswith(".conf") and owner.rpartition(".")[2] in QUADLET_TYPES:
            yield _Found(manager, owner, name, rank, file.path, content, file)


def _manager_of(root: str, below: str) -> str | None:
    """The system's, every user's, or that of the user with this home or number. None outside the search path."""
    if not below:
        return None
    if root in _ROOTS:
        users = re.match(r"users/(?:([0-9]+)/)?", below)
        return (users[1] or _EVERY_USER) if users else _SYSTEM
    own = re.fullmatch(r"(.+)/\.config|/run/user/([^/]+)", root)
    return own[1] or own[2] if own else None
