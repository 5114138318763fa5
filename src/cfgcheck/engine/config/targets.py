"""What `--target` and the `targets` table may say."""

from __future__ import annotations

import re

from cfgcheck.engine.config.settings import hint

_VERSIONED = {"cloud-init": "22.4", "systemd": "252", "kubernetes": "1.30", "etcd": "3.5", "terraform": "1.9"}
NAMES = (*_VERSIONED, "distro")
DISTROS = tuple(
    "alma almalinux alpine amazon amazonlinux arch centos coreos cos debian fcos fedora flatcar opensuse rhel rocky "
    "sles suse ubuntu".split()
)


def target_fault(name: str, value: str) -> str | None:
    if name not in NAMES:
        return f"`{name}` is not a target; {hint(name, NAMES)}"
    if name == "distro":
        distro = re.sub(r":[\w.]+$", "", value)
        return None if distro in DISTROS else f"`{value}` is not a known distro; {hint(distro, DISTROS)}"
    if re.fullmatch(r"v?[0-9]{1,4}(?:\.[0-9]{1,4}){0,3}(?:[-+~][\w.+~-]+)?", value):
        return None
    return f"{name} takes a version such as {_VERSIONED[name]}, not `{value}`"
