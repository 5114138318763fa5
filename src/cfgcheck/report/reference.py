"""The rules' documentation: the list, one rule's page, and the whole reference in Markdown."""

from __future__ import annotations

import re
import shlex
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING

from cfgcheck.engine.documentation import Documentation, documentation_of
from cfgcheck.report.json import dumps
from cfgcheck.report.terminal import BOLD, FRAME, SEVERITY, Painter

if TYPE_CHECKING:
    from cfgcheck.machine.rule import Rule

_INTRODUCTION = """\
# Rules

<!-- Made from the rules' docstrings by `cfgcheck rules --format markdown > docs/rules.md`. -->

There are {count} rules. `cfgcheck explain RULE` prints any of these pages, and the tests run every example on them.

A rule's id or its topic goes wherever a rule is named: `--select`, `--ignore`, the [configuration](configuration.md)
and suppression comments. The severity given here is the rule's own. A finding may have another, following what the
program that reads the file would do.
"""
_LANGUAGES = {
    r"\.tf(vars)?$": "hcl",
    r"\.(json|ign)$": "json",
    r"\.(service|timer|socket|mount|network|conf)$": "ini",
}


def _by_topic(rules: Iterable[Rule]) -> list[tuple[str, list[Rule]]]:
    ordered = sorted(rules, key=lambda rule: (rule.topic, rule.id))
    return [(topic, list(group)) for topic, group in groupby(ordered, lambda rule: rule.topic)]


def listing(rules: Collection[Rule], paint: Painter) -> str:
    """One line a rule; on a terminal `width` wide, the summary wraps in its column."""
    width, widest, lines = paint.width, max(len(rule.id) for rule in rules), []
    margin = widest + len("    warning  ")
    for topic, group in _by_topic(rules):
        lines.append(paint(BOLD, topic))
        for rule in group:
            summary = documentation_of(rule).summary
            if width:
                summary = f"\n{' ' * margin}".join(textwrap.wrap(summary, max(width - margin, 24)))
            severity = paint(SEVERITY[rule.severity], f"{rule.severity!s:7}")
            lines.append(f"  {rule.id:{widest}}  {severity}  {summary}".rstrip())
        lines.append("")
    return "\n".join(lines)


def listing_json(rules: Collection[Rule]) -> str:
    entries = [
        {"id": rule.id, "topic": rule.topic, "severity": str(rule.severity), **documentation_of(rule)._asdict()}
        for _, group in _by_topic(rules)
        for rule in group
    ]
    return dumps({"version": 1, "rules": entries})


def explanation(rule: Rule, paint: Painter, width: int) -> str:
    page = documentation_of(rule)
    blocks = [f"{paint(BOLD, rule.id)} ({paint(SEVERITY[rule.severity], str(rule.severity))}, topic {rule.topic})"]
    for paragraph in filter(None, (page.summary, *page.details.split("\n\n"), _options(page))):
        is_prose = not re.search(r"(?m)^(?:\s|[-*] )", paragraph)
        wrapped = textwrap.fill(paragraph, width, break_long_words=False, break_on_hyphens=False)
        blocks.append(wrapped if is_prose else paragraph)
    for label, name, text in _examples(page):
        blocks.append(f"{paint(FRAME, f'{label} ({name}):')}\n{textwrap.indent(text, '    ').rstrip()}")
    blocks.append(f"To accept one finding: # cfgcheck: ignore[{rule.id}] reason")
    return "\n\n".join(blocks) + "\n"


def reference(rules: Collection[Rule]) -> str:
    topics = _by_topic(rules)
    rows = ["| rule | topic | severity | finds |", "|---|---|---|---|"]
    for rule in (rule for _, group in topics for rule in group):
        summary = _prose(documentation_of(rule).summary).replace("|", "\\|")
        rows.append(f"| [{rule.id}](#{rule.id}) | {rule.topic} | {rule.severity!s} | {summary} |")
    blocks = [_INTRODUCTION.format(count=len(rules)).rstrip(), "\n".join(rows)]
    for topic, group in topics:
        blocks.append(f"## Topic: {topic}")
        for rule in group:
            blocks += [f"### {rule.id}", f"Severity: {rule.severity!s}.", as_markdown(documentation_of(rule))]
    return "\n\n".join(blocks) + "\n"


def as_markdown(page: Documentation) -> str:
    blocks = [_prose(page.summary), _prose(page.details), _options(page)]
    for label, name, text in _examples(page):
        blocks += [f"{label} (`{name}`):", f"```{_language(name, text)}\n{text}```"]
    return "\n\n".join(filter(None, blocks))


def _prose(text: str) -> str:
    """Outside code, Markdown would take `<name>` for a tag."""
    return re.sub(r"`[^`]*`|<", lambda match: "&lt;" if match[0] == "<" else match[0], text)


def _options(page: Documentation) -> str:
    return f"The examples need `{shlex.join(page.options)}`." if page.options else ""


def _examples(page: Documentation) -> Iterator[tuple[str, str, str]]:
    examples: Mapping[str, Mapping[str, str]] = {"Bad": page.bad, "Good": page.good}
    return ((label, name, text) for label, files in examples.items() for name, text in files.items())


def _language(name: str, text: str) -> str:
    for pattern, language in _LANGUAGES.items():
        if re.search(pattern, name):
            return language
    if text.startswith("#!/"):
        return "sh"
    return "text" if text.startswith("Content-") else "yaml"
