"""Each check of Quadlets, under the rule that reports it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from cfgcheck.core.finding import Doubt, Finding
from cfgcheck.machine.analysis.quadlets import lines, refusals, starting, values
from cfgcheck.machine.analysis.quadlets.site import Site
from cfgcheck.machine.quadlet.model import Quadlet

_OF_EACH: dict[str, Callable[[Site, Quadlet], Iterator[Finding]]] = {
    "broken-continuation": lines.broken_continuations,
    "ignored-section": lines.mistyped_headers,
    "inline-unit-comment": lines.inline_comments,
    "invalid-unit-environment": values.cut_assignments,
    "invalid-unit-value": values.invalid_values,
    "malformed-unit-line": lines.malformed_lines,
    "privileged-port": starting.privileged_ports,
    "unescaped-percent": values.stray_percents,
    "unit-never-started": starting.wanted_by_no_user,
    "unknown-directive": lines.unknown_keys,
    "unloadable-unit": refusals.refusals,
}
_OF_ALL: dict[str, Callable[[Site], Iterator[Finding]]] = {
    "generated-unit-enabled": starting.enabled_services,
    "missing-daemon-reload": starting.starts_without_reload,
    "misspelt-name": starting.wrong_names,
}


def quadlet_findings(site: Site, rule: str) -> Iterator[Finding]:
    if rule in _OF_ALL:
        yield from _OF_ALL[rule](site)
    for quadlet in site.quadlets.all if rule in _OF_EACH else ():
        edited = next((part.name for part in quadlet.parts if part.file and part.file.edited), None)
        for finding in _OF_EACH[rule](site, quadlet):
            yield finding._replace(doubt=Doubt(f"a later command edits {edited}")) if edited else finding
