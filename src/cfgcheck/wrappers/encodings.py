"""What lies under the base64 of an attribute that carries user-data, in any wrapper."""

from __future__ import annotations

import re

from cfgcheck.text.encoding import Unwrapped, decode_base64
from cfgcheck.text.locate import route_of
from cfgcheck.text.mapped import HOLE, Text

_LOOKS_LIKE_USER_DATA = (
    r"(?i)\s*(?:#cloud-|#!|## template: jinja|#include|content-type: multipart|mime-version:|\{\s*\"ignition\")"
)
_MOST_ENCODINGS = 3
"""Further layers are undone with the payload."""


def looks_like_user_data(text: Text) -> bool:
    return re.match(_LOOKS_LIKE_USER_DATA, text.raw) is not None


def decoded(text: Text) -> Unwrapped | None:
    """The text under one layer of base64. A word that merely is valid base64 does not count."""
    inner = decode_base64(text) if re.fullmatch(rf"[\w+/=\s]*+|\s*+{HOLE}\s*", text.raw) else None
    return inner if inner and "\ufffd" not in inner.text.raw[:200] else None


def layers_of(text: Text) -> list[Unwrapped]:
    """The text, then what is under each layer of base64 in turn."""
    layers = [Unwrapped(text, gzipped=False)]
    while len(layers) <= _MOST_ENCODINGS and (inner := decoded(layers[-1].text)):
        layers.append(inner)
    return layers


def is_file_name(text: Text) -> bool:
    return (
        bool(re.fullmatch(r"[\w./-]{1,200}\.(?:ya?ml|sh|tpl|tftpl|cfg|ign)", text.raw)) and not route_of(text).default
    )


def is_certainly_plain(text: Text) -> bool:
    """Holes aside, text is certain not to be base64 once it has a character that base64 lacks."""
    return bool(re.search(rf"[^\w+/=\s{HOLE}]", text.raw)) and ("\n" in text.raw or looks_like_user_data(text))
