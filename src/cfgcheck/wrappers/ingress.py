"""What the readers of firewall rules share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cfgcheck.wrappers.model import Certainty, Ingress

EVERYWHERE = frozenset(("*", "internet", "any", "0.0.0.0/0", "/0"))


class VariantRules(NamedTuple):
    rules: Sequence[tuple[Hashable, Ingress]]
    """Each with what makes it the same rule in another variant."""
    is_primary: bool
    overrides_defaults: bool


def merged_rules(variants: Sequence[VariantRules]) -> Iterator[Ingress]:
    """Each rule once: certain only if every variant has it. A denial counts only in the primary variant."""
    variants_with = Counter(identity for variant in variants for identity in dict(variant.rules))
    earlier: set[Hashable] = set()
    for variant in sorted(variants, key=lambda variant: variant.overrides_defaults):
        for identity, rule in variant.rules:
            if identity in earlier or not (rule.allow or variant.is_primary):
                continue
            if variant.overrides_defaults:
                at_most = Certainty.OFF_BY_DEFAULT
            elif variants_with[identity] < len(variants):
                at_most = Certainty.BY_DEFAULT
            else:
                at_most = Certainty.LITERAL
            yield replace(rule, certainty=min(rule.certainty, at_most))
        earlier.update(dict(variant.rules))


def port_range(raw: str) -> range | None:
    """From `22`, `8000-8080` or Vultr's `8000:8080`."""
    bounds = re.fullmatch(r"([0-9]{1,5})(?: *[-:] *([0-9]{1,5}))?", raw)
    return range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1) if bounds else None
