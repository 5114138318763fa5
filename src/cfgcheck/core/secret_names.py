"""Names that say that their value is a secret. The patterns are for lower case."""

from __future__ import annotations

import re

# Whatever these are given is a secret.
TELLING = (
    r"(?:passw(?:or)?d|passphrase|(?:^|[-_.])pass|[-_](?:pwd?|pat)|psk|secret|token|credentials?"
    r"|(?:api|access|account|activation|auth|encryption|licen[cs]e|master|preshared|private|secret)[-_]?key)[-_]?\d*$"
)
HARMLESS = (
    r"^(?:nopasswd|chpasswd)$|(?:^|[-_.])(?:proxy|fastcgi|uwsgi|grpc)_pass$|cluster[-_]token$|pub|gpg|authorized"
    r"|(?:file|path|dir|url|name|id|arn|hash)$"
)


def is_named_as_secret(name: str, value: str) -> bool:
    """For an input such as `db_password` or `DbPass`, unless it is only a switch."""
    spellings = (name.lower(), re.sub(r"(?<=[A-Za-z\d])(?=[A-Z][a-z])", "_", name).lower())
    telling = any(re.search(TELLING, spelling) for spelling in spellings) and not re.search(HARMLESS, spellings[1])
    return telling and value.lower() not in ("true", "false")
