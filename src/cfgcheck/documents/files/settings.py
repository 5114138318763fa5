"""Files of `name=value` lines, which look like shell and are read without one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.finding import Finding, Fix, Severity
from cfgcheck.core.suggest import closest
from cfgcheck.text.mapped import HOLE, Text

_SYSCTL_ROOTS = "abi crypto debug dev fs kernel net sunrpc user vm".split()
# One assignment, with any further lines that quotes or a backslash join to it.
_ENTRY = r"""(?m)^[ \t]*+(?:[#;].*+|([^=\n]++)(?:=[ \t]*+((?:'[^']*+'|"(?:[^"\\]|\\[\s\S])*+")*+(?:\\[\s\S]|.)*+))?)"""


def sysctl(content: Text) -> Iterator[Finding]:
    for line in (line.strip() for line in content.lines()):
        if not line or line.raw.startswith(("#", ";", "-")) or line.known is None:
            continue
        key, value = line.partition("=")
        root = key[: len(re.split(r"[./]", key.raw)[0])]
        if value is None or len(key.split()) != 1:
            yield Finding(
                line, "this line is not `key = value`, so it sets nothing", "write only the key, `=` and the value"
            )
        elif root.raw not in _SYSCTL_ROOTS and (meant := closest(root.raw, _SYSCTL_ROOTS, 1)):
            fix = Fix.replace(root, meant, safe=False)
            yield Finding(root, f"the kernel has no settings under `{root}`", f"did you mean `{meant}`?", fix=fix)
        elif re.fullmatch(r"""(["'])[\d\s]+\1""", value.raw.strip()):
            fix = Fix.replace(value.strip(), value.raw.strip()[1:-1])
            yield Finding(value.strip(), "the quotes reach the kernel, which refuses them", "remove them", fix=fix)


def systemd_environment(content: Text) -> Iterator[Finding]:
    names = {"PATH", "HOME"}
    for match in re.finditer(_ENTRY, content.raw):
        if not match[1] or match[2] is None or HOLE in match[1]:
            continue
        name, value = content.group(match, 1).strip(), content.group(match, 2).strip()
        if export := re.match(r"export[ \t]+", name.raw):
            message = f"systemd knows no `export`, so {name[export.end() :]} is not set"
            yield Finding(name[:6], message, "remove it", Severity.ERROR, fix=Fix.replace(name.group(export), ""))
        elif not re.fullmatch(r"[A-Za-z_]\w*", name.raw):
            yield Finding(name, "this is no variable's name, so systemd drops the line", "use letters, digits and `_`")
        elif comment := re.fullmatch(r"""(?:"[^"]*"|'[^']*'|[^\s"']+)[ \t]+(#[ \t].*)""", value.raw):
            message = f"this is no comment: it becomes part of {name}"
            yield Finding(value.group(comment, 1), message, "move it to a line of its own")
        else:
            yield from _unexpanded(name, value, names, "systemd")
        names.add(name.raw)


def pam_environment(content: Text) -> Iterator[Finding]:
    """Commands often source /etc/environment too, which does expand it; only a broken PATH is sure to hurt."""
    for match in re.finditer(r"(?m)^[ \t]*(?:export )?(PATH)=(.*)", content.raw):
        yield from _unexpanded(content.group(match, 1), content.group(match, 2), {"PATH"}, "a login")


def _unexpanded(name: Text, value: Text, names: set[str], reader: str) -> Iterator[Finding]:
    uses = re.finditer(r"(?<!\\)\$(?:\([a-z/]|\{?([A-Za-z_]\w*)\}?)", "" if value.raw.startswith("'") else value.raw)
    if use := next((use for use in uses if use[1] is None or use[1] in names), None):
        at = value.group(use)[: None if use[1] else 2]
        yield Finding(
            at, f"{reader} expands nothing here, so {name} holds the characters `{at}`", "write the value out"
        )
