"""sudoers, after the grammar in sudoers(5)."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.finding import Doubt, Finding
from cfgcheck.text.mapped import Text

_TAG = r"(?:NO)?(?:PASSWD|EXEC|SETENV|FOLLOW|MAIL|INTERCEPT|LOG_INPUT|LOG_OUTPUT)"
_OPTION = r"(?:CWD|CHROOT|ROLE|TYPE|TIMEOUT|NOTBEFORE|NOTAFTER|APPARMOR_PROFILE|PRIVS|LIMITPRIVS)\s*+=\s*+\S++\s++"
_NAME = r'!*+\s*+(?:"[^"]*+"|(?:%:)?(?:\\.|[^\s=,:()\\])++)'
_HOST = r"!*+\s*+[^\s=,()]++"
_HOSTS = rf"{_HOST}(?:\s*+,\s*+{_HOST})*+\s*+="
_USERS = rf"{_NAME}(?:\s*+,\s*+{_NAME})*+"
_RUN_AS = rf"\(\s*+(?:{_USERS})?+\s*+(?::\s*+(?:{_USERS})?+\s*+)?+\)"
_DIGEST = r"sha\d++:\s*+[\w+/=]++\s*+,?\s*+"
_ARGUMENTS = r"(?:\\.|[^,:\\#]|(?<=\S)#)*+"
_COMMAND = (
    rf"(?:{_DIGEST})*+!*+\s*+(?:\^.*\${_ARGUMENTS}|(?:/\S*|sudoedit)\s+\^.*\$|(?:/|sudoedit\b){_ARGUMENTS}"
    rf"|list\b|(?!{_TAG}\b)[A-Z][A-Z0-9_]*+)"
)
_SPEC = rf"\s*+(?:{_RUN_AS}\s*+)?+(?:{_OPTION})*+(?:{_TAG}\s*+:\s*+)*+{_COMMAND}\s*+"
_RULE = rf"{_USERS}\s++{_HOSTS}{_SPEC}(?:(?:,|:\s*+{_HOSTS}){_SPEC})*+(?:#.*)?"
_SETTING = r'!*+\s*+[a-z_0-9]++(?:\s*+[-+]?=\s*+(?:"(?:\\.|[^"\\])*+"|(?:\\.|[^\s,\\"])++))?+\s*+'
_FORMS = (
    (r"[#@]include(?:dir)?\b|#(?!\d)|$", r".*", ""),
    (r"Defaults[:@!>]", r".*\s.*", "write `Defaults:USER option`"),
    (
        r"Defaults\b",
        rf"Defaults\s++{_SETTING}(?:,\s*+{_SETTING})*+(?:#.*)?",
        "write `Defaults option` or `Defaults option=value`",
    ),
    (
        r"(?:Cmnd|Cmd)_Alias\b",
        rf"\w+\s++[A-Z][A-Z0-9_]*+\s*+=\s*+{_COMMAND}\s*+(?:,\s*+{_COMMAND}\s*+)*+(?:[:#].*)?",
        "write `Cmnd_Alias NAME = /full/path, ...`",
    ),
    (r"(?:User|Runas|Host)_Alias\b", r"\w+\s++[A-Z][A-Z0-9_]*+\s*+=\s*+\S.*", "an alias's name is in upper case"),
    (r"#\d", r".*", ""),
    (
        r"",
        _RULE,
        "write it like `ops ALL=(ALL) NOPASSWD:ALL`; a command needs its full path, and `\\` before a `,` or `:`",
    ),
)
_LONGEST_LINE = 20_000


def sudoers(content: Text) -> Iterator[Finding]:
    for match in re.finditer(r"(?m)^[ \t]*+(#(?!\d).*|(?:\\[ \t]*\r?\n|.)+)", content.raw):
        line = content.group(match, 1).strip()
        raw = re.sub(r"\\[ \t]*\r?\n", " ", line.raw)
        form, help = next((form, help) for start, form, help in _FORMS if re.match(start, raw))
        if len(raw) >= _LONGEST_LINE:
            doubt = Doubt("sudo may take it")
            yield Finding(line, f"a line of over {_LONGEST_LINE:,} characters is not read", doubt=doubt)
        elif line.known is not None and not re.fullmatch(form, raw):
            yield Finding(line, "sudo cannot parse this line", help)
