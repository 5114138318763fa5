"""Write the `keys` of schemas/quadlet.json, each with the release that brought it, from Podman's source.

    git clone --bare https://github.com/containers/podman
    python benchmarks/quadlet_table.py podman.git

The rest of the table is kept by hand.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path

TABLE = Path(__file__).parents[1] / "schemas" / "quadlet.json"
FIRST_RELEASE = (4, 4)
# Older releases have a variable for each group, and newer ones a field.
GROUP = (
    r"(?:supported(\w+)Keys =|GroupName: +(\w+)Group,\s+XGroupName:.*\s+SupportedKeys:) map\[string\]bool\{([^}]*)\}"
)


def git(*arguments: str) -> str:
    return subprocess.run(["git", "-C", sys.argv[1], *arguments], check=True, capture_output=True, text=True).stdout


def releases() -> list[tuple[str, str]]:
    """Each release's number and its commit, oldest first, and last the one in the making."""
    tags = re.findall(r"(?m)^v(\d+)\.(\d+)\.0$", git("tag"))
    numbers = sorted((int(major), int(minor)) for major, minor in tags)
    coming = re.findall(r'RawVersion = "(\d+\.\d+)', git("show", "HEAD:version/rawversion/version.go"))[0]
    tagged = [
        (f"{major}.{minor}", f"v{major}.{minor}.0") for major, minor in numbers if (major, minor) >= FIRST_RELEASE
    ]
    return [*tagged, (coming, "HEAD")]


def main() -> None:
    keys: dict[str, dict[str, str]] = {}
    for release, commit in releases():
        source = git("show", f"{commit}:pkg/systemd/quadlet/quadlet.go")
        spelling = dict(re.findall(r'(Key\w+) += "(\w+)"', source))
        for old_style, new_style, body in re.findall(GROUP, source):
            for constant in re.findall(r"(Key\w+):", body):
                keys.setdefault(old_style or new_style, {}).setdefault(spelling[constant], release)
    table = json.loads(TABLE.read_text())
    table["keys"] = {section: dict(sorted(its_keys.items())) for section, its_keys in sorted(keys.items())}
    TABLE.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    main()
