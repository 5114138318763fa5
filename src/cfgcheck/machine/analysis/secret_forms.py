"""What makes a text a secret: a format that only secrets have, or a telling name with a value that is no reference."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cfgcheck.machine.command import Command
from cfgcheck.machine.facts import File
from cfgcheck.text.mapped import HOLE, Text

PRIVATE_KEY = "a private key"
_PEM = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)*+((?:[A-Za-z0-9+/=\s]|\\n){40,}+)"


class _Format(NamedTuple):
    what: str
    sign: str
    """A word that is cheap to look for."""
    pattern: str
    """Its first group is the secret itself."""
    account_wide: bool = True


_FORMATS = (
    _Format(PRIVATE_KEY, "PRIVATE KEY", _PEM, account_wide=False),
    _Format("an AWS access key", "AKIA", r"\b(AKIA[A-Z2-7]{16})\b"),
    _Format("an Azure storage key", "AccountKey=", r"AccountKey=([A-Za-z0-9+/]{86}==)"),
    _Format("a DigitalOcean token", "dop_v1_", r"\b(dop_v1_[0-9a-f]{64})"),
    *(_Format("a GitHub token", f"gh{kind}_", rf"\b(gh{kind}_[A-Za-z0-9]{{36}})") for kind in "pousr"),
    _Format("a GitHub token", "github_pat_", r"\b(github_pat_\w{60,}+)"),
    _Format("a GitLab token", "glpat-", r"\b(glpat-[\w-]{20,}+)"),
    _Format("a Slack token", "xox", r"\b(xox[abp]-\d[\w-]{20,}+)"),
    _Format("a Tailscale key", "tskey-", r"\b(tskey-(?:auth|api|client)-\w{8,}+-\w{20,}+)"),
    _Format("a Vault token", "hvs.", r"\b(hvs\.[\w-]{24,}+)"),
    _Format("a Docker Hub token", "dckr_pat_", r"\b(dckr_pat_[\w-]{20,}+)"),
)
_SHORTEST_FORMAT = 20
_SHORTEST_PASSWORD = 10
_SHORTEST_TOKEN = 16
_LONGEST_NAME = 100
_LONGEST_PLACEHOLDER = 80
_SIGNS = re.compile("pass|pwd|psk|secret|token|key")
_IN_URL = r"://[^\s/:@]{1,100}+:([^\s/@]{1,200}+)@[\w\ufdd0]"
_PASSWORD_NAME = r"(?:passw(?:or)?d|passphrase|(?:^|[-_.])pass|[-_]pwd|(?:^|[-_])psk)$"
_TOKEN_NAME = r"(?:secret|token|(?:api|auth|secret|access|secret[-_]?access|license)[-_]?key)$"
_NOT_ITS_VALUE = (
    r"(?:^|[-_.])(?:no|use|ask|has|is|with|enabled?|disabled?|require|allow|skip|lock|hashed"
    r"|cluster|proxy|fastcgi|next)[-_]?(?:pass|token)"
)
_REFERENCE = (
    r"(?i)[/$<{%@~!*&(\[]|\.\.?/|\w+://|(?:arn|file|vault|ssm|env|pass|op):|projects/|os\."
    r"|(?:true|false|yes|no|on|off|none|null|required|prompt|files|compat|stdin|x|r|random|[01-])$"
)
_CODE = r"[a-z_.]++(?:\(.*\)|\[.*\])\Z"
_HASH = r"\$\w{1,8}\$|(?i:sha\d*|md5|pbkdf2\w*|scram)[:$_-]|[0-9a-f]{64}$"
# A placeholder is made of nothing but such words, and has one of the first. With anything else it is a password.
_TELLTALE_WORDS = (
    "change|changeme|changeit|changethis|replace|replaceme|insert|your|example|sample|dummy|placeholder|redacted|todo"
)
_FILLER_WORDS = (
    "me|it|this|here|goes|with|a|an|the|my|own|new|real|strong|secure|random|please|now|value|admin|root|user|db|database"
    "|api|auth|access|secret|key|token|pass|passwd|password|passphrase|123"
)
_YOUR = r"your[-_ a-z]{0,30}(?:password|secret|token|key)(?:[-_ ]here)?"
_WORD = rf"(?:{_TELLTALE_WORDS}|{_FILLER_WORDS})[-_. !]?"
_PLACEHOLDER = rf"(?i)(?=.*(?:{_TELLTALE_WORDS}|here))(?:{_WORD}){{1,8}}|{_YOUR}|[-x*._]++|__\w+__"
# AWS's documents end their keys so, and a blanked token ends in a run of x.
_BLANK_TOKEN = r"(?:EXAMPLE(?:KEY)?|(?i:x{8}))$"
_WELL_KNOWN = frozenset(
    """password passw0rd secret root admin ubuntu debian fedora centos linux raspberry vagrant test postgres mysql guest
    cirros openstack hunter2 user pass pi demo default 1234 12345 123456 12345678 qwerty""".split()
)
_SETTING = (
    r"""(?m)(?:^[ \t]*+(?:export |- )?|[{,][ \t]*+)["']?([A-Za-z][\w.-]{1,80}+)["']?[ \t]*+[=:][ \t]*+"""
    r"""(?:"([^"\n]++)"|'([^'\n]++)'|([^\s"'#;,|>]++)[ \t\r;,]*+(?:#|$))"""
)
_BY_FILE = {
    ".netrc": r"\bpassword\s+(\S+)",
    ".pgpass": r"(?m)^(?:[^:\n]*+:){4}(.+)",
    "redis.conf": r"(?m)^requirepass +\"?([^\s\"]+)",
}


class Secret(NamedTuple):
    value: Text
    what: str
    """A noun phrase, such as "an AWS secret key"; never the value."""
    account_wide: bool = False
    """A credential for a whole account, known by its format."""
    file: File | None = None
    command: Command | None = None
    weak: bool = False
    """A placeholder, a password that everyone knows, or one that must be changed at the first log-in."""
    account: str = ""
    """The user of the machine whose password it is."""
    private_key: bool = False


def may_hold_a_format(raw: str) -> bool:
    """A quick test of a whole document, in which an escape may spell any sign."""
    return any(sign in raw for sign in (*(form.sign for form in _FORMATS), "@", "\\x", "\\u"))


def by_format(text: Text) -> Iterator[Secret]:
    """Keys and tokens with a format of their own, and the passwords in URLs."""
    raw = text.raw
    if len(raw) < _SHORTEST_FORMAT and "@" not in raw:
        return
    yield from _tokens(text)
    if "@" in raw and "://" in raw:
        for match in re.finditer(_IN_URL, raw):
            yield from by_name("password", text.group(match, 1), "a URL")


def _tokens(text: Text) -> Iterator[Secret]:
    for what, sign, pattern, account_wide in _FORMATS:
        if sign not in text.raw:
            continue
        for match in re.finditer(pattern, text.raw):
            if what is PRIVATE_KEY or not re.search(_BLANK_TOKEN, match[1][-20:]):
                yield Secret(text.group(match, 1).strip(), what, account_wide, private_key=what is PRIVATE_KEY)


def by_name(name: str, value: Text, place: str = "") -> Iterator[Secret]:
    """A value that is a hole counts too: it will be a secret on the machine, though none is written out."""
    name = name[-_LONGEST_NAME:]
    lower_name = name.lower()
    if not value or not _names_a_secret(lower_name):
        return
    raw = value.raw.strip()
    # Its format says more than any name does.
    if token := next((token for token in _tokens(value) if token.value.raw == raw), None):
        yield token
        return
    if _is_reference_or_hash(raw):
        return
    weak = _is_weak(raw) or _repeats_name(raw, lower_name) or _is_look_up(value)
    if "secret_access_key" in lower_name and re.fullmatch("[A-Za-z0-9+/]{40}", raw):
        yield Secret(value, "an AWS secret key", account_wide=not weak, weak=weak)
    elif re.search(_PASSWORD_NAME, lower_name):
        yield Secret(value, f"the password in {place or name}", weak=weak)
    elif HOLE in raw or _looks_generated(raw):
        yield Secret(value, f"the secret in {place or name}", weak=weak)


def _names_a_secret(name: str) -> bool:
    if not _SIGNS.search(name):  # the quick test, which nearly every name fails
        return False
    return bool(re.search(_PASSWORD_NAME, name) or re.search(_TOKEN_NAME, name)) and not re.search(_NOT_ITS_VALUE, name)


def _is_reference_or_hash(raw: str) -> bool:
    return bool(re.match(_REFERENCE, raw) or re.match(_HASH, raw) or re.search(r"\$[{(]|\{\{", raw))


def _looks_generated(raw: str) -> bool:
    """A token is long and mixed; the name of a secret in a store, which such settings also take, is words."""
    is_mixed = re.search(r"[a-zA-Z]", raw) is not None and len(re.findall(r"\d", raw)) > 2
    return len(raw) >= _SHORTEST_TOKEN and is_mixed and not re.search(r"[\s/]", raw)


def _repeats_name(raw: str, name: str) -> bool:
    return raw.lower() in (name, re.sub(r"[-_.]", "", name), *re.split(r"[-_.]", name))


def _is_look_up(value: Text) -> bool:
    """It is code that gets the secret, or a field in a template of Vault's agent."""
    return re.match(_CODE, value.raw.strip()) is not None or ".Data." in str(value)


def password(value: Text | None, user: str) -> Iterator[Secret]:
    """An account's password. A short one is for the console of a new machine, and keeps nobody out who tries."""
    if not value:
        return
    account = user or "the default user"
    for secret in by_name("password", value):
        raw = secret.value.known
        weak = raw is not None and (raw == user or len(raw) < _SHORTEST_PASSWORD)
        yield secret._replace(what=f"the password of {account}", weak=secret.weak or weak, account=account)


def in_lines(content: Text, file_name: str) -> Iterator[Secret]:
    """Settings in a file of any common grammar: `NAME=value`, `name: value`, `"name": "value"`."""
    if pattern := _BY_FILE.get(file_name):
        for match in re.finditer(pattern, content.raw):
            yield from by_name("password", content.group(match, 1), file_name)
    if _SIGNS.search(content.raw.lower()):
        for match in re.finditer(_SETTING, content.raw):
            yield from by_name(match[1], content.group(match, match.lastindex or 0))


def _is_weak(raw: str) -> bool:
    if (len(raw) < 4 and HOLE not in raw) or raw.lower() in _WELL_KNOWN or re.search(_BLANK_TOKEN, raw[-20:]):
        return True
    return len(raw) < _LONGEST_PLACEHOLDER and re.fullmatch(_PLACEHOLDER, raw) is not None
