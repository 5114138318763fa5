"""From the outcomes of many workspaces to one list: in scope, once each, not suppressed, and fingerprinted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from cfgcheck.engine.check import Outcome
from cfgcheck.engine.config.policy import Policy
from cfgcheck.engine.discovery import Discovery, Workspace
from cfgcheck.engine.registry import unknown_rule
from cfgcheck.engine.results.fingerprints import fingerprinted
from cfgcheck.engine.results.result import Gap, Report, Result
from cfgcheck.engine.results.severity import as_configured, as_deployed
from cfgcheck.engine.results.suppression import Suppression
from cfgcheck.machine.rule import Rule

_UNUSED = "unused-suppression"
_UNCHECKED = "unchecked"
"""In a suppression comment, it accepts the entries of `unchecked` that the comment covers."""


def merge(
    found: Discovery, checked: Mapping[Workspace, Outcome], active: Sequence[Rule], rules: Mapping[str, Rule]
) -> Report:
    outcomes, policy = list(checked.values()), found.settings.policy
    unique: dict[object, Result] = {}
    for result in as_deployed(checked, policy, rules):
        key = (result.rule, result.place[:5], result.inner_line, result.origin)
        kept = unique.setdefault(key, result)
        unique[key] = (result if result.severity > kept.severity else kept)._replace(
            involves=kept.involves | result.involves
        )
    suppressions = {each.place[:3]: each for outcome in outcomes for each in outcome.suppressions}
    errors = list(dict.fromkeys([*found.errors, *(error for outcome in outcomes for error in outcome.errors)]))
    results, unused = _suppress(list(unique.values()), list(suppressions.values()), rules)
    gaps = {*found.unchecked, *(gap for outcome in outcomes for gap in _gaps_in_scope(outcome, found.scope))}
    accepted = [each for each in unused if each.name == _UNCHECKED]
    gaps = {gap for gap in gaps if not any(each.place.path == gap.path and gap.line in each.lines for each in accepted)}
    if not errors and rules[_UNUSED] in active:
        complaints = list(_complaints(unused, active, rules))
        results += _suppress(complaints, [each for each in unused if each.name == _UNUSED], rules)[0]
    in_scope = (each for each in results if each.involves & found.scope)
    results = sorted(_configured(in_scope, policy, rules), key=lambda each: (each.place[:3], each.rule))
    files = {
        path: kind
        for outcome in reversed(outcomes)
        if found.scope & outcome.files.keys()
        for path, kind in outcome.files.items()
        if path not in outcome.skipped and not policy.excludes(path)
    }
    read = {path for outcome in outcomes for path in outcome.files}
    notes = [*dict.fromkeys(note for outcome in outcomes for note in outcome.notes), *found.notes]
    return Report(
        list(fingerprinted(results)),
        dict(sorted(files.items())),
        errors,
        notes,
        tuple(line for outcome in outcomes for line in outcome.traces),
        frozenset(found.scope),
        {workspace.path: frozenset(outcome.files) for workspace, outcome in checked.items()},
        rules,
        frozenset(rules) - {rule.id for rule in active},
        unchecked=tuple(sorted(gap for gap in gaps if not policy.excludes(gap.path))),
        unrelated=tuple(path for path in found.unrelated if path not in read),
    )


def _gaps_in_scope(outcome: Outcome, scope: set[str]) -> Iterator[Gap]:
    """A gap in a module may bear on each of its templates; one in a template bears on the module, and on no other."""
    kinds = {kind for path, kind in outcome.files.items() if path in scope}
    for gap in outcome.unchecked:
        in_module = outcome.files.get(gap.path, "terraform") == "terraform"
        if gap.path in scope or "terraform" in kinds or (kinds and in_module):
            yield gap


def _configured(results: Iterable[Result], policy: Policy, rules: Mapping[str, Rule]) -> Iterator[Result]:
    for result in results:
        rule = rules[result.rule]
        if not policy.ignores(result.place.path, rule.id, rule.topic):
            editable = not any(policy.excludes(edit.place.path) for edit in result.edits)
            yield as_configured(result, rule, policy)._replace(edits=result.edits if editable else ())


def _suppress(
    results: list[Result], suppressions: list[Suppression], rules: Mapping[str, Rule]
) -> tuple[list[Result], list[Suppression]]:
    """The results that remain, and the suppressions that hid none. Any of a finding's places may be covered."""
    by_line: dict[tuple[str, str, int], list[Suppression]] = {}
    for each in suppressions:
        for block in range(each.lines.start // 64, each.lines.stop // 64 + 1):
            by_line.setdefault((each.place.path, each.name, block), []).append(each)
    remaining, used = [], set()
    for result in results:
        hiding = [
            each
            for place in (result.place, *result.related)
            for name in (result.rule, rules[result.rule].topic)
            for each in by_line.get((place.path, name, place.line // 64), ())
            if place.line in each.lines
        ]
        used.update(hiding)
        if not hiding:
            remaining.append(result)
    return remaining, [each for each in suppressions if each not in used]


def _complaints(unused: list[Suppression], active: Sequence[Rule], rules: Mapping[str, Rule]) -> Iterator[Result]:
    running = {rule.id for rule in active}
    for name, place, _ in unused:
        meant = {rule.id for rule in rules.values() if name in (rule.id, rule.topic)}
        if meant <= running and name not in (_UNUSED, _UNCHECKED):
            message = f"there is no `{name}` finding here to ignore" if meant else unknown_rule(name, rules)
            advice = "remove it" if meant else ""
            if not name:
                message, advice = "this comment names no rule, so it ignores nothing", "write `ignore[rule-id]`"
            yield Result(_UNUSED, rules[_UNUSED].severity, message, advice, place, involves=frozenset([place.path]))
