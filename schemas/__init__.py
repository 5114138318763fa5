"""JSON Schemas and tables of facts, each read on first use."""

import json
from functools import cache
from pathlib import Path
from typing import Any


@cache
def table(name: str) -> Any:
    """The content of `NAME.json` in this folder. It is shared, so never change it."""
    return json.loads(Path(__file__).with_name(f"{name}.json").read_bytes())
