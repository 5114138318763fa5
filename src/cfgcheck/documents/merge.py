"""How cloud-init merges the cloud-config parts of one user-data (handlers/cloud_config.py and mergers/)."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cfgcheck.core.finding import Doubt, Finding, Severity
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.core.reading import Reading
from cfgcheck.documents.kind import DocumentKind
from cfgcheck.documents.model import Document
from cfgcheck.syntax.nodes import Entry, Mapping, Node, Sequence, get, items_of, text_of, texts_of
from cfgcheck.text.mapped import Text

Rules = dict[str, set[str]]
_DEFAULT: Rules = {"dict": {"replace"}, "list": set()}
_APPENDING: Rules = {"dict": {"no_replace", "recurse_list"}, "list": {"append"}}
_APPENDING_TEXT = "list(append)+dict(no_replace,recurse_list)+str()"
_MERGERS = ("dict", "list", "str")


class _Merger(NamedTuple):
    at: Text
    name: str
    """Empty where it is not written as `name(options)`."""
    options: set[str]


def merge(parts: Iterable[Document], reading: Reading) -> Mapping | None:
    """The configuration that results. A list that one part loses to another is reported."""
    merged = None
    for part in parts:
        if isinstance(part.root, Mapping):
            rules = _rules(part, reading)
            merged = part.root if merged is None else _mappings(merged, part.root, rules, reading)
    return merged


def _rules(part: Document, reading: Reading) -> Rules:
    """A part's rules hold for that part alone. Where they are unknown or broken, we check all that it says."""
    mergers = list(_mergers(part)) if part.kind is DocumentKind.CLOUD_CONFIG else []
    if not mergers:
        return _DEFAULT
    if any(merger.at.known is None for merger in mergers):
        return _APPENDING
    if finding := _invalid_rule(part, mergers):
        reading.report(ReaderRule.INVALID_MERGE_RULE, finding)
        return _APPENDING
    return {merger.name: merger.options for merger in reversed(mergers)}


def _mergers(part: Document) -> Iterator[_Merger]:
    """Those of the part's own key, which may be text or a list, and then those of its MIME header."""
    own = get(part.root, "merge_how") or get(part.root, "merge_type")
    for item in items_of(own):
        words = texts_of(item)
        if isinstance(item, Mapping):
            words = [*texts_of(item, "name"), *texts_of(item, "settings")]
        if words:
            at = next((word for word in words if word.known is None), words[0])
            yield _Merger(at, words[0].raw.strip().removeprefix("m_"), {word.raw for word in words[1:]})
    for text in filter(None, (text_of(own), part.merge_type)):
        for written in filter(None, map(Text.strip, text.split("+"))):
            parsed = re.fullmatch(r"(?:m_)?(\w+)\((.*)\)", written.raw.lower().replace("-", "_"))
            yield (
                _Merger(written, parsed[1], set(re.findall(r"\w+", parsed[2])))
                if parsed
                else _Merger(written, "", set())
            )


def _invalid_rule(part: Document, mergers: list[_Merger]) -> Finding | None:
    """Every part, even the only one, is merged into a mapping, and that takes a `dict` merger."""
    help = f'write the rule as "{_APPENDING_TEXT}"'
    if wrong := next((merger for merger in mergers if merger.name not in _MERGERS), None):
        return Finding(wrong.at, f"`{wrong.at}` is not a merger, so cloud-init drops this whole cloud-config", help)
    if any(merger.name == "dict" for merger in mergers):
        return None
    message = "this merge rule has no `dict` merger, so cloud-init drops this whole cloud-config"
    doubt = Doubt("what the template leaves open may add one") if part.open else None
    return Finding(mergers[0].at, message, help, doubt=doubt)


def _mappings(old: Mapping, new: Mapping, rules: Rules, reading: Reading) -> Mapping:
    entries = dict(old.by_key)
    for name, entry in new.by_key.items():
        if name in entries and name not in ("merge_how", "merge_type"):
            entry = _entries(entries[name], entry, rules, reading)
        entries[name] = entry
    return Mapping.of(tuple(entries.values()), new.written)


def _entries(old: Entry, new: Entry, rules: Rules, reading: Reading) -> Entry:
    options, lists = rules.get("dict", set()), rules.get("list", set())
    kept, lost = (new, old) if "replace" in options else (old, new)
    if "replace" not in options:
        if isinstance(old.value, Mapping) and isinstance(new.value, Mapping):
            return Entry(old.key, _mappings(old.value, new.value, rules, reading))
        if (
            isinstance(old.value, Sequence)
            and isinstance(new.value, Sequence)
            and options & {"recurse_list", "recurse_array"}
        ):
            if lists & {"append", "prepend"}:
                first, second = (old.value, new.value) if "append" in lists else (new.value, old.value)
                return Entry(old.key, Sequence(first.items + second.items, first.written))
            kept, lost = (old, new) if "no_replace" in lists or "list" not in rules else (new, old)
    if _items(lost.value) - _items(kept.value):
        name = new.key.text
        outcome = (
            f"replaces an earlier part's `{name}`" if kept is new else f"is dropped for an earlier part's `{name}`"
        )
        finding = Finding(
            name,
            f"this part's `{name}` {outcome}, because the part has no merge rule that joins lists",
            f'give this part merge_type = "{_APPENDING_TEXT}"; a rule on an earlier part does not carry over',
            Severity.ERROR,
            [(old.key.text, "the earlier list")],
        )
        reading.report(ReaderRule.PART_OVERWRITES_LIST, finding)
    return kept


def _items(node: Node) -> set[str]:
    return {str(item.written) for item in items_of(node)}
