"""Which files make up each unit: systemd's search path, templates and drop-ins, as systemd.unit(5) gives them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.documents.systemd.names import NETWORK_TYPES, UNIT_TYPES, UnitName
from cfgcheck.documents.systemd.unit import read_unit
from cfgcheck.machine.facts import File
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unit import Fragment, Unit
from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, LimitExceeded, Text
from cfgcheck.text.tokens import count_tokens

_TYPE = "|".join([*UNIT_TYPES, *NETWORK_TYPES])
_UNIT_PATH = (
    r"/systemd/(?P<manager>system|user|network)/"
    rf"(?P<unit>[^/]+\.(?:{_TYPE})|(?:{_TYPE})(?=\.d/))(?:\.d/(?P<drop_in>[^/]+\.conf))?$"
)
_HOME = r"(.*)/(?:\.config|\.local/share)"
_GENERATOR = "/run/systemd/generator"
# A file hides any of the same name further down. Only a user's manager looks in a home.
_SEARCH_PATH = ("/.config", "/etc", "/run", _GENERATOR, "/.local/share", "/usr/local/lib", "/lib", "/usr/lib")
_ONLY_NAMED = len(_SEARCH_PATH) + 1
"""The rank of an entry that names a unit and writes no file."""
_SYSTEM, _EVERY_USER = "system", "user"
_LONGEST_NAME = 255


class _UnitFile(NamedTuple):
    manager: str
    """The system's, every user's, or that of the user with this home."""
    unit: str
    drop_in: str | None
    rank: int
    """Of its directory in the search path."""
    at: Text
    content: Text | None
    generated: int | None = None
    """Its place among the generated units."""


def gather_units(boot: Boot, *, installed: bool) -> list[Unit]:
    folders = _Folders(boot)
    units = []
    with boot.reading.tolerating():
        for manager, name in folders.named:
            units.append(folders.unit(manager, name, installed=installed))
    return units


class _Folders:
    def __init__(self, boot: Boot) -> None:
        self.named: dict[tuple[str, str], Text] = {}
        self._files: dict[tuple[str, str], dict[str | None, _UnitFile]] = {}
        self._fragments: dict[_UnitFile, Fragment] = {}
        self._generated = boot.generated_units
        self._tokens = 0
        for file in (*_written(boot), *_declared(boot), *_generated(boot)):
            key = (file.manager, file.unit)
            self.named.setdefault(key, file.at)
            if file.content is not None and file.content.raw.strip() == HOLE:
                boot.unknowns.append(file.content)
            files = self._files.setdefault(key, {})
            if file.drop_in not in files or file.rank <= files[file.drop_in].rank:
                files[file.drop_in] = file

    def unit(self, manager: str, name: str, *, installed: bool) -> Unit:
        """Raises LimitExceeded."""
        mains, drop_ins = self._files_for(manager, name)
        own = next((file for file in mains if (file.manager, file.unit) == (manager, name)), None)
        main = _main_of(name, mains)
        used = [main, *drop_ins] if main else drop_ins
        fragments = {file: self._fragment(file) for file in used}
        return Unit(
            name,
            own.at if own else self.named[manager, name],
            main=fragments[main] if main else None,
            drop_ins=tuple(fragments[file] for file in drop_ins),
            installed=installed,
            inherited=tuple(fragments[file] for file in used if (file.manager, file.unit) != (manager, name)),
            generated=main is not None and main.generated is not None,
        )

    def _files_for(self, manager: str, name: str) -> tuple[list[_UnitFile], list[_UnitFile]]:
        """The candidates for a unit's own file, the strongest first, and its drop-ins in the order that they apply."""
        managers = [manager] if manager in (_SYSTEM, _EVERY_USER) else [manager, _EVERY_USER]
        mains: list[_UnitFile] = []
        drop_ins: dict[str, _UnitFile] = {}
        for owner in _drop_in_owners(name):
            files = [file for reader in managers for file in self._files.get((reader, owner), {}).values()]
            # A drop-in for a whole type, as in service.d, never hides another of its name.
            may_hide = "." in owner
            for file in sorted(files, key=lambda file: file.rank):
                if file.drop_in is None:
                    mains.append(file)
                elif file.drop_in not in drop_ins or (may_hide and file.rank < drop_ins[file.drop_in].rank):
                    drop_ins[file.drop_in] = file
        return mains, [drop_ins[file_name] for file_name in sorted(drop_ins)]

    def _fragment(self, file: _UnitFile) -> Fragment:
        """A drop-in whose content is not known is one hole, which may hold any setting."""
        if file.generated is not None:
            parsed = self._generated[file.generated].parsed
            return Fragment(file.at, parsed.text, parsed)
        content = file.at.unknown() if file.content is None else file.content
        self._tokens += 1 + count_tokens(content.raw, limits.UNIT_TOKENS)
        if self._tokens > limits.UNIT_TOKENS:
            raise LimitExceeded(content[:1], f"the machine's units have more than {limits.UNIT_TOKENS:,} tokens")
        if file not in self._fragments:
            text = content.within(f"drop-in {file.unit}.d/{file.drop_in}" if file.drop_in else f"unit {file.unit}")
            self._fragments[file] = Fragment(file.at, text, read_unit(text))
        return self._fragments[file]


def _main_of(name: str, files: list[_UnitFile]) -> _UnitFile | None:
    """An instance without a file of its own has its template's. None where the content is not known."""
    template = str(UnitName.of(name).template)
    main = next((file for file in files if file.unit in (name, template) and file.rank < _ONLY_NAMED), None)
    return main if main and main.content is not None and main.content.raw.strip() != HOLE else None


def _drop_in_owners(name: str) -> Iterator[str]:
    """Whose drop-ins a unit gets, the strongest first: for a-b@1.service also a-b@.service, a-.service and service."""
    yield name
    unit = UnitName.of(name)
    if unit.type not in UNIT_TYPES:
        return
    if unit.instance:
        yield str(unit.template)
    for dash in reversed(list(re.finditer("(?<=.)-(?=.)", unit.prefix[:_LONGEST_NAME]))):
        yield f"{unit.prefix[: dash.end()]}.{unit.type}"
    yield unit.type


def _written(boot: Boot) -> Iterator[_UnitFile]:
    for file in boot.disk.files():
        if "/systemd/" not in file.path.raw or file.removed or not (place := re.search(_UNIT_PATH, file.location)):
            continue
        whole = file.content is not None and (not file.append or _begins_a_unit(file))
        if not whole and file.conditional:
            continue
        root, manager = file.location[: place.start()], _SYSTEM
        if place["manager"] == "user":
            home = re.fullmatch(_HOME, root)
            manager, root = (home[1], root.removeprefix(home[1])) if home else (_EVERY_USER, root)
        rank = _SEARCH_PATH.index(root) if root in _SEARCH_PATH else len(_SEARCH_PATH)
        yield _UnitFile(manager, place["unit"], place["drop_in"], rank, file.path, file.content if whole else None)


def _begins_a_unit(file: File) -> bool:
    """Images keep their units elsewhere, so `>>` makes this file, and its first line shows that it is all of one."""
    in_the_owners_folder = file.location.startswith("/etc/systemd/system/")
    return in_the_owners_folder and file.content is not None and re.match(r"\s*\[Unit\]", file.content.raw) is not None


def _declared(boot: Boot) -> Iterator[_UnitFile]:
    """Ignition and coreos-cloudinit write to /etc. An entry without content writes nothing."""
    for name, drop_in, at, content in boot.unit_texts:
        if content is not None:
            yield _UnitFile(_SYSTEM, name, drop_in, _SEARCH_PATH.index("/etc"), at, content)
        elif drop_in is None:
            yield _UnitFile(_SYSTEM, name, None, _ONLY_NAMED, at, None)


def _generated(boot: Boot) -> Iterator[_UnitFile]:
    for number, (manager, name, at, parsed) in enumerate(boot.generated_units):
        yield _UnitFile(manager, name, None, _SEARCH_PATH.index(_GENERATOR), at, parsed.text, number)
