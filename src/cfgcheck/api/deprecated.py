"""The names that an earlier release gave and that have been retired. They keep working, and nothing of ours uses them.

They are attached to their classes here, when `cfgcheck.api` is imported, so that the classes show only today's names.
"""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Callable
from functools import cache, wraps
from operator import attrgetter
from pathlib import Path
from typing import Any

from cfgcheck.core.reader_rules import ReaderFinding
from cfgcheck.documents.model import Document
from cfgcheck.documents.placeholders import PlaceholderSigns, placeholder_signs
from cfgcheck.documents.schema.violation import Violation
from cfgcheck.documents.systemd.directives import Directive
from cfgcheck.documents.systemd.values import InvalidValue
from cfgcheck.machine.analysis.secret_forms import Secret
from cfgcheck.machine.command import Command, Context, Script
from cfgcheck.machine.facts import Container, File, Stage, User
from cfgcheck.machine.model import Machine
from cfgcheck.machine.stack import Stack
from cfgcheck.machine.unit import Unit
from cfgcheck.schemas import read_json
from cfgcheck.syntax.ini import Stray
from cfgcheck.text.locate import is_defaulted
from cfgcheck.wrappers.model import Ingress, Instance

Fault = ReaderFinding
Misfit = Violation
Refusal = InvalidValue
StandIn = PlaceholderSigns
stand_in = placeholder_signs


@cache
def table(name: str) -> Any:
    """`schemas/NAME.json` as release 0.1 had it. Ask `machine.image` or `known_programs()` instead.

    The tables are a frozen copy, so that those in schemas/ are free to change their shape.
    """
    released = json.loads(Path(__file__).with_name("deprecated_tables.json").read_bytes())
    return released[name] if name in released else read_json(name)


def _mentions(self: Machine, pattern: str) -> int:
    """A word in the text says nothing of what happens. Ask `running`, `files` or `is_used`."""
    texts = [document.text.raw for document in self.documents]
    known_lines = {line.strip() for text in texts for line in text.split("\n")}
    # What a wrapper sets up, and what was encoded, is in no document's text.
    others = [script.text for script in self.scripts] + [file.content for file in self.files if file.content]
    texts += {line.strip() for text in others for line in text.raw.split("\n")} - known_lines
    without_comments = re.sub(r"\n[ \t]*+# .*", "", "\n".join(texts))
    return len(re.findall(pattern, without_comments))


def _complete_before(self: Machine, command: Command) -> bool:
    """Nothing that we cannot see may have happened by the time this command runs. `doubt` asks more exactly."""
    if len(self.unknowns) > len(self.unfollowed):
        return False
    # What cfn-init sets up is played after the script that calls it.
    call = next(iter(self.running("cfn-init")), command)
    if call.when < command.when and command.when.stage is Stage.SCRIPTS:
        return False
    if self.unfollowed and self.unfollowed[0].when < command.when:
        return False
    unit = command.context.unit
    return not unit or all(other.context.unit == unit for other in self.unfollowed if other.when.stage < Stage.LATER)


def _words(ingress: Ingress) -> str:
    """A name proves nothing. These are the words in the names of its group, its resource and its targets."""
    names = (ingress.group, ingress.resource, *ingress.targets)
    return " ".join(" ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[-200:])).lower() for name in names)


def _example(signs: PlaceholderSigns) -> bool:
    """The value is a default. A finding on one is lowered without asking."""
    return is_defaulted(signs.value)


_MEMBERS: list[tuple[type, str, object]] = [
    (Directive, "refusal", Directive.invalid_value),
    (Document, "misfits", Document.violations),
    (Document, "mispacked_files", Document.encoding_errors),
    (Ingress, "words", property(_words)),
    (Instance, "is_told", Instance.receives),
    (Machine, "complete_before", _complete_before),
    (Machine, "mentions", _mentions),
    (PlaceholderSigns, "example", property(_example)),
    (Stack, "faults", Stack.reported),
]
_RENAMED_FIELDS: list[tuple[type, str, str]] = [
    (Context, "homeless", "home_unset"),
    (Ingress, "sheltered", "private_database"),
    (Script, "homeless", "home_unset"),
    (Secret, "grave", "account_wide"),
    (Stack, "noticed", "reader_findings"),
    (Stray, "flaw", "kind"),
]
# Each was the last positional field of a dataclass. Nothing in a file can give it another value than this.
_REMOVED_FIELDS: list[tuple[type, str, bool]] = [
    (Instance, "whole", True),
    (Machine, "throwaway", False),
    (Stack, "throwaway", False),
]
_DATACLASSES = (Command, Container, Document, File, Ingress, Instance, Machine, Script, Stack, Unit, User)


def _taking_old_keyword(function: Callable[..., Any], old: str, new: str) -> Callable[..., Any]:
    @wraps(function)
    def call(*values: object, **named: object) -> Any:
        if old in named:
            named[new] = named.pop(old)
        return function(*values, **named)

    return call


def _taking_removed_field(kind: Any, name: str) -> Callable[..., None]:
    initialise = kind.__init__
    position = len(kind.__match_args__)

    @wraps(initialise)
    def call(self: object, *values: object, **named: object) -> None:
        if len(values) > position:
            named[name] = values[position]
        if name in named:
            vars(self)[name] = named.pop(name)
        initialise(self, *values[:position], **named)

    return call


def _replace(self: Any, **changes: object) -> Any:
    """`dataclasses.replace`, under the name that named tuples have for it."""
    return dataclasses.replace(self, **changes)


def _attach() -> None:
    kind: Any
    for kind, name, member in _MEMBERS:
        setattr(kind, name, member)
    for kind in _DATACLASSES:
        kind._replace = _replace
    for kind, old, new in _RENAMED_FIELDS:
        setattr(kind, old, property(attrgetter(new)))
        for method in ("__new__" if issubclass(kind, tuple) else "__init__", "_replace"):
            setattr(kind, method, _taking_old_keyword(getattr(kind, method), old, new))
    for kind, name, value in _REMOVED_FIELDS:
        setattr(kind, name, value)
        kind.__init__ = _taking_removed_field(kind, name)


_attach()
