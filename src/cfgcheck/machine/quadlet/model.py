"""One Quadlet: its file and its drop-ins, looked up as the generator does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cfgcheck.core.suggest import closest
from cfgcheck.documents.systemd.names import QUADLET_TYPES, UnitName
from cfgcheck.machine.facts import File
from cfgcheck.schemas.quadlet import Kind, quadlet
from cfgcheck.syntax.ini import Setting, UnitFile, split_words
from cfgcheck.text.mapped import Text

COMMON_SECTION = "Quadlet"
_TRUE = ("1", "yes", "true", "on")
_SUFFIXES = tuple(f".{name}" for name in QUADLET_TYPES)


class Part(NamedTuple):
    """A Quadlet's own file, or a drop-in."""

    name: str
    at: Text
    parsed: UnitFile
    file: File | None
    """None for one that is linted alone."""


class Reference(NamedTuple):
    """Another Quadlet, named by its file."""

    name: Text
    key: str


@dataclass(frozen=True, eq=False)
class Quadlet:
    name: str
    """Of its file."""
    manager: str
    at: Text
    main: Part | None
    """None where its content is not known."""
    drop_ins: tuple[Part, ...]
    has_unseen_parts: bool = False
    neighbours: tuple[str, ...] = ()
    """For one that is linted alone, the other Quadlets in its folder."""

    @cached_property
    def id(self) -> UnitName:
        return UnitName.of(self.name)

    @property
    def kind(self) -> Kind:
        return quadlet().kinds[self.id.type]

    @property
    def parts(self) -> tuple[Part, ...]:
        return (self.main, *self.drop_ins) if self.main else self.drop_ins

    @property
    def file(self) -> File | None:
        return self.main.file if self.main else None

    @property
    def folder(self) -> str | None:
        """Where its relative paths begin."""
        return self.file.location.rpartition("/")[0] if self.file and self.file.path.known else None

    @cached_property
    def header(self) -> Text:
        """That of its own section, or else its name."""
        sections = (section for part in self.parts for section in part.parsed.sections)
        return next((header for name, header in sections if self.is_own(name.raw)), self.at)

    def is_own(self, section: str) -> bool:
        """A mistyped header counts, so that it is the only finding."""
        if section in ("Unit", "Service", "Install") or section.startswith("X-"):
            return False
        return section == self.kind.section or closest(section.strip(), [self.kind.section]) is not None

    def knows(self, setting: Setting) -> bool:
        section = COMMON_SECTION if setting.section == COMMON_SECTION else self.kind.section
        return setting.key.raw in quadlet().keys[section]

    @cached_property
    def all_settings(self) -> list[Setting]:
        return [setting for part in self.parts for setting in part.parsed.settings]

    @cached_property
    def own_settings(self) -> list[Setting]:
        """Those that Quadlet reads and systemd does not."""
        own = set(filter(self.is_own, {setting.section for setting in self.all_settings})) | {COMMON_SECTION}
        return [setting for setting in self.all_settings if setting.section in own]

    @cached_property
    def understood(self) -> bool:
        """Nothing in it is hidden or mistyped."""
        if self.main is None or self.has_unseen_parts:
            return False
        is_read = all(part.parsed.complete and not part.parsed.strays for part in self.parts)
        return is_read and all(map(self.knows, self.own_settings))

    @cached_property
    def _merged(self) -> dict[str, list[Setting]]:
        merged: dict[str, list[Setting]] = {}
        for setting in filter(self.knows, self.own_settings):
            if setting.value:
                merged.setdefault(setting.key.raw, []).append(setting)
            else:
                merged[setting.key.raw] = []
        return merged

    def settings(self, key: str) -> list[Setting]:
        """Every assignment since the last empty one."""
        return self._merged.get(key, [])

    def values(self, key: str) -> list[Text]:
        return [setting.meant for setting in self.settings(key)]

    def words(self, key: str) -> list[Text]:
        return [word.text for value in self.values(key) for word in split_words(value)]

    def value(self, key: str) -> Text | None:
        values = self.values(key)
        return unquoted(values[-1]) if values else None

    def is_on(self, key: str, *, default: bool) -> bool:
        value = self.value(key)
        return default if value is None or value.known is None else value.raw.lower() in _TRUE

    def in_service(self, key: str) -> Text | None:
        """The last value of a key in [Service]."""
        values = [each.meant for each in self.all_settings if (each.section, each.key.raw) == ("Service", key)]
        return unquoted(values[-1]) if values else None

    @cached_property
    def service(self) -> str:
        if name := self.value("ServiceName"):
            return f"{name}.service"
        if self.id.is_template:
            return f"{self.id.prefix}{self.kind.infix}@.service"
        return f"{self.id.stem}{self.kind.infix}.service"

    @cached_property
    def mounts(self) -> list[dict[str, Text]]:
        """The options of each Mount=."""
        pairs = ((option.partition("=") for option in word.split(",")) for word in self.words("Mount"))
        return [{name.raw: value for name, value in options if value is not None} for options in pairs]

    @cached_property
    def uses(self) -> list[Reference]:
        """What its own keys name. Its service needs each of these, and waits for it."""
        return [Reference(name, key) for name, key, kinds in self._possible_uses() if _ends_in(name, kinds)]

    def _possible_uses(self) -> Iterator[tuple[Text, str, str]]:
        image = self.value("Image")
        if image and (self.id.type == "container" or str(self.value("Driver")) == "image"):
            yield image, "Image", "image build"
        if pod := self.value("Pod"):
            yield pod, "Pod", "pod"
        for network in self.values("Network"):
            yield network.partition(":")[0], "Network", "network container"
        for source, target in (volume.partition(":") for volume in self.values("Volume")):
            if target is not None:
                yield source, "Volume", "volume artifact"
        for mount in self.mounts:
            if mounted := mount.get("source") or mount.get("src"):
                yield mounted, "Mount", "volume image artifact"

    @cached_property
    def dependencies(self) -> list[Reference]:
        """What [Unit] names."""
        settings = filter(is_dependency, self.all_settings)
        words = ((word, setting.key.raw) for setting in settings for word in setting.meant.split())
        return [Reference(word, key) for word, key in words if names_a_quadlet(word.raw)]


def is_dependency(setting: Setting) -> bool:
    return setting.section == "Unit" and setting.key.raw in quadlet().dependencies


def names_a_quadlet(name: str) -> bool:
    return name.endswith(_SUFFIXES)


def unquoted(value: Text) -> Text:
    return value[1:-1] if re.fullmatch(r'(?s)".*"', value.raw) else value


def _ends_in(name: Text, kinds: str) -> bool:
    """A path may end as a Quadlet's name does."""
    return not name.raw.startswith(("/", ".")) and "." in name.raw and name.raw.rpartition(".")[2] in kinds.split()


class Quadlets:
    """All of one machine."""

    def __init__(self, quadlets: list[Quadlet]) -> None:
        self.all = quadlets
        self._by_name = {(each.manager == "system", each.name): each for each in quadlets}
        self._of_manager = {(each.manager, each.name): each for each in quadlets}

    def beside(self, user: Quadlet, name: str) -> Quadlet | None:
        """The one that a name in `user` leads to. We do not know which user has which number, so users share all."""
        return self._of_manager.get((user.manager, name)) or self._by_name.get((user.manager == "system", name))

    def names_beside(self, user: Quadlet) -> list[str]:
        return [name for of_system, name in self._by_name if of_system == (user.manager == "system")]
