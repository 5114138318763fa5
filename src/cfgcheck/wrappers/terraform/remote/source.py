"""A module's source and version, in one spelling for the many that Terraform and Terragrunt take."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import parse_qs

_SCHEME = r"(?:\w+::)?(?:\w+://)?(?:[\w.-]+@)?/?"
_PUBLIC_REGISTRIES = ("registry.terraform.io/", "registry.opentofu.org/")
_CLAUSE = r"(=|!=|>=?|<=?|~>)? *v?([0-9]{1,6})((?:\.[0-9]{1,6})*)(?:[-+][\w.+-]*)?"


class ModuleSource(NamedTuple):
    package: str
    """Such as `cloudposse/label/null` or `github.com/cloudposse/terraform-null-label`, in lower case."""
    folder: str
    """Within the package."""
    ref: str
    """The tag, branch or commit, or the version in a Terragrunt source."""

    @classmethod
    def parse(cls, written: str) -> ModuleSource:
        address, _, query = written.partition("?")
        package, _, folder = re.sub(f"^{_SCHEME}", "", address).partition("//")
        package = package.lower().replace(":", "/").rstrip("/").removesuffix(".git")
        if package.startswith(_PUBLIC_REGISTRIES):
            package = package.partition("/")[2]
        settings = parse_qs(query)
        refs = settings.get("ref") or settings.get("version") or [""]
        return cls(package, "" if folder == "." else folder.strip("/"), refs[0])


def highest_major(constraint: str, latest: int) -> int | None:
    """The major version that Terraform would choose, if there is none after `latest`. None for a branch or a commit."""
    lowest, highest = 0, []
    for written in filter(None, map(str.strip, constraint.split(","))):
        if not (clause := re.fullmatch(_CLAUSE, written)):
            return None
        operator, major, rest = clause[1], int(clause[2]), clause[3]
        if operator in (">", ">="):
            lowest = max(lowest, major)
        elif operator == "<" and not rest.strip(".0"):
            highest.append(major - 1)
        elif operator != "!=":
            highest.append(major)
    return min(highest) if highest else max(lowest, latest)


def may_allow(constraint: str, version: str) -> bool:
    """False where it asks for another version exactly, or for another major version."""
    if exact := re.fullmatch(r"=? *v?([0-9]+\.[0-9]+\.[0-9]+)", constraint.strip()):
        return exact[1] == version.removeprefix("v")
    major = highest_major(version, 0)
    return major is None or highest_major(constraint, major) in (major, None)
