"""How cloud-init merges the cloud-config parts of one user-data (handlers/cloud_config.py and mergers/)."""

from __future__ import annotations

import re
from collections.abc import Iterable

from cfgcheck.documents.model import Document
from cfgcheck.syntax.nodes import Entry, Mapping, Node, Sequence, get, items_of, text_of, texts_of
from cfgcheck.text.finding import Finding, Severity
from cfgcheck.text.reading import Reading

Rules = dict[str, set[str]]
_DEFAULT = "dict(replace)+list()+str()"
_APPENDING = "list(append)+dict(no_replace,recurse_list)+str()"


def merge(parts: Iterable[Document], reading: Reading) -> Mapping | None:
    """The configuration that results. A list that one part loses to another is noted as a fault."""
    merged = None
    for part in parts:
        if isinstance(part.root, Mapping):
            merged = part.root if merged is None else _mappings(merged, part.root, _rules(part), reading)
    return merged


def _rules(part: Document) -> Rules:
    """A part's rules hold for that part alone. Where they are unknown, we assume that nothing is lost."""
    own = get(part.root, "merge_how") or get(part.root, "merge_type")
    stated = [f"{text_of(item, 'name')}({','.join(map(str, texts_of(item, 'settings')))})" for item in items_of(own)]
    texts = [text for text in (text_of(own), part.merge_type) if text]
    if any(text.known is None for text in texts):
        stated = [_APPENDING]
    rules: Rules = {}
    for name, options in re.findall(r"\b(\w++)\(([^()]*+)\)", "+".join([*stated, *map(str, texts)]) or _DEFAULT):
        rules.setdefault(name.lower(), set(re.findall(r"\w+", options.lower().replace("-", "_"))))
    return rules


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
            kept, lost = (old, new) if "no_replace" in lists else (new, old)
    if _items(lost.value) - _items(kept.value):
        name = new.key.text
        outcome = (
            f"replaces an earlier part's `{name}`" if kept is new else f"is dropped for an earlier part's `{name}`"
        )
        finding = Finding(
            name,
            f"this part's `{name}` {outcome}, because the part has no merge rule that joins lists",
            f'give this part merge_type = "{_APPENDING}"; a rule on an earlier part does not carry over',
            Severity.ERROR,
            [(old.key.text, "the earlier list")],
        )
        reading.fault("part-overwrites-list", finding)
    return kept


def _items(node: Node) -> set[str]:
    return {str(item.written) for item in items_of(node)}
