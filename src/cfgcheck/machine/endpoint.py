"""Addresses as flags and settings write them: a URL, or `address:port`."""

from __future__ import annotations

import re
from typing import NamedTuple

from cfgcheck.text.mapped import HOLE, Text

_ENDPOINT = r"(?:(\w+)://)?(?:\[([^]]*)\]|([^:/]*))(?::(\d{1,5}))?/?"


class Endpoint(NamedTuple):
    scheme: str
    address: str
    """With holes shown by name."""
    port: int | None
    at: Text

    @property
    def numeric(self) -> bool:
        """The address is an IP address, and so needs no look-up."""
        return re.fullmatch(r"[\d.]+|[\da-fA-F]*:[\da-fA-F:.]*", self.address) is not None

    @property
    def loopback(self) -> bool:
        return is_loopback(self.address)

    def may_equal(self, other: Endpoint) -> bool:
        """Two names, or a name and an address, may be one host."""
        one_host = self.address == other.address or not (self.numeric and other.numeric)
        return one_host and (self.scheme, self.port) == (other.scheme, other.port)


def is_loopback(address: str) -> bool:
    return address.startswith("127.") or address in ("localhost", "::1")


def endpoint(text: Text) -> Endpoint | None:
    bare = text.strip("\"' ")
    if not (parts := re.fullmatch(_ENDPOINT, bare.raw)):
        return None
    address = bare.group(parts, 2 if parts[2] is not None else 3)
    return Endpoint(parts[1] or "", str(address), int(parts[4]) if parts[4] else None, text)


def _pairs(text: Text | None) -> list[tuple[Text, Text | None]]:
    return [part.strip("\"' ").partition("=") for part in text.split(",")] if text else []


def members(text: Text | None) -> list[tuple[Text, Text]]:
    """Each pair of `name=URL,…`; none where a hole may stand for some."""
    pairs = _pairs(text)
    known = [(name, url) for name, url in pairs if url and not url.raw.endswith(HOLE)]
    return known if len(known) == len(pairs) else []


def endpoints(text: Text | None, member: str | None = None) -> list[Endpoint]:
    """A comma-separated list, or one member's part of `name=URL,…`; empty unless the port of each one is known."""
    if not text:
        return []
    urls = text.split(",")
    if member is not None:
        urls = [url for name, url in _pairs(text) if url and str(name) == member]
    with_port = [parsed for parsed in map(endpoint, urls) if parsed and parsed.port]
    return with_port if len(with_port) == len(urls) else []
