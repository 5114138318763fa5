"""A systemd unit: its file and drop-ins, merged.

Every run imports this module, so what reads a unit is imported only once a unit is asked something.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text

if TYPE_CHECKING:
    from cfgcheck.core.finding import Finding
    from cfgcheck.documents.systemd.directives import Directive
    from cfgcheck.documents.systemd.names import UnitName
    from cfgcheck.documents.systemd.unit import ExecLine
    from cfgcheck.syntax.ini import Setting, UnitFile

_TRUE = ("1", "yes", "y", "true", "t", "on")
_SET_BY_SYSTEMD = ("HOME", "USER", "PATH", "MAINPID", "RUNTIME_DIRECTORY", "STATE_DIRECTORY", "CREDENTIALS_DIRECTORY")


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
    inherited: tuple[Fragment, ...] = ()
    """Those of its files that are written for more units than this: its template, or a drop-in for many."""

    @property
    def fragments(self) -> tuple[Fragment, ...]:
        return (*([self.main] if self.main else []), *self.drop_ins)

    @cached_property
    def id(self) -> UnitName:
        from cfgcheck.documents.systemd.names import UnitName

        return UnitName.of(self.name)

    @property
    def files(self) -> list[UnitFile]:
        return [fragment.parsed for fragment in self.fragments]

    @property
    def section_names(self) -> tuple[str, ...]:
        """The sections that a unit of its type may have."""
        from cfgcheck.documents.systemd.directives import section_names

        return section_names(self.type)

    def known_in(self, section: str) -> Mapping[str, Directive]:
        """The directives that systemd reads in a section of it."""
        from cfgcheck.documents.systemd.directives import directives

        return directives(self.type, section)

    @cached_property
    def type(self) -> str:
        return self.id.type

    @cached_property
    def for_a_user(self) -> bool:
        """A user's own manager runs it, which sees none of the system's units."""
        return "systemd/user/" in (self.at.raw if self.installed else locate(self.at).source.path)

    @cached_property
    def understood(self) -> bool:
        """Every line that we have was read and is one that systemd knows, so nothing in them is hidden or mistyped."""
        parsed = self.files
        written = sum(not s.key.raw.startswith("X-") and s.section[:2] != "X-" for p in parsed for s in p.settings)
        return all(file.complete and not file.strays for file in parsed) and written == len(self.directives)

    @cached_property
    def complete(self) -> bool:
        """What is not among its settings is not set. An empty file masks a unit, and so says nothing."""
        return self.main is not None and bool(self.main.parsed.sections) and self.understood

    @cached_property
    def directives(self) -> list[tuple[Setting, Directive]]:
        """Each line that systemd knows, in order, even if a later one overrides it."""
        settings = (setting for fragment in self.fragments for setting in fragment.parsed.settings)
        return [(s, known) for s in settings if (known := self.known_in(s.section).get(s.key.raw))]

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
        return None if value is None or value.known is None else value.raw.lower() in _TRUE

    def names(self, section: str, *keys: str) -> list[Text]:
        """The units that these lists name, with specifiers filled in."""
        words = (word for key in keys for setting in self.settings(section, key) for word in setting.meant.split())
        return [self._filled(word) for word in words]

    def _filled(self, text: Text) -> Text:
        from cfgcheck.documents.systemd.unit import expand_specifiers

        return expand_specifiers(text, self.name)

    def swallowed_by(self, setting: Setting) -> Text | None:
        """The directive or header that one backslash too many has made part of a value."""
        if "systemd-run" in setting.value.raw or "systemctl" in setting.value.raw:
            return None
        for line in setting.continued:
            match = re.match(r"\s*((\w+)=|\[(\w+)\]\s*$)", line.raw)
            if match and (match[2] in self.known_in(setting.section) or match[3] in self.section_names):
                return line.group(match, 1)
        return None

    @cached_property
    def exec_lines(self) -> list[tuple[Setting, ExecLine]]:
        """Every command that is still in force."""
        from cfgcheck.documents.systemd.unit import exec_lines

        keys = dict.fromkeys((s.section, s.key.raw) for s, directive in self.directives if directive.type == "command")
        return [(s, line) for key in keys for s in self.settings(*key) for line in exec_lines(s.value)]

    @property
    def environment_files(self) -> list[str]:
        settings = self.settings(self.type.title(), "EnvironmentFile")
        return [str(self._filled(setting.value)).removeprefix("-") for setting in settings]

    def environment(self, content_of: Callable[[str], Text | None]) -> Mapping[str, Text]:
        """The variables that we can see it set. Those of an EnvironmentFile= override those of Environment=."""
        from cfgcheck.documents.systemd.unit import assignments, environment_file

        found: dict[str, Text] = {}
        for setting in self.settings(self.type.title(), "Environment"):
            found |= {name.raw: self._filled(value) for name, value in assignments(setting.value)}
        for content in filter(None, map(content_of, self.environment_files)):
            found |= {name.raw: value for name, value in environment_file(content)}
        return found

    def misread_variables(self, environment: Iterable[str]) -> Iterator[Finding]:
        """Where a variable is written as for a shell, given the names that the unit sets."""
        from cfgcheck.documents.systemd.variables import in_argument, in_environment

        names, from_files = {*environment, *_SET_BY_SYSTEMD}, bool(self.environment_files)
        for _, line in self.exec_lines:
            for word in line.words[1:] if ":" not in line.prefixes and not line.shell_syntax else ():
                yield from in_argument(word, names, from_files=from_files, shell=line.reaches_shell)
        scripts = " ".join(setting.value.raw for setting, line in self.exec_lines if line.reaches_shell)
        for setting in self.settings(self.type.title(), "Environment"):
            yield from in_environment(setting, names, scripts)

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

    @staticmethod
    def target(targets: Mapping[str, str]) -> int | None:
        """The version of systemd that `--target` names."""
        match = re.match(r"v?([0-9]{1,4})", targets.get("systemd", ""))
        return int(match[1]) if match else None
