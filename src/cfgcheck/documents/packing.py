"""The content of `write_files` against its `encoding`."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterator

from cfgcheck.core.finding import Finding, Severity
from cfgcheck.documents.model import Document
from cfgcheck.documents.placeholders import placeholder_signs
from cfgcheck.syntax.nodes import Scalar, get, items_of, text_of
from cfgcheck.text.encoding import decode_base64
from cfgcheck.text.mapped import HOLE, LimitExceeded

_GZIP_IN_BASE64 = "H4sI"
_FAILS = "so this file and those after it are not written"


def mispacked(document: Document) -> Iterator[Finding]:
    for entry in items_of(document.root, "write_files"):
        content, encoding = get(entry, "content"), text_of(entry, "encoding")
        if not isinstance(content, Scalar) or not content.text.raw.strip():
            continue
        name = encoding.raw.strip().lower() if encoding else ""
        if fault := _fault(content, name, str(text_of(entry, "path") or "the file")):
            if (
                len(content.text.raw.split()) == 1
                and placeholder_signs(content.text, evaluated=document.evaluated).marker
            ):
                continue
            related = [(encoding, "declared here")] if encoding else []
            yield Finding(content.written.partition("\n")[0], *fault, related=related)


def _fault(content: Scalar, encoding: str, path: str) -> tuple[str, str, Severity | None] | None:
    blob, binary = "".join(content.text.raw.split()), (content.tag or "").endswith("binary")
    wants_base64, wants_gzip = encoding.endswith(("b64", "base64")), encoding.startswith("gz")
    try:
        inner = decode_base64(content.text)
    except LimitExceeded:  # the reader has reported it
        return None
    gzipped = blob.startswith(_GZIP_IN_BASE64) or (inner is not None and inner.gzipped)
    if not encoding:
        packed = inner is not None and (gzipped or inner.text.raw.startswith(("#!/", "[Unit]", "#cloud-config")))
        if packed and not binary and not re.search(r"b(ase)?64|\.enc", path):
            help = f"add `encoding: {'gz+b64' if gzipped else 'b64'}`"
            return f"{path} is written still in base64", help, Severity.WARNING
        return None
    if not (wants_base64 or wants_gzip) or (
        inner is None and re.fullmatch(f"[{HOLE}A-Za-z0-9+/=]*", blob) and HOLE in blob
    ):
        return None
    if binary and wants_base64:
        if inner is not None and not gzipped and re.fullmatch(r"[A-Za-z0-9+/=\s]*", inner.text.raw):
            return None
        return f"`!!binary` and `{encoding}` both undo base64, which spoils {path}", "remove `!!binary`", None
    if not (wants_base64 or binary):
        return f"YAML text cannot hold raw gzip, {_FAILS}", "give it in base64, with `encoding: gz+b64`", None
    if inner is None and not _decodes(blob):
        return f"the content of {path} is not valid base64", "encode all of it, or remove `encoding`", None
    if wants_gzip and not gzipped:
        return f"the content of {path} is not gzip, {_FAILS}", "write `encoding: b64`", None
    if wants_gzip and inner is None and len(blob) % 4 == 0:
        return f"the gzip data of {path} is cut short or damaged, {_FAILS}", "encode it again", None
    if gzipped and not wants_gzip and re.search(r"\.(sh|py|conf|ya?ml|json|service|env|toml|pem|crt)$", path):
        return f"{path} is written still compressed", "write `encoding: gz+b64`", Severity.WARNING
    return None


def _decodes(blob: str) -> bool:
    """Python forgives surplus padding. It also skips foreign characters, but what comes out is then garbage."""
    try:
        binascii.a2b_base64(blob)
    except ValueError:
        return False
    return re.fullmatch(r"[A-Za-z0-9+/]*=*", blob) is not None
