"""The shape of kubelet-flags.json."""

from functools import cache
from typing import NamedTuple

from cfgcheck.schemas.loading import load


class KubeletFlags(NamedTuple):
    source: str
    about: str
    flags: tuple[str, ...]
    label_prefixes: tuple[str, ...]
    labels: tuple[str, ...]
    taint_effects: tuple[str, ...]


@cache
def kubelet_flags() -> KubeletFlags:
    return load("kubelet-flags", KubeletFlags)
