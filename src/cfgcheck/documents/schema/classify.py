"""Holds each document to the schemas of its kind, and gives every problem one cause and one outcome."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from cfgcheck.core.finding import Severity
from cfgcheck.core.version import release_number
from cfgcheck.documents.model import Document
from cfgcheck.documents.schema.effects import Effect, effect_of
from cfgcheck.documents.schema.hints import either, found, hint, subject, wanted
from cfgcheck.documents.schema.selection import Subject, subjects
from cfgcheck.documents.schema.validator import REMARKS, Flaw, Place, Problem, validate
from cfgcheck.documents.schema.violation import Cause, Violation
from cfgcheck.schemas import json_schema, tables
from cfgcheck.syntax.nodes import Mapping, Node, Scalar, Style, entries_of, get, items_of, text_of, value_of, walk
from cfgcheck.text.locate import locate

_LOOK_ALIKES = "\u201c\u201d\u2018\u2019\u00a0\u200b"
_COMMAND_LISTS = ("runcmd", "bootcmd", "early-commands", "late-commands", "error-commands", "snap")
# Looking for a near name costs far more than finding that a key is unknown.
_MOST_HINTS = 200
_CAUSES: dict[Flaw, Cause] = {
    Flaw.UNKNOWN_KEY: "unknown key",
    Flaw.MISSING_KEY: "missing key",
    Flaw.CLASH: "clash",
    Flaw.DEPRECATED: "deprecated",
    Flaw.ADDED: "added",
    Flaw.TYPE: "type",
    Flaw.VALUE: "value",
    Flaw.EMPTY: "empty",
    Flaw.REPEAT: "repeat",
    Flaw.UNDOCUMENTED: "undocumented form",
}
_OUTCOMES = {
    Effect.TAKEN: (Severity.INFO, "it works, but `cloud-init schema` refuses it"),
    Effect.TOLERATED: (Severity.INFO, "{reader}'s schema refuses it"),
    Effect.UNCERTAIN: (Severity.WARNING, "{reader} may skip it or fail"),
    Effect.IGNORED: (Severity.WARNING, "{reader} goes on without it"),
    Effect.MISREAD: (Severity.ERROR, "{reader} takes it for something else"),
    Effect.FAILS: (Severity.ERROR, "{reader} fails on {section}"),
}
_COREOS_INSTEAD = {
    "runcmd": "run the commands from a oneshot unit under `coreos.units`",
    "bootcmd": "run the commands from a oneshot unit under `coreos.units`",
    "mounts": "write a .mount unit under `coreos.units`",
    "packages": "the system has no package manager; run the software in a container",
    "sudo": "add the user to the group `sudo`",
}


def review(document: Document) -> tuple[Violation, ...]:
    misfits: list[Violation] = []
    for about in subjects(document):
        problems = [problem for problem in _problems(about) if _counts(problem, document, about)]
        refused = {id(problem.place.node) for problem in problems if problem.flaw in (Flaw.TYPE, Flaw.VALUE)}
        forked = _is_for_a_fork(about, problems)
        for index, problem in enumerate(problems):
            if problem.flaw is Flaw.UNDOCUMENTED and id(problem.place.node) in refused:
                continue
            misfit = _misfit(problem, about)
            if forked and (misfit.node is about.version or (misfit.cause == "unknown key" and not misfit.path)):
                misfits.append(
                    misfit._replace(severity=Severity.INFO, outcome=f"only a fork of {about.reader} takes it")
                )
            elif misfit.cause == "unknown key":
                misfits += _stray(misfit, problem, about, hinted=index < _MOST_HINTS)
            elif misfit.node is about.version and about.steps_ahead:
                severity = Severity.INFO if about.steps_ahead == 1 else Severity.WARNING
                outcome = f"cfgcheck knows no such version, and {about.reader} refuses one that it does not know"
                misfits.append(misfit._replace(severity=severity, outcome=outcome))
            elif misfit.cause in ("added", "deprecated"):
                misfits += _dated(misfit, problem, about)
            else:
                misfits.append(misfit)
    return _without_consequences(misfits)


def _is_for_a_fork(about: Subject, problems: list[Problem]) -> bool:
    """An experimental version, and a section that no release has and that is no misspelling."""
    if not about.release.endswith("-experimental"):
        return False
    strays = (each for each in problems[:_MOST_HINTS] if each.flaw is Flaw.UNKNOWN_KEY and not each.place.path)
    hints = (hint(each, about.schema) for each in strays)
    return any(meant is None and home is None for meant, _, home in hints)


def _problems(about: Subject) -> Iterator[Problem]:
    version, path = about.version, ("version",) if about.schema == "butane" else ("ignition", "version")
    if version and about.releases and about.release not in about.releases:
        yield Problem(Flaw.VALUE, Place(version, path), tuple(name for name in about.releases if "-" not in name))
    yield from _given_twice(about)
    for problem in validate(about.node, about.schema, as_written=about.schema == "coreos"):
        if not (about.releases and problem.flaw is Flaw.TYPE and problem.place.node is version):
            yield problem


def _given_twice(about: Subject) -> Iterator[Problem]:
    """`x-distinct` names lists whose items must differ in one key, which JSON Schema cannot say."""
    for group in json_schema(about.schema).get("x-distinct", ()):
        for owner in items_of(about.node, *group["in each of"].split(".")) if "in each of" in group else (about.node,):
            seen = set()
            for item in (item for path in group["lists"] for item in items_of(owner, *path.split("."))):
                if isinstance(name := get(item, group["by"]), Scalar) and name.text.known:
                    if name.text.raw in seen:
                        yield Problem(Flaw.REPEAT, Place(name, (group["by"],)))
                    seen.add(name.text.raw)


def _counts(problem: Problem, document: Document, about: Subject) -> bool:
    node, path = problem.place.node, problem.place.path
    if about.schema == "cloud-config" and path[:1] == ("autoinstall",) and (path[1:] or isinstance(node, Mapping)):
        return False  # the installer's schema speaks for these
    if problem.flaw in REMARKS:
        return True
    if about.schema in ("coreos", "butane", "container-linux") and _go_takes(problem, about):
        return False
    if re.search(f"^[{_LOOK_ALIKES}]|[{_LOOK_ALIKES}]$", problem.at.raw):
        return False  # the character is reported instead
    if not path and isinstance(node, Scalar) and ":\u00a0" in node.text.raw:
        return False  # likewise
    keys = [problem.key.text.raw] if problem.key else node.by_key if isinstance(node, Mapping) else ()
    if not document.evaluated and any(re.search(r"__[A-Z][A-Z0-9_]*__", key) for key in keys):
        return False  # something replaces the marker first
    is_blank = isinstance(node, Scalar) and not node.written
    return not (document.open and (is_blank or problem.flaw in (Flaw.MISSING_KEY, Flaw.EMPTY)))


def _go_takes(problem: Problem, about: Subject) -> bool:
    """Go's YAML readers go by the type of the field, not by the look of the value."""
    node = problem.place.node
    if problem.flaw is not Flaw.TYPE or not isinstance(node, Scalar):
        return False
    if about.schema == "coreos":
        return "boolean" in problem.wanted and node.written.raw in ("y", "n", "Y", "N")
    if "boolean" in problem.wanted:
        return node.text.raw.lower() in ("y", "n", "yes", "no", "on", "off")
    if "integer" in problem.wanted:
        return re.fullmatch(r"0o[0-7]+|[0-9]+(\.[0-9]*)?", node.written.raw) is not None
    fits = re.search(problem.note("pattern") or "", node.text.raw)
    return "string" in problem.wanted and node.value is not None and fits is not None


def _misfit(problem: Problem, about: Subject) -> Violation:
    node, path, key, _ = problem.place
    if problem.flaw in REMARKS:
        effect = Effect.TAKEN
    else:
        effect = Effect.FAILS if about.all_or_nothing and problem.flaw is not Flaw.UNKNOWN_KEY else effect_of(problem)
    severity, clause = _OUTCOMES[effect]
    phrase = either(f"`{name}`" for name in problem.wanted) if problem.flaw is Flaw.MISSING_KEY else wanted(problem)
    if effect is Effect.FAILS and about.all_or_nothing:
        clause = "{reader} refuses the whole config"
    elif problem.flaw is Flaw.TYPE and not path:
        severity, clause = Severity.ERROR, "{reader} applies none of it"
    elif isinstance(node, Scalar) and node.text.raw in (problem.note("x-withdrawn") or ()):
        severity, clause = Severity.WARNING, "{reader} once took it, and its last release fails on {section}"
    elif effect is Effect.MISREAD and problem.note("x-reads") == "truth":
        clause = "{reader} takes any string as true"
    elif problem.flaw is Flaw.MISSING_KEY and "snapuser" in problem.wanted:
        phrase, clause = "`name`", "its settings go to the default user"
    outcome = clause.format(reader=about.reader, section=f"`{path[0]}`" if path else "this document")
    return Violation(
        *(_cause(problem, effect, about), problem.at, node, path, problem.key or key, subject(problem), about.reader),
        *(severity, outcome, effect.value, found(problem), phrase, problem.wanted),
    )


def _cause(problem: Problem, effect: Effect, about: Subject) -> Cause:
    node, path, key, schemas = problem.place
    if problem.flaw is Flaw.UNDOCUMENTED and key and len(schemas) == 1 and "type" not in schemas[0]:
        return "undocumented key"
    if problem.flaw is Flaw.TYPE and "string" in problem.wanted and not about.all_or_nothing:
        if isinstance(node, Mapping) and len(path) > 1 and isinstance(path[-1], int) and path[0] in _COMMAND_LISTS:
            return "colon"
        free_text = not {"enum", "anyOf"} & schemas[-1].keys()
        unquoted = isinstance(node, Scalar) and node.style is Style.PLAIN and bool(node.written)
        if free_text and unquoted and effect not in (Effect.TAKEN, Effect.TOLERATED):
            return "retyped"
    return _CAUSES[problem.flaw]


def _stray(misfit: Violation, problem: Problem, about: Subject, hinted: bool) -> Iterator[Violation]:
    """An unknown key: whether something else would read it, what it was meant to be, and how much is lost."""
    name = problem.key.text.raw if problem.key else ""
    if about.schema == "coreos" and name in _keys_of_cloud_init(misfit.path):
        severity = Severity.ERROR if name in ("runcmd", "bootcmd") else Severity.WARNING
        outcome, advice = "is a key of cloud-init; coreos-cloudinit ignores it", _COREOS_INSTEAD.get(name, "remove it")
        yield misfit._replace(cause="foreign key", severity=severity, outcome=outcome, advice=advice)
        return
    for place, entry in tables.foreign_keys().places.items() if about.schema == "cloud-config" else ():
        if name in entry.keys and not misfit.path:
            if place == "removed" or not re.search(r"cloud\.cfg|(^|/)\d\d[\w-]*\.cfg$", locate(misfit.at).source.path):
                idle = place in ("removed", "amazon") or _sets_only(get(misfit.node, name), entry.idle)
                severity = Severity.INFO if idle else Severity.WARNING
                outcome = f"has no effect {entry.where}: {entry.why}"
                yield misfit._replace(cause="foreign key", severity=severity, outcome=outcome, advice=entry.help)
            return
    meant, certain, home = hint(problem, about.schema) if hinted else (None, False, None)
    if misfit.effect == "ignored":
        netplan = about.schema == "network-config-v2"
        misfit = misfit._replace(
            outcome="netplan refuses the whole configuration" if netplan else f"{about.reader} ignores it"
        )
    if about.schema.startswith("ignition") and meant and meant.lower() == name.lower():
        misfit = misfit._replace(severity=Severity.INFO, outcome="Ignition takes it, with a warning")
    idle = hinted and _changes_nothing(misfit, name, home, about)
    if about.steps_ahead or idle or (not (meant or home is not None) and _is_a_note(misfit, name, about)):
        misfit = misfit._replace(severity=Severity.INFO)
    advice = "" if home is None else f"this key belongs {f'under `{home}`' if home else 'at the top level'}"
    yield misfit._replace(meant=meant, certain=certain, advice=advice)


def _keys_of_cloud_init(path: tuple[str | int, ...]) -> dict[str, object]:
    known = json_schema("cloud-config")
    places = {(): known, ("users",): known["definitions"]["user"]}
    places["write_files",] = known["properties"]["write_files"]["items"]
    return dict(places.get(path[:1], {}).get("properties", {}))  # type: ignore[arg-type]


def _sets_only(value: Node | None, names: Collection[str]) -> bool:
    keys = [key.text.raw for node in (walk(value) if value else ()) for key, own in entries_of(node) if text_of(own)]
    return bool(keys) and all(key in names for key in keys)


def _changes_nothing(misfit: Violation, name: str, home: str | None, about: Subject) -> bool:
    """The key asks for what happens anyway, or is in its right place too."""
    value = get(misfit.node, name)
    usual = tables.foreign_keys().idle.get(about.schema, {}).get(name, ())
    if str(text_of(value)) in (each.format(name=text_of(misfit.node, "name")) for each in usual):
        return True
    if name == "chpasswd" and value_of(value, "expire") is False and _sets_only(value, ["expire"]):
        return get(about.node, "password") is None  # a user's own password never expires
    if name == "package_update" and home == "" and get(about.node, "packages"):
        return True  # installing updates the lists anyway
    homes = [] if home is None else [get(about.node, *filter(None, home.split(".")))]
    twins = (get(each, name) for each in (*homes, *(entry.value for entry in entries_of(misfit.node)[:_MOST_HINTS])))
    return value is not None and any(str(twin.written).split() == str(value.written).split() for twin in twins if twin)


def _is_a_note(misfit: Violation, name: str, about: Subject) -> bool:
    """The key holds an anchor, or a label for other tools."""
    value = get(misfit.node, name)
    if misfit.path or value is None:
        return False
    anchored = re.search(r"(?:^|[:-] +)&[\w-]+\s", value.written.raw) is not None
    return name.startswith(("x-", "_", ".")) or anchored or (about.schema == "coreos" and isinstance(value, Scalar))


def _dated(misfit: Violation, problem: Problem, about: Subject) -> Iterator[Violation]:
    schema = problem.place.schemas[-1]
    if misfit.cause == "deprecated":
        new = schema.get("x-replacement")
        what = misfit.subject if len(problem.place.schemas) == 1 or new else f"this form of {misfit.subject}"
        meant = new if new and get(_parent(about.node, misfit.path), new) is None else None
        since = schema.get("x-deprecated", "")
        yield misfit._replace(subject=what, since=since, meant=meant, advice=schema["deprecationMessage"])
    elif not about.all_or_nothing:
        yield misfit._replace(since=schema["x-added"])
    elif about.variant and about.variant not in schema.get("x-variants", (about.variant,)):
        outcome = f"Butane ignores it in the {about.variant} variant"
        yield misfit._replace(
            cause="foreign key", severity=Severity.ERROR, outcome=f"has no effect: {outcome}", advice="remove it"
        )
    elif about.release in about.releases and misfit.node.written.raw not in ("", "null", "{}", "[]"):
        enough = [
            name for name, level in about.releases.items() if release_number(level) >= release_number(schema["x-added"])
        ]
        if enough and about.release not in enough:
            yield misfit._replace(since=enough[0], release=about.release)


def _parent(node: Node | None, path: tuple[str | int, ...]) -> Node | None:
    for step in path[:-1]:
        node = items_of(node)[step] if isinstance(step, int) else get(node, step)
    return node


def _without_consequences(misfits: list[Violation]) -> tuple[Violation, ...]:
    """A mistyped or misplaced key also leaves a key missing or its parent empty; only the first is worth saying."""
    strays = [misfit for misfit in misfits if misfit.cause == "unknown key"]
    meant = {(stray.path, stray.meant) for stray in strays}
    advice = {stray.advice for stray in strays}

    def follows(misfit: Violation) -> bool:
        missing = misfit.cause == "missing key"
        emptied = missing or (misfit.cause == "type" and not misfit.node.written)
        home = ".".join(step for step in misfit.path if isinstance(step, str))
        mistyped = missing and any((misfit.path, name) in meant for name in misfit.choices)
        return mistyped or (emptied and f"this key belongs under `{home}`" in advice)

    return tuple(misfit for misfit in misfits if not follows(misfit))
