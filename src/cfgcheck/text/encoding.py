"""Base64 and gzip, done and undone without losing positions."""

from __future__ import annotations

import binascii
import zlib
from typing import NamedTuple

from cfgcheck.text import limits
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import HOLE, Decoded, Encoded, LimitExceeded, Text

GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WINDOW = 31


class Unwrapped(NamedTuple):
    text: Text
    gzipped: bool


def to_bytes(raw: str) -> bytes:
    return raw.encode("utf-8", "replace")


def compressed(data: bytes, level: int = -1) -> bytes:
    return zlib.compress(data, level, _GZIP_WINDOW)


def encode_base64(plain: Text, origin: Text, *, gzipped: bool = False) -> Text:
    """What the function call at `origin` returns. It is one hole if `plain` has any, and still decodes to `plain`."""
    if plain.known is None:
        return Encoded(HOLE, origin, plain, gzipped)
    data = to_bytes(plain.raw)
    if gzipped:
        data = compressed(data)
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
    plain = _inflated(data, origin) if gzipped else data
    return None if plain is None else Unwrapped(Decoded(plain.decode("utf-8", "replace"), origin), gzipped)


def _inflated(data: bytes, origin: Text) -> bytes | None:
    """The blobs of one file share the limit, and each counts once however many machines get it."""
    source, blob = locate(origin[:1]).source, (origin.atom_at(0)[1], data)
    if blob not in source.inflated:
        stream = zlib.decompressobj(_GZIP_WINDOW)
        try:
            plain = stream.decompress(data, max(limits.DECOMPRESSED_BYTES - source.inflated_bytes, 0) + 1)
        except zlib.error:
            return None
        source.inflated_bytes += len(plain)
        if source.inflated_bytes > limits.DECOMPRESSED_BYTES:
            raise LimitExceeded(origin, f"the file decompresses to more than {limits.DECOMPRESSED_BYTES:,} bytes")
        source.inflated[blob] = plain if stream.eof else None
    return source.inflated[blob]
