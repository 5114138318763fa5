"""One document that a machine is handed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cfgcheck.core.finding import Finding
from cfgcheck.documents.header import Header
from cfgcheck.documents.kind import DocumentKind
from cfgcheck.documents.schema.classify import violations_in
from cfgcheck.documents.schema.violation import Cause, Violation
from cfgcheck.documents.write_files_encoding import encoding_errors
from cfgcheck.syntax.nodes import Node
from cfgcheck.text.mapped import LimitExceeded, Text


@dataclass(frozen=True, eq=False)
class Document:
    kind: DocumentKind
    written: Text
    """As delivered, with its BOM, its header and any template syntax."""
    text: Text
    """With template syntax turned into holes, and without a `## template: jinja` line."""
    root: Node | None = None
    """None for what is not YAML or JSON, and for what did not parse."""
    further_roots: tuple[Node, ...] = ()
    """YAML documents after the first."""
    open: bool = False
    """A hole stood for whole lines of YAML, so any key may also be there."""
    delivered: bool = False
    """A wrapper or the file's name says that this is user-data."""
    evaluated: bool = False
    """A wrapper hands over `written` as it is, so nothing fills in template syntax that is left."""
    needs_header: bool = True
    """False where a MIME type or an enclosing document says what this is, and for cloud-init's system configuration."""
    jinja: bool = False
    """cloud-init renders it: it begins `## template: jinja`."""
    content_type: Text | None = None
    """Of its MIME part or archive entry."""
    merge_type: Text | None = None
    file_name: Text | None = None
    """What its MIME part or archive entry says that cloud-init is to save it as."""
    _files_dir: Path | None = None

    @cached_property
    def header(self) -> Header:
        """How `text` begins."""
        return Header(self.text)

    @cached_property
    def written_header(self) -> Header:
        """How `written` begins, which is where a byte order mark or `## template: jinja` is."""
        return Header(self.written)

    def violations(self, *causes: Cause) -> list[Violation]:
        """Where it departs from the schema of its kind, for any of these causes."""
        if isinstance(self._violations, LimitExceeded):
            raise self._violations
        return [violation for violation in self._violations if violation.cause in causes]

    @cached_property
    def _violations(self) -> tuple[Violation, ...] | LimitExceeded:
        try:
            return violations_in(self)
        except LimitExceeded as error:  # kept, so that the next rule does not try again
            return error

    def encoding_errors(self) -> list[Finding]:
        """The entries of `write_files` whose content is not encoded as their `encoding` says."""
        if self.kind not in (DocumentKind.CLOUD_CONFIG, DocumentKind.COREOS) or "write_files" not in self.text.raw:
            return []
        return list(encoding_errors(self.root, evaluated=self.evaluated))
