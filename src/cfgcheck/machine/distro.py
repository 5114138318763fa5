"""Which distribution a machine runs, where something says so."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cfgcheck.documents.model import Document, DocumentKind
from cfgcheck.hosts.model import Instance
from cfgcheck.machine.boot import Boot
from cfgcheck.syntax.nodes import value_of

_IMAGE_NAMES = {
    "flatcar": "flatcar",
    "fcos": "fedora.?coreos|fcos",
    "coreos": "coreos",
    "cos": "cos-cloud|cos-stable",
    "ubuntu": "ubuntu|jammy|noble|focal|bionic",
    "debian": "debian|bookworm|bullseye|trixie",
    "amazon": "amazon.?linux|amzn|al2023",
    "rhel": "rhel|red.?hat|centos|rocky|alma|oracle.?linux",
    "fedora": "fedora",
    "suse": "suse|sles|microos",
    "alpine": "alpine",
    "arch": r"\barch(?:linux)?\b",
}
_ONLY_ON_COS = ("gcr-online.target", "cos-extensions", "/usr/bin/docker-credential-gcr", "/mnt/stateful_partition")


def infer_distro(instance: Instance, documents: Sequence[Document], boot: Boot) -> str:
    target = boot.reading.given.targets.get("distro", "")
    variants = [str(value_of(each.root, "variant")) for each in documents if each.kind is DocumentKind.BUTANE]
    for name in filter(None, (target, *variants, str(instance.image or ""))):
        matches = [distro for distro, pattern in _IMAGE_NAMES.items() if re.search(pattern, name.lower())]
        if len(matches) == 1 or "fcos" in matches or "flatcar" in matches:
            return matches[0]
    if not target and any(sign in each.text.raw for each in documents for sign in _ONLY_ON_COS):
        return "cos"
    return target.partition(":")[0]
