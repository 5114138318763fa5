"""A systemd unit: its file and drop-ins, merged."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cfgcheck.documents.unit import (
    ExecLine,
    Setting,
    UnitFile,
    assignments,
    environment_file,
    exec_lines,
    expand_specifiers,
)
from cfgcheck.documents.unit_directives import Directive, directives
from cfgcheck.documents.unit_name import UnitName
from cfgcheck.documents.unit_values import TRUE, without_comment
from cfgcheck.text.mapped import Text


class Fragment(NamedTuple):
    """One unit file or drop-in."""

    name: Text
    """Where it is named: a `name:` or a path. For a file linted alone, its first line stands for its name."""
    text: Text
    parsed: UnitFile


@dataclass(frozen=True, eq=False)
class Unit:
    name: str
    """With its suffix, and with holes shown by name."""
    at: Text
    main: Fragment | None
    """None where the image or a package supplies the unit, or its content is unknown."""
    drop_ins: tuple[Fragment, ...] = ()
    """In the order that systemd applies them."""
    installed: bool = True
    """False for a file linted alone, which fleet or an installer may treat in its own way."""

    @property
    def fragments(self) -> tuple[Fragment, ...]:
        return (*([self.main] if self.main else []), *self.drop_ins)

    @cached_property
    def id(self) -> UnitName:
        return UnitName.of(self.name)

    @property
    def type(self) -> str:
        return self.id.type

    @cached_property
    def understood(self) -> bool:
        """Every line that we have was read and is one that systemd knows, so nothing in them is hidden or mistyped."""
        parsed = [fragment.parsed for fragment in self.fragments]
        written = sum(not s.key.raw.startswith("X-") and s.section[:2] != "X-" for p in parsed for s in p.settings)
        return all(file.complete and not file.strays for file in parsed) and written == len(self.directives)

    @property
    def complete(self) -> bool:
        """What is not among its settings is not set. An empty file masks a unit, and so says nothing."""
        return self.main is not None and bool(self.main.parsed.sections) and self.understood

    @cached_property
    def directives(self) -> list[tuple[Setting, Directive]]:
        """Each line that systemd knows, in order, even if a later one overrides it."""
        settings = (setting for fragment in self.fragments for setting in fragment.parsed.settings)
        return [(s, known) for s in settings if (known := directives(self.type, s.section).get(s.key.raw))]

    @cached_property
    def _merged(self) -> dict[tuple[str, str], list[Setting]]:
        merged: dict[tuple[str, str], list[Setting]] = {}
        for setting, directive in self.directives:
            key = (setting.section, "BindsTo" if setting.key.raw == "BindTo" else setting.key.raw)
            if setting.value:
                merged.setdefault(key, []).append(setting)
            elif directive.list != "grows" and not directive.needs_value:
                merged[key] = []
        return merged

    def settings(self, section: str, key: str) -> list[Setting]:
        """Every assignment since the last reset. An empty value resets most directives, but never a dependency."""
        return self._merged.get((section, key), [])

    def value(self, section: str, key: str) -> Text | None:
        found = self.settings(section, key)
        return found[-1].value if found else None

    def is_on(self, section: str, key: str) -> bool | None:
        """None where the boolean is unset or unknown."""
        value = self.value(section, key)
        return None if value is None or value.known is None else value.raw.lower() in TRUE

    def names(self, section: str, *keys: str) -> list[Text]:
        """The units that these lists name, with specifiers filled in."""
        values = (without_comment(setting.value) for key in keys for setting in self.settings(section, key))
        return [expand_specifiers(word, self.name) for value in values for word in value.split()]

    @cached_property
    def exec_lines(self) -> list[tuple[Setting, ExecLine]]:
        """Every command that is still in force."""
        keys = dict.fromkeys((s.section, s.key.raw) for s, directive in self.directives if directive.type == "command")
        return [(s, line) for key in keys for s in self.settings(*key) for line in exec_lines(s.value)]

    @property
    def environment_files(self) -> list[str]:
        settings = self.settings(self.type.title(), "EnvironmentFile")
        return [str(expand_specifiers(setting.value, self.name)).removeprefix("-") for setting in settings]

    def environment(self, content_of: Callable[[str], Text | None]) -> Mapping[str, Text]:
        """The variables that we can see it set. Those of an EnvironmentFile= override those of Environment=."""
        section = self.type.title()
        found: dict[str, Text] = {}
        for setting in self.settings(section, "Environment"):
            found |= {name.raw: expand_specifiers(value, self.name) for name, value in assignments(setting.value)}
        for setting in self.settings(section, "EnvironmentFile"):
            if content := content_of(str(expand_specifiers(setting.value, self.name)).removeprefix("-")):
                found |= {name.raw: value for name, value in environment_file(content)}
        return found

    @property
    def triggers(self) -> tuple[str, Text] | None:
        """The unit that a timer, socket or path starts, and where that is said."""
        key = {"timer": "Unit", "path": "Unit", "socket": "Service"}.get(self.type)
        if key is None:
            return None
        if named := self.names(self.type.title(), key):
            return str(named[-1]), named[-1]
        stem = f"{self.id.prefix}@" if self.is_on("Socket", "Accept") else self.id.stem
        return f"{stem}.service", self.at


def systemd_version(targets: Mapping[str, str]) -> int | None:
    """What `--target systemd=…` says."""
    match = re.match(r"v?([0-9]{1,4})", targets.get("systemd", ""))
    return int(match[1]) if match else None
