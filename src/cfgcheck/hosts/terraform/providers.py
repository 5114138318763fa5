"""schemas/providers.json, by resource type."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from cfgcheck.schemas import table

Row = Mapping[str, Any]


@cache
def section(name: str) -> Mapping[str, Any]:
    """One part of the table; a key there may list several types."""
    return {kind: row for kinds, row in table("providers")[name].items() for kind in kinds.split()}
