"""What `--target` and the `targets` table may say."""

from __future__ import annotations

import re

from cfgcheck.engine.usage import hint

_EXAMPLE_VERSIONS = {
    "cloud-init": "22.4",
    "systemd": "252",
    "kubernetes": "1.30",
    "etcd": "3.5",
    "terraform": "1.9",
    "podman": "5.4",
}
NAMES = (*_EXAMPLE_VERSIONS, "distro")
DISTROS = tuple(
    "alma almalinux alpine amazon amazonlinux arch centos coreos cos debian fcos fedora flatcar opensuse rhel rocky "
    "sles suse ubuntu".split()
)
_VERSION = r"v?[0-9]{1,4}(?:\.[0-9]{1,4}){0,3}(?:[-+~][\w.+~-]+)?"


def check_target(name: str, value: str) -> None:
    """Raises ValueError, with a message for the user."""
    if name not in NAMES:
        raise ValueError(f"`{name}` is not a target; {hint(name, NAMES)}")
    if name == "distro":
        _check_distro(value)
    elif not re.fullmatch(_VERSION, value):
        raise ValueError(f"{name} takes a version such as {_EXAMPLE_VERSIONS[name]}, not `{value}`")


def _check_distro(value: str) -> None:
    # Only a run that names a distribution pays for these.
    from cfgcheck.machine.release import release_targeted, split_target
    from cfgcheck.schemas import systems

    distro, version = split_target(value)
    if distro not in DISTROS or not re.fullmatch(r"\w+(?:[-:][\w.]+)?", value):
        raise ValueError(f"`{value}` is not a known distro; {hint(distro, DISTROS)}")
    # Any version has always been taken after a colon.
    if not version or ":" in value or release_targeted(value):
        return
    table = systems.releases()
    name = table.same_names.get(distro, distro)
    if name in table.other_versions and re.fullmatch(table.other_versions[name], version):
        return
    known = [key for key in table.releases if key.startswith(f"{name}-")]
    choices = f"{', '.join(known)} or just {distro}" if known else f"just {distro}"
    raise ValueError(f"`{value}` is not a known release; write {choices}")
