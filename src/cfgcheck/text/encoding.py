"""Base64 and gzip, done and undone without losing positions."""

from __future__ import annotations

import binascii
import zlib
from typing import NamedTuple

from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, Decoded, Encoded, LimitExceeded, Text

GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WINDOW = 31


class Unwrapped(NamedTuple):
    text: Text
    gzipped: bool


def to_bytes(raw: str) -> bytes:
    return raw.encode("utf-8", "replace")


def encode_base64(plain: Text, origin: Text, *, gzipped: bool = False) -> Text:
    """What the function call at `origin` returns. It is one hole if `plain` has any, and still decodes to `plain`."""
    if plain.known is None:
        return Encoded(HOLE, origin, plain, gzipped)
    data = to_bytes(plain.raw)
    if gzipped:
        data = zlib.compress(data, wbits=_GZIP_WINDOW)
    return Encoded(binascii.b2a_base64(data, newline=False).decode(), origin, plain, gzipped)


def decode_base64(text: Text) -> Unwrapped | None:
    """Undo base64, and gzip if that lies beneath. None where the text is unknown or is not base64."""
    blob = text.strip()
    if not blob:
        return None
    atom, offset = blob.atom_at(0)
    if isinstance(atom, Encoded) and offset == 0 and atom.raw == blob.raw:
        return Unwrapped(atom.plain, atom.gzipped)
    try:
        data = binascii.a2b_base64("".join(blob.raw.split()), strict_mode=True)
    except ValueError:
        return None
    return decode_bytes(data, blob)


def decode_bytes(data: bytes, origin: Text) -> Unwrapped | None:
    """The text in `data`, which `origin` encodes. Bytes that are no UTF-8 become U+FFFD; broken gzip gives None."""
    gzipped = data.startswith(GZIP_MAGIC)
    if gzipped:
        stream = zlib.decompressobj(_GZIP_WINDOW)
        try:
            data = stream.decompress(data, limits.DECOMPRESSED_BYTES + 1)
        except zlib.error:
            return None
        if len(data) > limits.DECOMPRESSED_BYTES:
            raise LimitExceeded(origin, f"this decompresses to more than {limits.DECOMPRESSED_BYTES:,} bytes")
        if not stream.eof:
            return None
    return Unwrapped(Decoded(data.decode("utf-8", "replace"), origin), gzipped)
