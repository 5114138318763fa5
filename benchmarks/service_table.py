"""Write schemas/services.json, the services that images and common packages supply, from their unit files.

    apt-get download PACKAGE ...
    python benchmarks/service_table.py *.deb

The table's `source` lists the packages. It needs dpkg-deb.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TABLE = Path(__file__).parents[1] / "schemas" / "services.json"


def main() -> None:
    table = json.loads(TABLE.read_text())
    daemons, oneshots = set(), set()
    packages = sorted(map(Path, sys.argv[1:]))
    with tempfile.TemporaryDirectory() as root:
        for package in packages:
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
        for path in Path(root).glob("**/lib/systemd/system/*.service"):
            text = "" if path.is_symlink() else path.read_text()
            if re.search(r"(?m)^Type=oneshot", text):
                oneshots.add(path.stem)
            elif re.search(r"(?m)^ExecStart=", text):
                daemons.add(path.stem)
    names = ", ".join(" ".join(package.name.split("_")[:2]).replace("%3a", ":") for package in packages)
    table["source"] = f"written by benchmarks/service_table.py from Debian's {names}"
    table["daemons"], table["oneshots"] = sorted(daemons), sorted(oneshots)
    TABLE.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    main()
