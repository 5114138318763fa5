"""Configuration files, each read as the program that owns its path reads it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal

from cfgcheck.core.finding import Finding
from cfgcheck.documents.files import cron, data, settings, sshd, sudoers
from cfgcheck.text.mapped import Text

Grammar = Literal[
    "json", "yaml", "toml", "netplan", "sudoers", "system_crontab", "user_crontab", "sshd_config", "sysctl",
    "systemd_environment", "pam_environment",
]  # fmt: skip
_READERS: dict[Grammar, Callable[[Text], Iterator[Finding]]] = {
    "json": data.json,
    "yaml": data.yaml,
    "toml": data.toml,
    "netplan": data.netplan,
    "sudoers": sudoers.sudoers,
    "system_crontab": cron.system_crontab,
    "user_crontab": cron.user_crontab,
    "sshd_config": sshd.sshd_config,
    "sysctl": settings.sysctl,
    "systemd_environment": settings.systemd_environment,
    "pam_environment": settings.pam_environment,
}


def check_file(grammar: Grammar, content: Text) -> Iterator[Finding]:
    """What the file's program would refuse or misread. A line with a hole in it could be anything."""
    return _READERS[grammar](content)
