"""Telling the user why a run cannot start."""

from __future__ import annotations

from collections.abc import Collection

from cfgcheck.core.suggest import closest


class UsageError(Exception):
    """The run cannot start. The message is one line for the user."""


def hint(name: str, choices: Collection[str], otherwise: str = "") -> str:
    """The end of a message about a mistyped name."""
    if near := closest(name, choices):
        return f"did you mean `{near}`?"
    longer = [choice for choice in choices if name in choice]
    if len(longer) == 1:
        return f"did you mean `{longer[0]}`?"
    return otherwise or f"it takes {', '.join(choices)}"
