"""What cloud-init makes of the content type of a MIME part or an archive's entry."""

from __future__ import annotations

import re
from dataclasses import replace

from cfgcheck.core.finding import Finding, Fix
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.documents import detect
from cfgcheck.documents.kind import DocumentKind
from cfgcheck.documents.model import Document
from cfgcheck.text.mapped import Text

# cloud-init types these again by their first line.
_RETYPED = frozenset(["text/plain", "text/x-not-multipart", "text/x-shellscript", "text/jinja2"])
_CONTENT_TYPES = {
    "text/cloud-config": DocumentKind.CLOUD_CONFIG,
    "text/cloud-config-archive": DocumentKind.ARCHIVE,
    "text/cloud-boothook": DocumentKind.BOOTHOOK,
    **{f"text/x-shellscript{often}": DocumentKind.SCRIPT for often in ("", "-per-boot", "-per-instance", "-per-once")},
    **dict.fromkeys(
        "text/x-include-url text/x-include-once-url text/part-handler text/cloud-config-jsonp text/upstart-job".split(),
        DocumentKind.OPAQUE,
    ),
}


def with_declared_kind(part: Document, reading: Reading) -> Document:
    """The part with the kind that its content type forces on it, if it forces one."""
    at = part.content_type
    if at is None or at.known is None or re.match("application/.*(?:zip|compress)", at.raw):
        return part
    name, raw = at.raw.lower(), part.written.raw
    declared, by_header = _CONTENT_TYPES.get(name), detect.by_header(raw)
    if name in _RETYPED:
        return part
    if by_header is None and (name == detect.NODE_CONFIG_TYPE or _is_node_config(raw)):
        return replace(part, needs_header=False)  # nodeadm undoes base64 in it, so its kind is told later
    is_jinja = re.match(detect.JINJA_HEADER, raw) is not None
    if declared and is_jinja and not re.search(r"\{[{%]", raw):  # there is nothing to render
        return replace(part, kind=declared, needs_header=False)
    if declared and not is_jinja and not _disagree(declared, by_header):
        return replace(part, kind=declared, needs_header=declared is DocumentKind.SCRIPT)
    right = "text/jinja2" if is_jinja else _content_type_of(by_header)
    if right is None and not declared and not name.startswith("text/"):
        return replace(part, kind=DocumentKind.OPAQUE)
    reading.report(ReaderRule.WRONG_CONTENT_TYPE, _wrong_type(at, right))
    return replace(part, needs_header=False)


def _is_node_config(raw: str) -> bool:
    return detect.for_eks(raw, delivered=False) is DocumentKind.NODE_CONFIG


def check_node_config_type(part: Document, reading: Reading) -> None:
    at, right = part.content_type, detect.NODE_CONFIG_TYPE
    if at is not None and at.known is not None and at.raw.lower() != right:
        message = f"nodeadm reads only parts of the type {right}, and skips this NodeConfig"
        fix = Fix.replace(at, right)
        reading.report(ReaderRule.WRONG_CONTENT_TYPE, Finding(at, message, f"use {right}", fix=fix))


def _disagree(declared: DocumentKind, by_header: DocumentKind | None) -> bool:
    return by_header not in (None, declared) and DocumentKind.CLOUD_CONFIG in (by_header, declared)


def _content_type_of(wanted: DocumentKind | None) -> str | None:
    return next((name for name, kind in _CONTENT_TYPES.items() if kind is wanted), None)


def _wrong_type(at: Text, right: str | None) -> Finding:
    name = at.raw.lower()
    if name in _CONTENT_TYPES:
        effect = f"cloud-init takes this part for {name}"
    else:
        effect = f"cloud-init has no handler for {name} and skips this part"
    if right is None:
        return Finding(at, effect, "use a type that cloud-init knows")
    return Finding(
        at, f"{effect}, although its first line makes it {right}", f"use {right}", fix=Fix.replace(at, right)
    )
