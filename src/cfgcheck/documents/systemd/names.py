"""The names of systemd units: `prefix@instance.type`, and paths escaped into names."""

from __future__ import annotations

import re
from typing import NamedTuple

from cfgcheck.text.mapped import HOLE

UNIT_TYPES = ("service", "socket", "timer", "mount", "automount", "swap", "path", "target", "slice", "scope", "device")
NETWORK_TYPES = ("network", "netdev", "link")
QUADLET_TYPES = ("container", "volume", "network", "pod", "kube", "image", "build", "artifact")
SPECIFIER = r"%[%A-Za-z0-9]"
"""A percent sign before anything else stays as it is."""


class UnitName(NamedTuple):
    prefix: str
    instance: str | None
    """Empty for a template, None for a plain unit."""
    type: str

    @classmethod
    def of(cls, name: str) -> UnitName:
        stem, dot, suffix = name.rpartition(".")
        if not dot:
            stem, suffix = name, ""
        prefix, at, instance = stem.partition("@")
        return cls(prefix, instance if at else None, suffix)

    def __str__(self) -> str:
        return f"{self.stem}.{self.type}"

    @property
    def stem(self) -> str:
        return self.prefix if self.instance is None else f"{self.prefix}@{self.instance}"

    @property
    def is_template(self) -> bool:
        return self.instance == ""

    @property
    def template(self) -> UnitName:
        """The name of the file that defines it, unless the instance has one of its own."""
        return self if self.instance is None else self._replace(instance="")

    @property
    def is_valid(self) -> bool:
        return self.type in UNIT_TYPES and bool(re.fullmatch(r"[\w:.\\-][\w:.\\@-]*", self.stem, re.ASCII))

    def for_path(self, path: str) -> str:
        """The name that a unit of this type must have to stand for a path."""
        return f"{escape_path(path)}.{self.type}"

    def specifiers(self) -> dict[str, str]:
        """The value of each specifier that the name alone decides."""
        if self.type not in UNIT_TYPES:
            return {}
        last = self.prefix.rpartition("-")[2]
        values = {"p": self.prefix, "P": unescape(self.prefix), "j": last, "J": unescape(last)}
        if self.is_template:
            return values
        instance = self.instance or ""
        path = "/" + unescape(instance or self.prefix).lstrip("/")
        return values | {"n": str(self), "N": self.stem, "i": instance, "I": unescape(instance), "f": path}


def template_of(name: str) -> str:
    """`getty@.service` for `getty@tty1.service`. Any other name stays as it is."""
    unit = UnitName.of(name)
    return str(unit.template) if unit.instance and unit.type else name


def unescape(part: str) -> str:
    return re.sub(r"\\x([0-9a-f]{2})", lambda match: chr(int(match[1], 16)), part.replace("-", "/"))


def escape_path(path: str) -> str:
    """What `systemd-escape --path` prints. Holes stay."""
    plain = "/".join(part for part in path.split("/") if part not in ("", "."))
    escaped = re.sub(rf"^\.|[^A-Za-z0-9:_./{HOLE}]", _hexadecimal, plain)
    return escaped.replace("/", "-") or "-"


def _hexadecimal(match: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in match[0].encode(errors="replace"))
