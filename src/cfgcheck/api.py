"""cfgcheck's public Python API: all that a rule needs. docs/own-rules.md describes it."""

from cfgcheck.documents.grammars import check_file
from cfgcheck.documents.misfit import Misfit
from cfgcheck.documents.model import Document, DocumentKind
from cfgcheck.documents.placeholders import stand_in
from cfgcheck.hosts.model import Certainty, Ingress, Instance
from cfgcheck.machine.command import Command, Script
from cfgcheck.machine.facts import Container, File, Listener, Mode, Stage, User, Writer, location_of
from cfgcheck.machine.flags import Flag
from cfgcheck.machine.model import Machine, Stack
from cfgcheck.machine.rule import rule
from cfgcheck.machine.unit import Unit
from cfgcheck.schemas import table
from cfgcheck.syntax.nodes import (
    Entry,
    Kind,
    Mapping,
    Node,
    Scalar,
    Sequence,
    Style,
    entries_of,
    get,
    items_of,
    text_of,
    texts_of,
    value_of,
    walk,
)
from cfgcheck.text.finding import Finding, Fix, Severity
from cfgcheck.text.locate import is_defaulted
from cfgcheck.text.mapped import HOLE, Text
from cfgcheck.text.similar import closest

__all__ = [
    "HOLE", "Certainty", "Command", "Container", "Document", "DocumentKind", "Entry", "File", "Finding", "Fix", "Flag",
    "Ingress", "Instance", "Kind", "Listener", "Machine", "Mapping", "Misfit", "Mode", "Node", "Scalar", "Script",
    "Sequence", "Severity", "Stack", "Stage", "Style", "Text", "Unit", "User", "Writer", "check_file", "closest",
    "entries_of", "get", "is_defaulted", "items_of", "location_of", "rule", "stand_in", "table", "text_of", "texts_of",
    "value_of", "walk",
]  # fmt: skip
