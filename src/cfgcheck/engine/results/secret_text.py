"""Secrets by their looks alone, in text of any language, also where it does not parse. This is a best effort."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.core.secret_names import HARMLESS, TELLING
from cfgcheck.text.mapped import HOLE

Range = tuple[int, int]

_LONGEST_VALUE = 4096
_MOST_NAMES = 5000
_ARGUMENT = r"""\\?["']?([^\s"'\\]++)"""
_SAME_COMMAND = r"[^\n|;&]{0,200}?"
# A word that is cheap to look for, in lower case, and a pattern whose group is the secret.
_BY_CONTEXT = (
    ("authorization", r"""(?i)authorization\\?["']? *+[:=] *+\\?["']?(?:[a-z\d-]{3,20} +(?!-))?+([^\s"'\\]++)"""),
    ("bearer", r"(?i)\bbearer +(?=[a-z]{0,40}+[\d_.-][\w.-])([\w.~+/=-]{8,}+)"),
    ("cookie:", r"""(?i)\bcookie: *+([\w-]{1,80}+=[^\n"'\\]++)"""),
    ("://", r"""://[^\s/:@"']{0,100}+:(?!\d++/)([^\s"']{1,200})@"""),
    ("://", r"://([\w-]{20,200}+)@"),
    ("hooks", r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]++)"),
    ("curl", rf"""\bcurl\b{_SAME_COMMAND}[ "'](?:-[a-zA-Z]{{0,6}}u|--user)[ ="',]++[^\s:"']{{0,100}}+:([^\s"'\\]++)"""),
    (" -p", rf"\b(?:mysql\w{{0,10}}|mariadb) {_SAME_COMMAND}(?<= )-p{_ARGUMENT}"),
    (" -p", rf"\b(?:sshpass|login) {_SAME_COMMAND}(?<= )-p *+{_ARGUMENT}"),
    ("redis-cli", rf"\bredis-cli {_SAME_COMMAND}(?<= )-a ++{_ARGUMENT}"),
    ("chpasswd", r"""(?<=[\w}]):([^\s"':]{1,200}+)\\?["']? *+\| *+(?:sudo )?chpasswd"""),
    ("stdin", rf"\b(?:echo|printf) ++(?:-n )?{_ARGUMENT}\\?[\"']? *+\|{_SAME_COMMAND}--(?:password-)?stdin"),
    ("'", r"(?i)\b(?:identified (?:with \w{1,40} )?by|password) \\?'([^'\n\\]++)"),
    (" ", rf"\b(?:requirepass|masterauth|auth_pass|aws_secret_access_key|login \S{{1,80}} password) ++{_ARGUMENT}"),
    ("eyj", r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*+)?)"),
    ("ia", r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("_", r"\b((?:gh[pousr]|github_pat|dop_v1|dckr_pat|[sr]k_live)_[\w-]{10,}+|npm_[A-Za-z0-9]{36})"),
    ("-", r"(?<![\w-])((?:glpat|glrt|xox[abp]|tskey|SWMTKN)-[\w-]{10,}+)"),
    ("hvs.", r"\b(hvs\.[\w-]{20,}+)"),
    ("aiza", r"\b(AIza[\w-]{35})"),
    ("$", r"(?<!\w)(\$(?:[156y7]|2[aby])\$[\w./$=]{16,}+)"),
)  # fmt: skip

_SIGNS = ("pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "sig", "encrypt", "_pat", "-pat")
_NAME = rf"(?<![\w.-])(?=(?i:[\w.-]{{0,100}}?(?:{'|'.join(_SIGNS)})))(?P<name>[\w.-]{{2,100}}+)"
_ASSIGNMENT = rf"""{_NAME}(?:\\?["']?\]?(?P<sign>[ \t]*+(?::-|:=|=>|:|=(?![=~])))[ \t]*+|[ \t]++|["']?,[ \t]*+)"""
_VALUE = re.compile(
    r"""\\"(?P<escaped>(?:[^"\\\n]|\\[^"n])*+)|"(?P<double>(?:[^"\\\n]|\\.)*+(?:"\w[^\s"]*+)?)|'(?P<single>[^'\n]*+)"""
    r"""|(?P<bare>(?:[^\s"'\\,;]|[,;"'](?=[^\s"'\\,;)}\]])|\\[^\s"'n])*+)"""
)
_REST_OF_LINE = re.compile(r"(?:[^\s]|[ \t]++(?![#\r\n]|\w{1,80}=|\Z))*+")
_STARTS_A_LINE = re.compile(r"(?m)^[ \t#]*+(?:- )?[\"']?\Z")
# What these are given is a secret if a machine seems to have made it.
_HINTING = r"passw|secret|token|(?:key|keys|key-data|auth|encrypt|sig|signature)$"
_REFERENCE = (
    r"(?i:true|false|yes|no|on|off|none|null|~)$|[|>][-+\d]*$|[{\[(](?:$|[\s\\\"'{}\[\]%]|\w+:)|=$"
    rf"|{HOLE}|\\?\$[{{(]|\\?\$\$?\w+(?:$|[\s\"'/:)}}\]])|\$\$[{{(]|`|<%|<[\w -]+>|%\w$|![A-Z]\w+(?:$|\s)|-+$|--\w"
    r"|(?:~|\.{0,2})/[a-z][a-z_.-]*(?:/[\w./@:-]*)?$|\w+://|arn:"
    r"|(?:var|local|module|data|each)\.|[a-z]+_\w+\.\w+[.\[]|[a-z][a-z\d_.]*\("
)
_GENERATED = r"(?=.*\d)(?=.*[A-Za-z])(?!ssh-|ecdsa-|.*\.[a-z]{2,4}$)[^\s]{12,}$"

_INDENTED = r"[ \t\r]*+\n(?P<body>(?:(?P=indent)[ \t].*+\n?)++)"
_BLOCK_NAME = r"[\w-]{0,40}?(?:passw(?:or)?d|passphrase|secret|token|(?:api|private|secret)[-_]?key)"
# A sign, a pattern for a block, and one whose group is a secret in the block's body.
_BY_HEADING = (
    (
        "private key",
        r"BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
        r"(?P<body>(?:\\?[ \t\r\n]|\\[rn]|[\"',]|[\w+/=]++(?![:=-] |-))++)",
        r"(?<!\\)([A-Za-z0-9+/=]{2,})",
    ),
    ("chpasswd", rf"(?m)^(?P<indent> *+)chpasswd:{_INDENTED}", r"[\w}]:([^\s'\"]\S*+)"),
    (":", rf"(?mi)^(?P<indent> *+){_BLOCK_NAME}: *+[|>][-+]?{_INDENTED}", r"(?m)^\s*+(?!-----|\$\{|\{\{)(\S.*+)"),
    ("value:", rf"(?i)\bname: *+[\"']?{_BLOCK_NAME}[\"']?\s++value:(?P<body>.*+)", r"^ *+[\"']?+(?![${])([^\s\"']++)"),
)  # fmt: skip


def secret_ranges(text: str, *, prose: bool = False) -> list[Range]:
    """Within single lines. In prose, a name with a space after it is most often only being spoken of."""
    lower = text.lower()
    ranges = [
        match.span(1)
        for sign, pattern in _BY_CONTEXT
        if sign in lower
        for match in re.finditer(pattern, text)
        if not re.match(_REFERENCE, match[1])
    ]
    if any(sign in lower for sign in _SIGNS):
        ranges += _by_name(text, prose)
    return [(start, _before_closers(text, start, end)) for start, end in ranges]


def _before_closers(text: str, start: int, end: int) -> int:
    """Where a value ends without the brackets that close a list or mapping around it, as in `[app, --token, X]`."""
    if end <= start or text[end - 1] not in "]}" or text.startswith(("'", '"', "\\"), end):
        return end
    before = text[max(start - _LONGEST_VALUE, 0) : start]
    still_open = {closer: before.count(opener) - before.count(closer) for opener, closer in ("[]", "{}")}
    while end > start + 1 and still_open.get(text[end - 1], 0) > 0:
        still_open[text[end - 1]] -= 1
        end -= 1
    return end


def secret_blocks(text: str) -> Iterator[Range]:
    """What is secret because of a line above it."""
    lower = text.lower()
    for sign, pattern, part in _BY_HEADING:
        if sign not in lower:
            continue
        for block in re.finditer(pattern, text):
            for secret in re.finditer(part, block["body"]):
                yield block.start("body") + secret.start(1), block.start("body") + secret.end(1)


def _by_name(text: str, prose: bool) -> Iterator[Range]:
    done = 0
    for count, match in enumerate(re.finditer(_ASSIGNMENT, text)):
        if count > _MOST_NAMES:  # hiding all the rest is cheap, and safe
            yield match.start(), len(text)
            return
        name, sign = match["name"].lower(), match["sign"]
        if match.start() < done or not (sign or name.startswith("--")):
            continue
        telling = re.search(TELLING, name)
        if not (telling or re.search(_HINTING, name)) or re.search(HARMLESS, name):
            continue
        if text.endswith("/", 0, match.start()) and sign != "=":  # as in /etc/passwd:/etc/passwd
            continue
        start, end, quoted = _value(text, match, prose)
        value = text[start : min(end, start + _LONGEST_VALUE)]
        spoken_of = prose and not quoted and match[0][-1] != "="
        certain = telling and not spoken_of and not name.startswith("--no-")
        if value and not re.match(_REFERENCE, value) and (certain or re.match(_GENERATED, value)):
            done = end
            yield start, end


def _value(text: str, assignment: re.Match[str], prose: bool) -> tuple[int, int, bool]:
    """Where the value begins and ends, and whether it is in quotes."""
    start, sign = assignment.end(), assignment["sign"]
    if sign == "=" and assignment[0][-1] != "=":  # `NAME= command`
        return start, start, False
    window = start + _LONGEST_VALUE
    value = _VALUE.match(text, start, window)
    assert value and value.lastgroup  # it matches anywhere
    if value.lastgroup != "bare":
        return *value.span(value.lastgroup), True
    if sign == ":-":
        return start, start + len(value[0].partition("}")[0]), False
    # A setting that has a line to itself may have spaces in its value.
    spaced = sign and assignment[0][-1] in " \t" and not prose
    alone = spaced and _STARTS_A_LINE.search(text, max(assignment.start() - 100, 0), assignment.start())
    if alone and not re.match(_REFERENCE, value[0]) and (rest := _REST_OF_LINE.match(text, start, window)):
        return start, rest.end(), False
    return start, value.end(), False
