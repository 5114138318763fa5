"""The secrets in what a machine is told."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cfgcheck.machine.facts import Secret

if TYPE_CHECKING:
    from cfgcheck.machine.model import Machine

_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*([A-Za-z0-9+/=\s]{40,}+)"


def find_secrets(machine: Machine) -> Iterator[Secret]:
    for file in machine.files:
        if file.content is not None:
            for match in re.finditer(_PRIVATE_KEY, file.content.raw):
                yield Secret(file.content.group(match, 1), "a private key", True, file)
    for user in machine.users:
        if user.plain_password and user.plain_password.known:
            yield Secret(user.plain_password, f"the password of {user.name}")
