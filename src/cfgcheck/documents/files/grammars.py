"""Configuration files, each read as the program that owns its path reads it. A reader is loaded on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Literal

from cfgcheck.core.finding import Finding
from cfgcheck.text.mapped import Text

Grammar = Literal[
    "json", "yaml", "toml", "netplan", "sudoers", "system_crontab", "user_crontab", "sshd_config", "sysctl",
    "systemd_environment", "pam_environment",
]  # fmt: skip
_MODULES = {
    **dict.fromkeys(("json", "yaml", "toml", "netplan"), "data"),
    **dict.fromkeys(("system_crontab", "user_crontab"), "cron"),
    **dict.fromkeys(("sysctl", "systemd_environment", "pam_environment"), "settings"),
    "sudoers": "sudoers",
    "sshd_config": "sshd",
}


def check_file(grammar: Grammar, content: Text) -> Iterator[Finding]:
    """What the file's program would refuse or misread. A line with a hole in it could be anything."""
    read: Callable[[Text], Iterator[Finding]] = getattr(
        import_module(f"cfgcheck.documents.grammar_{_MODULES[grammar]}"), grammar
    )
    return read(content)
