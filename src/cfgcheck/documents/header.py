"""The first line of a document, by which a machine decides what it is, and the ways in which people get it wrong."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from cfgcheck.core.suggest import closest
from cfgcheck.text.mapped import HOLE, Text
from cfgcheck.text.source import BOM

_CLOUD_CONFIG = "#cloud-config"
_BOOTHOOK = "#cloud-boothook"
_INSTANCE_DATA = (
    r"\{\{-? *(?:v1|ds|sys_info|merged_(?:system_)?cfg)[.\[][^{}\n]{1,200}\}\}|\{%-? *if +(?:v1|ds)\.[^{}\n]{1,200}%\}"
)


class LateHeader(NamedTuple):
    at: Text
    line: Text
    """With its indentation and its line break."""


@dataclass(frozen=True)
class Header:
    text: Text
    """The whole document."""

    @cached_property
    def line(self) -> Text:
        """The first that is not blank, without the white space around it."""
        return self.text.without_bom().strip().partition("\n")[0].strip()

    @property
    def is_known(self) -> bool:
        return bool(self.line) and not self.text.raw.lstrip(f"{BOM} \t\r\n").startswith(HOLE)

    @property
    def byte_order_mark(self) -> Text | None:
        return self.text[:1] if self.text.raw.startswith(BOM) else None

    @property
    def before_line(self) -> Text:
        return self.text[: self.text.raw.index(self.line.raw)]

    # #cloud-config

    @property
    def is_cloud_config(self) -> bool:
        """To cloud-init, which ignores case, leading white space and whatever follows."""
        return self.line.raw.lower().startswith(_CLOUD_CONFIG)

    @property
    def is_exactly_cloud_config(self) -> bool:
        """As coreos-cloudinit wants it."""
        return self.text.raw.partition("\n")[0].rstrip() == _CLOUD_CONFIG

    @property
    def late_cloud_config(self) -> LateHeader | None:
        late = re.search(rf"(?m)^[ \t]*({_CLOUD_CONFIG}[ \t]*)\r?\n", self.text.raw)
        if not late:
            return None
        is_first_line = late.start() <= self.text.raw.find(self.line.raw)
        return LateHeader(self.line if is_first_line else self.text.group(late, 1), self.text.group(late))

    @property
    def misspelt_cloud_config(self) -> Text | None:
        """The words of the first line that were meant as the header, without a remark after them."""
        remark = re.search(r"(?<=\w)[ \t]+#", self.line.raw)
        words = self.line[: remark.start()] if remark else self.line
        letters = re.sub(r"[^a-z]", "", words.raw[:40].lower())
        is_near = closest("cloudconfig", [f"{letters} "], 3)  # the space lets the same letters count as near
        is_other_name = re.fullmatch(r"(?i)#!? ?(cloud.?init|user.?data)|#! ?/\S+( \w+)?", words.raw)
        return words if is_near or is_other_name or _CLOUD_CONFIG in self.line.raw[:13].lower() else None

    # ## template: jinja

    @property
    def is_exactly_jinja(self) -> bool:
        return re.match(r"(?i)## template: jinja[ \t]*\r?\n", self.text.raw) is not None

    @property
    def is_meant_as_jinja(self) -> bool:
        return re.match(r"(?i)#+ *template *: *jinja", self.line.raw) is not None

    @property
    def late_jinja(self) -> LateHeader | None:
        late = re.search(r"(?m)^(## template: jinja)[ \t]*\r?\n", self.text.raw)
        return LateHeader(self.text.group(late, 1), self.text.group(late)) if late else None

    @property
    def instance_data(self) -> Text | None:
        """The first use of what cloud-init fills in only below the Jinja header."""
        use = re.search(_INSTANCE_DATA, self.text.raw)
        # An inner header belongs to a value that is rendered on its own, and `cloud-init query` renders its format.
        if not use or re.search(r".## *template:|cloud-init +(?:query|devel)|\{%-? *raw", self.text.raw):
            return None
        return self.text.group(use)

    # #! and #cloud-boothook

    @property
    def misspelt_shebang(self) -> tuple[Text, Text] | None:
        """What is written in place of `#!`, and the interpreter after it."""
        match = re.match(r"((?:# +!|!#?|#) ?)(/(?:usr/)?bin/.*)", self.line.raw)
        return (self.line.group(match, 1), self.line.group(match, 2)) if match else None

    @property
    def late_shebang(self) -> Text | None:
        late = re.search(r"(?m)^#!/.*", self.text.raw)
        return self.text.group(late).strip() if late else None

    @property
    def below_boothook(self) -> Header:
        """cloud-init takes off exactly that header and the white space behind it, and executes the rest."""
        return Header((self.text[len(_BOOTHOOK) :] if self.text.raw.startswith(_BOOTHOOK) else self.text).strip())

    # No header that a machine knows

    @property
    def looks_like(self) -> Literal["MIME", "script", "file name", "cloud-config"] | None:
        raw, line = self.text.raw, self.line.raw
        if re.search(r"(?im)^[ \t]*content-type: *(text|multipart)/", raw):
            return "MIME"
        if re.match(r"""["']?#?!|#.?/(usr/)?bin/""", line) or re.search(
            r"(?m)^[ \t]*(sudo|apt(-get)?|yum|dnf) [a-z-]", raw
        ):
            return "script"
        if re.fullmatch(rf"(file://)?[\w./{HOLE}-]{{1,200}}\.(sh|ya?ml|tpl|tftpl|cfg)", raw.strip()):
            return "file name"
        return "cloud-config" if re.match(r"(?i)#\W{0,3}cloud.?config", line) else None
