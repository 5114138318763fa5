"""One document that a machine is handed."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING

from cfgcheck.syntax.nodes import Node
from cfgcheck.text.mapped import LimitExceeded, Text

if TYPE_CHECKING:
    from cfgcheck.core.finding import Finding
    from cfgcheck.documents.schema.violation import Cause, Violation


class DocumentKind(Enum):
    """What a document was meant to be, even where its header is wrong. The values appear in reports."""

    CLOUD_CONFIG = "cloud-config"
    COREOS = "coreos-cloud-config"
    AUTOINSTALL = "autoinstall"
    NETWORK_CONFIG = "network-config"
    BUTANE = "butane"
    CONTAINER_LINUX = "container-linux-config"
    IGNITION = "ignition"
    SCRIPT = "script"
    BOOTHOOK = "boothook"
    UNIT = "systemd-unit"
    MIME = "mime"
    ARCHIVE = "cloud-config-archive"
    OPAQUE = "opaque"
    """Valid, and beyond us: an #include, a part handler, PowerShell, a hole."""
    UNKNOWN = "unknown"
    """User-data of no type that a machine would act on."""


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

    def violations(self, *causes: Cause) -> list[Violation]:
        """Where it departs from the schema of its kind, for any of these causes."""
        if isinstance(self._misfits, LimitExceeded):
            raise self._misfits
        return [misfit for misfit in self._misfits if misfit.cause in causes]

    @cached_property
    def _misfits(self) -> tuple[Violation, ...] | LimitExceeded:
        if self.root is None:
            return ()
        from cfgcheck.documents.schema.classify import review

        try:
            return review(self)
        except LimitExceeded as error:  # kept, so that the next rule does not try again
            return error

    def encoding_errors(self) -> list[Finding]:
        """The entries of `write_files` whose content is not packed as their `encoding` says."""
        if self.kind not in (DocumentKind.CLOUD_CONFIG, DocumentKind.COREOS) or "write_files" not in self.text.raw:
            return []
        from cfgcheck.documents.packing import mispacked

        return list(mispacked(self))
