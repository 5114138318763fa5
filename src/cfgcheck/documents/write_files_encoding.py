"""The content of `write_files` against its `encoding`."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterator

from cfgcheck.core.finding import Finding, Severity
from cfgcheck.documents.placeholders import placeholder_signs
from cfgcheck.syntax.nodes import Node, Scalar, get, items_of, text_of
from cfgcheck.text.encoding import decode_base64
from cfgcheck.text.mapped import HOLE, LimitExceeded, Text

_GZIP_IN_BASE64 = "H4sI"
_FAILS = "so this file and those after it are not written"


def encoding_errors(root: Node | None, *, evaluated: bool) -> Iterator[Finding]:
    for entry in items_of(root, "write_files"):
        node, encoding = get(entry, "content"), text_of(entry, "encoding")
        if not isinstance(node, Scalar) or not node.text.raw.strip():
            continue
        try:
            content = _Content(node, str(text_of(entry, "path") or "the file"))
        except LimitExceeded:  # the reader has reported it
            continue
        name = encoding.raw.strip().lower() if encoding else ""
        finding = _against_encoding(content, name) if name else _without_encoding(content)
        if finding and not _is_a_marker(node.text, evaluated):
            yield finding._replace(related=[(encoding, "declared here")] if encoding else [])


class _Content:
    def __init__(self, node: Scalar, path: str) -> None:
        """Raises LimitExceeded."""
        self.path = path
        self.at = node.written.partition("\n")[0]
        self.blob = "".join(node.text.raw.split())
        self.is_binary = (node.tag or "").endswith("binary")
        decoded = decode_base64(node.text)
        self.decoded = decoded.text.raw if decoded else None
        self.is_gzipped = self.blob.startswith(_GZIP_IN_BASE64) or (decoded is not None and decoded.gzipped)

    @property
    def may_be_base64(self) -> bool:
        """It has a hole, and nothing beside it that base64 cannot hold."""
        return self.decoded is None and HOLE in self.blob and bool(re.fullmatch(f"[{HOLE}A-Za-z0-9+/=]*", self.blob))


def _is_a_marker(content: Text, evaluated: bool) -> bool:
    return len(content.raw.split()) == 1 and placeholder_signs(content, evaluated=evaluated).marker


def _without_encoding(content: _Content) -> Finding | None:
    if content.decoded is None or content.is_binary or re.search(r"b(ase)?64|\.enc", content.path):
        return None
    if not content.is_gzipped and not content.decoded.startswith(("#!/", "[Unit]", "#cloud-config")):
        return None
    help = f"add `encoding: {'gz+b64' if content.is_gzipped else 'b64'}`"
    return Finding(content.at, f"{content.path} is written still in base64", help, Severity.WARNING)


def _against_encoding(content: _Content, encoding: str) -> Finding | None:
    at, path = content.at, content.path
    wants_base64, wants_gzip = encoding.endswith(("b64", "base64")), encoding.startswith("gz")
    if not (wants_base64 or wants_gzip) or content.may_be_base64:
        return None
    if content.is_binary and wants_base64:
        return _decoded_twice(content, encoding)
    if not (wants_base64 or content.is_binary):
        return Finding(at, f"YAML text cannot hold raw gzip, {_FAILS}", "give it in base64, with `encoding: gz+b64`")
    if content.decoded is None and not _decodes(content.blob):
        return Finding(at, f"the content of {path} is not valid base64", "encode all of it, or remove `encoding`")
    if wants_gzip:
        return _not_gzip(content)
    if content.is_gzipped and re.search(r"\.(sh|py|conf|ya?ml|json|service|env|toml|pem|crt)$", path):
        return Finding(at, f"{path} is written still compressed", "write `encoding: gz+b64`", Severity.WARNING)
    return None


def _decoded_twice(content: _Content, encoding: str) -> Finding | None:
    if content.decoded is not None and not content.is_gzipped and re.fullmatch(r"[A-Za-z0-9+/=\s]*", content.decoded):
        return None  # it was encoded twice
    message = f"`!!binary` and `{encoding}` both undo base64, which spoils {content.path}"
    return Finding(content.at, message, "remove `!!binary`")


def _not_gzip(content: _Content) -> Finding | None:
    at, path = content.at, content.path
    if not content.is_gzipped:
        return Finding(at, f"the content of {path} is not gzip, {_FAILS}", "write `encoding: b64`")
    if content.decoded is None and len(content.blob) % 4 == 0:
        return Finding(at, f"the gzip data of {path} is cut short or damaged, {_FAILS}", "encode it again")
    return None


def _decodes(blob: str) -> bool:
    """Python forgives surplus padding. It also skips foreign characters, but what comes out is then garbage."""
    try:
        binascii.a2b_base64(blob)
    except ValueError:
        return False
    return re.fullmatch(r"[A-Za-z0-9+/]*=*", blob) is not None
